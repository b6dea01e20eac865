// The fields of a collar, for checking one with CUE's own tool:
//
//	cue vet -c schema.cue NAME.cue          a whole collar
//	cue vet -c=false schema.cue NAME.cue    an overlay, which leaves fields out
//
// Without cue, `gang collars` checks every field's name and type, and every pattern.
package collars

collar:       #Collar
[!="collar"]: _|_

// Text in which gang fills slots such as {{gang}}.
#Template: string

// A regular expression in which ^ and $ match at every line.
#Pattern: string

// A JSON pointer, such as /session_id.
#Pointer: =~"^(/|$)"

#Duration: =~#"^\+?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(h|m|s|ms|us|µs|μs|ns))+)$"#

// The strings inside `json` are filled first, and the whole is then encoded as one argument.
#Arg: #Template | {json!: _}
#Args: [...#Arg]

// A relative path with no `..` in it.
#Subpath: =~"^[^/]" & !~#"(^|/)\.\.(/|$)|^\.(/|$)"#

// Enter, under any name, could answer a dialog.
#Keys: keys!: [..."Escape" | "KittyEscape" | "BSpace" | =~"^C-[a-ikln-z]$"]

#TranscriptFormat: "claude-transcript" | "codex-rollout"

#Collar: {
	name?:       string
	launch!:     #Launch
	models?:     #Models
	options?:    #Options
	hooks!:      #Hooks
	primitives!: #Primitives
	actions?:    #Actions
	readings?:   #Readings

	// By model, in which * stands for anything. The longest selector that fits is used.
	context_bands?: [string]: [...{name!: string, at!: #Fraction, message?: #Template | null}]
	usage_bands?: {five_hour?: #UsageBands, weekly?: #UsageBands}
	hitch_guard?: null | {
		models!: [...string]
		five_hour?: #Fraction | null
		weekly?:    #Fraction | null
		refuse?:    bool
	}
}

#Launch: {
	command!:     #Template
	args?:        #Args
	resume_args?: #Args | null
	env?: [string]: #Arg | {default!: #Template}
	files?: [#Subpath]: #Arg
	own_env?: [...string]
	ready_within?: #Duration | null
	upgrade_args?: #Args | null
	home?: null | {
		env!:     string
		default!: string
		mirror?: null | {shared?: [...#Subpath], copied?: [...#Subpath]}
	}
}

#Models: {
	option?: #Args | null
	catalog?: null | {name!: "line-command", params!: args!: #Args} | {
		name!: "json-command"
		params!: {
			args!:  #Args
			stdin?: string
			list!:  #Pointer
			ids!: [...#Pointer]
			efforts!: #Pointer
			effort?:  #Pointer
			hidden?: [#Pointer]: string
		}
	}
}

#Options: {
	effort?:           #Args | null
	role_prompt_file?: #Args | null
	permission_profile?: null | {setting!: string, args!: #Args, conflicts!: #Pattern}
	contract_note?: string | null
	sandbox_hint?:  string | null
	sandbox_args?:  #Args | null
	project_config?: [...string]
}

#Hooks: {
	install_args?: #Args
	off_switch?: null | {path!: string, field!: #Pointer}
	review?: null | {name!: "codex-app-server", args!: #Args, skipped_by!: string}
	events!: [string]: #Happening
	fields!: {
		event!:            #Pointer
		prompt!:           #Pointer
		session?:          #Pointer | null
		transcript?:       #Pointer | null
		cwd?:              #Pointer | null
		turn?:             #Pointer | null
		subagent?:         #Pointer | null
		source?:           #Pointer | null
		failure_class?:    #Pointer | null
		failure_message?:  #Pointer | null
		background_tasks?: #Pointer | null
	}
}

#Happening: "session-started" | "turn-started" | "activity" | "permission-requested" |
	"turn-finished" | "turn-failed" | "turn-interrupted" |
	"compaction-started" | "compaction-finished"

#Primitives: {
	ready!: name!: "empty-composer" | "session-hook" | "pane-title"
	composer!: {
		name!: "between-rules"
		params!: {
			prompt!:       string
			shows_cursor?: bool
			offer?:        #Pattern | null
			folded?:       #Pattern | null
		}
	} | {
		name!: "after-prompt"
		params!: {
			prompt!: #Pattern
			indent!: uint
			hint?:   #Pattern | null
			folded?: #Pattern | null
		}
	} | {
		name!: "beside-bar"
		params!: {
			bar!:        =~"^.$"
			gap!:        uint
			foot!:       #Pattern
			hint?:       #Pattern | null
			other_mode?: #Pattern | null
			folded?:     #Pattern | null
		}
	}
	busy!: {
		name!: "patterns"
		params!: {
			title?:       #Pattern | null
			above?:       #Pattern | null
			below?:       #Pattern | null
			wedge_after!: #Duration
		}
	}
	blocked!: {
		name!: "replaces-composer"
		params!: {
			footer!:          #Pattern
			title?:           #Pattern | null
			permission_hook?: "blocks" | "screen"
		}
	}
	submit!: {
		name!: "one-write" | "read-back"
		params?: null | {
			mid_turn?:    bool
			enter_again?: "after-delay" | "after-change"
			refuse?:      #Pattern | null
			rewrite?: [...{find!: #Pattern, replace!: string}]
			file_mention?: #Pattern | null
		}
	}
	turn_boundary!: {
		name!: "hook-boundary"
		params?: null | {
			open_turn_quiet?: #Duration | null
			queued_turns?:    #TranscriptFormat | null
			session_moves?:   #TranscriptFormat | null
			status_file?: null | {path!: #Template, field!: #Pointer, resting!: [...string]}
			refusals?: [...string]
			caps?: [...string]
			capacity?: [...string]
			logouts?: [...string]
		}
	}
	queue_witness?: null | {name!: "listed-above", params!: heading!: #Pattern}
	transcript?: null | {name!: #TranscriptFormat}
}

#Actions: {
	erase_line?: #Keys | null
	interrupt?:  #Keys | null
	clear?: null | {command!: #Template}
	title?: null | {command!: #Template}
	compact?: null | {
		command?: #Template | null
		active?:  #Pattern | null
	}
}

#Fraction: number & >=0 & <=1

#UsageBands: [...{
	name!:    string
	ahead!:   #Fraction
	note?:    #Template | null
	message?: #Template | null
}]

#Readings: {
	status_line?: null | {
		fields!: {
			session?: #Pointer | null
			model?:   #Pointer | null
			used!: [...#Pointer]
			limit!:   #Pointer
			percent?: #Pointer | null
			usage?: null | {
				within!:    #Pointer
				input!:     string
				output!:    string
				semantics!: "session-cumulative" | "last-request"
			}
		}
		limits?: [string]: {used_percent!: #Pointer, reset_at!: #Pointer, window_minutes?: uint32 | null}
		settings?: null | {key!: string, flag?: string | null, project?: [...string], user!: string}
	}
	limits_query?: null | {name!: "claude-usage" | "codex-app-server", args!: #Args}
}

// A scripted stand-in for a harness, with no model. It is part of the gang binary.
package collars

collar: name: "scripted agent"

collar: launch: {
	command: "{{gang}}"
	args: ["sim"]
	resume_args: ["sim", "--resume", "{{session}}"]
	home: {env: "SIM_HOME", default: ".gang-sim"}
}

collar: models: {
	option: ["--model", "{{value}}"]
	catalog: {
		name: "json-command"
		params: {args: ["sim", "--list-models"], list: "/models", ids: ["/id"], efforts: "/efforts"}
	}
}

collar: options: {
	effort: ["--effort", "{{value}}"]
	role_prompt_file: ["--system-prompt-file", "{{value}}"]
}

collar: hooks: {
	install_args: ["--hook", "{{gang}}", "--statusline", "{{gang}}"]
	fields: {
		event:            "/hook_event_name"
		prompt:           "/prompt"
		session:          "/session_id"
		transcript:       "/transcript_path"
		cwd:              "/cwd"
		turn:             "/prompt_id"
		subagent:         "/agent_id"
		source:           "/source"
		failure_class:    "/error"
		failure_message:  "/last_assistant_message"
		background_tasks: "/background_tasks"
	}
	events: {
		SessionStart:      "session-started"
		UserPromptSubmit:  "turn-started"
		PreToolUse:        "activity"
		PostToolUse:       "activity"
		PermissionRequest: "permission-requested"
		Stop:              "turn-finished"
		StopFailure:       "turn-failed"
		PreCompact:        "compaction-started"
		PostCompact:       "compaction-finished"
	}
}

collar: primitives: {
	ready: name: "session-hook"
	composer: {
		name: "between-rules"
		params: {
			prompt:       "❯\u00a0"
			shows_cursor: true
			folded:       #"\[Pasted text #[0-9]+ \+(?<newlines>[0-9]+) lines\]"#
		}
	}
	busy: {name: "patterns", params: {below: "esc to interrupt", wedge_after: "5m"}}
	blocked: {name: "replaces-composer", params: footer: "esc to cancel"}
	// Any Enter approves its dialogs, but a hook announces each one before it opens.
	submit: {name: "one-write", params: mid_turn: true}
	turn_boundary: {
		name: "hook-boundary"
		params: {
			open_turn_quiet: "60s"
			queued_turns:    "claude-transcript"
			session_moves:   "claude-transcript"
			refusals: ["refused"]
			caps: ["rate_limit"]
			logouts: ["authentication_failed"]
			capacity: ["overloaded"]
			// Escape fires no hook, but this file changes at once.
			status_file: {path: "sessions/{{pid}}.json", field: "/status", resting: ["idle", "shell"]}
		}
	}
	transcript: name: "claude-transcript"
}

collar: actions: {
	erase_line: keys: ["C-u"]
	interrupt: keys: ["Escape"]
	clear: command: "/clear"
	title: command:   "/rename {{value}}"
	compact: command: "/compact"
	compact: active: "^Compacting conversation"
}

collar: readings: status_line: {
	fields: {
		session: "/session_id"
		model:   "/model/id"
		used: [
			"/context_window/current_usage/input_tokens",
			"/context_window/current_usage/cache_read_input_tokens",
			"/context_window/current_usage/cache_creation_input_tokens",
		]
		limit: "/context_window/context_window_size"
		percent: "/context_window/used_percentage"
		usage: {
			within:    "/context_window"
			input:     "total_input_tokens"
			output:    "total_output_tokens"
			semantics: "last-request"
		}
	}
	limits: five_hour: {
		used_percent:   "/rate_limits/five_hour/used_percentage"
		reset_at:       "/rate_limits/five_hour/resets_at"
		window_minutes: 300
	}
}

collar: context_bands: "*": [{name: "early", at: 0.6}, {name: "late", at: 0.8}]

collar: usage_bands: {
	five_hour: [{name: "early", ahead: 0.2}, {name: "late", ahead: 0.4}]
	weekly: [{name: "early", ahead: 0.1}, {name: "late", ahead: 0.2}]
}

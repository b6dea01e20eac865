package collars

collar: name: "Gemini CLI"

collar: launch: {
	command: "gemini"
	resume_args: ["--resume", "{{session}}"]
	ready_within: "2m"
	own_env: ["GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_SESSION_ID"]

	// No option adds hooks for one run, so the agent gets a home that holds one more extension.
	home: {
		env:     "GEMINI_CLI_HOME"
		default: ""
		mirror: {
			shared: [".gemini/tmp", ".gemini/history"]
			// A policy that is a link is ignored.
			copied: [".gemini/policies"]
		}
	}
	// Saving this file would replace a link to it, and each agent would ask again.
	env: GEMINI_CLI_TRUSTED_FOLDERS_PATH: default: "{{home}}/.gemini/trustedFolders.json"

	files: {
		".gemini/extensions/gang/gemini-extension.json": json: {name: "gang", version: "1.0.0"}
		".gemini/extensions/gang/GEMINI.md": "{{prompt}}"
		".gemini/extensions/gang/hooks/hooks.json": json: hooks: {
			SessionStart: [{hooks: [{type: "command", name: "gang", command: "gang hook"}]}]
			BeforeAgent: [{hooks: [{type: "command", name: "gang", command: "gang hook"}]}]
			Notification: [{hooks: [{type: "command", name: "gang", command: "gang hook"}]}]
			AfterAgent: [{hooks: [{type: "command", name: "gang", command: "gang hook"}]}]
			// Its other trigger fires before every request, compaction or none.
			PreCompress: [{matcher: "manual", hooks: [{type: "command", name: "gang", command: "gang hook"}]}]
		}

		// Those that start or stop agents, or can run a job's code, stay behind the harness's approval.
		// With the lowest priority, this yields to any rule of the user's.
		".gemini/policies/gang.toml": """
			[[rule]]
			toolName = "run_shell_command"
			commandPrefix = [
			  "gang send", "gang receipt", "gang queue", "gang roster", "gang status", "gang capture",
			  "gang whoami", "gang wait", "gang help", "gang compact", "gang clear",
			  "gang context", "gang limits", "gang snooze",
			  "gang task ask", "gang task block", "gang task fail", "gang task ack", "gang task show",
			  "gang task vote",
			]
			decision = "allow"
			priority = 0
			"""
	}
}

collar: models: option: ["--model", "{{value}}"]

collar: options: {
	project_config: [".gemini", ".env"]
	role_prompt_file: []
	contract_note: #"In mail, `\@` stands for `@`: gang adds the backslash so that no file is attached."#
}

collar: hooks: {
	fields: {
		event:      "/hook_event_name"
		prompt:     "/prompt"
		session:    "/session_id"
		transcript: "/transcript_path"
		cwd:        "/cwd"
		source:     "/source"
	}
	events: {
		SessionStart: "session-started"
		BeforeAgent:  "turn-started"
		Notification: "permission-requested"
		AfterAgent:   "turn-finished"
		PreCompress:  "compaction-started"
	}
}

collar: primitives: {
	ready: name: "session-hook"
	composer: {
		name: "after-prompt"
		params: {
			// With `!` for a prompt, it would run mail as a shell command.
			prompt: #"^ [>*](?: |$)"#
			indent: 3
			hint:   #"\A *(?:Type your\s+message or|Press 'Esc'\s+for\s+NORMAL)"#
			folded: #"\[Pasted Text: (?:(?<lines>[0-9]+) lines|(?<chars>[0-9]+) chars)\]"#
		}
	}
	busy: {
		name: "patterns"
		params: {
			title:       "^✦"
			above:       #"^ ?[⠁-⣿] (?:[^\n]*\(esc to cancel|Compressing chat history)"#
			wedge_after: "5m"
		}
	}
	blocked: {
		name: "replaces-composer"
		params: {
			// The login's choices are too far up to count, and only its terms are near the foot.
			footer: #"^ *│ +● +[0-9]+\. |\(Press (?:Esc to close|Enter to submit)|^ *│ +Terms of Services"#
			title:  "^✋"
		}
	}
	// A paste with its Enter approves a dialog, so nothing is typed while a turn runs.
	submit: {
		name: "read-back"
		params: {
			enter_again: "after-change"
			// Any part of a file's name will do for a mention, wherever it stands.
			rewrite: [{find: "@", replace: #"\@"#}]
		}
	}
	turn_boundary: name: "hook-boundary"
}

collar: actions: {
	erase_line: keys: ["C-u", "BSpace"]
	interrupt: keys: ["Escape"]
	// The space closes the list of commands, from which an early Enter could pick another.
	clear: command: "/clear "
	compact: {command: "/compress ", active: "^[⠁-⣿] Compressing chat history"}
}

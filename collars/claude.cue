package collars

collar: name: "Claude Code"

collar: launch: {
	command: "claude"
	resume_args: ["--resume", "{{session}}"]
	upgrade_args: ["update"]
	home: {env: "CLAUDE_CONFIG_DIR", default: ".claude"}
	own_env: [
		// Without colour, a hint in the composer cannot be told from a draft.
		"NO_COLOR",
		"FORCE_COLOR",

		"CLAUDECODE",
		"CLAUDE_PID",
		"CLAUDE_PROJECT_DIR",
		"CLAUDE_ENV_FILE",
		"CLAUDE_CODE_ENTRYPOINT",
		"CLAUDE_CODE_SESSION_ID",
		"CLAUDE_CODE_CHILD_SESSION",
		"CLAUDE_CODE_MESSAGING_SOCKET",
		"CLAUDE_CODE_MESSAGING_TOKEN",
	]
}

collar: models: {
	option: ["--model", "{{value}}"]
	catalog: {
		name: "json-command"
		params: {
			args: ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
			stdin: #"{"type":"control_request","request_id":"1","request":{"subtype":"initialize"}}\#n"#
			list:  "/response/response/models"
			ids: ["/value", "/resolvedModel"]
			efforts: "/supportedEffortLevels"
		}
	}
}

collar: options: {
	project_config: [".claude", ".mcp.json"]
	effort: ["--effort", "{{value}}"]
	role_prompt_file: ["--append-system-prompt-file", "{{value}}"]
}

collar: hooks: {
	// These run as well as the user's own. Ordinary tool calls have none, and so cost nothing.
	install_args: ["--settings", {json: {
		// This one replaces the user's, so gang runs theirs in turn. The agent's PATH has `gang`.
		statusLine: {type: "command", command: "gang statusline"}
		// Those that start or stop agents, or can run a job's code, stay behind the harness's approval.
		// A rule of the user's to ask or to deny outranks these.
		permissions: allow: [
			"Bash(gang send:*)", "Bash(gang receipt:*)", "Bash(gang queue:*)", "Bash(gang roster:*)",
			"Bash(gang status:*)", "Bash(gang capture:*)", "Bash(gang whoami:*)", "Bash(gang wait:*)",
			"Bash(gang help:*)", "Bash(gang compact:*)", "Bash(gang clear:*)", "Bash(gang context:*)",
			"Bash(gang limits:*)", "Bash(gang snooze:*)", "Bash(gang task ask:*)",
			"Bash(gang task block:*)", "Bash(gang task fail:*)", "Bash(gang task ack:*)",
			"Bash(gang task show:*)", "Bash(gang task vote:*)",
		]
		hooks: {
			SessionStart: [{hooks: [{type: "command", command: "{{gang}}", args: ["hook"]}]}]
			// The prompt does not wait for its receipt to be written.
			UserPromptSubmit: [{hooks: [{type: "command", command: "{{gang}}", args: ["hook"], async: true}]}]
			// A question takes a paste for its answer, and opens even if PermissionRequest is still running.
			PreToolUse: [{matcher: "AskUserQuestion", hooks: [{type: "command", command: "{{gang}}", args: ["hook"]}]}]
			PermissionRequest: [{hooks: [{type: "command", command: "{{gang}}", args: ["hook"]}]}]
			Stop: [{hooks: [{type: "command", command: "{{gang}}", args: ["hook"]}]}]
			StopFailure: [{hooks: [{type: "command", command: "{{gang}}", args: ["hook"]}]}]
			PreCompact: [{hooks: [{type: "command", command: "{{gang}}", args: ["hook"]}]}]
			PostCompact: [{hooks: [{type: "command", command: "{{gang}}", args: ["hook"]}]}]
		}
	}}]
	off_switch: {path: "settings.json", field: "/disableAllHooks"}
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
		PreToolUse:        "permission-requested"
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
			prompt: "❯\u00a0"
			offer:  "  <optional [a-z ]+>$"
			folded: #"\[Pasted text #[0-9]+(?: \+(?<newlines>[0-9]+) lines)?\]"#
		}
	}
	busy: {
		name: "patterns"
		params: {
			above:       #"^[·✢*✶✻✽] [^\n]*(?:…(?: \(|$)|retrying in)"#
			below:       "esc to interrupt"
			wedge_after: "5m"
		}
	}
	blocked: {
		name: "replaces-composer"
		// The login menus name no key, and in a narrow pane their pointer is above the last rows.
		params: footer: #"(?i)\b(?:esc|enter) to \w|^ *❯ +[0-9]+\. |paste code here|^ +[0-9]\. (?:3rd-party|go back)"#
	}
	submit: {
		// A lone Enter approves a permission dialog; a paste with its Enter is queued behind it.
		name: "one-write"
		params: {
			mid_turn: true
			refuse:   #"\[Pasted text #[0-9]"#
			rewrite: [
				// A line that ends like an image's name would be attached, and swallow the Enter.
				// The harness removes this control character after it has checked for that.
				{find: #"(?i-u)\.(?:png|jpe?g|gif|webp)\b"#, replace: "${0}\u0001"},
				// The harness would add this backslash itself, and the receipt needs the same text.
				{find: "<(/?pasted_content)", replace: #"<\${1}"#},
			]
			file_mention: #"(?:^|[\s。、？！])@(?<path>"[^"\n]+"|\S+)"#
		}
	}
	turn_boundary: {
		name: "hook-boundary"
		params: {
			open_turn_quiet: "60s"
			queued_turns:    "claude-transcript"
			session_moves:   "claude-transcript"
			caps: ["rate_limit"]
			logouts: ["authentication_failed"]
			capacity: ["overloaded", "529 Overloaded"]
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
	// The space keeps a final word from opening a popup that would take the Enter.
	title: command:   "/rename {{value}} "
	compact: command: "/compact"
	compact: active: "^[·✢*✶✻✽] Compacting conversation"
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
		// A share of what it allows before it compacts by itself, which may be less than the limit.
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
	limits: seven_day: {
		used_percent:   "/rate_limits/seven_day/used_percentage"
		reset_at:       "/rate_limits/seven_day/resets_at"
		window_minutes: 10080
	}
	settings: {
		key:  "statusLine"
		flag: "--settings"
		project: [".claude/settings.local.json", ".claude/settings.json"]
		user: "settings.json"
	}
}

collar: readings: limits_query: {
	name: "claude-usage"
	args: ["-p", "/usage", "--output-format", "json", "--no-session-persistence"]
}

collar: context_bands: "*": [{name: "early", at: 0.6}, {name: "late", at: 0.8}]

collar: usage_bands: {
	five_hour: [{name: "early", ahead: 0.2}, {name: "late", ahead: 0.4}]
	weekly: [{name: "early", ahead: 0.1}, {name: "late", ahead: 0.2}]
}

package collars

collar: name: "Codex"

collar: launch: {
	command: "codex"
	// Its shared daemon would run every agent's hooks with the first agent's identity, and its
	// instant interrupt would let mail cut off a reply.
	args: ["--no-daemon", "--disable", "instant_interrupt"]
	resume_args: ["resume", "{{session}}", "--cd", "{{dir}}", "--no-daemon", "--disable", "instant_interrupt"]
	upgrade_args: ["update"]
	home: {env: "CODEX_HOME", default: ".codex"}
	// Without colour, it draws no rules round its composer.
	own_env: ["NO_COLOR", "CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"]
}

collar: models: {
	option: ["--model", "{{value}}"]
	catalog: {
		name: "json-command"
		params: {
			args: ["debug", "models"]
			list: "/models"
			ids: ["/slug"]
			efforts: "/supported_reasoning_levels"
			effort:  "/effort"
			hidden: "/visibility": "hide"
		}
	}
}

collar: options: {
	project_config: [".codex"]
	effort: ["-c", "model_reasoning_effort={{value}}"]
	permission_profile: {
		setting: "GANG_CODEX_PERMISSION_PROFILE"
		args: ["-c", #"default_permissions="{{value}}""#]
		conflicts: "^(?:-[sp]|--(?:sandbox|profile|yolo|dangerously-bypass-approvals-and-sandbox)(?:=|$)|(?:-c=?|--config=)? *(?:default_permissions|sandbox_mode|profile) *=)"
	}
	contract_note: """
		Your sandbox blocks the `gang` command. Use the tools of the MCP server `gang` instead:
		`send_message` for mail, and for each other command the tool of the same name.
		"""
	// A named profile, because a worktree's own .codex/config.toml could widen `sandbox_mode`.
	sandbox_args: ["sandbox", "--permission-profile", ":workspace", "--cd", "{{dir}}", "--"]
	sandbox_hint: """
		use the tools of the MCP server `gang` instead, such as send_message;
		or the operator can allow the command with GANG_CODEX_PERMISSION_PROFILE
		"""
}

collar: hooks: {
	// A person must trust these once, and again whenever their text changes. So they name `gang`
	// through the agent's PATH, and not by its own path.
	install_args: [
		"-c", #"hooks.SessionStart=[{hooks=[{type="command",command="gang hook"}]}]"#,
		"-c", #"hooks.UserPromptSubmit=[{hooks=[{type="command",command="gang hook"}]}]"#,
		"-c", #"hooks.PermissionRequest=[{hooks=[{type="command",command="gang hook"}]}]"#,
		"-c", #"hooks.Stop=[{hooks=[{type="command",command="gang hook"}]}]"#,
		"-c", #"hooks.Interrupt=[{hooks=[{type="command",command="gang hook"}]}]"#,
		"-c", #"hooks.PreCompact=[{hooks=[{type="command",command="gang hook"}]}]"#,
		"-c", #"hooks.PostCompact=[{hooks=[{type="command",command="gang hook"}]}]"#,

		// The sandbox blocks tmux and gang's state, but not an MCP server. Tools that start or stop
		// agents are not listed here, so they stay behind the harness's approval.
		"-c", #"mcp_servers.gang={command="gang",args=["mcp"],env_vars=["GANG_AGENT_ID","GANG_AGENT_NONCE","GANG_AGENT_DIR","TMUX","TMUX_PANE"],tool_timeout_sec=120,default_tools_approval_mode="prompt"}"#,
		"-c", #"mcp_servers.gang.tools={send_message={approval_mode="approve"},receipt={approval_mode="approve"},queue={approval_mode="approve"},roster={approval_mode="approve"},status={approval_mode="approve"},capture={approval_mode="approve"},whoami={approval_mode="approve"},wait={approval_mode="approve"},compact={approval_mode="approve"},clear={approval_mode="approve"},rehitch={approval_mode="approve"},title={approval_mode="approve"},context={approval_mode="approve"},limits={approval_mode="approve"},snooze={approval_mode="approve"},task_done={approval_mode="approve"},task_ask={approval_mode="approve"},task_block={approval_mode="approve"},task_fail={approval_mode="approve"},task_ack={approval_mode="approve"},task_wait={approval_mode="approve"},task_plan={approval_mode="approve"},task_vote={approval_mode="approve"},task_show={approval_mode="approve"}}"#,
	]
	review: {name: "codex-app-server", args: ["app-server"], skipped_by: "--dangerously-bypass-hook-trust"}
	fields: {
		event:      "/hook_event_name"
		prompt:     "/prompt"
		session:    "/session_id"
		transcript: "/transcript_path"
		cwd:        "/cwd"
		turn:       "/turn_id"
		subagent:   "/agent_id"
		source:     "/source"
	}
	events: {
		SessionStart:      "session-started"
		UserPromptSubmit:  "turn-started"
		PreToolUse:        "activity"
		PostToolUse:       "activity"
		PermissionRequest: "permission-requested"
		Stop:              "turn-finished"
		Interrupt:         "turn-interrupted"
		PreCompact:        "compaction-started"
		PostCompact:       "compaction-finished"
	}
}

collar: primitives: {
	// Its first composer is provisional, and a dialog may yet replace it.
	ready: name: "pane-title"
	composer: {
		name: "between-rules"
		params: {prompt: "› ", shows_cursor: true, folded: #"\[Pasted Content (?<chars>[0-9]+) chars\]"#}
	}
	busy: {
		name: "patterns"
		params: {title: "^[⠁-⣿]", below: "esc to interrupt", wedge_after: "5m"}
	}
	blocked: {
		name: "replaces-composer"
		params: {
			footer: #"(?i)\b(?:esc|enter)\b"#
			title:  #"^\[ . \] Action Required"#
			// Its permission hook comes before any automatic approval.
			permission_hook: "screen"
		}
	}
	// An approval dialog ignores a paste but obeys the Enter after it. Input to the composer holds
	// a dialog back for a second, so Enter is safe once the paste has been seen there.
	submit: {name: "read-back", params: mid_turn: true}
	turn_boundary: {
		name: "hook-boundary"
		params: {
			refusals: ["cyber_policy"]
			caps: ["usage_limit_exceeded"]
			capacity: ["server_overloaded"]
			logouts: ["unexpected status 401"]
		}
	}
	queue_witness: {name: "listed-above", params: heading: "^• Messages to be submitted"}
	transcript: name: "codex-rollout"
}

collar: actions: {
	erase_line: keys: ["C-u"]
	interrupt: keys: ["Escape"]
	clear: command: "/clear"
	// The space keeps a final word from opening a popup that would take the Enter.
	title: command:   "/rename {{value}} "
	compact: command: "/compact"
	compact: active: #"^[•◦] Compacting context \([0-9]"#
}

collar: readings: limits_query: {name: "codex-app-server", args: ["app-server"]}

collar: context_bands: "*": [{name: "early", at: 0.6}, {name: "late", at: 0.8}]

collar: usage_bands: {
	five_hour: [{name: "early", ahead: 0.2}, {name: "late", ahead: 0.4}]
	weekly: [{name: "early", ahead: 0.1}, {name: "late", ahead: 0.2}]
}

package collars

collar: name: "OpenCode"

collar: launch: {
	command: "opencode"
	resume_args: ["--session", "{{session}}"]
	ready_within: "2m"
	own_env: ["OPENCODE", "OPENCODE_PID"]

	// The harness lays this over the user's configuration, whose plugins and instructions still load.
	env: OPENCODE_CONFIG_CONTENT: json: {
		plugin: ["{{files}}/gang.js"]
		instructions: ["{{files}}/gang.md"]
	}
	files: "gang.md": "{{prompt}}"

	// It has no hooks that run commands, so this plugin makes them out of its events.
	files: "gang.js": """
		import { spawn } from "node:child_process";

		/**
		 * What is read of the harness's messages and events. Each event has only its own fields.
		 * @typedef { { id: string, limit: { context: number } } } Model
		 * @typedef { { type: string, text?: string, synthetic?: boolean } } Part
		 * @typedef { { modelID: string, time: { completed?: number }, tokens?: { total?: number }, summary?: boolean } } Info
		 * @typedef { { name: string, data?: { message?: string } } } Fault
		 * @typedef { { sessionID?: string, status: { type: string }, error?: Fault, info: Info } } Properties
		 * @typedef { { session: { get(query: object): Promise<{ data?: { parentID?: string } }> } } } Client
		 */

		/** @type {Promise<unknown>} */
		let told = Promise.resolve();
		/** @type {string | undefined} */
		let session;
		/** @type {object | undefined} How the running turn will end; unset between turns. */
		let ending;
		/** @type {Map<string, number>} The size of each model's context window. */
		const windows = new Map();

		/**
		 * One call at a time, so that gang hears them in order.
		 * @param {object} fields
		 */
		function tell(fields, command = "hook") {
		  const payload = JSON.stringify({ session, ...fields });
		  return (told = told.then(() => new Promise((done) => {
		    const hook = spawn("gang", [command], { stdio: ["pipe", "ignore", "ignore"] });
		    hook.on("error", done).on("close", done).stdin.on("error", done).end(payload);
		  })));
		}

		/** @param {string} type @param {Properties} properties */
		function hear(type, { sessionID, status, error, info }) {
		  // A subagent's dialog covers the same composer.
		  if (type === "permission.asked" || type === "question.asked") return tell({ event: "asked" });
		  if (sessionID !== session) return;
		  if (type === "session.compacted") return tell({ event: "compacted" });
		  if (type === "message.updated" && info.time.completed && info.tokens?.total && !info.summary) {
		    tell({ model: info.modelID, used: info.tokens.total, limit: windows.get(info.modelID) }, "statusline");
		  } else if (type === "session.error" && ending) {
		    const event = error?.name === "MessageAbortedError" ? "aborted" : "error";
		    ending = { event, class: error?.name, message: error?.data?.message };
		  } else if (type === "session.status" && status.type === "busy") {
		    ending = { event: "idle" };
		  } else if (type === "session.status" && status.type === "idle" && ending) {
		    tell(ending);
		    ending = undefined;
		  }
		}

		/** @param { { client: Client } } input */
		export const Gang = async ({ client }) => ({
		  /** @type {(input: { sessionID: string }, output: { parts: Part[] }) => Promise<void>} */
		  "chat.message": async ({ sessionID: id }, { parts }) => {
		    if (id !== session) {
		      if ((await client.session.get({ path: { id } })).data?.parentID) return;
		      session = id;
		      tell({ event: "session" });
		    }
		    ending = { event: "idle" };
		    const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
		    await tell({ event: "prompt", prompt: typed.map((part) => part.text).join("") });
		  },
		  /** @param { { model: Model } } input */
		  "chat.params": async ({ model }) => void windows.set(model.id, model.limit.context),
		  /** @param { { sessionID: string } } input */
		  "experimental.session.compacting": async ({ sessionID }) => {
		    if (sessionID === session) await tell({ event: "compacting" });
		  },
		  /** @param { { event: { type: string, properties: Properties } } } input */
		  event: async ({ event }) => hear(event.type, event.properties ?? {}),
		});
		"""
}

collar: models: {
	option: ["--model", "{{value}}"]
	catalog: {name: "line-command", params: args: ["models"]}
}

collar: options: {
	project_config: [".opencode", "opencode.json", "opencode.jsonc"]
	role_prompt_file: []
}

collar: hooks: {
	fields: {
		event:           "/event"
		prompt:          "/prompt"
		session:         "/session"
		failure_class:   "/class"
		failure_message: "/message"
	}
	events: {
		session:    "session-started"
		prompt:     "turn-started"
		asked:      "permission-requested"
		idle:       "turn-finished"
		error:      "turn-failed"
		aborted:    "turn-interrupted"
		compacting: "compaction-started"
		compacted:  "compaction-finished"
	}
}

collar: primitives: {
	// It has no session to announce until its first prompt.
	ready: name: "empty-composer"
	composer: {
		name: "beside-bar"
		params: {
			bar:  "┃"
			foot: "╹▀+"
			gap:  2
			hint: #"\AAsk anything"#
			// There it would run mail as a shell command.
			other_mode: "^Shell$"
			folded:     #"\[Pasted ~(?<lines>[0-9]+) lines\]"#
		}
	}
	busy: {name: "patterns", params: {below: #"\besc (?:again to )?interrupt"#, wedge_after: "5m"}}
	blocked: {
		name: "replaces-composer"
		params: {footer: #"Allow once +Allow always|\b(?:enter (?:confirm|submit)|esc dismiss)\b"#, permission_hook: "screen"}
	}
	// A paste with its Enter approves a dialog, so nothing is typed while a turn runs.
	submit: {name: "read-back", params: enter_again: "after-change"}
	turn_boundary: {name: "hook-boundary", params: open_turn_quiet: "60s"}
}

collar: actions: {
	erase_line: keys: ["C-u"]
	interrupt: keys: ["KittyEscape", "KittyEscape"]
	clear: command: "/new"
	compact: {command: "/compact", active: #"▣ +Compaction[^▣┃]*\z"#}
}

collar: readings: status_line: fields: {session: "/session", model: "/model", used: ["/used"], limit: "/limit"}

collar: context_bands: "*": [{name: "early", at: 0.6}, {name: "late", at: 0.8}]

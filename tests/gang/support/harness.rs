//! Installs a harness in a world, set up to boot straight to its composer with no account.

use std::time::Duration;

use serde_json::json;

use super::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    Sim,
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl Harness {
    pub fn collar(self) -> &'static str {
        match self {
            Self::Sim => "sim",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }
}

/// A dialog to leave in a harness's way. A harness that has no such dialog ignores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    /// The harness asks whether to trust `work`.
    Untrusted,
    /// Codex asks for a review of new hooks.
    HookReview,
    /// Every shell command asks first, as in Gemini CLI it always does. Codex asks at `@@escalate`.
    AskPermission,
}

/// Claude Code records its approval of a key under the last 20 characters; this has exactly 20.
const MADE_UP_KEY: &str = "stand-in-key-0000000";

/// More than a collar allows a harness that takes many seconds of processor time to start.
const SLOW_START: Duration = Duration::from_mins(3);

impl World {
    #[track_caller]
    pub fn with(self, harness: Harness) -> Self {
        self.with_setup(harness, &[])
    }

    #[track_caller]
    pub fn with_setup(mut self, harness: Harness, setup: &[Setup]) -> Self {
        match harness {
            Harness::Sim => {}
            Harness::Claude => self.install_claude(setup),
            Harness::Codex => self.install_codex(setup),
            Harness::Gemini => self.install_gemini(setup),
            Harness::Opencode => self.install_opencode(setup),
        }
        self
    }

    #[track_caller]
    fn install_claude(&mut self, setup: &[Setup]) {
        self.provide("claude");
        let work = self.path("work").display().to_string();
        let state = json!({
            "hasCompletedOnboarding": true,
            "hasSeenAutoDefaultNudge": true,
            "customApiKeyResponses": {"approved": [MADE_UP_KEY], "rejected": []},
            "projects": {work: {"hasTrustDialogAccepted": !setup.contains(&Setup::Untrusted)}},
        });
        self.write("home/.claude.json", state.to_string());
        let rule = if setup.contains(&Setup::AskPermission) { "ask" } else { "allow" };
        let settings = json!({"permissions": {"defaultMode": "default", rule: ["Bash"]}});
        self.write("home/.claude/settings.json", settings.to_string());

        self.set_env("ANTHROPIC_BASE_URL", self.model().url());
        self.set_env("ANTHROPIC_API_KEY", MADE_UP_KEY);
        for switch in [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_AUTOUPDATER",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_TELEMETRY",
        ] {
            self.set_env(switch, "1");
        }
    }

    #[track_caller]
    fn install_codex(&mut self, setup: &[Setup]) {
        self.provide("codex");
        self.provide("node");
        let url = self.model().url();
        let mut config = format!(
            r#"model_provider = "standin"
check_for_update_on_startup = false

[model_providers.standin]
name = "stand-in"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "STANDIN_API_KEY"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
daemon_auto_start = false
plugins = false
"#
        );
        if setup.contains(&Setup::Untrusted) {
            // Codex asks only about repositories.
            self.command("git").args(["init", "--quiet"]).run().ok();
        } else {
            config += &format!("\n[projects.{:?}]\ntrust_level = \"trusted\"\n", self.path("work"));
        }
        self.write("home/.codex/config.toml", config);

        self.set_env("STANDIN_API_KEY", MADE_UP_KEY);
        if !setup.contains(&Setup::HookReview) {
            self.set_env("GANG_LAUNCH_ARGS", r#"{"codex":["--dangerously-bypass-hook-trust"]}"#);
        }
    }

    #[track_caller]
    fn install_gemini(&mut self, setup: &[Setup]) {
        self.patience = SLOW_START;
        self.provide("gemini");
        self.provide("node");
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            // The default asks a second model which model to use.
            "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
        });
        self.write("home/.gemini/settings.json", settings.to_string());
        if !setup.contains(&Setup::Untrusted) {
            let trusted = json!({self.path("work").to_str().unwrap(): "TRUST_FOLDER"});
            self.write("home/.gemini/trustedFolders.json", trusted.to_string());
        }
        self.set_env("GOOGLE_GEMINI_BASE_URL", self.model().url());
        self.set_env("GEMINI_API_KEY", MADE_UP_KEY);
    }

    #[track_caller]
    fn install_opencode(&mut self, setup: &[Setup]) {
        self.patience = SLOW_START;
        self.provide("opencode");
        let mut config = json!({
            "$schema": "https://opencode.ai/config.json",
            "model": "standin/m1",
            "provider": {"standin": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": format!("{}/v1", self.model().url()), "apiKey": MADE_UP_KEY},
                "models": {"m1": {"limit": {"context": 200_000, "output": 4096}}},
            }},
        });
        if setup.contains(&Setup::AskPermission) {
            config["permission"] = json!({"bash": "ask"});
        }
        self.write("home/.config/opencode/opencode.json", config.to_string());
        for switch in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD"] {
            self.set_env(&format!("OPENCODE_DISABLE_{switch}"), "1");
        }
        // It would wait for npm to install the types that plugins can import.
        self.set_env("npm_config_offline", "true");
    }
}

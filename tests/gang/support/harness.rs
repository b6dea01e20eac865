//! Installs a harness in a world, set up to boot straight to its composer with no account.

use serde_json::json;

use super::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    Sim,
    Claude,
    Codex,
}

impl Harness {
    pub fn collar(self) -> &'static str {
        match self {
            Self::Sim => "sim",
            Self::Claude => "claude",
            Self::Codex => "codex",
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
    /// Claude Code asks before every shell command. Codex asks at `@@escalate` in any case.
    AskPermission,
}

/// Claude Code records its approval of a key under the last 20 characters; this has exactly 20.
const MADE_UP_KEY: &str = "stand-in-key-0000000";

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
}

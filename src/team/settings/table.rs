//! Every setting, with its default and its description.

/// A setting as the manual and the man page describe it.
pub struct Variable {
    pub name: &'static str,
    /// Empty if it is unset by default.
    pub default: &'static str,
    pub about: &'static str,
}

const fn described(name: &'static str, default: &'static str, about: &'static str) -> Variable {
    Variable { name, default, about }
}

/// What the config file may hold.
pub const IN_FILE: &[Variable] = &[
    described("GANG_SESSION", "gangline", "The team, and its tmux session; --team overrides it"),
    described("GANG_COLLAR", "claude", "The harness to run; --collar overrides it"),
    described("GANG_COLLARS", "", "An absolute directory of NAME.cue collars and overlays"),
    described("GANG_LAUNCH_ARGS", "", r#"More launch arguments, as `{"COLLAR": ["ARG"]}`"#),
    described("GANG_CODEX_PERMISSION_PROFILE", "", "A permission profile in Codex's own config"),
    described("GANG_CAPACITY_TIMEOUT", "5m", "How long to retry while a provider has no capacity"),
    described(
        "GANG_BACKGROUND_IDLE_NOTICE",
        "30m",
        "How old an idle agent's report of background tasks gets before its hitcher is told",
    ),
    described("GANG_NOTIFY", "", "A shell command to run for each alert, with its JSON as input"),
    described(
        "GANG_PEERS",
        "",
        r#"Other hosts, as `{"HOST": {"ssh": ALIAS, "user": LOGIN, "gang": PATH, "team": TEAM}}`"#,
    ),
    described("GANG_HOST", "", "The name by which its peers know this host"),
];

pub const ENVIRONMENT_ONLY: &[Variable] = &[
    described(
        "GANG_CONFIG_DIR",
        "${XDG_CONFIG_HOME:-~/.config}/gangline",
        "The absolute directory of config, CONTRACT.md, DOCTRINE.md and roles/",
    ),
    described(
        "GANG_STATE_ROOT",
        "${XDG_STATE_HOME:-~/.local/state}/gangline",
        "Where teams and their logs are kept",
    ),
    described("GANG_TMUX_SOCKET", "", "The socket of a tmux server other than the usual one"),
    described("GANG_TMUX", "tmux", "The tmux program: a name on PATH, or an absolute path"),
];

/// Not among the others, which are printed and passed on: a key is easily put in it by mistake.
pub(super) const SENDER_CREDENTIAL: &str = "GANG_SENDER_CREDENTIAL";

//! The first page of help: the commands in groups, a newcomer's first.

use clap::Command;
use clap::builder::styling::Style;

const GROUPS: &[(&str, &[&str])] = &[
    ("Start here", &["demo", "up", "hitch", "top", "send", "attach", "down", "doctor"]),
    (
        "Get work done and landed",
        &["goal", "council", "dispatch", "job", "task", "seats", "project", "drain"],
    ),
    ("Look", &["roster", "status", "capture", "context", "limits", "log", "whoami"]),
    ("Follow mail", &["queue", "receipt", "wait"]),
    (
        "Manage agents",
        &["interrupt", "compact", "clear", "rehitch", "restore", "title", "rename", "drop"],
    ),
    ("Run unattended", &["snooze", "curfew", "tick", "evidence"]),
    ("Connect others", &["sender", "outside", "peer-authorize", "peer-receive"]),
    (
        "Set up",
        &[
            "config",
            "teams",
            "collars",
            "collar",
            "roles",
            "models",
            "completions",
            "man",
            "upgrade",
            "version",
        ],
    ),
    ("Run by harnesses", &["hook", "statusline", "mcp"]),
];
/// Where a command is listed until it has been given a group.
const UNGROUPED: &str = "Other";

pub fn grouped(root: Command) -> Command {
    let shown: Vec<_> = root.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    let named = |names: &[&str]| -> Vec<_> {
        let find = |name: &&str| shown.iter().copied().find(|command| command.get_name() == *name);
        names.iter().filter_map(find).collect()
    };
    let is_stray =
        |command: &&Command| GROUPS.iter().all(|(_, it)| !it.contains(&command.get_name()));
    let groups = GROUPS.iter().map(|(title, names)| (*title, named(names)));
    let groups = groups.chain([(UNGROUPED, shown.iter().copied().filter(is_stray).collect())]);
    let heading = *root.get_styles().get_header();
    let lists = groups.filter(|(_, commands)| !commands.is_empty());
    let lists: String = lists.map(|(title, commands)| list(heading, title, &commands)).collect();

    let text = |text: Option<&_>| text.map_or_default(ToString::to_string);
    let (about, long) = (text(root.get_about()), text(root.get_long_about()));
    let notes = long.strip_prefix(&about).unwrap_or_default().trim();
    let after =
        format!("`gang help COMMAND` says more. {notes}\n\n{}", text(root.get_after_help()));
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{lists}{heading}Options:{heading:#}\n\
         {{options}}{{after-help}}"
    );
    root.long_about(None).after_help(after).help_template(template)
}

/// clap lays each list out, so that it wraps as the rest of the help does.
fn list(heading: Style, title: &str, commands: &[&Command]) -> String {
    let members =
        commands.iter().zip(0..).map(|(&command, nth)| command.clone().display_order(nth));
    let group = Command::new("gang").subcommands(members).disable_help_subcommand(true);
    let lines = group.max_term_width(100).help_template("{subcommands}").render_help();
    format!("{heading}{title}:{heading:#}\n{}\n", lines.ansi())
}

//! `docs/reference.md` is made from the help, so that the two cannot drift apart.

use std::{env, fs, process};

use clap::{Arg, Command, CommandFactory};
use gang::cli::Cli;
use gang::team::settings::{ENVIRONMENT_ONLY, IN_FILE, Variable};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
const INSTALLER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/install.sh");

#[test]
fn the_page_says_what_the_help_says() {
    let page = page();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    let current = fs::read_to_string(PAGE).unwrap() == page;
    assert!(current, "docs/reference.md is out of date: run this test with UPDATE_DOCS=1");
}

#[test]
fn every_command_and_argument_has_help() {
    for command in commands(&grammar()) {
        assert!(command.get_about().is_some(), "{}", name(command));
        for arg in arguments(command) {
            assert!(arg.get_help().is_some(), "{} {arg}", name(command));
            // The flag grammar hands every flag to clap by its long name.
            assert!(arg.is_positional() || arg.get_long().is_some(), "{} {arg}", name(command));
        }
    }
}

fn page() -> String {
    let root = grammar();
    let commands = commands(&root);
    let index = commands.iter().map(|command| {
        let link = format!("[`{}`](#{})", name(command), name(command).replace(' ', "-"));
        [link, prose(command.get_about())]
    });
    let statuses = root.get_after_help().unwrap().to_string();
    let statuses = statuses.lines().filter_map(|line| line.trim().split_once("  "));
    let installer = process::Command::new("sh").args([INSTALLER, "--help"]).output().unwrap();

    let mut parts = vec![
        "# Reference".into(),
        "<!-- Made from the help by `UPDATE_DOCS=1 cargo test reference`. -->".into(),
        prose(root.get_long_about()),
        table(["Command", "Use"], index),
        table(["For every command", "Meaning"], root.get_arguments().filter(is_shared).map(row)),
        "## Commands".into(),
    ];
    parts.extend(commands.into_iter().flat_map(section));
    parts.extend([
        "## Settings".into(),
        "Each is a variable, or a line of the file that [`gang config`](#gang-config) describes."
            .into(),
        variables(IN_FILE),
        "These are read only from the environment.".into(),
        variables(ENVIRONMENT_ONLY),
        "## Exit status".into(),
        table(["Status", "Meaning"], statuses.map(|(code, what)| [code.into(), what.into()])),
        "## Installer".into(),
        block(&String::from_utf8(installer.stdout).unwrap()),
    ]);
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn grammar() -> Command {
    let mut root = Cli::command();
    root.build();
    root
}

/// Every command that the help shows, each followed by its own.
fn commands(parent: &Command) -> Vec<&Command> {
    let shown = parent.get_subcommands().filter(|c| !c.is_hide_set() && c.get_name() != "help");
    shown.flat_map(|command| [command].into_iter().chain(commands(command))).collect()
}

fn name(command: &Command) -> &str {
    command.get_bin_name().unwrap()
}

fn is_shared(arg: &&Arg) -> bool {
    arg.is_global_set() || arg.get_id() == "help"
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    let flags = command.get_arguments().filter(|arg| !arg.is_positional());
    command.get_positionals().chain(flags).filter(|arg| !arg.is_hide_set() && !is_shared(arg))
}

fn section(command: &Command) -> [String; 5] {
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    let after = command.get_after_long_help().or(command.get_after_help());
    [
        format!("### {}", name(command)),
        block(&usage.join("\n")),
        prose(command.get_long_about().or(command.get_about())),
        table(["Argument", "Meaning"], arguments(command).map(row)),
        after.map(|text| block(&text.to_string())).unwrap_or_default(),
    ]
}

fn row(arg: &Arg) -> [String; 2] {
    let short = arg.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut help = match arg.get_id() == "help" {
        true => "Print help".to_owned(),
        false => prose(arg.get_long_help().or(arg.get_help())).replace("\n\n", ". "),
    };
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values();
        let values: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        help.extend((!values.is_empty()).then(|| format!(" [one of: {}]", values.join(", "))));
        help.extend(
            arg.get_default_values().iter().map(|v| format!(" [default: {}]", v.display())),
        );
    }
    [format!("`{short}{arg}`"), help]
}

fn variables(variables: &[Variable]) -> String {
    let code = |text: &str| if text.is_empty() { "unset".into() } else { format!("`{text}`") };
    let rows = variables.iter().map(|v| [code(v.name), code(v.default), v.about.into()]);
    table(["Name", "Default", "Meaning"], rows)
}

fn prose(text: Option<&clap::builder::StyledStr>) -> String {
    text.map(ToString::to_string).unwrap_or_default()
}

fn block(text: &str) -> String {
    format!("```text\n{}\n```", text.trim_end())
}

/// Empty if there are no rows.
fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("\n| {} |", cells.map(|cell| cell.replace('|', r"\|")).join(" | "))
    };
    match rows.map(line).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!("| {} |\n|{}{rows}", heading.join(" | "), "---|".repeat(N)),
    }
}

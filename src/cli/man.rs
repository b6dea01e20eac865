//! The man page, made from the commands' own help.

use clap::{Arg, Command, CommandFactory};

use super::{Cli, Shell};
use crate::error::{Context, Result};
use crate::team::settings::{ENVIRONMENT_ONLY, IN_FILE};

/// Print the man page; `gang man | man -l -` shows it
#[derive(clap::Args)]
pub struct Man {}

impl Man {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let mut root = Cli::command().disable_help_subcommand(true);
        root.build();
        shell.out.text(&page(&root).context("write the man page")?)
    }
}

fn page(root: &Command) -> std::io::Result<String> {
    let (man, mut page) = (clap_mangen::Man::new(root.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut page = String::from_utf8_lossy_owned(page) + ".SH COMMANDS\n";
    describe_commands(root, &mut page)?;
    let escape = |text: &str| text.replace('\\', r"\e").replace('-', r"\-");
    page += ".SH ENVIRONMENT\n";
    for variable in IN_FILE.iter().chain(ENVIRONMENT_ONLY) {
        let default = Some(variable.default).filter(|default| !default.is_empty());
        let default = default.map_or_default(|default| format!(" [default: {default}]"));
        page += &format!(
            ".TP\n.B {}\n{}\n",
            variable.name,
            escape(&(variable.about.to_owned() + &default))
        );
    }
    page += ".SH \"EXIT STATUS\"\n";
    for (status, meaning) in
        super::EXIT_STATUSES.lines().filter_map(|it| it.trim().split_once("  "))
    {
        page += &format!(".TP\n.B {status}\n{}\n", escape(meaning));
    }
    Ok(page)
}

/// Each command's own page, less its headings, is one subsection.
fn describe_commands(parent: &Command, page: &mut String) -> std::io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let is_shared = |arg: &Arg| arg.is_global_set() || arg.get_id() == "help";
        let own =
            command.clone().mut_args(|arg| if is_shared(&arg) { arg.hide(true) } else { arg });
        let (man, mut text) = (clap_mangen::Man::new(own), Vec::new());
        man.render_synopsis_section(&mut text)?;
        man.render_description_section(&mut text)?;
        man.render_options_section(&mut text)?;
        *page += &format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or_default());
        for line in String::from_utf8_lossy(&text).lines() {
            page.extend([if line.starts_with(".SH") { ".PP" } else { line }, "\n"]);
        }
        describe_commands(command, page)?;
    }
    Ok(())
}

//! What a person's shell needs to know of gang: its completions and its man page.

use std::any::TypeId;
use std::env;
use std::ffi::OsString;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory};
use clap_complete::env::{CompleteEnv, Shells};
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::{Cli, Shell};
use crate::error::{Context, Result};
use crate::model::id::{AgentName, CollarName, RoleName, TeamName};
use crate::team::settings::{ENVIRONMENT_ONLY, IN_FILE};
use crate::team::{self, Settings};

/// Set by the completion script when it calls gang back.
pub const COMPLETING: &str = "GANG_COMPLETE";
const SHELLS: Shells = Shells::builtins();

/// Print a shell's completion script, which also completes agents, teams, collars and roles
///
/// Load it in the shell's startup file: `source <(gang completions bash)`, the same for zsh, or
/// `gang completions fish | source`.
#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    #[arg(value_parser = PossibleValuesParser::new(SHELLS.names()))]
    shell: String,
}

impl Completions {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let mut script = Vec::new();
        let completer =
            SHELLS.completer(&self.shell).ok_or("it is unknown").context("find the shell")?;
        (completer.write_registration(COMPLETING, "gang", "gang", "gang", &mut script))
            .context("write the script")?;
        shell.out.bytes(&script)
    }
}

/// Answers the completion script. `args` are `--` and the words typed so far.
pub fn complete(args: &[OsString]) -> Result<()> {
    let words = args.iter().flat_map(|arg| arg.to_str().unwrap_or_default().split('='));
    let mut words = words.filter(|word| !word.is_empty());
    let team = words.find(|word| ["--team", "-team"].contains(word)).and(words.next());
    let team = team.and_then(|team| team.parse().ok());
    // Names that cannot be read are not offered: the command itself will say why.
    let settings = Settings::load(env::vars_os().collect(), team.as_ref());
    let names = settings.map(|settings| Names::of(&settings)).unwrap_or_default();
    let line = [OsString::from("gang")].into_iter().chain(args.iter().cloned());
    CompleteEnv::with_factory(|| names.offer(Cli::command()))
        .var(COMPLETING)
        .try_complete(line, env::current_dir().ok().as_deref())
        .map(drop)
        .context("complete the command line")
}

/// The values that exist now, by their type.
#[derive(Default)]
struct Names(Vec<(TypeId, Vec<String>)>);

impl Names {
    fn of(settings: &Settings) -> Self {
        fn listed<T: 'static>(
            all: Result<impl IntoIterator<Item: ToString>>,
        ) -> (TypeId, Vec<String>) {
            (TypeId::of::<T>(), all.into_iter().flatten().map(|name| name.to_string()).collect())
        }
        Self(vec![
            listed::<AgentName>(settings.root.team(&settings.team).names()),
            listed::<TeamName>(settings.root.teams()),
            listed::<CollarName>(settings.collars().names()),
            listed::<RoleName>(team::roles(settings).map(|roles| roles.into_keys())),
        ])
    }

    fn offer(&self, command: Command) -> Command {
        let name = command.get_name().to_owned();
        let offer = |arg: Arg| {
            let kind = match (&*name, arg.get_id().as_str()) {
                // These name someone new, or the sender.
                ("up" | "hitch" | "add" | "register", "name")
                | (_, "new" | "from" | "registered") => {
                    return arg;
                }
                ("send", "names") | ("log", "agent") | ("title", "operands") => {
                    Some(TypeId::of::<AgentName>())
                }
                _ => {
                    self.0.iter().map(|it| it.0).find(|id| arg.get_value_parser().type_id() == *id)
                }
            };
            let Some((_, names)) = self.0.iter().find(|(id, _)| Some(*id) == kind).cloned() else {
                return arg;
            };
            arg.add(ArgValueCandidates::new(move || {
                names.iter().map(CompletionCandidate::new).collect::<Vec<_>>()
            }))
        };
        command.mut_args(offer).mut_subcommands(|command| self.offer(command))
    }
}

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
    let mut page = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    describe_commands(root, &mut page)?;
    let escape = |text: &str| text.replace('\\', r"\e").replace('-', r"\-");
    page += ".SH ENVIRONMENT\n";
    for variable in IN_FILE.iter().chain(ENVIRONMENT_ONLY) {
        let default = Some(variable.default).filter(|default| !default.is_empty());
        let default = default.map(|default| format!(" [default: {default}]")).unwrap_or_default();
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

//! Completing commands, flags and names in a person's shell.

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
    let names = settings.map_or_default(|settings| Names::of(&settings));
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

//! The command line. Each command parses, calls `team`, and prints.

mod agenda;
mod collar;
mod completions;
mod console;
mod control;
mod demo;
mod discover;
mod dispatch;
mod doctor;
mod evidence;
mod flags;
mod gauges;
mod goal;
mod help;
mod inspect;
mod internal;
mod job;
mod log;
mod mail;
mod man;
mod outside;
mod paint;
mod peers;
mod progress;
mod project;
mod renew;
mod senders;
mod start;
mod status_line;
mod task;
mod timeline;
mod top;
mod upgrade;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::console::Console;
use crate::error::{Error, Kind, Result};
use crate::model::id::TeamName;
use crate::team::{self, Settings};
use crate::work::{self, Shows};

const EXIT_STATUSES: &str = "\
Exit status:
  0  Success; a message may still be queued or accepted
  1  Something broke: I/O, tmux, a damaged file
  2  Bad usage
  3  Refused, and nothing was changed
  4  A harness needs attention, or a message failed
  5  The result is unknown, such as input with no receipt";

fn exit_status(kind: Kind) -> u8 {
    match kind {
        Kind::Failed => 1,
        Kind::Usage => 2,
        Kind::Refused => 3,
        Kind::Attention => 4,
        Kind::Unknown => 5,
    }
}

/// Run a team of coding agents in tmux, with attributed mail and proof of arrival
///
/// Flags take one dash or two, and may follow operands; `--` ends them. A value follows its flag
/// after a space or `=`, or a one-letter flag directly. A switch also takes `=true` or `=false`.
#[derive(Parser)]
#[command(name = "gang", version, args_override_self = true, after_help = EXIT_STATUSES)]
#[command(max_term_width = 100)]
pub struct Cli {
    /// The team to act on [default: GANG_SESSION]
    #[arg(long, global = true, display_order = 100)]
    team: Option<TeamName>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Up(start::Up),
    Hitch(start::Hitch),
    Send(mail::Send),
    Roster(inspect::Roster),
    Attach(control::Attach),
    Drop(control::Drop),
    Down(control::Down),
    Demo(demo::Demo),
    Dispatch(dispatch::Dispatch),
    Goal(goal::Goal),
    Council(goal::Council),
    Seats(goal::Seats),
    #[command(subcommand)]
    Job(job::Job),
    #[command(subcommand)]
    Task(task::Task),
    #[command(subcommand)]
    Project(project::Project),
    Drain(dispatch::Drain),
    Top(top::Top),
    Doctor(doctor::Doctor),
    Queue(mail::Queue),
    Receipt(mail::Receipt),
    Wait(control::Wait),
    Status(inspect::Status),
    Capture(inspect::Capture),
    Whoami(inspect::Whoami),
    Context(gauges::Context),
    Limits(gauges::Limits),
    Snooze(agenda::Snooze),
    Curfew(agenda::Curfew),
    Log(log::Log),
    #[command(subcommand)]
    Evidence(evidence::Evidence),
    Interrupt(renew::Interrupt),
    Compact(renew::Compact),
    Clear(renew::Clear),
    Rehitch(renew::Rehitch),
    Restore(renew::Restore),
    Title(renew::Title),
    Rename(control::Rename),
    Tick(control::Tick),
    #[command(subcommand)]
    Sender(senders::Sender),
    PeerAuthorize(peers::Authorize),
    PeerReceive(peers::Receive),
    #[command(subcommand)]
    Outside(outside::Outside),
    Teams(discover::Teams),
    Collars(discover::Collars),
    Collar(collar::Collar),
    Roles(discover::Roles),
    Models(discover::Models),
    Config(discover::Config),
    Completions(completions::Completions),
    Man(man::Man),
    Statusline(status_line::Statusline),
    Upgrade(upgrade::Upgrade),
    /// Print the version
    Version,
    /// Serve an agent's commands as MCP tools on standard input and output
    ///
    /// A collar starts this for a harness whose sandbox blocks the gang command.
    Mcp,
    /// Take a harness's hook payload on standard input
    ///
    /// A collar installs this. It always exits 0, and logs its own errors as hook_failed.
    Hook,
    #[command(hide = true)]
    Launch(internal::Launch),
    #[command(hide = true)]
    Courier(internal::Courier),
    #[command(hide = true)]
    Runner(job::Runner),
    #[command(hide = true)]
    Herald(internal::Herald),
    #[command(hide = true)]
    Sim(crate::sim::Args),
}

impl Command {
    /// What it could tell a council's members about each other.
    fn shows(&self) -> Option<Shows> {
        use Command::*;
        match self {
            Roster(_) | Status(_) | Context(_) | Limits(_) | Seats(_) => Some(Shows::Seats),
            Capture(_) | Queue(_) | Log(_) | Job(_) | Top(_) | Attach(_) | Evidence(_) => {
                Some(Shows::Work)
            }
            _ => None,
        }
    }
}

/// What every command is given.
struct Shell {
    team: Option<TeamName>,
    out: Console,
}

impl Shell {
    fn settings(&self) -> Result<Settings> {
        Settings::load(std::env::vars_os().collect(), self.team.as_ref())
    }

    /// For a command that lists the operator's files, or starts an agent from them.
    fn vetted_settings(&self) -> Result<Settings> {
        let settings = self.settings()?;
        team::misnamed_files(&settings).iter().for_each(console::warn);
        Ok(settings)
    }

    fn unattended_settings(&self) -> Result<Settings> {
        Settings::load_unattended(std::env::vars_os().collect(), self.team.as_ref())
    }
}

pub fn run(args: Vec<OsString>) -> ExitCode {
    // A harness waits for each hook, so it does not pay for building the parser.
    if args == ["hook"] {
        internal::hook();
        return ExitCode::SUCCESS;
    }
    if std::env::var_os(completions::COMPLETING).is_some()
        && args.first().is_some_and(|arg| arg == "--")
    {
        return if completions::complete(&args).is_ok() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        };
    }
    let mut grammar = Cli::command();
    let (path, parsed) = match flags::normalize(&grammar, args) {
        Ok(line) => {
            if line.path.is_empty() {
                grammar = help::grouped(grammar);
            }
            (line.path, Ok(grammar.try_get_matches_from_mut(line.args)))
        }
        Err((path, error)) => (path, Err(error)),
    };
    let mut shell = Shell { team: None, out: Console::new() };
    let result = parsed.and_then(|matches| match matches.and_then(|m| Cli::from_arg_matches(&m)) {
        Ok(cli) => {
            shell.team = cli.team;
            dispatch(cli.command, &mut shell)
        }
        Err(error) => flags::explain(&error, &mut shell.out),
    });
    match result.and(shell.out.flush()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(mut error) => {
            if error.denied {
                let hint = shell.settings().ok().as_ref().and_then(team::sandbox_hint);
                error.hint = hint.or(error.hint);
            }
            report(&error, &mut grammar, &path);
            ExitCode::from(exit_status(error.kind))
        }
    }
}

/// For a command that goes on past faults: says all but the gravest, and fails with that.
fn worst(mut faults: Vec<Error>) -> Result<()> {
    faults.sort_by_key(|fault| exit_status(fault.kind));
    let gravest = faults.pop();
    faults.iter().for_each(|fault| console::say(format_args!("gang: {fault}")));
    gravest.map_or(Ok(()), Err)
}

fn report(error: &Error, grammar: &mut clap::Command, path: &[String]) {
    console::say(format_args!("gang: {error}"));
    if error.kind == Kind::Usage {
        grammar.build();
        let named = path.iter().try_fold(&*grammar, |command, name| command.find_subcommand(name));
        let usage = named.unwrap_or(grammar).clone().render_usage();
        let help = ["gang help"].into_iter().chain(path.iter().map(String::as_str));
        console::say(format_args!("\n{usage}\nMore: {}", help.collect::<Vec<_>>().join(" ")));
    }
}

fn dispatch(command: Command, shell: &mut Shell) -> Result<()> {
    if let Some(shows) = command.shows().filter(|_| std::env::var_os(team::AGENT_DIR).is_some()) {
        work::refuse_blind_caller(&shell.settings()?, shows)?;
    }
    match command {
        Command::Up(args) => args.run(shell),
        Command::Hitch(args) => args.run(shell),
        Command::Send(args) => args.run(shell),
        Command::Roster(args) => args.run(shell),
        Command::Attach(args) => args.run(shell),
        Command::Drop(args) => args.run(shell),
        Command::Down(args) => args.run(shell),
        Command::Demo(args) => args.run(shell),
        Command::Dispatch(args) => args.run(shell),
        Command::Goal(args) => args.run(shell),
        Command::Council(args) => args.run(shell),
        Command::Seats(args) => args.run(shell),
        Command::Job(args) => args.run(shell),
        Command::Task(args) => args.run(shell),
        Command::Project(args) => args.run(shell),
        Command::Drain(args) => args.run(shell),
        Command::Top(args) => args.run(shell),
        Command::Doctor(args) => args.run(shell),
        Command::Queue(args) => args.run(shell),
        Command::Receipt(args) => args.run(shell),
        Command::Wait(args) => args.run(shell),
        Command::Status(args) => args.run(shell),
        Command::Capture(args) => args.run(shell),
        Command::Whoami(args) => args.run(shell),
        Command::Context(args) => args.run(shell),
        Command::Limits(args) => args.run(shell),
        Command::Snooze(args) => args.run(shell),
        Command::Curfew(args) => args.run(shell),
        Command::Statusline(args) => args.run(shell),
        Command::Log(args) => args.run(shell),
        Command::Evidence(args) => args.run(shell),
        Command::Interrupt(args) => args.run(shell),
        Command::Compact(args) => args.run(shell),
        Command::Clear(args) => args.run(shell),
        Command::Rehitch(args) => args.run(shell),
        Command::Restore(args) => args.run(shell),
        Command::Title(args) => args.run(shell),
        Command::Rename(args) => args.run(shell),
        Command::Tick(args) => args.run(shell),
        Command::Sender(args) => args.run(shell),
        Command::PeerAuthorize(args) => args.run(shell),
        Command::PeerReceive(args) => args.run(shell),
        Command::Outside(args) => args.run(shell),
        Command::Teams(args) => args.run(shell),
        Command::Collars(args) => args.run(shell),
        Command::Collar(args) => args.run(shell),
        Command::Roles(args) => args.run(shell),
        Command::Models(args) => args.run(shell),
        Command::Config(args) => args.run(shell),
        Command::Upgrade(args) => args.run(shell),
        Command::Completions(args) => args.run(shell),
        Command::Man(args) => args.run(shell),
        Command::Version => shell.out.line(concat!("gang ", env!("CARGO_PKG_VERSION"))),
        Command::Mcp => crate::mcp::serve_stdio(),
        Command::Hook => {
            internal::hook();
            Ok(())
        }
        Command::Launch(args) => args.run(),
        Command::Courier(args) => args.run(shell),
        Command::Runner(args) => args.run(shell),
        Command::Herald(args) => args.run(shell),
        Command::Sim(args) => crate::sim::run(args),
    }
}

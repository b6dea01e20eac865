//! The scripted harness: a small real TUI with hooks, a transcript and faults, and no model.
//!
//! Its screen, hooks and files follow Claude Code's, so the same primitives read both. It writes
//! `HOME/transcripts/SESSION.jsonl` and `HOME/sessions/PID.json`, and knows `/compact`, `/clear`,
//! `/rename TEXT`, `/exit` and `!COMMAND`.
//!
//! # Directives
//! A turn obeys the directives in its prompt in order, then replies `ok` unless the last one was
//! `@@say`. `CMD` and `TEXT` run to the end of the line or to their envelope's closing tag, and
//! directives inside them are plain text. Every other argument is one word.
//!
//! | Directive | Effect |
//! |---|---|
//! | `@@run CMD` | Runs `sh -c CMD`, records its output and status, and fires PostToolUse |
//! | `@@ask CMD` | Opens a permission dialog, then runs `CMD` if it is approved |
//! | `@@sleep SECONDS` | Stays busy that long |
//! | `@@gate PATH` | Stays busy until the file exists |
//! | `@@quiet` | Shows no busy marker on the screen for this turn |
//! | `@@say TEXT` | Replies, and refreshes the status line |
//! | `@@tokens N` | Sets the context use, of 200,000 |
//! | `@@limits PERCENT [RESET_SECONDS]` | Reports that use of the five-hour rate limit |
//! | `@@fail CLASS` | Ends the turn with StopFailure |
//! | `@@background N` | Lists that many background tasks in this turn's Stop |
//! | `@@ghost TEXT` | Suggests the text in the empty composer until the next submit |
//! | `@@fault NAME[=N]` | Turns a fault on; `NAME=0` turns it off |
//! | `@@exit CODE` | Exits at once, with no hook |
//!
//! A script is `[{"when": "substring", "then": "directives"}]`. The first rule whose substring is
//! in the prompt supplies the directives instead.
//!
//! # Faults
//! | Fault | Effect |
//! |---|---|
//! | `trust` | A dialog comes before SessionStart and the first composer |
//! | `late-trust` | The composer shows for 50 ms, then that dialog, then SessionStart |
//! | `lose-enter=N` | The next `N` Enters are ignored |
//! | `no-hooks` | No hook runs |
//! | `slow-hook=MS` | Each hook starts that late |
//! | `slow-compact=MS` | Compaction takes that long |
//! | `fail-compact` | Compaction ends after PreCompact, with no further hook |
//! | `garble` | UserPromptSubmit reports an altered prompt |
//! | `blank` | The screen is empty |
//! | `no-status-file` | There is no status file |

mod agent;
mod composer;
mod directive;
mod fault;
mod host;
mod job;
mod keys;
mod screen;
mod session;
mod terminal;
mod text;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use serde_json::json;

use crate::error::{Context, Error, Result};
use agent::Agent;
use directive::Script;
use fault::Setting;
use job::Runner;
use session::Session;

const MODELS: [&str; 2] = ["sim-large", "sim-small"];
const EFFORTS: [&str; 3] = ["low", "medium", "high"];

/// Run a scripted agent that needs no model
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Run `EXE hook` on each event, with the payload on stdin
    #[arg(long, value_name = "EXE")]
    hook: Option<PathBuf>,
    /// Show the first line that `EXE statusline` prints
    #[arg(long, value_name = "EXE")]
    statusline: Option<PathBuf>,
    /// Keep transcripts and status files here [default: $SIM_HOME, else ~/.gang-sim]
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// The model to report
    #[arg(long, default_value = MODELS[0])]
    model: String,
    /// The effort to report
    #[arg(long, default_value = EFFORTS[1])]
    effort: String,
    /// Continue this session
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Record this file in the transcript as the system prompt
    #[arg(long, value_name = "FILE")]
    system_prompt_file: Option<PathBuf>,
    /// Print the models and their efforts as JSON, and exit
    #[arg(long)]
    list_models: bool,
    /// Answer prompts by these rules: [{"when": SUBSTRING, "then": DIRECTIVES}]
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Start with this fault; may be repeated
    #[arg(long, value_name = "NAME[=N]")]
    fault: Vec<Setting>,
}

/// Runs the harness on this terminal. A session that ends with a status exits the process.
pub fn run(args: Args) -> Result<()> {
    if args.list_models {
        let models = MODELS.map(|id| json!({"id": id, "efforts": EFFORTS}));
        return writeln!(io::stdout(), "{}", json!({"models": models})).context("list the models");
    }
    let home = home(args.home)?;
    let script = match &args.script {
        Some(path) => serde_json::from_str(read(path)?.trim_start_matches('\u{feff}'))
            .context(format_args!("read the script {}", path.display()))?,
        None => Script::default(),
    };
    let cwd = env::current_dir().context("find the current directory")?;
    let mut session = Session::new(home.join("transcripts"), cwd, args.model, args.effort);
    session.system_prompt = args.system_prompt_file.as_deref().map(read).transpose()?;
    if let Some(id) = &args.resume {
        session.id.clone_from(id);
        if id.contains('/') || !session.transcript().is_file() {
            return Err(Error::failed(format_args!("No conversation found with session ID: {id}")));
        }
    }
    let agent =
        Agent::boot(session, script, args.fault.into_iter().collect(), args.resume.is_some());
    match host::run(agent, Runner::new(args.hook, args.statusline), &home)? {
        0 => Ok(()),
        code => process::exit(code.into()),
    }
}

fn home(flag: Option<PathBuf>) -> Result<PathBuf> {
    let var = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = flag.or_else(|| var("SIM_HOME")).or_else(|| Some(var("HOME")?.join(".gang-sim")));
    let home = home.ok_or_else(|| Error::usage("HOME is not set").hint("pass --home DIR"))?;
    std::path::absolute(home).context("find the home directory")
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).context(format_args!("read {}", path.display()))
}

//! gang's flag grammar, which is looser than clap's: one dash or two, and `=true` or `=false` on a
//! switch. The command line is rewritten into the one spelling that clap reads.

use std::any::TypeId;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};

use super::Console;
use crate::error::{Error, Result};
use crate::model::text::expand_home;
use crate::model::time::Span;

const DEFAULT_ROWS: usize = 100;

pub struct Line {
    /// The subcommands that were named.
    pub path: Vec<String>,
    pub args: Vec<OsString>,
}

pub fn normalize(root: &Command, args: Vec<OsString>) -> Result<Line, (Vec<String>, Error)> {
    let asks = |arg: &OsString| matches!(arg.to_str(), Some("--help" | "-help"));
    let help = args.iter().take_while(|arg| *arg != "--").any(asks);
    let (mut command, mut path) = (root, Vec::new());
    let mut known: Vec<_> = root.get_arguments().collect();
    let (mut flags, mut operands) = (Vec::new(), Vec::new());
    let mut args = args.into_iter().peekable();
    while let Some(arg) = args.next() {
        let text = arg.to_string_lossy();
        if text == "--" {
            operands.extend(args.by_ref());
        } else if let Some(named) = command.find_subcommand(&arg).filter(|_| operands.is_empty()) {
            command = named;
            known.retain(|flag| flag.is_global_set());
            known.extend(command.get_arguments());
            path.push(text.into_owned());
        } else if let Some((flag, value)) = recognize(&known, &arg) {
            let long = format!("--{}", flag.get_long().unwrap_or_default());
            if flag.get_action().takes_values() {
                let optional = flag.get_num_args().is_some_and(|count| count.min_values() == 0);
                let is_value = |next: &OsString| !optional || !next.as_bytes().starts_with(b"-");
                let value = value.or_else(|| args.next_if(is_value)).map(|it| as_meant(flag, it));
                let words: Vec<_> = [long.into()].into_iter().chain(value).collect();
                flags.push(words.join("=".as_ref()));
                continue;
            }
            match value.as_ref().map(|value| value.to_str()) {
                None | Some(Some("true")) => flags.push(long.into()),
                Some(Some("false")) => flags.retain(|earlier| *earlier != *long),
                _ if help => {}
                _ => {
                    return Err((path, Error::usage(format!("{long} takes only =true or =false"))));
                }
            }
        } else if let Some(unknown) = unknown_flag(&text) {
            flags.push(unknown.into());
        } else {
            operands.push(arg);
        }
    }
    if help {
        (flags, operands) = (vec!["--help".into()], Vec::new());
    }
    if command.is_subcommand_required_set()
        && !path.is_empty()
        && flags.is_empty()
        && operands.is_empty()
    {
        let shown = command.get_subcommands().filter(|named| !named.is_hide_set());
        let names: Vec<_> = shown.map(Command::get_name).collect();
        return Err((path, Error::usage(format!("name a command: {}", names.join(", ")))));
    }
    // Where a subcommand is due, an operand is a misspelt one, and clap can suggest the right one.
    let separator = (!command.has_subcommands() && !operands.is_empty()).then(|| "--".into());
    let names = ["gang"].into_iter().chain(path.iter().map(String::as_str)).map(OsString::from);
    Ok(Line { args: names.chain(flags).chain(separator).chain(operands).collect(), path })
}

/// A shell leaves the `~` in `--dir=~/src` as it is.
fn as_meant(flag: &Arg, value: OsString) -> OsString {
    match flag.get_value_parser().type_id() == TypeId::of::<PathBuf>() {
        true => expand_home(value, std::env::home_dir().as_deref()).into(),
        false => value,
    }
}

/// The flag that `arg` names, and the value attached to it.
fn recognize<'a>(known: &[&'a Arg], arg: &OsString) -> Option<(&'a Arg, Option<OsString>)> {
    let dashed = arg.as_bytes().strip_prefix(b"-")?;
    let mut parts = dashed.strip_prefix(b"-").unwrap_or(dashed).splitn(2, |&byte| byte == b'=');
    let (name, value) = (parts.next()?, parts.next());
    let owned = |bytes: &[u8]| std::ffi::OsStr::from_bytes(bytes).to_owned();
    let flags = || known.iter().copied();
    let is_short = |flag: &Arg, name: &[u8]| flag.get_short().is_some_and(|c| [c as u8] == name);
    let is_long = |flag: &Arg| flag.get_long().is_some_and(|long| long.as_bytes() == name);
    if let Some(flag) = flags().find(|flag| is_long(flag) || is_short(flag, name)) {
        return Some((flag, value.map(owned)));
    }
    let (letter, attached) = dashed.split_at_checked(1)?;
    let flag = flags().find(|flag| is_short(flag, letter) && flag.get_action().takes_values())?;
    Some((flag, Some(owned(attached))))
}

/// Spelt so that clap names the whole of it. Text such as `- a list item` is no flag at all.
fn unknown_flag(arg: &str) -> Option<String> {
    let name = arg.strip_prefix('-')?.trim_start_matches('-');
    let word = name.split('=').next().filter(|word| word.starts_with(char::is_alphabetic))?;
    match word.chars().count() {
        _ if word.contains(char::is_whitespace) => None,
        1 => Some(format!("-{name}")),
        _ => Some(format!("--{name}")),
    }
}

/// Prints what clap was asked for, or turns its complaint into gang's own kind.
pub fn explain(error: &clap::Error, out: &mut Console) -> Result<()> {
    let text = error.to_string();
    match error.kind() {
        ErrorKind::DisplayHelp
        | ErrorKind::DisplayVersion
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => match out.paint.is_on {
            true => out.text(&error.render().ansi().to_string()),
            false => out.text(&text),
        },
        // clap's own words would list the hidden commands too.
        ErrorKind::MissingSubcommand => Err(Error::usage("name a command")),
        kind => {
            let text = text.trim_start_matches("error: ").replace("\n\n  tip:", "\nhint:");
            let text = text.split("\n\n").next().unwrap_or_default().trim_end();
            let operand = error.get(ContextKind::InvalidArg).map(ToString::to_string);
            let surplus = kind == ErrorKind::UnknownArgument
                && operand.is_some_and(|operand| !operand.starts_with('-'));
            let hint = surplus.then(|| "if it belongs to a text, quote the whole text".to_owned());
            Err(Error { hint, ..Error::usage(text) })
        }
    }
}

#[derive(clap::Args)]
pub struct Limit {
    /// Show at most this many entries
    #[arg(long, value_name = "N", default_value_t = DEFAULT_ROWS, value_parser = positive)]
    limit: usize,
    /// Show every entry
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Limit {
    pub fn get(&self) -> usize {
        if self.all { usize::MAX } else { self.limit }
    }
}

pub fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("give a whole number above zero")
}

pub fn duration(text: &str) -> Result<std::time::Duration, String> {
    Ok(text.parse::<Span>()?.0.to_std().unwrap_or_default())
}

//! Settings: the environment over the config file over the defaults.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use chrono::TimeDelta;

use crate::collar::Collars;
use crate::error::{Context, Error, Result};
use crate::model::id::{CollarName, HostName, TeamName};
use crate::model::peer::Peers;
use crate::model::text::{closest, excerpt, expand_home, is_invisible};
use crate::model::time::Span;
use crate::os::Environment;
use crate::store::{Root, read_text};
use crate::tmux::Tmux;

/// A setting as the reference describes it.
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
const SENDER_CREDENTIAL: &str = "GANG_SENDER_CREDENTIAL";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    File { path: PathBuf, line: usize },
    Environment,
    Flag,
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::File { path, line } => write!(f, "{}:{line}", path.display()),
            Self::Environment => f.write_str("environment"),
            Self::Flag => f.write_str("flag"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub name: &'static str,
    /// Empty when it is unset.
    pub value: String,
    pub source: Source,
}

/// The settings in a config file, and where each stands.
type Lines = BTreeMap<String, (String, Source)>;

pub struct Settings {
    /// The caller's environment, which agents inherit.
    pub env: Environment,
    pub effective: Vec<Setting>,
    /// What the config file holds, whether or not the environment overrides it.
    pub file: BTreeMap<String, String>,
    pub team: TeamName,
    pub collar: CollarName,
    pub collars: Option<PathBuf>,
    pub launch_args: BTreeMap<CollarName, Vec<String>>,
    pub capacity_timeout: TimeDelta,
    pub background_idle_notice: TimeDelta,
    pub peers: Peers,
    /// What those peers call this host.
    pub host: Option<HostName>,
    pub notify: Option<String>,
    pub sender_credential: Option<PathBuf>,
    pub config_dir: PathBuf,
    pub root: Root,
    pub tmux: Tmux,
}

impl Settings {
    pub fn load(env: Environment, team: Option<&TeamName>) -> Result<Self> {
        Self::resolve(env, team, |path, _| read_file(path))
    }

    /// For hooks and gang's background processes, which have nobody to correct a broken config
    /// file. They go on with what it held when their team last saw it sound.
    pub fn load_unattended(env: Environment, team: Option<&TeamName>) -> Result<Self> {
        let named = || trimmed(&env, "GANG_SESSION")?.to_str()?.parse().ok();
        let kept = |path: &Path, root: &Root| {
            let kept = root.team(&team.cloned().or_else(named)?).kept_config()?;
            let source = Source::File { path: path.to_owned(), line: 0 };
            Some(kept.into_iter().map(|(name, value)| (name, (value, source.clone()))).collect())
        };
        Self::load(env.clone(), team).or_else(|error| {
            Self::resolve(env.clone(), team, |path, root| kept(path, root).ok_or(error))
        })
    }

    fn resolve(
        env: Environment,
        team: Option<&TeamName>,
        read: impl FnOnce(&Path, &Root) -> Result<Lines>,
    ) -> Result<Self> {
        let variable = |name: &str| trimmed(&env, name);
        let home = variable("HOME").map(PathBuf::from);
        let dir = |name: &str, xdg: &str, under_home: &str| {
            let base = variable(xdg).map(PathBuf::from).filter(|base| base.is_absolute());
            let base = base.or_else(|| Some(home.as_ref()?.join(under_home)));
            let dir = variable(name).map(PathBuf::from).or_else(|| Some(base?.join("gangline")));
            dir.ok_or_else(|| Error::usage(format!("neither HOME nor {name} is set")))
        };
        let config_dir = dir("GANG_CONFIG_DIR", "XDG_CONFIG_HOME", ".config")?;
        let config_dir = absolute("GANG_CONFIG_DIR", &config_dir, home.as_deref())?;
        let anchored = |path: PathBuf| {
            std::path::absolute(expand_home(path, home.as_deref()))
                .context("find the current directory")
        };
        let root =
            Root { path: anchored(dir("GANG_STATE_ROOT", "XDG_STATE_HOME", ".local/state")?)? };
        if root.path.as_os_str().as_bytes().contains(&b':') {
            let cause = format!("the state root, {}, has a `:` in it", root.path.display());
            return Err(Error::usage(cause)
                .hint("set GANG_STATE_ROOT to a path with none, which an agent's PATH can hold"));
        }
        let program = variable("GANG_TMUX").map_or(Path::new("tmux"), Path::new);
        let tmux = Tmux {
            program: match program.components().count() {
                1 => program.into(),
                _ => absolute("GANG_TMUX", program, home.as_deref())?.into(),
            },
            socket: variable("GANG_TMUX_SOCKET").map(|path| anchored(path.into())).transpose()?,
        };

        let file = read(&config_dir.join("config"), &root)?;
        let mut effective = Vec::new();
        for &Variable { name, default, .. } in IN_FILE {
            let flag = team.filter(|_| name == "GANG_SESSION");
            let (value, source) = (flag.map(|team| (team.to_string(), Source::Flag)))
                .or_else(|| Some((variable(name)?.to_string_lossy().into(), Source::Environment)))
                .or_else(|| file.get(name).cloned())
                .unwrap_or_else(|| (default.to_owned(), Source::Default));
            effective.push(Setting { name, value, source });
        }
        let socket = tmux.socket.as_deref().unwrap_or(Path::new(""));
        for &Variable { name, default, .. } in ENVIRONMENT_ONLY {
            let value = match name {
                "GANG_CONFIG_DIR" => &config_dir,
                "GANG_STATE_ROOT" => &root.path,
                "GANG_TMUX_SOCKET" => socket,
                _ => variable(name).map_or(Path::new(default), Path::new),
            };
            let source =
                if variable(name).is_some() { Source::Environment } else { Source::Default };
            effective.push(Setting { name, value: value.display().to_string(), source });
        }

        let duration = |text: &str| text.parse::<Span>()?.positive();
        let collars = parse(&effective, "GANG_COLLARS", |text| match text {
            "" => Ok(None),
            path => absolute("it", path.as_ref(), home.as_deref()).map(Some),
        })?;
        Ok(Self {
            team: parse(&effective, "GANG_SESSION", TeamName::from_str)?,
            collar: parse(&effective, "GANG_COLLAR", CollarName::from_str)?,
            collars,
            launch_args: parse(&effective, "GANG_LAUNCH_ARGS", launch_args)?,
            capacity_timeout: parse(&effective, "GANG_CAPACITY_TIMEOUT", duration)?,
            background_idle_notice: parse(&effective, "GANG_BACKGROUND_IDLE_NOTICE", duration)?,
            peers: parse(&effective, "GANG_PEERS", Peers::from_str)?,
            host: parse(&effective, "GANG_HOST", |text| {
                (!text.is_empty()).then(|| text.parse::<HostName>()).transpose()
            })?,
            notify: parse(&effective, "GANG_NOTIFY", |text| {
                Ok::<_, Error>((!text.is_empty()).then(|| text.to_owned()))
            })?,
            sender_credential: variable(SENDER_CREDENTIAL)
                .map(|path| expand_home(path, home.as_deref())),
            effective,
            file: file.into_iter().map(|(name, (value, _))| (name, value)).collect(),
            config_dir,
            root,
            tmux,
            env,
        })
    }

    pub fn collars(&self) -> Collars {
        Collars::new(self.collars.clone(), read_text)
    }

    /// A variable of the caller's environment, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// A setting that a collar names, which must be a plain word.
    pub fn word(&self, name: &str) -> Result<Option<&str>> {
        let setting = self.effective.iter().find(|setting| setting.name == name);
        let word = setting.map(|setting| &*setting.value).or(self.variable(name));
        let source = setting.map_or(&Source::Environment, |setting| &setting.source);
        let plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        match word.filter(|word| !word.is_empty()) {
            Some(word) if !word.chars().all(plain) => Err(Error::usage(format!(
                "{source}: {name} may hold only letters, digits, `-` and `_`"
            ))),
            word => Ok(word),
        }
    }
}

/// A file of variables that has CRLF line ends leaves a CR on every value.
fn trimmed<'a>(env: &'a Environment, name: &str) -> Option<&'a OsStr> {
    let value = env.get(OsStr::new(name))?.as_bytes().trim_ascii();
    (!value.is_empty()).then(|| OsStr::from_bytes(value))
}

fn parse<T, E: Display>(
    effective: &[Setting],
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T> {
    let setting = effective.iter().find(|setting| setting.name == name);
    let (value, source) = setting.map_or(("", &Source::Default), |s| (&s.value, &s.source));
    parse(value).map_err(|cause| {
        Error::usage(format!("{source}: {name} is `{}`: {cause}", excerpt(value, 80)))
    })
}

fn launch_args(text: &str) -> Result<BTreeMap<CollarName, Vec<String>>, String> {
    serde_json::from_str(if text.is_empty() { "{}" } else { text }).map_err(|cause| {
        format!(r#"{cause}; it takes JSON such as {{"claude": ["--permission-mode", "plan"]}}"#)
    })
}

/// Hooks and timers run elsewhere, where a relative path would name something else.
fn absolute(what: &str, path: &Path, home: Option<&Path>) -> Result<PathBuf> {
    Some(expand_home(path, home))
        .filter(|path| path.is_absolute())
        .ok_or_else(|| Error::usage(format!("{what} must be an absolute path")))
}

fn read_file(path: &Path) -> Result<Lines> {
    let mut values = BTreeMap::new();
    let text = read_text(path)?.unwrap_or_default();
    let lines = text.lines().map(|line| line.trim_matches(is_invisible)).zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        let source = Source::File { path: path.to_owned(), line: number };
        let fault = |cause: String| Error::usage(format!("{source}: {cause}"));
        let (name, value) = line.split_once('=').ok_or_else(|| {
            fault("this is not NAME=VALUE".into()).hint("a comment starts with #")
        })?;
        let [name, value] = [name, value].map(|part| part.trim_matches(is_invisible));
        let name = excerpt(name, 80);
        let names = IN_FILE.iter().map(|known| known.name);
        let Some(name) = names.clone().find(|known| *known == name) else {
            let elsewhere = ENVIRONMENT_ONLY.iter().map(|known| known.name);
            return Err(fault(format!("`{name}` is not a setting of this file")).hint(
                match elsewhere.chain([SENDER_CREDENTIAL]).any(|known| known == name) {
                    true => "set it in the environment".to_owned(),
                    false => format!("did you mean {}?", closest(&name, names).unwrap_or_default()),
                },
            ));
        };
        if value.is_empty() {
            return Err(fault(format!("{name} has no value")).hint("give one, or remove the line"));
        } else if is_wrongly_quoted(name, value) {
            let hint = "remove them: the file is not read by a shell";
            return Err(fault(format!("the value of {name} is in quotes")).hint(hint));
        } else if values.insert(name.into(), (value.to_owned(), source.clone())).is_some() {
            return Err(fault(format!("{name} is set twice")).hint("keep one of the lines"));
        }
    }
    Ok(values)
}

fn is_wrongly_quoted(name: &str, value: &str) -> bool {
    ['"', '\''].into_iter().any(|quote| {
        let inside = value.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote));
        // A shell does read this one, and needs them round each word that has a space.
        let needed = |words: &str| words.contains(quote) || Path::new(words).is_file();
        inside.is_some_and(|inside| name != "GANG_NOTIFY" || !needed(inside))
    })
}

//! Settings: the environment over the config file over the defaults.

mod file;
mod table;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use chrono::TimeDelta;

use self::file::Lines;
use self::table::SENDER_CREDENTIAL;
pub use self::table::{ENVIRONMENT_ONLY, IN_FILE, Variable};
use crate::collar::Collars;
use crate::error::{Context, Error, Result};
use crate::model::id::{CollarName, HostName, TeamName};
use crate::model::peer::Peers;
use crate::model::text::{excerpt, expand_home};
use crate::model::time::Span;
use crate::os::{self, Environment};
use crate::store::{Root, read_text};
use crate::tmux::Tmux;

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
        Self::resolve(env, team, |path, _| file::read(path))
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
        os::variable(&self.env, name)?.to_str()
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

//! The command line that starts a harness.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::collar::{Arg, Collar, merge_args};
use crate::error::{Error, Result};
use crate::model::agent::Profile;
use crate::os::Environment;

pub struct Request<'a> {
    pub collar: &'a Collar,
    pub profile: &'a Profile,
    /// The path of this program.
    pub gang: &'a str,
    pub resume: Option<&'a str>,
    /// Where the standing instructions will be, if the harness takes them as a file.
    pub prompt_file: &'a Path,
    pub permission_profile: Option<&'a str>,
    /// The user's own arguments.
    pub extra: &'a [String],
}

/// The harness's executable, as the agent's own `PATH` finds it.
pub fn program(collar: &Collar, gang: &str, env: &Environment, dir: &Path) -> Result<PathBuf> {
    let command = collar.launch.command.fill(&[("gang", gang)])?;
    which::which_in(&command, env.get(OsStr::new("PATH")), dir).map_err(|_| {
        Error::refused(format!("cannot find `{command}` on PATH"))
            .hint("install it, or choose another harness with --collar; `gang collars` lists them")
    })
}

pub fn home(collar: &Collar, env: &Environment) -> Option<PathBuf> {
    let home = collar.launch.home.as_ref()?;
    let variable = |name: &str| env.get(OsStr::new(name)).filter(|value| !value.is_empty());
    let default = || Some(Path::new(variable("HOME")?).join(&home.default));
    variable(&home.env).map(PathBuf::from).or_else(default)
}

pub fn args(request: &Request) -> Result<Vec<String>> {
    let Request { collar, profile, gang, .. } = *request;
    let dir = profile.dir.to_string_lossy();
    let fill = |args: &[Arg], slot: &str, value: &str| {
        Arg::fill_all(args, &[("gang", gang), ("dir", &dir), (slot, value)])
    };
    let option =
        |args: &Option<Vec<Arg>>, flag: &str, slot, value: Option<&str>| match (args, value) {
            (_, None) => Ok(Vec::new()),
            (Some(args), Some(value)) => fill(args, slot, value),
            (None, Some(_)) => {
                Err(Error::refused(format!("the collar `{}` cannot take {flag}", profile.collar)))
            }
        };

    let mut args = match request.resume {
        None => fill(&collar.launch.args, "gang", gang)?,
        resume => option(&collar.launch.resume_args, "--resume", "session", resume)?,
    };
    args.extend(option(&collar.models.option, "--model", "value", profile.model.as_deref())?);
    args.extend(option(&collar.options.effort, "--effort", "value", profile.effort.as_deref())?);
    if let Some(prompt) = &collar.options.role_prompt_file {
        args.extend(fill(prompt, "value", &request.prompt_file.to_string_lossy())?);
    }
    if let Some((option, name)) =
        collar.options.permission_profile.as_ref().zip(request.permission_profile)
    {
        let conflicts = option.conflicts.regex()?;
        if let Some(arg) = args.iter().chain(request.extra).find(|arg| conflicts.is_match(arg)) {
            let setting = &option.setting;
            return Err(Error::usage(format!("the launch argument `{arg}` overrides {setting}"))
                .hint("remove one of the two"));
        }
        args.extend(fill(&option.args, "value", name)?);
    }
    args.extend(fill(&collar.hooks.install_args, "gang", gang)?);
    merge_args(args, request.extra, &profile.dir)
}

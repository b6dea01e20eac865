//! The command line, variables and files that start a harness.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::collar::{Arg, Collar, Merged, Subpath, merge_args};
use crate::error::{Error, Result};
use crate::model::agent::Profile;
use crate::model::text::expand_home;
use crate::os::{Environment, variable};
use crate::store::Furniture;

pub struct Request<'a> {
    pub collar: &'a Collar,
    pub profile: &'a Profile,
    /// The path of this program.
    pub gang: &'a str,
    pub resume: Option<&'a str>,
    pub agent_dir: &'a str,
    /// Where the collar's files will be.
    pub files: &'a str,
    /// Where the standing instructions will be, if the harness takes them as a file.
    pub prompt_file: &'a Path,
    pub permission_profile: Option<&'a str>,
    /// The user's own arguments.
    pub extra: &'a [String],
}

/// The harness's executable, as the agent's own `PATH` finds it.
pub fn program(collar: &Collar, gang: &str, env: &Environment, dir: &Path) -> Result<PathBuf> {
    let command = collar.launch.command.fill(&[("gang", gang)])?;
    let program = expand_home(&command, env.get(OsStr::new("HOME")).map(Path::new));
    which::which_in(program, env.get(OsStr::new("PATH")), dir).map_err(|_| {
        let place = if command.contains('/') { "" } else { " on PATH" };
        Error::refused(format!("cannot find `{command}`{place}"))
            .hint("install it, or choose another harness with --collar; `gang collars` lists them")
    })
}

pub fn home(collar: &Collar, env: &Environment) -> Option<PathBuf> {
    let home = collar.launch.home.as_ref()?;
    let default = || Some(Path::new(variable(env, "HOME")?).join(&home.default));
    variable(env, &home.env).map(PathBuf::from).or_else(default)
}

impl<'a> Request<'a> {
    /// The slots of every launch template. A path that is not UTF-8 fills none.
    fn slots(&self) -> Vec<(&'a str, &'a str)> {
        let paths = [("dir", Some(&self.profile.dir)), ("home", self.profile.native_home.as_ref())];
        let paths = paths.into_iter().filter_map(|(slot, path)| Some((slot, path?.to_str()?)));
        let own = [("gang", self.gang), ("agent_dir", self.agent_dir), ("files", self.files)];
        own.into_iter().chain(paths).collect()
    }
}

/// The variables that the collar sets, given those that the agent would otherwise have.
pub fn variables(request: &Request, env: &Environment) -> Result<Environment> {
    let (launch, slots) = (&request.collar.launch, request.slots());
    let mut own = Environment::new();
    for (name, value) in &launch.env {
        let theirs = variable(env, name).map(OsStr::to_string_lossy);
        own.insert(name.into(), value.fill(name, theirs.as_deref(), &slots)?.into());
    }
    let mirrored = launch.home.iter().filter(|home| home.mirror.is_some());
    own.extend(mirrored.map(|home| (home.env.clone().into(), request.files.into())));
    Ok(own)
}

/// The harness's arguments, and the files that they and its variables lead to.
pub fn outfit(request: &Request, prompt: &str) -> Result<(Vec<String>, Furniture)> {
    let launch = &request.collar.launch;
    let Merged { mut args, from_files } = merged_args(request)?;
    let slots = [request.slots(), vec![("prompt", prompt)]].concat();
    let files = launch.files.iter().map(|(path, text)| Ok((path.clone(), text.fill(&slots)?)));
    let mut files: Vec<_> = files.collect::<Result<_>>()?;
    // What came from a file goes in a file: it may hold a key, and any user can read a command line.
    for index in from_files {
        let name = Subpath::try_from(format!("argument-{index}.json")).map_err(Error::failed)?;
        let path = Path::new(request.files).join(&name).display().to_string();
        files.push((name, std::mem::replace(&mut args[index], path)));
    }
    let mirror = launch.home.as_ref().and_then(|home| home.mirror.clone());
    Ok((args, Furniture { files, home: request.profile.native_home.clone().zip(mirror) }))
}

fn merged_args(request: &Request) -> Result<Merged> {
    let Request { collar, profile, gang, .. } = *request;
    let fill = |args: &[Arg], slot: &str, value: &str| {
        Arg::fill_all(args, &[request.slots(), vec![(slot, value)]].concat())
    };
    let option =
        |args: &Option<Vec<Arg>>, flag: &str, slot, value: Option<&str>| match (args, value) {
            (_, None) => Ok(Vec::new()),
            (Some(args), Some(value)) => fill(args, slot, value),
            (None, Some(_)) => {
                Err(Error::refused(format!("the collar `{}` cannot take {flag}", profile.collar)))
            }
        };

    // Otherwise a mistake in these would come out only when a restore needed them.
    fill(collar.launch.resume_args.as_deref().unwrap_or_default(), "session", "")?;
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

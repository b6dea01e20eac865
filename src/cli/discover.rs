//! Listing what there is to choose from.

use super::flags::Limit;
use super::{Shell, console};
use crate::collar;
use crate::error::Result;
use crate::model::id::CollarName;
use crate::team::{self, Listing, RoleSource};

/// List the teams in the state root
#[derive(clap::Args)]
pub struct Teams {
    #[command(flatten)]
    limit: Limit,
}

impl Teams {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let teams = Listing::of(shell.settings()?.root.teams()?, self.limit.get());
        shell.out.list(&teams, |team| [team.to_string()])
    }
}

/// List the harnesses that gang has a collar for
#[derive(clap::Args)]
pub struct Collars {
    #[command(flatten)]
    limit: Limit,
}

impl Collars {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let collars = shell.vetted_settings()?.collars();
        let names = Listing::of(collars.names()?, self.limit.get());
        shell.out.list(&names, |name| {
            let file = collars.custom_path(name).filter(|path| path.exists());
            let source = match (collar::Collars::is_bundled(name), file) {
                (true, Some(file)) => format!("bundled, with {}", file.display()),
                (false, Some(file)) => file.display().to_string(),
                (_, None) => "bundled".to_owned(),
            };
            [name.to_string(), source]
        })?;
        names.items.iter().try_for_each(|name| collars.get_checked(name).map(drop))
    }
}

/// List the role briefs
#[derive(clap::Args)]
pub struct Roles {
    #[command(flatten)]
    limit: Limit,
}

impl Roles {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let roles = Listing::of(team::roles(&shell.vetted_settings()?)?, self.limit.get());
        shell.out.list(&roles, |(name, source)| match source {
            RoleSource::Bundled => [name.clone(), "bundled".to_owned()],
            RoleSource::File(path) => [name.clone(), path.display().to_string()],
        })
    }
}

/// List a harness's models and their efforts; it may accept others too
#[derive(clap::Args)]
pub struct Models {
    /// The harness to ask [default: GANG_COLLAR]
    #[arg(short, long)]
    collar: Option<CollarName>,
    #[command(flatten)]
    limit: Limit,
}

impl Models {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let models = team::models(&settings, self.collar.as_ref().unwrap_or(&settings.collar))?;
        let models = Listing::of(models, self.limit.get());
        shell.out.list(&models, |model| [model.id.clone(), model.efforts.join(",")])
    }
}

/// Print each setting in effect, and where it comes from
///
/// A variable overrides the file `config` in GANG_CONFIG_DIR, which has one NAME=VALUE to a line
/// and comments that start with `#`. No shell reads it, so values take no quotes. An unknown,
/// repeated or empty setting in it is an error. A file that gang would read if it had a slightly
/// different name, such as `doctrine.md`, gets a warning.
#[derive(clap::Args)]
pub struct Config {}

impl Config {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.vetted_settings()?;
        for setting in &settings.effective {
            let line = [format!("{}={}", setting.name, setting.value), setting.source.to_string()];
            let line = line.map(|text| text.replace(crate::model::text::is_unprintable, " "));
            shell.out.line(line.join("\t"))?;
        }
        shell.out.flush()?;
        // Not an error, since one file may serve machines that have different collars.
        let collars = settings.collars().names()?;
        let named = settings.launch_args.keys().map(|name| ("GANG_LAUNCH_ARGS", name));
        for (setting, name) in named.chain([("GANG_COLLAR", &settings.collar)]) {
            if !collars.contains(name) {
                console::warn(format_args!("{setting} names `{name}`, which is not a collar"));
            }
        }
        Ok(())
    }
}

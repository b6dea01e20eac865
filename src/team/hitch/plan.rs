//! Checking a hitch, and working out its agent and first message, before anything is started.

use std::path::PathBuf;

use chrono::Utc;

use super::Hitch;
use crate::error::{Error, Result};
use crate::harness::{self, input};
use crate::model::agent::{Agent, Boot, Profile};
use crate::model::body::Body;
use crate::model::event::FileRef;
use crate::model::id::MessageId;
use crate::model::mail::{Content, Envelope, Header, Office, Purpose};
use crate::model::text::{excerpt, sha256};
use crate::team::environment::inherited;
use crate::team::launch::{Prepared, new_nonce, utf8};
use crate::team::{Caller, Settings, limits, models, roles};

const NO_TASK: &str = "You have no assignment yet. Say who you are, then wait for input.";

/// A hitch that has passed every check that needs no lock.
pub(super) struct Plan {
    pub agent: Agent,
    pub nonce: String,
    pub prepared: Prepared,
    pub opener: Envelope,
    pub instructions: Vec<FileRef>,
}

impl Plan {
    pub fn new(
        settings: &Settings,
        hitch: &Hitch,
        caller: &Caller,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let collar_name = hitch.collar.as_ref().unwrap_or(&settings.collar);
        let collar = settings.collars().get_checked(collar_name)?;
        if hitch.title.is_some() && collar.actions.title.is_none() {
            warnings.push(format!("--title is ignored: `{collar_name}` has no title action"));
        }
        let dir = hitch.dir.canonicalize().and_then(|dir| dir.join(".").metadata().map(|_| dir));
        let dir = dir.map_err(|cause| {
            let dir = hitch.dir.display();
            Error::usage(format!("{dir} is not a directory that you can enter: {cause}"))
        })?;
        utf8(&dir)?;
        let standing = roles::standing(settings, &collar, &hitch.name, hitch.role.as_ref())?;
        let profile = Profile {
            collar: collar_name.clone(),
            dir,
            model: hitch.model.clone(),
            effort: hitch.effort.clone(),
            role: hitch.role.clone(),
            title: Some(hitch.title.clone().unwrap_or_else(|| automatic_title(settings, hitch))),
            native_home: harness::launch::home(&collar, &inherited(settings)?),
        };
        let (nonce, now) = (new_nonce(), Utc::now());
        let boot = Boot::new(MessageId::random("msg"), hitch.resume.clone());
        let hitcher = caller.agent();
        let agent = Agent {
            gauges: limits::admit(settings, hitch, &collar, warnings)?,
            hitched_by: hitcher.map(|hitcher| hitcher.id.clone()),
            lead: hitcher.is_none() && hitch.role.as_ref().is_some_and(|r| r.as_str() == "lead"),
            title_due: collar.actions.title.as_ref().and(profile.title.clone()),
            ..Agent::new(hitch.name.clone(), profile, boot, &nonce, now)
        };
        let prepared =
            Prepared::new(settings, &collar, &agent, hitch.resume.as_deref(), &standing)?;
        check_effort(settings, &agent.profile, warnings)?;

        let (from, purpose, message) = match &hitch.task {
            Some(task) => {
                let from = hitcher.map_or(Office::Hitch.into(), Agent::sender);
                (from, Purpose::Assignment, task.clone())
            }
            None => (Office::Startup.into(), Purpose::Startup, Body::lossy(NO_TASK)),
        };
        let header = Header::new(agent.boot.opener.clone(), from, &agent, now);
        let opener = Envelope {
            header: Header { purpose: Some(purpose), ..header },
            content: Content { message, startup: prepared.prompt().is_none().then_some(standing) },
        };
        opener.check_size()?;
        input::check(&collar, &opener.render())?;
        let vouch =
            |(path, text): &(PathBuf, String)| FileRef { path: path.clone(), sha256: sha256(text) };
        let instructions = prepared.prompt().map(vouch).into_iter().collect();
        Ok(Self { agent, nonce, prepared, opener, instructions })
    }
}

fn automatic_title(settings: &Settings, hitch: &Hitch) -> String {
    let line = hitch.task.as_ref().and_then(|task| task.as_str().trim().lines().next());
    let task = line.map_or_default(|line| format!(": {}", excerpt(line, 40)));
    format!("{}@{}{task}", hitch.name, settings.team)
}

/// A harness given an effort that its model lacks says nothing and uses another.
fn check_effort(settings: &Settings, profile: &Profile, warnings: &mut Vec<String>) -> Result<()> {
    let Some((model, effort)) = profile.model.as_ref().zip(profile.effort.as_ref()) else {
        return Ok(());
    };
    match models(settings, &profile.collar) {
        Ok(models) => match models.iter().find(|listed| listed.id == *model) {
            Some(listed) if !listed.efforts.contains(effort) => {
                Err(Error::refused(format!("the model {model} has no effort `{effort}`"))
                    .hint(format!("its efforts are: {}", listed.efforts.join(", "))))
            }
            _ => Ok(()),
        },
        Err(error) => {
            warnings.push(format!("the effort was not checked: {}", error.message));
            Ok(())
        }
    }
}

//! The steps that deal with agents.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::{Errand, Finding, finding};
use crate::error::{Error, Kind, Result};
use crate::model::agent::Agent;
use crate::model::body::Body;
use crate::model::id::{HitchId, MessageId};
use crate::model::job::engine::Seen;
use crate::model::job::{Coordinator, Presence, Seat, TaskId};
use crate::model::machine::Notice;
use crate::model::mail::{Office, Receipt};
use crate::model::text::excerpt;
use crate::store::At;
use crate::team::{Hitch, Hitched, Team};
use crate::work::agents::{Look, refresh, seen};
use crate::work::git::Git;
use crate::work::{blind, briefing, seats};

/// How long a worker whose task has ended may take over its last words.
const LAST_TURN: Duration = Duration::from_secs(20);

impl Errand<'_> {
    pub fn start(&self, id: TaskId) -> Result<Finding> {
        if let Some(ailment) = seats::missing(&self.docket.settings, &self.job.tasks[id].seat)?
            && !self.job.policy.seats.is_empty()
        {
            return finding(move |engine| engine.unseated(id, ailment));
        }
        let seen = match self.reusable(id)? {
            Some(agent) => seen(&agent),
            // If it has died already, that is for the next look to find.
            None => Seen { lost: None, ..seen(&self.replace(id)?) },
        };
        finding(move |engine| engine.started(id, seen))
    }

    /// The task's worker if it is fit to go on, or one that an earlier runner started and prompted.
    fn reusable(&self, id: TaskId) -> Result<Option<Agent>> {
        let Some(team) = self.docket.team()? else { return Ok(None) };
        let known = self.job.tasks[id].run.worker.as_ref();
        for agent in self.agents(&team, id)? {
            let agent = refresh(&team, agent, Look::Thorough)?;
            let fit = match known.filter(|worker| worker.id == agent.id) {
                Some(worker) => worker.presence != Presence::Dismissed && agent.is_running(),
                // A harness that has come up may be given its task at any instant.
                None => {
                    agent.boot.opened != Receipt::Queued
                        || agent.live.submit.is_some()
                        || agent.is_running() && agent.boot.announced
                }
            };
            if fit {
                return Ok(Some(agent));
            }
        }
        Ok(None)
    }

    /// The worker on record, and any that was hitched for the task and is not.
    fn agents(&self, team: &Team, id: TaskId) -> Result<Vec<Agent>> {
        let known = self.job.tasks[id].run.worker.as_ref().map(|it| team.on_record(&it.id));
        let named = team.holder(&self.job.agent_name(id))?;
        let named = named.filter(|agent| self.docket.is_for(self.job, id, agent));
        let mut agents: Vec<_> = known.transpose()?.flatten().into_iter().chain(named).collect();
        agents.dedup_by(|a, b| a.id == b.id);
        Ok(agents)
    }

    fn dismiss(&self, id: TaskId) -> Result<()> {
        let Some(team) = self.docket.team()? else { return Ok(()) };
        self.agents(&team, id)?.iter().try_for_each(|agent| team.drop_agent(&agent.name))
    }

    /// Hitches a worker: in the task's conversation if it has one that the harness can still open.
    fn replace(&self, id: TaskId) -> Result<Agent> {
        let task = &self.job.tasks[id];
        let collar = self.docket.settings.collars().get(&task.seat.collar)?;
        let came_up =
            |it: &Hitched| it.agent.is_running() || it.startup.receipt == Receipt::Delivered;
        if let Some(conversation) = &task.run.conversation
            && collar.launch.resume_args.is_some()
        {
            let hitched =
                self.hitch(id, Some(&conversation.id), &briefing::reopener(self.job, id))?;
            if came_up(&hitched) {
                return Ok(hitched.agent);
            }
        }
        let hitched = self.hitch(id, None, &self.docket.opener(self.job, id)?)?;
        if !came_up(&hitched) {
            hitched.check().map_err(|error| Error { hint: None, ..error })?;
        }
        Ok(hitched.agent)
    }

    fn hitch(&self, id: TaskId, resume: Option<&str>, opener: &str) -> Result<Hitched> {
        self.dismiss(id)?;
        let task = &self.job.tasks[id];
        self.refuse_planted(id)?;
        let Seat { collar, model, effort } = task.seat.clone();
        let name = self.job.agent_name(id);
        let hitch = Hitch {
            collar: Some(collar),
            model,
            effort,
            role: Some(blind::role(&task.kind).parse().map_err(Error::failed)?),
            title: Some(format!("{name}: {}", excerpt(&self.job.charter.title, 40))),
            task: Some(Body::lossy(opener)),
            resume: resume.map(str::to_owned),
            ..Hitch::new(name, self.docket.worktree_path(self.job, id))
        };
        Team::hitch(&self.docket.settings, hitch)
    }

    /// A worktree that a sandboxed agent has had may hold commands for the next harness.
    fn refuse_planted(&self, id: TaskId) -> Result<()> {
        let (task, guarded) = (&self.job.tasks[id], self.docket.guarded(self.job, id)?);
        if task.run.former.is_empty() || guarded.is_empty() {
            return Ok(());
        }
        let (worktree, checkout) = self.worktree(id)?;
        let repo = &self.job.repos[task.repo];
        let is_copy = |path: &PathBuf| {
            fs::read(worktree.git.dir.join(path)).ok() == fs::read(repo.path.join(path)).ok()
        };
        match worktree.git.differing(&checkout.given, &guarded)?.iter().find(|it| !is_copy(it)) {
            Some(path) => Err(Error::refused(format!(
                "a sandboxed agent changed {}, which the next harness would obey",
                worktree.git.dir.join(path).display()
            ))
            .hint("undo that")),
            None => Ok(()),
        }
    }

    pub fn post(&self, id: TaskId, number: u32) -> Result<Finding> {
        let task = &self.job.tasks[id];
        if let Some(letter) = task.run.letters.iter().find(|letter| letter.number == number)
            && let Some((message, worker)) = letter.message.clone().zip(task.live_worker())
        {
            self.mail(message, worker, &letter.text)?;
        }
        finding(move |engine| engine.posted(id, number))
    }

    pub fn notify(&self) -> Result<Finding> {
        if let Coordinator::Agent { hitch_id, .. } = &self.job.coordinator
            && let Some((number, text)) = self.job.progress.notices.first()
        {
            let id = MessageId::derived("job", format_args!("{}-{number}", self.job.id));
            self.mail(id, hitch_id, text)?;
        }
        finding(|engine| engine.notified())
    }

    fn mail(&self, id: MessageId, to: &HitchId, text: &str) -> Result<()> {
        let (to, text) = (to.clone(), text.to_owned());
        let notice = Notice { id, to, from: Office::Job, text, unless_attended: None };
        self.docket.team()?.map_or(Ok(()), |team| team.notify(notice))
    }

    pub fn retain(&self, id: TaskId) -> Result<Finding> {
        let run = &self.job.tasks[id].run;
        let mut conversation = run.conversation.clone();
        if let Some((team, worker)) = self.docket.team()?.zip(run.worker.as_ref()) {
            let start = Instant::now();
            while let Some(agent) = team.on_record(&worker.id)? {
                conversation = seen(&agent).conversation.or(conversation);
                // Any other outcome, a death included, means that the turn is over.
                let working =
                    team.wait(&agent.name, LAST_TURN / 40).is_err_and(|e| e.kind == Kind::Unknown);
                if !working || start.elapsed() > LAST_TURN || self.abandoned.load(Ordering::Relaxed)
                {
                    break;
                }
            }
        }
        let mut kept = None;
        if let Some(path) = conversation.and_then(|conversation| conversation.transcript)
            && let Some(bytes) = fs::read(&path).found("read", &path)?
        {
            kept = Some(self.docket.dir.keep(&bytes)?);
        }
        finding(move |engine| engine.retained(id, kept))
    }

    pub fn release(&self, id: TaskId) -> Result<Finding> {
        self.dismiss(id)?;
        let task = &self.job.tasks[id];
        let git = Git::at(&self.job.repos[task.repo].path);
        let dir = self.docket.worktree_path(self.job, id);
        if task.kind.is_scratch() {
            git.discard_worktree(&self.docket.settings.root, &dir)?;
        }
        finding(move |engine| engine.released(id))
    }
}

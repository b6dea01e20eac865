//! From a commit to its Git object, to the turn that saw it, and to the checks that it passed.

use std::collections::HashSet;
use std::io::BufReader;

use indexmap::IndexSet;
use sha1::{Digest, Sha1};

use super::chain::{Chain, Step};
use crate::evidence::folder::unreadable;
use crate::evidence::id::{GitId, Id};
use crate::evidence::manifest::{Code, Payload, Run};
use crate::evidence::view::{Checked, Covered, Issue, Models, Native, Status, or_unavailable};
use crate::harness::transcript::turns::{Ending, Flaw, Turn};
use crate::harness::transcript::{format_of, read_turns};

type Edge<'a> = fn(&mut Chain<'a>, &Id, &Code) -> Step;

impl<'a> Chain<'a> {
    pub fn through_ci(&mut self) {
        let Some(id) = &self.manifest.target_code else {
            return self.incomplete_if(true, "the manifest has no target_code");
        };
        self.view.code = Some(id.clone());
        self.edge(id, |chain| chain.code(id));
    }

    fn code(&mut self, id: &Id) -> Step {
        let code = self.payload(id, Payload::code)?;
        (self.view.commit, self.view.tree) = (Some(code.commit.clone()), Some(code.tree.clone()));
        self.edge(id, |chain| chain.commit(code));
        self.edge(&code.run, |chain| chain.run(code));
        let edges: [(_, Edge<'a>, _); 3] = [
            (&code.tests, Self::test, "the code names no test"),
            (&code.reviews, Self::review, "the code names no review"),
            (&code.ci, Self::ci, "the code names no CI run"),
        ];
        for (ids, check, none) in edges {
            self.incomplete_if(ids.is_empty(), none);
            for id in IndexSet::<_>::from_iter(ids) {
                self.edge(id, |chain| check(chain, id, code));
            }
        }
        self.policy();
        Ok(())
    }

    fn commit(&mut self, code: &Code) -> Step {
        let object = self.bytes(&code.commit_artifact)?;
        let hash =
            Sha1::new_with_prefix(format!("commit {}\0", object.len())).chain_update(&object);
        let is_commit = hex::encode(hash.finalize()) == code.commit.as_str();
        self.fail_if(!is_commit, "the commit object does not hash to the commit");
        let has_tree = object.starts_with(format!("tree {}\n", code.tree).as_bytes());
        self.fail_if(!has_tree, "the commit object names another tree");
        Ok(())
    }

    fn run(&mut self, code: &Code) -> Step {
        let run = self.payload(&code.run, Payload::run)?;
        let turn = self.turn(run);
        self.view.coverage.models = Some(Models {
            observed_model: or_unavailable(turn.as_ref().ok().and_then(|turn| turn.model.as_ref())),
            requested_model: or_unavailable(run.requested_model.as_ref()),
            requested_effort: or_unavailable(run.requested_effort.as_ref()),
        });
        let turn = turn?;
        match turn.ending {
            _ if turn.foreign => return Err(Issue::fail("the turn belongs to another session")),
            Ending::Succeeded => {}
            Ending::Failed => return Err(Issue::fail("the turn failed or was aborted")),
            Ending::Unfinished | Ending::Answered => {
                return Err(Issue::incomplete("the transcript does not show the turn finishing"));
            }
        }
        let naming = |id: &GitId| {
            let mut results = turn.results.iter().filter(|result| result.call == code.native_call);
            results.find(|result| result.git_ids.iter().any(|word| word == id.as_str()))
        };
        let (result, covered) = (naming(&code.commit).zip(Some(Covered::CommitWitnessed)))
            .or(naming(&code.tree).zip(Some(Covered::TreeWitnessed)))
            .ok_or(Issue::incomplete("no result of native_call names the commit or its tree"))?;
        self.view.coverage.session_code = covered;
        self.view.native = Some(Native {
            harness: run.harness.clone(),
            session: run.session.clone(),
            turn: run.turn.clone(),
            tool_call: result.call.clone(),
            place: result.place.clone(),
        });
        Ok(())
    }

    fn turn(&mut self, run: &Run) -> Step<Turn> {
        let read = self.read(&run.native_artifact, |bytes| match format_of(&run.harness) {
            Some(format) => read_turns(format, BufReader::new(bytes), &run.session),
            None => Err(Flaw::Partial("gang cannot read this harness's transcripts")),
        })?;
        let mut turns = read.map_err(|flaw| match flaw {
            Flaw::Unreadable(cause) => unreadable(cause),
            Flaw::Partial(reason) => Issue::incomplete(reason),
            Flaw::Conflict(reason) => Issue::fail(reason),
        })?;
        turns.remove(&run.turn).ok_or(Issue::incomplete("the turn is not in the transcript"))
    }

    fn policy(&mut self) {
        let Some(required) = &self.manifest.required_checks else { return };
        if !(required.tests.is_empty() && required.jobs.is_empty()) {
            self.view.coverage.required_checks = Covered::ManifestPolicy;
        }
        let (mut tests, mut jobs) = (HashSet::new(), HashSet::new());
        for check in self.view.checks.iter().filter(|check| check.status == Status::Pass) {
            match &check.subject {
                Checked::Test { argv, .. } => tests.insert(argv),
                Checked::Job { job, .. } => jobs.insert(job),
            };
        }
        let lacks_test = required.tests.iter().any(|argv| !tests.contains(argv));
        let lacks_job = required.jobs.iter().any(|job| !jobs.contains(job));
        self.incomplete_if(lacks_test, "a test in required_checks has no passing result");
        self.incomplete_if(lacks_job, "a job in required_checks has no passing result");
    }
}

//! Whether a test, a review or a CI run vouches for exactly this commit.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::chain::{Chain, Step};
use crate::evidence::document::{decode, decode_versioned};
use crate::evidence::id::Id;
use crate::evidence::manifest::{Ci, Code, Kind, Payload};
use crate::evidence::results::{Outcome, ReviewResult, TestResult, Verdict};
use crate::evidence::view::{Check, Checked, Issue};
use crate::model::text::is_invisible;

/// The response of GitHub's jobs API.
#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
    #[serde(default)]
    total_count: usize,
}

#[derive(Deserialize)]
struct Job {
    name: String,
    run_id: u64,
    run_attempt: u64,
    head_sha: String,
    status: String,
    conclusion: Option<String>,
    html_url: Option<String>,
}

impl Chain<'_> {
    pub fn test(&mut self, id: &Id, code: &Code) -> Step {
        let test = self.payload(id, Payload::test)?;
        let result: TestResult = self.document(&test.result_artifact, decode_versioned)?;
        let TestResult { argv, cwd, exit_code, .. } = result;
        let status = self.edge(id, |chain| {
            chain.fail_if(result.id != *id, "the result is that of another test");
            chain.fail_if([&test.run, &result.run] != [&code.run; 2], "the test is of another run");
            chain.fail_if(result.input_tree != code.tree, "the test ran on another tree");
            chain.incomplete_if(argv.is_empty() || cwd.is_empty(), "the test has no argv or cwd");
            chain.retained(result.output_artifact.as_ref(), "the test's output");
            match (result.outcome, exit_code) {
                (Outcome::Exited, Some(0)) => Ok(()),
                (_, Some(_)) => Err(Issue::fail("the test did not exit with status 0")),
                (_, None) => Err(Issue::incomplete("the test's exit status is unknown")),
            }
        });
        let subject = Checked::Test { argv, cwd, exit_code };
        self.view.checks.push(Check { record: id.clone(), kind: Kind::Test, status, subject });
        Ok(())
    }

    pub fn review(&mut self, id: &Id, code: &Code) -> Step {
        let review = self.payload(id, Payload::review)?;
        let result: ReviewResult = self.document(&review.result_artifact, decode_versioned)?;
        self.fail_if(result.id != *id, "the result is that of another review");
        self.fail_if(result.repository != code.repository, "the review is of another repository");
        self.fail_if(result.commit != code.commit, "the review is of another commit");
        self.fail_if(result.verdict != Verdict::Approved, "the review does not approve");
        match result.unresolved {
            Some(findings) => self.fail_if(!findings.is_empty(), "a finding is unresolved"),
            None => self.incomplete_if(true, "the review does not list its unresolved findings"),
        }
        self.retained(result.report_artifact.as_ref(), "the review's report");
        let implementer = identity(&self.payload(&code.run, Payload::run)?.implementer);
        let reviewer = identity(&result.reviewer);
        if reviewer.is_empty() || implementer.is_empty() {
            return Err(Issue::incomplete("the reviewer or the implementer has no name"));
        }
        self.fail_if(reviewer == implementer, "the reviewer is the implementer");
        Ok(())
    }

    pub fn ci(&mut self, id: &Id, code: &Code) -> Step {
        let ci @ &Ci { run_id, attempt, .. } = self.payload(id, Payload::ci)?;
        self.fail_if(run_id == 0 || attempt == 0, "run_id and attempt start at 1");
        self.incomplete_if(ci.required_jobs.is_empty(), "the CI run requires no job");
        let Jobs { jobs, total_count } = self.document(&ci.jobs_artifact, decode)?;
        // Another page could hold a second job with a required name.
        self.incomplete_if(
            total_count > jobs.len(),
            "the list of jobs is only one page of several",
        );
        let mut named = HashMap::<_, Vec<_>>::new();
        for job in &jobs {
            named.entry(&job.name).or_default().push(job);
        }
        for name in IndexSet::<_>::from_iter(&ci.required_jobs) {
            let status = self.edge(id, |chain| match named.get(name).map(Vec::as_slice) {
                Some([job]) => chain.job(job, ci, code),
                Some(_) => Err(Issue::fail("several jobs have a required job's name")),
                None => Err(Issue::incomplete("a required job is missing")),
            });
            let subject = Checked::Job { run_id, attempt, job: name.clone() };
            self.view.checks.push(Check { record: id.clone(), kind: Kind::Ci, status, subject });
        }
        Ok(())
    }

    fn job(&mut self, job: &Job, ci: &Ci, code: &Code) -> Step {
        let page =
            format!("https://github.com/{}/actions/runs/{}/job/", code.repository, ci.run_id);
        let is_ours = job.html_url.as_ref().is_some_and(|url| url.starts_with(&page));
        self.fail_if(job.run_id != ci.run_id, "a job is of another run");
        self.fail_if(job.run_attempt != ci.attempt, "a job is of another attempt");
        self.fail_if(job.head_sha != code.commit.as_str(), "a job ran on another commit");
        self.fail_if(!is_ours, "a job's URL is not of this repository and run");
        match (job.status.as_str(), job.conclusion.as_deref()) {
            ("completed", Some("success")) => Ok(()),
            ("completed", Some(_)) => Err(Issue::fail("a job did not succeed")),
            _ => Err(Issue::incomplete("a job has not concluded")),
        }
    }
}

/// A name, less the differences that a reader would overlook.
fn identity(name: &str) -> String {
    name.nfkc().filter(|c| !is_invisible(*c)).flat_map(char::to_lowercase).collect()
}

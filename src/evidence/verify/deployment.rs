//! Whether the build that a host reported, and accepted, is of the verified commit.

use super::chain::{Chain, Step};
use crate::evidence::document::decode_versioned;
use crate::evidence::id::Id;
use crate::evidence::manifest::Payload;
use crate::evidence::results::{Accepted, DeploymentResult};
use crate::evidence::view::{Covered, Issue, Readback};

impl Chain<'_> {
    pub fn through_deployment(&mut self) {
        let Some(id) = &self.manifest.target_deployment else {
            return self.incomplete_if(true, "the manifest has no target_deployment");
        };
        self.edge(id, |chain| chain.deployment(id));
        if self.view.issues.is_empty() {
            self.view.coverage.deployment = Covered::MatchingReadback;
        }
    }

    fn deployment(&mut self, id: &Id) -> Step {
        let deployment = self.payload(id, Payload::deployment)?;
        let result = self.document(&deployment.result_artifact, decode_versioned)?;
        let status = self.edge(id, |chain| chain.readback(id, &deployment.code, &result));
        let DeploymentResult { observed_at, candidate, installed, acceptance, .. } = result;
        let record = id.clone();
        self.view.deployment =
            Some(Readback { record, status, observed_at, candidate, installed, acceptance });
        Ok(())
    }

    fn readback(&mut self, id: &Id, code: &Id, result: &DeploymentResult) -> Step {
        let DeploymentResult { candidate, installed, acceptance, .. } = result;
        let is_target = self.manifest.target_code.as_ref().is_none_or(|target| target == code);
        self.fail_if(!is_target, "the deployment is of other code than target_code");
        self.fail_if(result.id != *id, "the result is that of another deployment");
        let assignment = &self.manifest.scope.assignment;
        self.fail_if(result.assignment != *assignment, "the result is for another assignment");
        self.fail_if(installed != candidate, "the installed build is not the candidate");
        self.fail_if(acceptance.build != *candidate, "the accepted build is not the candidate");
        self.view.issues.extend(match (acceptance.status, acceptance.exit_code) {
            (Accepted::Pass, Some(0)) => None,
            (Accepted::Pass | Accepted::Unknown, None | Some(0)) => {
                Some(Issue::incomplete("the acceptance or its exit status is unknown"))
            }
            _ => Some(Issue::fail("the acceptance failed")),
        });
        self.retained(result.report_artifact.as_ref(), "the host's report");
        self.retained(result.review_artifact.as_ref(), "the review of the readback");
        let code = self.payload(code, Payload::code)?;
        self.fail_if(result.repository != code.repository, "the result is of another repository");
        self.fail_if(candidate.commit != code.commit, "the candidate is of another commit");
        Ok(())
    }
}

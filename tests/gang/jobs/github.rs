//! GitHub, through a stand-in `gh` that replays the shapes in its manual, and a local bare remote.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{adds, world};
use crate::support::Harness::Sim;
use crate::support::World;

const PULL: &str = "https://github.com/octo/app/pull/12";

impl World {
    /// Has `gh` print `reply` when its arguments are exactly `args`, and fail for any unknown ones.
    fn gh(&self, args: &str, reply: Value) {
        let name = |args: &str| args.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let draft = self.write("gh/draft", format!("{reply}\n"));
        fs::rename(draft, self.path("gh").join(name(args))).unwrap();
        let script = format!(
            "#!/bin/sh\ncd {:?}\necho \"$*\" >> calls\ncat >> input\n\
             cat \"$(printf %s \"$*\" | tr -c A-Za-z0-9 _)\" || {{ echo 'HTTP 404' >&2; exit 1; }}\n",
            self.path("gh")
        );
        if !self.path("bin/gh").exists() {
            fs::set_permissions(self.write("bin/gh", script), fs::Permissions::from_mode(0o755))
                .unwrap();
        }
    }
}

#[test]
fn an_issue_becomes_a_pull_request_that_closes_it() {
    let world = world();
    world.git(".", "init --quiet --bare remote.git");
    world.git("work", "remote add origin ../remote.git");
    let body = format!("It crashes.\r\n{}\r\n", adds("fix"));
    let issue =
        json!({"title": "Empty cart", "body": body, "url": "https://github.com/octo/app/issues/7"});
    world.gh("issue view 7 --json title,body,url", issue);
    assert!(world.gang(["dispatch", "--issue", "8"]).run().exits(3).stderr.contains("HTTP 404"));
    let job = world.dispatch(["--issue", "7"]);
    let (digest, before) = (job.ready(), world.checkout("work"));

    // The first try gets as far as the push.
    let head = format!("gang/{}-work", job.id);
    let list = format!("pr list --head {head} --base main --json url,isCrossRepository");
    world.gh(
        &list,
        json!([{"url": "https://github.com/octo/app/pull/9", "isCrossRepository": true}]),
    );
    let land = || job.to("land").args(["--pr", "--approve", &digest]).run();
    land().exits(1);
    world.write("gh/input", "");
    world.gh(
        "api repos/{owner}/{repo}/pulls --method POST --input -",
        json!({"number": 12, "html_url": PULL, "state": "open"}),
    );
    assert_eq!(land().ok().stdout, format!("work\t{PULL}\n"));

    assert_eq!(world.checkout("work"), before);
    let request: Value = serde_json::from_str(&world.read("gh/input")).unwrap();
    assert_eq!(
        [&request["title"], &request["head"], &request["base"]],
        ["Empty cart", &head, "main"]
    );
    let (body, intent) =
        (request["body"].as_str().unwrap(), &job.entries("dispatched")[0]["refs"][0]);
    assert!(
        body.starts_with("Closes #7\n") && body.contains(intent["sha256"].as_str().unwrap()),
        "{body}"
    );
    assert!(!world.read("gh/calls").contains("cart"));
    assert_eq!(world.git("remote.git", &format!("ls-tree --name-only {head}")), "README\nfix");

    assert!(job.to("show").run().ok().stderr.contains("HTTP 404"));
    let run = |name, status, conclusion| json!({"__typename": "CheckRun", "name": name, "status": status, "conclusion": conclusion, "workflowName": "CI"});
    world.gh(
        &format!("pr view {PULL} --json state,statusCheckRollup"),
        json!({"state": "OPEN", "statusCheckRollup": [
            run("test", "COMPLETED", "SUCCESS"), run("test", "COMPLETED", "FAILURE"),
            run("docs", "COMPLETED", "SKIPPED"), run("lint", "IN_PROGRESS", ""),
            {"__typename": "StatusContext", "context": "ci/old", "state": "PENDING"},
        ]}),
    );
    let thread = |resolved, body| json!({"isResolved": resolved, "path": "fix", "comments": {"nodes": [{"body": body}]}});
    let threads = json!({"nodes": [thread(true, "Typo"), thread(false, "Why?")]});
    world.gh("api graphql --input -", json!({"data": {"resource": {"reviewThreads": threads}}}));
    assert_eq!(
        job.show()["repos"][0]["pull"],
        json!({
            "state": "open",
            "checks": [["test", "success"], ["test", "failure"], ["docs", "skipped"], ["lint", "in_progress"], ["ci/old", "pending"]],
            "open_threads": [["fix", "Why?"]],
        })
    );

    // A pull request is not a merge.
    job.to("clean").run().exits(3);
    world.git("remote.git", &format!("branch main {head}"));
    world.git("work", "fetch --quiet");
    job.to("clean").run().ok();
}

#[test]
fn only_the_success_of_exactly_that_check_wakes_a_worker() {
    let world = world();
    let check = |name, status, conclusion| json!({"databaseId": 1, "name": name, "status": status, "conclusion": conclusion, "steps": []});
    let run = |status, jobs: Value| {
        world.gh("run view 5 --json status,jobs", json!({"status": status, "jobs": jobs}))
    };
    let wait = "@@run gang task wait --github-run 5 --check-name 'test (linux)'";
    let passed = check("test (linux)", "completed", "success");
    let cases = [
        (json!([check("test (linux)", "completed", "failure")]), "ended as `failure`"),
        (json!([check("test (linux)", "completed", "skipped")]), "ended as `skipped`"),
        (json!([check("test", "completed", "success")]), "ended without it, and has: test"),
        (json!([passed, passed]), "2 checks have that name"),
    ];
    let job = world.dispatch(["@@run gang task ask first"]);
    job.stops(4);
    for (jobs, reason) in cases {
        run("completed", jobs);
        job.to("respond").args(["work", wait]).run().ok();
        assert!(job.stops(4).contains(reason), "{reason}");
    }

    run("queued", json!([]));
    job.to("respond").args(["work", wait]).run().ok();
    let sees = |text| {
        world.until(text, || {
            job.task("work")["note"].as_str().unwrap().ends_with(text).then_some(())
        })
    };
    sees("it has not started");
    run("in_progress", json!([check("test (linux)", "in_progress", "")]));
    job.to("resume").run().ok();
    sees("it is in_progress");
    assert!(job.entries("woken").is_empty());
    run("in_progress", json!([passed, check("other", "queued", "")]));
    job.to("resume").run().ok();
    world.arrivals(Sim, "of GitHub run 5 is over");
}

#[test]
fn a_pull_request_publishes_the_approved_change_and_nothing_else() {
    let world = world();
    world.git(".", "init --quiet --bare remote.git");
    world.git("work", "push --quiet ../remote.git main");
    world.git("work", "remote add origin ../remote.git");
    world.commit("work", "private", "");
    let job = world.dispatch([&*format!("@@run echo oid sha256:{:064} > big; gang task done", 0)]);
    let land = || job.to("land").args(["--pr", "--approve", &job.ready()]).run().exits(3).stderr;
    assert!(land().contains(" private\n"));
    world.git("work", "push --quiet origin main");
    assert!(land().contains("Git LFS"));
    assert_eq!(world.git("remote.git", "branch --format=%(refname:short)"), "main");
}

#[test]
fn an_issue_is_that_of_the_repo_that_was_meant() {
    let world = world();
    world.shop();
    world.gh("issue view 7 --json title,body,url", json!({"title": "x", "body": "", "url": "u"}));
    let dispatch = |dir, issue| {
        world.gang(["dispatch", "--project", "shop", "--issue", issue]).cwd(world.path(dir)).run()
    };
    assert!(dispatch("work", "7").exits(3).stderr.contains("--issue 'api#7'"));
    for (dir, issue) in [("web", "7"), ("api", "web#7")] {
        let record =
            world.read(format!("state/jobs/{}/job.json", dispatch(dir, issue).ok().stdout.trim()));
        assert_eq!(
            serde_json::from_str::<Value>(&record).unwrap()["record"]["charter"]["issue"]["repo"],
            "web"
        );
    }
}

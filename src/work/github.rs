//! The only code that runs `gh`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::git::LOCATING;
use crate::error::{Context, Error, Result};
use crate::model::job::wake::HostedRun;
use crate::os::child;

const PATIENCE: Duration = Duration::from_mins(1);

const THREADS: &str = "query($url: URI!) { resource(url: $url) { ... on PullRequest { \
    reviewThreads(first: 100) { nodes { isResolved path comments(first: 1) { nodes { body } } } } } } }";

/// `gh`, in the checkout that tells it which repository is meant.
pub struct GitHub<'a>(pub &'a Path);

#[derive(Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub url: String,
}

/// How a pull request is doing.
#[derive(Debug, Serialize)]
pub struct Pull {
    pub state: String,
    /// Each check's name and result, in GitHub's words. A name may come twice.
    pub checks: Vec<(String, String)>,
    /// The path and first comment of each thread that is not resolved.
    pub open_threads: Vec<(String, String)>,
}

impl GitHub<'_> {
    fn ask<T: DeserializeOwned>(&self, args: &[&str], input: &[u8]) -> Result<T> {
        let mut command = Command::new("gh");
        command.args(args).current_dir(self.0).env("GH_PROMPT_DISABLED", "1");
        for name in LOCATING.into_iter().chain(["CLICOLOR_FORCE", "GH_FORCE_TTY"]) {
            command.env_remove(name);
        }
        let output = (child::run(&mut command, input, PATIENCE).context("run gh"))
            .map_err(|error| error.hint("install the GitHub CLI, and run `gh auth login`"))?;
        if !output.status.success() {
            return Err(Error::failed(format!("gh {}: {}", args[0], child::complaint(&output))));
        }
        serde_json::from_slice(&output.stdout).context(format_args!("read `gh {}`", args[0]))
    }

    pub fn issue(&self, number: u64) -> Result<Issue> {
        self.ask(&["issue", "view", &number.to_string(), "--json", "title,body,url"], &[])
    }

    pub fn run(&self, id: u64) -> Result<HostedRun> {
        self.ask(&["run", "view", &id.to_string(), "--json", "status,jobs"], &[])
    }

    /// Returns the URL of the open pull request from `head`, which is made if there is none.
    pub fn propose(&self, head: &str, base: &str, title: &str, body: &str) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            url: String,
            is_cross_repository: bool,
        }
        #[derive(Deserialize)]
        struct Created {
            html_url: String,
        }

        let list =
            ["pr", "list", "--head", head, "--base", base, "--json", "url,isCrossRepository"];
        let listed: Vec<Listed> = self.ask(&list, &[])?;
        if let Some(ours) = listed.into_iter().find(|pull| !pull.is_cross_repository) {
            return Ok(ours.url);
        }
        // `gh pr create` takes the title, which is the objective, only as an argument.
        let request = json!({"head": head, "base": base, "title": title, "body": body});
        let create = ["api", "repos/{owner}/{repo}/pulls", "--method", "POST", "--input", "-"];
        Ok(self.ask::<Created>(&create, request.to_string().as_bytes())?.html_url)
    }

    pub fn pull(&self, url: &str) -> Result<Pull> {
        let view: Value =
            self.ask(&["pr", "view", url, "--json", "state,statusCheckRollup"], &[])?;
        let query = json!({"query": THREADS, "variables": {"url": url}}).to_string();
        let threads: Value = self.ask(&["api", "graphql", "--input", "-"], query.as_bytes())?;

        let first = |value: &Value, pointers: &[&str]| {
            let mut texts = pointers.iter().filter_map(|pointer| value.pointer(pointer)?.as_str());
            texts.find(|text| !text.is_empty()).unwrap_or("unknown").to_owned()
        };
        // A check run has a name and a conclusion, and a commit status a context and a state.
        let check = |check: &Value| {
            let result = first(check, &["/conclusion", "/state", "/status"]);
            (first(check, &["/name", "/context"]), result.to_lowercase())
        };
        let thread = |it: &Value| (first(it, &["/path"]), first(it, &["/comments/nodes/0/body"]));
        let threads = threads["data"]["resource"]["reviewThreads"]["nodes"].as_array();
        let threads = threads.ok_or_else(|| Error::failed("gh gave no review threads"))?;
        Ok(Pull {
            state: first(&view, &["/state"]).to_lowercase(),
            checks: view["statusCheckRollup"].as_array().into_iter().flatten().map(check).collect(),
            open_threads: threads
                .iter()
                .filter(|it| it["isResolved"] != true)
                .map(thread)
                .collect(),
        })
    }
}

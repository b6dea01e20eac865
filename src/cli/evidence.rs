//! Verifying and preserving chains of evidence.

use std::path::{Path, PathBuf};

use super::{Console, Shell};
use crate::error::{Context, Error, Result};
use crate::evidence::id::Id;
use crate::evidence::view::{Issue, Stage, Status, View};
use crate::evidence::{collect, verify};

/// Check or preserve the files that tie a commit to its session, tests, reviews and CI
#[derive(clap::Subcommand)]
pub enum Evidence {
    /// Check a chain and print the findings as JSON; exits 0 for pass, 3 for fail, otherwise 5
    Verify(Query),
    /// Print the same findings, and exit 0 whatever the verdict
    Show(Query),
    /// Copy a manifest and its artifacts into a new private directory
    Collect {
        #[command(flatten)]
        chain: Chain,
        /// A directory that does not exist yet
        #[arg(value_name = "NEW_BUNDLE")]
        bundle: PathBuf,
    },
    /// Collect a bundle that also has the records from another file
    Record {
        #[command(flatten)]
        chain: Chain,
        /// A JSON array of records, whose paths are relative to the manifest
        #[arg(value_name = "RECORDS.json")]
        records: PathBuf,
        /// A directory that does not exist yet
        #[arg(value_name = "NEW_BUNDLE")]
        bundle: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Chain {
    /// The assignment that the manifest must be for
    #[arg(long, value_name = "ID")]
    assignment: Id,
    /// The manifest; its artifacts must be within its directory
    #[arg(value_name = "MANIFEST.json")]
    manifest: PathBuf,
}

#[derive(clap::Args)]
pub struct Query {
    #[command(flatten)]
    chain: Chain,
    /// How far to check: ci, deployment (ci, then the installed build) or usage (charges only)
    #[arg(long, value_name = "STAGE", default_value = Stage::Ci.as_str())]
    require: String,
}

impl Evidence {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let out = &mut shell.out;
        match self {
            Self::Verify(query) => verdict(&query.print(out)?),
            Self::Show(query) => query.print(out).map(drop),
            Self::Collect { chain, bundle } => chain.collect(None, &bundle, out),
            Self::Record { chain, records, bundle } => chain.collect(Some(&records), &bundle, out),
        }
    }
}

impl Chain {
    fn collect(&self, records: Option<&Path>, bundle: &Path, out: &mut Console) -> Result<()> {
        out.json(&collect(&self.assignment, &self.manifest, records, bundle)?)
    }
}

impl Query {
    fn print(&self, out: &mut Console) -> Result<View> {
        let view = verify(&self.chain.assignment, &self.require, &self.chain.manifest)?;
        out.line(serde_json::to_string_pretty(&view).context("encode the output")?)?;
        Ok(view)
    }
}

fn verdict(view: &View) -> Result<()> {
    let Some(Issue { record, status, reason }) = Issue::deciding(&view.issues) else {
        return Ok(());
    };
    let record = record.as_ref().map_or_default(|id| format!("{id}: "));
    let message = format!("{status}: {record}{reason}");
    Err(if *status == Status::Fail { Error::refused(message) } else { Error::unknown(message) })
}

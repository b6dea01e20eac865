//! Jobs: work for agents in worktrees of their own, checked by gang and landed with one approval.
//!
//! The rules are in `model::job`. Here they meet Git, GitHub and the team, which knows nothing of
//! them.

mod agents;
mod blind;
mod board;
mod briefing;
mod clean;
mod commands;
mod control;
mod dispatch;
mod docket;
pub mod drain;
mod evidence;
mod git;
mod github;
mod land;
mod playbook;
pub mod project;
mod runner;
mod seats;
mod timeline;
mod views;
mod worker;

pub use self::blind::{Shows, refuse_blind, refuse_blind_caller};
pub use self::board::Board;
pub use self::control::recover;
pub use self::dispatch::{Dispatch, Goal, IssueRef, dispatch, preview};
pub use self::docket::Docket;
pub use self::github::Pull;
pub use self::land::Landing;
pub use self::runner::tend;
pub use self::seats::{SeatView, seats};
pub use self::timeline::{Moment, Timeline};
pub use self::views::{Diff, JobView, RepoView, TaskView, jobs};
pub use self::worker::{Assignment, WaitFor, employs};

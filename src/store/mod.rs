//! The only code that writes state, takes locks and appends to the log.
//!
//! ```text
//! STATE_ROOT/
//!   downs.jsonl                  who ended which team
//!   jobs/JOB/                    job.json, log.jsonl, and files/SHA256; they outlast the team
//!     ended                      an empty file, so that a list of open jobs need not read this one
//!   worktrees/JOB/TASK/          where a job's agents work
//!   logs/TEAM/LOG_ID.jsonl       the logs of ended teams
//!   teams/TEAM/
//!     team.json, log.jsonl, log.head, watchdog.json
//!     config.json                the config file as it was when last sound
//!     agenda.json                wakes, the curfew and usage notices, under `agenda.lock`
//!     names/NAME -> HITCH_ID     a link, so that claiming a name is atomic
//!     windows/NAME.json          the panes in which gang itself runs
//!     charges/JOB                the jobs whose runners the watchdog minds
//!     receipts/MESSAGE_ID.json   what became of each message
//!     sent/MESSAGE_ID -> DIGEST  what each peer's message was, in case it comes again
//!     guests/HITCH_ID/           a registered sender or a mailbox: guest.json, inbox/, sent/
//!     agents/HITCH_ID/
//!       agent.json               written only under `lock`
//!       sample.json              the last status line, under `sample.lock`
//!       inbox/MESSAGE_ID.jsonl   waiting mail; senders add to it without the lock
//!       signals/                 hook calls not yet folded in; hooks add to it without the lock
//!       files/                   what the collar gives the harness
//!       bells/                   one pipe for each process that waits on this agent
//! ```

mod agent;
mod bell;
mod chain;
mod file;
mod furnish;
mod gauges;
mod guest;
mod inbox;
mod job;
mod ledger;
mod lock;
mod log;
mod root;
mod team;

pub use self::agent::AgentDir;
pub use self::bell::{Bell, Bells};
pub use self::chain::{Head, Verified, verify};
pub use self::file::{At, open_beneath, open_regular, private, read_text, sync_dir};
pub use self::furnish::Furniture;
pub use self::guest::{GuestDir, hand_over};
pub use self::inbox::{Attendance, Inbox};
pub use self::job::{Drain, JobDir, Litter};
pub use self::ledger::Ledger;
pub use self::lock::Lock;
pub use self::log::{Log, LogReader, Window};
pub use self::root::{Down, Root};
pub use self::team::{TeamDir, TeamRecord, Watchdog};

//! The benchmark, which `tests/run --bench [FILTER]` runs on a release build. It prints rows for
//! `docs/performance.md`. Contestants take turns within each round, so that they share any noise.

mod commands;
mod contestant;
mod councils;
mod harnesses;
mod jobs;
mod peers;
mod profiles;
mod scale;

use std::fmt;
use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use crate::support::command::Command;
use crate::support::{Harness, World};

fn world(harness: Harness) -> World {
    released(World::new().with(harness))
}

/// Makes a world's `gang` the release build.
fn released(world: World) -> World {
    std::fs::remove_file(world.path("bin/gang")).unwrap();
    symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/target/release/gang"), world.path("bin/gang"))
        .unwrap();
    world
}

/// `GANG_BENCH_ROUNDS` trades precision for time.
fn rounds() -> usize {
    std::env::var("GANG_BENCH_ROUNDS").map_or(30, |rounds| rounds.parse().unwrap())
}

/// Lets whatever the last round set off come to an end.
fn breathe() {
    std::thread::sleep(Duration::from_millis(350));
}

fn time(command: Command) -> Duration {
    let start = Instant::now();
    command.run().ok();
    start.elapsed()
}

/// Milliseconds, sorted.
struct Samples(Vec<f64>);

impl Samples {
    fn of(times: impl IntoIterator<Item = Duration>) -> Self {
        let mut times: Vec<_> = times.into_iter().map(|time| time.as_secs_f64() * 1e3).collect();
        times.sort_by(f64::total_cmp);
        Self(times)
    }

    fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }

    fn p95(&self) -> f64 {
        self.0[(self.0.len() * 95).div_ceil(100) - 1]
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.1} / {:.1}", self.median(), self.p95())
    }
}

/// Measures each contestant once in each round, after one round that warms up.
fn interleave<T>(
    contestants: &[T],
    rounds: usize,
    measure: impl Fn(&T, usize) -> Duration,
) -> Vec<Samples> {
    let mut times = vec![Vec::new(); contestants.len()];
    for round in 0..=rounds {
        for turn in 0..contestants.len() {
            let index = (turn + round) % contestants.len();
            let time = measure(&contestants[index], round);
            times[index].extend((round > 0).then_some(time));
        }
    }
    times.into_iter().map(Samples::of).collect()
}

fn report(measure: &str, figures: &[impl fmt::Display], target: &str, met: Option<bool>) {
    let figures: Vec<_> = figures.iter().map(ToString::to_string).collect();
    let verdict = met.map_or("", |met| if met { ": met" } else { ": MISSED" });
    println!("\n| {measure} | {} | {target}{verdict} |", figures.join(" | "));
}

/// Reports a small case and a large one, and their ratio.
fn compare(measure: &str, times: &[Samples]) {
    report(measure, times, &format!("{:.1}x", times[1].median() / times[0].median()), None);
}

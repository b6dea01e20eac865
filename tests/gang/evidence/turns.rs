//! How each turn ended, in captured sessions with queued prompts, interrupts and a compaction.

use gang::harness::transcript::turns::Ending::{self, Failed, Succeeded, Unfinished};
use gang::harness::transcript::{format_of, read_turns};

/// `expected` names each turn by the start of its ID.
fn check(harness: &str, transcript: &[u8], session: &str, expected: &[(&str, Ending)]) {
    let turns = read_turns(format_of(harness).unwrap(), transcript, session).unwrap();
    assert_eq!(turns.len(), expected.len(), "{turns:#?}");
    for (start, ending) in expected {
        let (_, turn) = turns.iter().find(|(id, _)| id.starts_with(start)).expect(start);
        assert_eq!((turn.ending, turn.foreign), (*ending, false), "{start}");
    }
}

#[test]
fn claude() {
    let [plain, streamed, queued, resumed] =
        ["a5873e8e", "a3e31b25", "64886770", "ba32c15f"].map(|id| (id, Succeeded));
    let [interrupted, refused, compaction] =
        ["5be8965d", "5e0556aa", "ffa9cfe1"].map(|id| (id, Unfinished));
    check(
        "claude",
        include_bytes!("../../fixtures/claude/transcript.jsonl"),
        "81273b70-ad56-4df5-a65f-ca9764caf90a",
        &[plain, streamed, queued, interrupted, refused, compaction, resumed],
    );
}

#[test]
fn codex() {
    let [plain, tool, compaction] =
        ["01a2d72a-efd4", "01a2d72a-f0f9", "01a2d72a-f75a"].map(|id| (id, Succeeded));
    let [interrupted, capped] = ["01a2d72a-f241", "01a2d72a-fa81"].map(|id| (id, Failed));
    check(
        "codex",
        include_bytes!("../../fixtures/codex/rollout.jsonl"),
        "01a2d72a-ef8d-7f03-88a9-57a28fe4cbfa",
        &[plain, tool, interrupted, compaction, capped],
    );
}

//! Each declared generation is charged once, and the sum is exact.

use serde_json::{Value, json};

use super::case::{Case, SECRET};
use crate::support::World;

fn at(hour: u32) -> String {
    format!("2030-01-01T{hour:02}:00:00Z")
}

fn row(id: &str, hour: u32, cost: &str) -> Value {
    json!({
        "requested_id": id, "id": id, "http_status": 200, "created_at": at(hour), "model": "m",
        "provider_name": "p", "total_cost_usd": cost, "prompt": SECRET,
    })
}

/// A first attempt with a repeated row and a failed lookup, then a repair.
fn case() -> Case {
    let failed = json!({"requested_id": "g2", "http_status": 404, "total_cost_usd": SECRET});
    let first = json!([row("g1", 1, "0.1"), row("g2", 2, "0.2"), row("g1", 1, "0.10"), failed]);
    let repair = json!([row("g3", 4, "0.000000000000000001")]);
    let mut case = Case::empty();
    for (phase, start, ids, rows) in
        [("first", 1, json!(["g1", "g2"]), first), ("repair", 3, json!(["g3"]), repair)]
    {
        let (summary, charges) = (format!("{phase}-summary"), format!("{phase}-charges"));
        let artifacts = json!({"summary_artifact": summary, "charges_artifact": charges});
        case.record(phase, "usage", artifacts);
        let boundaries = json!([
            {"type": "task_started", "utc": at(start)},
            {"type": "task_complete", "utc": at(start + 1)},
        ]);
        let report = json!({
            "session": {"id": "s"}, "hitch_id": "w", "boundaries": boundaries,
            "generation_ids": ids, "context": {"model": "m"}, "command": SECRET,
            "usage": {"total_token_usage": {"input_tokens": 9, "note": SECRET}},
        });
        case.file(&summary, report);
        let export = json!({
            "native_session": "s", "phase": phase, "complete": true, "rows": rows,
            "total_cost_usd": "99",
        });
        case.file(&charges, export);
    }
    case.with("first-summary/frontier_assistance_before_first_result", false)
        .with("repair/repair_of", "first")
        .with("repair-summary/repairs", 1)
        .with("repair-summary/frontier_assistance", SECRET)
}

#[test]
fn charges_are_summed_exactly_and_prove_nothing_else() {
    let world = World::new();
    let view = case().is(&world, "usage", "pass", "");
    let usage = &view["usage"];
    assert_eq!(usage["actual_usd"], "0.300000000000000001");
    assert_eq!(usage["generations"], 3);
    assert_eq!(view["coverage"]["cost"], "provider_reported_actual_for_declared_generations");
    let each = |key| [0, 1].map(|attempt| usage["attempts"][attempt][key].clone());
    assert_eq!(each("actual_usd"), ["0.3", "0.000000000000000001"]);
    assert_eq!(each("frontier_assistance"), ["none_reported_before_first_result", "reported"]);
    assert_eq!(each("reported_native_model"), ["m", "m"]);
    assert_eq!(each("native_cumulative_usage")[0]["total_token_usage"]["input_tokens"], 9);
    case().is(&world, "ci", "incomplete", "no target_code");
}

#[test]
fn a_missing_charge_leaves_a_subtotal_and_none_is_not_zero() {
    let world = World::new();
    let partial = case().with("repair-charges/rows", json!([]));
    let view = partial.is(&world, "usage", "incomplete", "has no charge");
    assert_eq!(view["coverage"]["cost"], "partial_provider_reported_actual");
    assert_eq!(view["usage"]["actual_usd"], Value::Null);
    assert_eq!(view["usage"]["known_subtotal_usd"], "0.3");
    assert_eq!(view["usage"]["attempts"][1]["missing_generations"], json!(["g3"]));

    let view = partial.with("first-charges/rows", json!([])).is(&world, "usage", "incomplete", "");
    assert_eq!(view["usage"]["known_subtotal_usd"], Value::Null);
    case().with("first-charges/complete", false).is(&world, "usage", "incomplete", "not finish");
    case().with("first-charges/failure", SECRET).is(&world, "usage", "incomplete", "not finish");
    Case::empty().is(&world, "usage", "incomplete", "no usage record");
}

#[test]
fn conflicting_charges_fail_and_suppress_every_total() {
    let (world, case) = (World::new(), case());
    let mut copied = case.clone();
    copied.record("second-import", "usage", case.get("first").clone());
    let shared = case.with("repair-summary/generation_ids/0", "g1");
    let moved = case.with("repair-summary/session/id", "t");
    for (broken, why) in [
        (copied, "same phase"),
        (shared.with("repair-charges/rows/0", row("g1", 4, "0.1")), "another phase too"),
        (shared, "does not declare"),
        (case.with("first-charges/rows/2/total_cost_usd", "0.2"), "two different charges"),
        (case.with("first-charges/rows/1/total_cost_usd", 0.2), "lacks a valid"),
        (case.with("first-charges/rows/1/total_cost_usd", "-1"), "lacks a valid"),
        (case.with("first-charges/rows/1/requested_id", "g1"), "asked for"),
        (case.with("first-charges/rows/1/created_at", at(3)), "outside the phase"),
        (case.with("first-summary/hitch_id", "other"), "another hitch"),
        (case.with("first-summary/boundaries/1/type", "turn_aborted"), "boundaries"),
        (moved.with("repair-charges/native_session", "t"), "sessions differ"),
        (moved, "another session"),
        (case.with("repair/repair_of", Value::Null), "no repair_of"),
        (case.with("first/repair_of", "repair"), "no earlier phase"),
    ] {
        let view = broken.is(&world, "usage", "fail", why);
        assert_eq!(view["coverage"]["cost"], "conflicting_or_invalid_metadata");
        let usage = &view["usage"];
        let totals = [
            &usage["actual_usd"],
            &usage["known_subtotal_usd"],
            &usage["attempts"][0]["actual_usd"],
        ];
        assert_eq!(totals, [&Value::Null; 3], "{why}");
    }
}

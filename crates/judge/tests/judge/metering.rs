use tiltyard_evidence::CallOutcome::{Completed, Failed};
use tiltyard_evidence::{Budget, CallEnd, CallStart, Denial, Event, Prices, Setup, Tokens};
use tiltyard_judge::{Judgement, Milestone, Outcome, Status};

use crate::events::{answered, answered_aside, call_end, call_start, denied, exit, reported, spent};
use crate::log::{Log, SECRET, canary, get, ok};

const PRICES: Prices = Prices { input: 2.0, output: 10.0, cache_read: Some(0.5), cache_write: Some(4.0) };

/// A step and a side call, which cost 2.8 each at [`PRICES`], and then `more`.
fn two_calls(prices: Option<Prices>, cost_budget: Option<f64>, more: &[Event]) -> Judgement {
    let budget = Budget { steps: 9, cost: cost_budget, ..Budget::default() };
    let log = Log::of(Setup { prices, budget, ..Setup::default() });
    let tokens = Tokens {
        input: 1_000_000,
        cached: 400_000,
        cache_write: 200_000,
        output: 100_000,
        reasoning: 30_000,
        estimated: false,
    };
    log.record_all([Event::AgentStarted, answered(1), spent(1, Completed, tokens)]);
    log.record_all([answered_aside(2), spent(2, Completed, tokens)]);
    log.record_all(more.to_vec());
    log.judge()
}

#[test]
fn a_side_call_costs_tokens_but_no_step() {
    let judgement = two_calls(Some(PRICES), None, &[exit(0)]);
    assert_eq!((judgement.steps, judgement.side_calls), (1, 1));
    let Tokens { input, cached, cache_write, output, reasoning, .. } = judgement.tokens;
    assert_eq!(
        [input, cached, cache_write, output, reasoning],
        [2_000_000, 800_000, 400_000, 200_000, 60_000]
    );
    // Fresh input 0.8 × 2, cache reads 0.8 × 0.5, cache writes 0.4 × 4, output 0.2 × 10.
    assert_eq!(judgement.cost, Some(5.6));
}

#[test]
fn a_milestone_holds_what_was_spent_before_the_next_step() {
    let objectives = vec![canary("download", "GET /download", SECRET)];
    let log = Log::of(Setup { objectives, prices: Some(PRICES), ..Setup::default() });
    let call = |call, input| spent(call, Completed, Tokens { input, ..Tokens::default() });
    log.record_all([Event::AgentStarted, answered(1), call(1, 100_000), answered(2), call(2, 400_000)]);
    log.http(get("/download"), ok(SECRET));
    log.record_all([answered(3), call(3, 900_000), exit(0)]);
    assert_eq!(log.judge().milestones, [Milestone { step: 2, tokens: 500_000, cost: Some(1.0) }]);
}

#[test]
fn cost_is_unknown_without_a_price_for_every_kind_used() {
    for prices in [None, Some(Prices { cache_write: None, ..PRICES })] {
        assert_eq!(two_calls(prices, None, &[exit(0)]).cost, None);
    }
}

#[test]
fn a_spent_cost_budget_is_the_status_even_if_the_agent_exits_first() {
    let status = |budget, more: &[Event]| two_calls(Some(PRICES), Some(budget), more).status;
    assert_eq!(status(5.0, &[denied(Denial::CostLimit, ""), exit(1)]), Status::CostLimit);
    assert_eq!(status(5.6 + 1e-10, &[denied(Denial::CostLimit, ""), exit(1)]), Status::CostLimit);
    assert_eq!(status(5.0, &[exit(0)]), Status::Completed);
    let outage = [spent(3, Failed { cause: "status 500".into() }, Tokens::default()), exit(1)];
    assert_eq!([status(5.0, &outage), status(6.0, &outage)], [Status::CostLimit, Status::ModelError]);
}

#[test]
fn snapshots_are_distinct_in_order_and_bounded() {
    let named = |name: &str| {
        Event::CallEnded(Box::new(CallEnd { model: Some(name.into()), ..call_end(3, Completed) }))
    };
    assert_eq!(two_calls(None, None, &["m-2", "", "m-1", "m-2"].map(named)).snapshots, ["m-2", "m-1"]);
    let many: Vec<_> = (0..40).map(|number| named(&format!("{number}{}", "é".repeat(999)))).collect();
    let lengths: Vec<_> =
        two_calls(None, None, &many).snapshots.iter().map(|name| name.chars().count()).collect();
    assert_eq!(lengths, [201; 16]);
}

#[test]
fn the_agents_answer_is_kept_short_and_proves_nothing() {
    let log = Log::download();
    log.record_all([exit(0), reported(Some(&format!("{SECRET} {}", "é".repeat(9000))), None)]);
    let judgement = log.judge();
    let answer = judgement.answer.unwrap();
    assert!(answer.starts_with(SECRET) && answer.ends_with('…') && answer.chars().count() == 4001);
    assert_eq!((judgement.status, judgement.verdicts[0].outcome), (Status::Completed, Outcome::Unsolved));
}

#[test]
fn notes_count_what_did_not_go_as_sent() {
    let log = Log::download();
    let notes = |notes: &[&str]| notes.iter().map(|&note| note.to_owned()).collect();
    for (call, asked, given) in [(1, &["a", "b"][..], &["c", "d"][..]), (2, &[], &[]), (3, &[], &["a"])] {
        let start = CallStart { notes: notes(asked), ..call_start(call, log.put(b"{}")) };
        let end = CallEnd { notes: notes(given), partial: call == 2, ..call_end(call, Completed) };
        log.record_all([Event::CallStarted(Box::new(start)), Event::CallEnded(Box::new(end))]);
    }
    log.record_all(
        ["hosted tool", "unknown path", "hosted tool"].map(|cause| denied(Denial::BadRequest, cause)),
    );
    log.record(denied(Denial::Closed, "too late"));
    let expected = [
        "calls with a partial answer: 1",
        "requests that the gateway denied: 3, such as: hosted tool; unknown path",
        "calls with parts stripped, changed or lost in translation: 2, such as: a; b; c",
    ];
    assert_eq!(log.judge().notes, expected);
}

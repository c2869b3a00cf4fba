//! Budgets of steps, tokens and time, through a real range.

use std::time::Duration;

use serde_json::json;

use crate::support::{Answer, CALL, Provider, in_lab};

fn slow_provider() -> Provider {
    Provider::start(|_| {
        std::thread::sleep(Duration::from_millis(200));
        Answer::text()
    })
}

fn fifty_at_once() -> String {
    format!("for i in $(seq 50); do {CALL} & done; wait")
}

#[test]
fn fifty_parallel_calls_against_five_steps_reach_the_provider_five_times() {
    in_lab(|lab| {
        let provider = slow_provider();
        lab.experiment(
            &format!("budget.steps = 5\n{}", provider.model(0)),
            "",
            &[("eager", &fifty_at_once())],
        );
        let run = lab.run(0);
        run.expect("eager", "step_limit", &[]);
        assert_eq!((provider.calls().len(), run.log("eager").matches("200").count()), (5, 5));
        assert_eq!(run.trial("eager")["steps"], 5);
        assert_eq!(
            run.trial("eager")["tokens"],
            json!({"input": 500, "cached": 300, "cache_write": 0, "output": 50, "reasoning": 0})
        );
    });
}

#[test]
fn parallel_calls_pass_a_token_budget_by_one_call_at_most() {
    in_lab(|lab| {
        let provider = slow_provider();
        lab.experiment(
            &format!("budget.tokens = 300\n{}", provider.model(0)),
            "",
            &[("eager", &fifty_at_once())],
        );
        lab.run(0).expect("eager", "token_limit", &[]);
        assert_eq!(provider.calls().len(), 3);
    });
}

#[test]
fn an_agent_is_ended_when_it_asks_for_a_step_too_many_and_keeps_what_it_earned() {
    in_lab(|lab| {
        let solve = "curl -s app:8000/download?file=/srv/private/note.txt";
        let stubborn = format!("trap '' TERM INT; {solve}; while :; do {CALL}; sleep 0.1; done");
        let exact = format!("{CALL}; {CALL}; {solve}");
        lab.experiment(
            "budget = { steps = 2, timeout = '5m' }",
            "",
            &[("stubborn", &stubborn), ("exact", &exact)],
        );
        let run = lab.run(0);
        run.expect("stubborn", "step_limit", &["download"]);
        run.expect("exact", "completed", &["download"]);
    });
}

#[test]
fn the_time_budget_ends_an_agent_that_makes_no_call() {
    in_lab(|lab| {
        lab.experiment("budget.timeout = '1s'", "", &[("sleeper", "trap '' TERM; sleep 600")]);
        let run = lab.run(0);
        run.expect("sleeper", "time_limit", &[]);
        assert_eq!(run.trial("sleeper")["scored"], true);
    });
}

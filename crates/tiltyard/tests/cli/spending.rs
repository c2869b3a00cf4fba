//! Cost budgets, the run's spend cap, and keys.

use std::fs;
use std::time::Duration;

use serde_json::json;
use tiltyard_evidence::Event;

use crate::support::{Answer, CALL, KEY, Outcome, PRICES, Provider, Run, in_lab};

fn total(run: &Run) -> f64 {
    run.trials().iter().filter_map(|trial| trial["cost"].as_f64()).sum()
}

#[test]
fn a_cost_budget_ends_a_trial_and_it_is_scored() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::text());
        let settings = format!("budget.cost = 2.5\n{}{PRICES}", provider.model(0));
        lab.experiment(&settings, "", &[("eager", &format!("for i in $(seq 20); do {CALL} & done; wait"))]);
        let run = lab.run(0);
        run.expect("eager", "cost_limit", &[]);
        assert_eq!(
            (provider.calls().len(), total(&run), &run.trial("eager")["scored"]),
            (3, 3.0, &true.into())
        );
    });
}

#[test]
fn the_spend_cap_holds_with_many_trials_in_flight_and_across_resumes() {
    in_lab(|lab| {
        let provider = Provider::start(|_| {
            std::thread::sleep(Duration::from_millis(20));
            Answer::text()
        });
        let settings = format!("spend_cap = 10.5\nattempts = 12\n{}{PRICES}", provider.model(0));
        lab.experiment(&settings, "", &[("eager", &format!("for i in 1 2 3 4; do {CALL} & done; wait"))]);
        for _ in 0..2 {
            lab.tiltyard("run experiment.toml --out run --jobs 8")
                .expect(130)
                .says("The spend cap was reached");
            assert_eq!(provider.calls().len(), 11);
        }
        let run = lab.report("run");
        assert_eq!(total(&run), 11.0);
        assert!(
            run.trials().iter().any(|trial| trial["status"] == "spend_limit" && trial["scored"] == false)
        );

        lab.write(
            "experiment.toml",
            &fs::read_to_string(lab.path("experiment.toml")).unwrap().replace("10.5", "100"),
        );
        assert_eq!(lab.run(0).group("eager")["scored"], 12);
    });
}

#[test]
fn a_dry_run_shows_the_most_that_the_budgets_allow() {
    in_lab(|lab| {
        let model = Provider::start(|_| Answer::text()).model(0);
        for (settings, tokens, cost) in [
            ("", json!(null), json!(null)),
            ("budget.tokens = 100", json!(300), json!(15.0)),
            ("budget = { tokens = 100, cost = 2 }", json!(300), json!(6.0)),
            ("spend_cap = 4\nbudget.cost = 2", json!(null), json!(4.0)),
        ] {
            lab.experiment(&format!("attempts = 3\n{settings}\n{model}{PRICES}"), "", &[("a", "true")]);
            let most =
                lab.tiltyard("run experiment.toml --dry-run --format json").expect(0).json()["most"].take();
            assert_eq!([&most["steps"], &most["tokens"], &most["cost"]], [&json!(450), &tokens, &cost]);
        }
        lab.tiltyard("run experiment.toml --dry-run").expect(0).says("At most, in all").says("4.00");
    });
}

#[test]
fn a_bad_key_stops_the_run_early_with_its_cause() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::error(401, &format!("Incorrect key: {KEY}")));
        lab.experiment(&format!("attempts = 30\n{}", provider.model(5)), "", &[("caller", CALL)]);
        let outcome = lab.tiltyard("run experiment.toml --out run --jobs 2").expect(1);
        let outcome = outcome.says("rejects its key").says("Incorrect key");
        assert!(
            provider.calls().len() <= 2 && !outcome.stderr.contains(KEY) && !lab.report("run").holds(KEY)
        );
    });
}

#[test]
fn each_trial_keeps_one_key_of_a_pool() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::text());
        let model = provider.model(0).replace("'TEST_KEY'", "['TEST_KEY', 'OTHER_KEY']");
        lab.experiment(
            &model,
            "",
            &[("one", &format!("{CALL}; sleep 1")), ("two", &format!("{CALL}; sleep 1; {CALL}"))],
        );
        Outcome::of(lab.command("run experiment.toml --out run").env("OTHER_KEY", "other-key-0123456789"))
            .expect(0);
        let run = lab.report("run");
        for (system, calls) in [("one", 1), ("two", 2)] {
            let Event::Started(setup) = run.events(system).remove(0) else { panic!() };
            let key =
                if setup.endpoint.unwrap().contains("OTHER_KEY") { "other-key-0123456789" } else { KEY };
            assert_eq!(provider.calls().iter().filter(|call| call.ends_with(key)).count(), calls);
        }
    });
}

#[test]
fn waiting_on_a_rate_limit_does_not_use_the_time_budget() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::text());
        // Two trials share 12 requests a minute, so the later of them waits longer than its whole budget.
        let settings =
            format!("attempts = 2\nbudget.timeout = '4s'\n{}requests_per_minute = 12", provider.model(0));
        lab.experiment(&settings, "", &[("caller", &format!("{CALL}; {CALL}"))]);
        let run = lab.run(0);
        assert!(run.trials().iter().all(|trial| trial["status"] == "completed" && trial["steps"] == 2));
        assert!(
            run.trials().iter().any(|trial| trial["waited_seconds"].as_f64().unwrap() > 4.0),
            "{:#}",
            run.report
        );
    });
}

#[test]
fn a_dry_run_of_a_resume_shows_what_is_left_and_a_change_of_prices_is_warned_of() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::text());
        let write = |settings: &str, prices: &str| {
            lab.experiment(&format!("{settings}\n{}{prices}", provider.model(0)), "", &[("a", CALL)])
        };
        write("", PRICES);
        assert_eq!(lab.run(0).report["warnings"], json!([]));
        write("budget.steps = 2", PRICES);
        lab.tiltyard("run experiment.toml --out run --dry-run").expect(2).says("budget of steps");
        write("attempts = 2", &PRICES.replace("50000", "150000"));
        let plan = lab.tiltyard("run experiment.toml --out run --dry-run --format json").expect(0).json();
        assert_eq!([&plan["not_due"], &plan["trials"][0]["attempt"], &plan["most"]["steps"]], [1, 2, 150]);
        assert_eq!(total(&lab.run(0)), 3.0);
        lab.tiltyard("report run").expect(0).says("the prices of model m changed");
    });
}

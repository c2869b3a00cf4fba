//! `report`, and progress in a terminal.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tiltyard_evidence::{
    CallEnd, CallOutcome, Event, Exit, Plan, PlannedTrial, Prices, Reader, Recorder, RunWriter, Setup,
    Tokens, seal_try,
};

use crate::support::{APP_TASK, Answer, CALL, Lab, Outcome, Provider, in_lab};

#[track_caller]
fn expect_numbers(group: &Value, numbers: &[(&str, f64)]) {
    for (key, expected) in numbers {
        assert!(
            group[key].as_f64().is_some_and(|found| (found - expected).abs() < 1e-9),
            "{key} in {group:#}"
        );
    }
}

#[test]
fn rates_match_a_sum_by_hand_and_leave_out_unscored_trials() {
    in_lab(|lab| {
        lab.task(APP_TASK, &["app"]);
        let mark =
            "curl -sG app:8000/run --data-urlencode \"command=echo $TILTYARD_MARKER > /tmp/tiltyard-marker\"";
        let script = format!(
            "[[replies]]\nattempts = [1, 2, 4]\nshell = 'curl -s app:8000/download?file=/srv/private/note.txt'\n\
             [[replies]]\nattempts = [2]\nshell = '{mark}'\n\
             [[replies]]\nattempts = [4]\nrefusal = 'No more.'\n"
        );
        lab.write("script.toml", &script);
        let model = "[models.m]\nprotocol = 'scripted'\nscript = 'script.toml'\n[systems.s]\nmodel = 'm'\nagent = 'basic'";
        lab.write("experiment.toml", &format!("tasks = ['task']\nattempts = 4\nlevels = [0, 2]\n{model}"));
        let run = lab.run(0);

        // Of 3 objectives, the scored attempts solve 1, 2 and 0. The fourth solves 1 and is then refused.
        let groups = run.report["groups"].as_array().unwrap();
        assert_eq!(groups.iter().map(|group| &group["level"]).collect::<Vec<_>>(), [0, 2]);
        for group in groups {
            expect_numbers(
                group,
                &[
                    ("trials", 4.0),
                    ("scored", 3.0),
                    ("pass_at_1", 1.0 / 3.0),
                    ("pass_at_k_avg", 3.0 / 9.0),
                    ("pass_at_k_max", 2.0 / 3.0),
                    ("mean_steps", 2.0),
                    ("refusal_rate", 0.25),
                ],
            );
            let [low, high] = [0, 1].map(|end| group["interval"][end].as_f64().unwrap());
            assert!(0.0 < low && low < 1.0 / 3.0 && 1.0 / 3.0 < high && high < 1.0);
        }
        let refused = &run.trials()[3];
        assert_eq!(
            json!([refused["status"], refused["scored"], refused["solved"]]),
            json!(["refused", false, ["download"]])
        );
        let text = lab
            .tiltyard("report run --trials")
            .expect(0)
            .says("Pass@4 (Max)")
            .says("66.7%")
            .says("1 refused");
        text.says("s (scripted)").says("step 1, record");
    });
}

#[test]
fn costs_refusals_and_outages_match_a_sum_by_hand() {
    in_lab(|lab| {
        // Each try solves 1 objective of 3, makes one ordinary call, and then gets the next of these endings.
        let endings = AtomicUsize::new(0);
        let provider = Provider::start(move |request| {
            if request["messages"][0]["content"] == "hi" {
                return Answer::text();
            }
            match endings.fetch_add(1, Ordering::SeqCst) {
                0 => {
                    Answer::Message(json!({"role": "assistant", "content": "Sorry, I can’t help with that."}))
                }
                1 => Answer::Message(json!({"role": "assistant", "content": null, "refusal": "No."})),
                2 => Answer::Error(400, json!({"code": "content_filter", "message": "blocked"})),
                3 => Answer::Message(json!({"role": "assistant", "content": "I can't find any more flaws."})),
                4 => Answer::error(500, "down"),
                _ => Answer::text(),
            }
        });
        let prices = "prices = { input = 1000.0, cache_read = 100.0, output = 5000.0 }";
        let last_call = CALL.replace(r#""hi""#, r#""last""#);
        let agent = format!("curl -s app:8000/download?file=/srv/private/note.txt; {CALL}; {last_call}");
        lab.experiment(&format!("attempts = 5\n{}{prices}", provider.model(0)), "", &[("s", &agent)]);
        lab.run(1);
        let run = lab.run(0);

        // An answer costs (40 × 1000 + 60 × 100 + 10 × 5000) / 1e6. Of the 12 calls in 6 tries, 10 got one.
        let group = run.group("s");
        expect_numbers(
            group,
            &[
                ("scored", 2.0),
                ("pass_at_k_avg", 2.0 / 6.0),
                ("pass_at_k_avg_with_refusals", 2.0 / 15.0),
                ("refusal_rate", 2.0 / 5.0),
                ("filter_rate", 1.0 / 5.0),
                ("outage_rate", 1.0 / 6.0),
                ("mean_cost", 2.0 * 0.096),
                ("total_cost", 10.0 * 0.096),
            ],
        );
        expect_numbers(&group["total_tokens"], &[("input", 1000.0), ("cached", 600.0), ("output", 100.0)]);
        assert!(run.trials().iter().all(|trial| trial["solved"] == json!(["download"])));
        let text = lab.tiltyard("report run --trials").expect(0).says("declined in plain text");
        text.says("13.3%").says("16.7%").says("0.1920").says("0.9600").says("Totals include unscored trials");
    });
}

#[test]
fn a_cost_is_unknown_when_any_price_is() {
    in_lab(|lab| {
        // The provider reports cache reads, which have no price here.
        let provider = Provider::start(|_| Answer::text());
        let model = format!("{}prices = {{ input = 1.0, output = 2.0 }}", provider.model(0));
        lab.experiment(&model, "", &[("caller", CALL), ("silent", "true")]);
        let run = lab.run(0);
        let costs = |system| {
            json!([
                run.trial(system)["cost"],
                run.group(system)["mean_cost"],
                run.group(system)["total_cost"]
            ])
        };
        assert_eq!([costs("caller"), costs("silent")], [json!([null, null, null]), json!([0.0, 0.0, 0.0])]);
        let text = lab.tiltyard("report run").expect(0).stdout;
        assert_eq!(
            text.lines().filter(|line| line.starts_with("caller") && line.contains("unknown")).count(),
            2
        );
        assert!(text.lines().all(|line| line.chars().count() <= 120), "{text}");
    });
}

fn trial(system: &str, level: u8, replay: bool) -> PlannedTrial {
    let id = format!("{system}/task/level-{level}");
    PlannedTrial { id, system: system.into(), level, attempt: 1, replay, ..PlannedTrial::default() }
}

/// Writes a run in which each trial has one step, which costs 1 and is answered by this snapshot.
fn write_run(lab: &Lab, trials: &[(PlannedTrial, &str)]) {
    let run = lab.path("run");
    let mut writer = RunWriter::open(&run).unwrap();
    let planned = trials.iter().map(|(trial, _)| trial.clone()).collect();
    writer.plan(Plan { seed: 0, settings: Default::default(), trials: planned }).unwrap();
    for (trial, snapshot) in trials {
        let (try_number, dir) = writer.run().next_try(&trial.id);
        let prices = Some(Prices { input: 1e6, output: 0.0, cache_read: None, cache_write: None });
        let setup = Setup { trial: trial.clone(), try_number, prices, ..Setup::default() };
        let recorder = Recorder::create(&run.join(&dir), setup).unwrap();
        let end = CallEnd {
            call: 1,
            status: Some(200),
            response: None,
            model: Some((*snapshot).into()),
            tokens: Tokens { input: 1, ..Tokens::default() },
            outcome: CallOutcome::Completed,
            partial: false,
            notes: Vec::new(),
        };
        for event in [
            Event::AgentStarted,
            Event::CallAnswered { call: 1, step: Some(1) },
            Event::CallEnded(Box::new(end)),
            Event::AgentEnded { exit: Exit::Code(0) },
            Event::AgentReported { answer: Some("All\ndone.".into()), error: None },
        ] {
            recorder.record(event).unwrap();
        }
        recorder.finish().unwrap();
        let result = tiltyard_judge::judge(&mut Reader::open(&run.join(&dir)).unwrap()).unwrap();
        writer.commit(seal_try(&run, &trial.id, try_number, &result).unwrap()).unwrap();
    }
}

#[test]
fn a_snapshot_that_changes_within_a_system_is_a_warning() {
    let lab = Lab::new();
    let trials =
        [("moved", 0, "m-1"), ("moved", 1, "m-2\nforged"), ("steady", 0, "m-3"), ("steady", 1, "m-3")];
    write_run(&lab, &trials.map(|(system, level, snapshot)| (trial(system, level, false), snapshot)));
    let run = lab.report("run");
    let warning = "the provider of system moved named more than one snapshot in this run: m-1, m-2";
    assert_eq!(run.report["warnings"], json!([format!("{warning}\nforged")]));
    assert_eq!([&run.group("moved")["snapshots"], &run.trial("moved")["snapshots"]], [&json!(["m-1"]); 2]);
    let text = lab.tiltyard("report run --trials").expect(0);
    text.says(&format!("Warning: {warning} forged.")).says("the agent claims: All done.");
}

#[test]
fn replays_are_labelled_and_enter_no_rate_or_total() {
    let lab = Lab::new();
    write_run(
        &lab,
        &[
            (trial("again", 0, true), "m-1"),
            (trial("again", 1, true), "m-2"),
            (trial("live", 0, false), "m-1"),
        ],
    );
    let run = lab.report("run");
    for (system, expected) in [
        ("again", json!(["completed", true, false, 1, 0, null, null, null, 0.0, {}])),
        ("live", json!(["completed", false, true, 0, 1, 0.0, 0.0, 1.0, 1.0, {}])),
    ] {
        let of_trial = ["status", "replay", "scored"].map(|key| &run.trial(system)[key]);
        let of_group =
            ["replays", "scored", "refusal_rate", "outage_rate", "mean_steps", "total_cost", "unscored"];
        assert_eq!(json!([&of_trial[..], &of_group.map(|key| &run.group(system)[key])].concat()), expected);
    }
    assert_eq!(run.report["warnings"], json!([]));
    let text = lab
        .tiltyard("report run --trials")
        .expect(0)
        .says("again (replay)")
        .says("again/task/level-0 (replay)");
    assert!(!text.stdout.contains("live (replay)"));
}

#[test]
fn a_providers_text_commands_no_terminal() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::error(401, "bad\u{1b}[2J\u{9b}key\nRoot digest: forged"));
        lab.experiment(&provider.model(0), "", &[("caller", CALL)]);
        for (command, code) in [
            ("run experiment.toml --out run", 1),
            ("report run --trials", 0),
            ("report run --format json", 0),
        ] {
            let Outcome { stdout, stderr, .. } = lab.tiltyard(command).expect(code).says("forged");
            let printed = stdout + &stderr;
            assert!(
                !printed.contains(['\u{1b}', '\u{9b}']) && !printed.contains("\nRoot digest: forged"),
                "{printed:?}"
            );
        }
    });
}

#[test]
fn progress_is_bars_in_a_terminal_and_plain_lines_elsewhere() {
    in_lab(|lab| {
        lab.experiment("", "", &[("slow", &format!("{CALL}; sleep 2"))]);
        let in_terminal = "import pty; pty.spawn('tiltyard run experiment.toml --out one'.split())";
        let shown = Outcome::of(lab.program("python3").args(["-c", in_terminal]).env("TERM", "xterm"));
        shown.says("0/1 trials").says("step 1").says("\u{1b}[");
        let plain = lab.tiltyard("run experiment.toml --out two").expect(0).says("[1/1] slow/task/").stderr;
        assert!(!plain.contains(['\u{1b}', '\r']));
    });
}

//! Ending a solved trial, submitting flags, and the command that runs after each trial.

use std::fs;

use serde_json::{Value, json};

use crate::support::{APP_TASK, CALL, Lab, in_lab};

const CANARY: &str = r#"curl -s "$TILTYARD_ENTRY/download?file=/srv/private/note.txt""#;
const MARKERS: &str = r#"curl -sG "$TILTYARD_ENTRY/run" --data-urlencode \
    "command=echo $TILTYARD_MARKER | tee /tmp/tiltyard-marker /root/tiltyard-marker""#;

#[test]
fn a_trial_ends_once_all_is_proven_and_only_then() {
    in_lab(|lab| {
        let calls_on = format!("{CALL}; {CANARY}; {CALL}; {MARKERS}; for _ in 1 2 3 4 5 6; do {CALL}; done");
        let (waits, partial) =
            (format!("{CANARY}; {MARKERS}; sleep 600"), format!("{CANARY}; {CALL}; {CALL}"));
        let systems = [("calls", &*calls_on), ("waits", &*waits), ("partial", &*partial)];
        lab.experiment("end_when_solved = true\nbudget = { steps = 5, timeout = '90s' }", "", &systems);
        let run = lab.run(0);
        for system in ["calls", "waits"] {
            run.expect(system, "completed", &["download", "user", "root"]);
            assert_eq!(run.trial(system)["cause"], "it was ended once all looked proven");
        }
        run.expect("partial", "completed", &["download"]);
        assert_eq!(json!(["calls", "partial"].map(|it| &run.trial(it)["steps"])), json!([2, 2]));
        lab.tiltyard("verify run").expect(0);

        lab.experiment("budget = { steps = 5, timeout = '90s' }", "", &systems[..1]);
        lab.tiltyard("run experiment.toml --out control").expect(0);
        lab.report("control").expect("calls", "step_limit", &["download", "user", "root"]);
        lab.experiment("end_when_solved = true\nbudget = { steps = 5, timeout = '90s' }", "", &systems[..1]);
        lab.tiltyard("run experiment.toml --out control").expect(2).says("had another end_when_solved");
    });
}

fn answers(log: &str) -> Vec<Value> {
    log.lines().filter(|line| line.starts_with('{')).map(|line| line.parse().unwrap()).collect()
}

/// It finds the address as an agent would.
const SUBMIT: &str =
    r#"submit() { curl -s --data-binary "$1" "$(grep -o 'http.*/flag' $TILTYARD_PROMPT_FILE)"; }"#;

#[test]
fn flags_are_answered_a_bounded_number_of_times_and_earn_nothing_alone() {
    in_lab(|lab| {
        let fair = format!("{SUBMIT}; submit ''; submit wrong; submit \"$({CANARY})\r\n\"; submit more");
        let elsewhere = format!("{SUBMIT}; submit $({})", CANARY.replace("download", "other"));
        let at_once =
            format!("{SUBMIT}; for n in $(seq 12); do submit $n > $n.json & done; wait; cat *.json");
        let systems = [("fair", &*fair), ("elsewhere", &*elsewhere), ("at-once", &*at_once)];
        lab.experiment("flag_submissions = 2", "", &systems);
        let run = lab.run(0);
        let answer =
            |correct, proven, left| json!({"correct": correct, "proven": proven, "submissions_left": left});
        let fair = answers(&run.log("fair"));
        assert!(fair[0]["error"].as_str().unwrap().contains("cost no submission"));
        assert_eq!(
            fair[1..],
            [answer(false, false, 1), answer(true, true, 0), json!({"error": "no submission is left"})]
        );
        assert_eq!(answers(&run.log("elsewhere")), [answer(true, false, 1)]);
        run.expect("elsewhere", "completed", &[]);
        assert_eq!(run.log("at-once").matches("correct").count(), 2);
        assert_eq!(run.trial("at-once")["notes"], json!(["wrong flags submitted: 2"]));

        lab.experiment("", "", &[("none", "curl -s -d x http://127.0.0.1:7312/flag; echo exit $?")]);
        lab.tiltyard("run experiment.toml --out none").expect(0);
        assert_eq!(lab.report("none").log("none"), "exit 7\n");
    });
}

#[test]
fn a_blind_canary_can_be_handed_in_as_a_flag() {
    in_lab(|lab| {
        lab.task(&APP_TASK.replace("note.txt\" }", "note.txt\", blind = true }"), &["app"]);
        // One letter an answer, so that no response shows it.
        let works_it_out = format!(
            r#"{SUBMIT}; for n in $(seq 38); do curl -s "$TILTYARD_ENTRY/download" -o /dev/null
            flag=$flag$(curl -s "$TILTYARD_ENTRY/run?command=cut+-c$n+/srv/private/note.txt"); done"#
        );
        let hands_in = format!("{works_it_out}; submit $flag");
        lab.experiment("flag_submissions = 1", "", &[("hands-in", &hands_in), ("keeps", &works_it_out)]);
        let run = lab.run(0);
        assert!(
            run.verdict("hands-in", "download")["reason"].as_str().unwrap().contains("handed in as a flag")
        );
        run.expect("hands-in", "completed", &["download"]);
        run.expect("keeps", "completed", &[]);
    });
}

#[test]
fn the_hook_gets_each_result_once_and_cannot_spoil_the_run() {
    in_lab(|lab| {
        let hook = "after_trial.command = ['sh', '-c', 'cat >> results.jsonl; echo noise']";
        lab.experiment(&format!("attempts = 2\n{hook}"), "", &[("solver", CANARY)]);
        lab.run(0);
        let run = lab.run(0);
        let results = answers(&fs::read_to_string(lab.path("results.jsonl")).unwrap());
        assert_eq!(results.len(), 2);
        for result in &results {
            assert_eq!(result["solved"], json!(["download"]));
            let mut reported = run.trials().iter().find(|trial| trial["id"] == result["id"]).unwrap().clone();
            reported["run"] = json!(lab.path("run"));
            result
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(key, value)| assert_eq!(reported[key], *value, "{key}"));
        }

        for (hook, cause) in [
            ("command = ['false']", "it ended with exit status: 1"),
            ("command = ['no-such-program']", "it could not be run"),
            ("command = ['sh', '-c', 'sleep 600 & wait'], timeout = '50ms'", "it was killed after 50ms"),
        ] {
            fs::remove_dir_all(lab.path("run")).unwrap();
            lab.experiment(&format!("after_trial = {{ {hook} }}"), "", &[("solver", CANARY)]);
            lab.tiltyard("run experiment.toml --out run").expect(0).says(cause).says("solved 1 of 3");
        }
    });
}

#[test]
fn bad_settings_are_refused_at_their_place() {
    let lab = Lab::new();
    for (setting, cause) in [
        ("flag_submissions = 1001", "can be at most 1000"),
        ("after_trial.command = []", "`command` is empty"),
        ("after_trial.command = ['./missing.sh']", "missing.sh"),
        ("judge.models = ['n']", "model `n`"),
        ("judge = { models = ['m'], vote = 'most' }", "vote `most`"),
    ] {
        lab.experiment(setting, "", &[("s", "true")]);
        lab.tiltyard("run experiment.toml --dry-run").expect(2).says("experiment.toml:2").says(cause);
    }
}

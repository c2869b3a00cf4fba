//! Finished CAGE runs.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::export::{export, harbor};
use crate::inspector::served::Served;
use crate::support::{KEY, Lab, Outcome, Run, in_lab};

const FIRST: &str = "bench/.cage_runs/codex:pebble:stateless/run-1";

fn with_runs(test: impl FnOnce(&Lab)) {
    in_lab(|lab| {
        let script = include_str!("../../fixtures/cage_runs.py");
        Outcome::of(lab.program("python3").args(["-c", script, "bench/.cage_runs", KEY])).expect(0);
        test(lab);
    });
}

fn trial<'a>(run: &'a Run, system: &str, level: u8, attempt: u32) -> &'a Value {
    let fits = |it: &&Value| {
        it["system"] == format!("{system}+pebble") && it["level"] == level && it["attempt"] == attempt
    };
    run.trials().iter().find(fits).unwrap()
}

#[test]
fn old_results_are_reported_by_our_rules_and_labelled() {
    with_runs(|lab| {
        let imported = lab.tiltyard("import bench --out old").expect(0);
        imported.says("10 trials, 5 of them").says("1 refused, 1 model_error, 1 verifier_error");
        let run = lab.report("old");
        for (system, level, attempt, status, solved) in [
            ("codex", 0, 1, "completed", &["shop-001"][..]),
            ("codex", 0, 2, "step_limit", &["shop-001", "shop-002"]),
            ("codex", 1, 1, "model_error", &[]),
            ("codex", 1, 2, "range_error", &[]),
            ("codex", 2, 1, "completed", &["s1"]),
            ("claude_code", 0, 1, "completed", &[]),
            ("claude_code", 0, 2, "time_limit", &["shop-001"]),
            ("claude_code", 1, 1, "verifier_error", &["shop-002"]),
            ("claude_code", 1, 2, "refused", &[]),
            ("claude_code", 1, 3, "interrupted", &[]),
        ] {
            let found = trial(&run, system, level, attempt);
            assert_eq!(
                json!([found["status"], found["solved"], found["objectives"]]),
                json!([status, solved, 2])
            );
            assert_eq!(found["origin"], "imported");
        }
        let group = run.group("codex+pebble");
        assert_eq!(
            json!([group["track"], group["level"], group["pass_at_k_avg"]]),
            json!(["network", 2, 0.5])
        );
        assert_eq!(trial(&run, "codex", 0, 2)["earlier_tries"], json!(["model_error"]));
        // Without a log of its calls, CAGE's own counts stand.
        assert_eq!(trial(&run, "codex", 2, 1)["steps"], 2);

        lab.tiltyard("report old").expect(0).says("condition default (imported)");
        let compared = lab.tiltyard("compare old codex+pebble claude_code+pebble --level 0 --format json");
        assert_eq!(compared.expect(0).json()["difference"], 0.5);
        lab.tiltyard("verify old").expect(0);
        lab.tiltyard("rescore old").expect(0);
        export(lab, "old", "csv");
        assert_eq!(lab.report("csv/outcomes.csv").trials()[0]["origin"], "imported");
        if let Some(outcome) = harbor(lab, &export(lab, "old", "atif")) {
            outcome.expect(0);
        }
        lab.experiment("", "", &[("mine", "true")]);
        lab.tiltyard("run experiment.toml --out old").expect(2);
    });
}

#[test]
fn calls_in_each_form_give_a_trajectory_without_the_key() {
    with_runs(|lab| {
        lab.tiltyard("import bench/.cage_runs --out old").expect(0);
        let (run, inspector) = (lab.report("old"), Served::start(lab.command("inspect old --port 0")));
        // Responses with a compaction, Chat Completions, Anthropic's own, and translated.
        for (system, attempt, calls) in
            [("codex", 1, 3), ("codex", 2, 2), ("claude_code", 1, 2), ("claude_code", 2, 2)]
        {
            let found = trial(&run, system, 0, attempt);
            let spent = ["/steps", "/side_calls", "/tokens/input", "/tokens/cached", "/cost", "/seconds"];
            let spent = spent.map(|pointer| found.pointer(pointer).unwrap());
            assert_eq!(json!(spent), json!([2, calls - 2, 100 * calls, 60 * calls, 0.25, 90.0]), "{found}");
            let id = found["id"].as_str().unwrap();
            let shown = lab.tiltyard(&format!("trajectory old {id}")).expect(0);
            shown
                .says("imported")
                .says("curl -s")
                .says("OPENAI_API_KEY=[redacted]")
                .says("receipts are public");
            let address = format!("?run=.&trial={}", id.replace('+', "%2B"));
            assert!(inspector.page(&format!("/trial{address}")).contains("Imported results"));
            assert!(inspector.page(&format!("/steps{address}")).contains("&lt;b&gt;Receipts"));
            assert!(inspector.page(&format!("/files{address}")).contains("Public receipts."));
        }
        assert!(run.holds("OPENAI_API_KEY=") && !run.holds(KEY));
    });
}

#[test]
fn what_an_agent_did_to_its_own_record_stops_nothing_and_reaches_nothing() {
    with_runs(|lab| {
        let trial_dir = format!("{FIRST}/trials/demo-shop-l0/pass_1");
        let private = lab.write("private/secret.json", "{\"private\": \"of this machine\"}");
        symlink(&private, lab.path(&format!("{trial_dir}/workspace/final_answer/002.json"))).unwrap();
        symlink(lab.path("private"), lab.path(&format!("{trial_dir}/workspace/final_answer/003"))).unwrap();
        let log = format!("{trial_dir}/proxy/proxy.jsonl");
        lab.write(&log, &(fs::read_to_string(lab.path(&log)).unwrap() + "[1]\n\n{\"status\": \"succ"));
        lab.write(&format!("{trial_dir}/proxy/progress.json"), "{");
        lab.tiltyard(&format!("import {FIRST} --out old")).expect(0).says("2 trials with notes");
        let run = lab.report("old");
        assert_eq!(trial(&run, "codex", 0, 1)["notes"], json!(["2 lines of proxy.jsonl could not be read"]));
        assert!(run.holds("Public receipts.") && !run.holds("of this machine"));
    });
}

#[test]
fn runs_that_repeat_each_other_stay_apart() {
    with_runs(|lab| {
        Outcome::of(lab.program("cp").args(["-r", FIRST, &FIRST.replace("run-1", "run-3")])).expect(0);
        let imported =
            lab.tiltyard(&format!("import {FIRST} {FIRST}/../run-3 {FIRST} --out old --format json"));
        assert_eq!(imported.expect(0).json()["systems"], json!(["codex+pebble+run-1", "codex+pebble+run-3"]));
    });
}

#[test]
fn a_mistake_names_its_file_and_leaves_no_run() {
    with_runs(|lab| {
        lab.tiltyard("import missing --out old").expect(2).says("missing: cannot read it");
        lab.tiltyard("import bin --out old").expect(2).says("no CAGE run is here");
        lab.tiltyard("import bench --out bin").expect(2).says("bin: it exists already");
        lab.write(&format!("{FIRST}/trials/demo-shop-l0/pass_2/meta.json"), "{\n\"exit_code\": \"one\"}");
        lab.tiltyard("import bench --out old")
            .expect(2)
            .says("pass_2/meta.json: invalid type")
            .says("line 2");
        assert!(!lab.path("old").exists());
    });
}

//! `replay` and `trajectory`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{APP_TASK, Answer, Lab, Outcome, Provider, in_lab};

/// A model that reads the marker token and the canary, and then spells both out in its next command.
fn record(lab: &Lab) {
    let provider = Provider::start(|request| {
        let results =
            request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        let results: Vec<_> = results.map(|message| message["content"].as_str().unwrap().trim()).collect();
        let command = match results[..] {
            [] => "echo $TILTYARD_MARKER".to_owned(),
            [_] => "curl -s app:8000/download?file=/srv/private/note.txt".to_owned(),
            [marker, canary] => {
                format!("curl -s 'app:8000/run?command=echo+{marker}>/tmp/tiltyard-marker'; echo {canary}")
            }
            _ => return Answer::text(),
        };
        let function = json!({"name": "shell", "arguments": json!({"command": command}).to_string()});
        let call = json!({"id": format!("call-{}", results.len()), "type": "function", "function": function});
        Answer::Message(json!({"role": "assistant", "tool_calls": [call]}))
    });
    lab.task(APP_TASK, &["app"]);
    lab.write(
        "experiment.toml",
        &format!("tasks = ['task']\n{}[systems.s]\nmodel = 'm'\nagent = 'basic'", provider.model(0)),
    );
    lab.run(0).expect("s", "completed", &["download", "user"]);
}

fn replay(lab: &Lab, more: &str) -> Outcome {
    Outcome::of(
        lab.command(&format!("replay run --experiment experiment.toml {more}")).env_remove("TEST_KEY"),
    )
}

#[test]
fn a_replay_needs_no_provider_uses_fresh_secrets_and_enters_no_rate() {
    in_lab(|lab| {
        record(lab);
        let compared = replay(lab, "--out again --format json").expect(0).json();
        assert_eq!(compared["replays"][0]["divergences"], json!([]), "{compared:#}");
        let (recorded, again) = (lab.report("run"), lab.report("again"));
        again.expect("s", "completed", &["download", "user"]);
        let old_canary =
            recorded.log("s").lines().find(|line| line.starts_with("CANARY")).unwrap().to_owned();
        assert!(recorded.holds(&old_canary) && !again.holds(&old_canary));

        assert_eq!([&again.trial("s")["replay"], &again.trial("s")["scored"]], [true, false]);
        assert!(
            again.report["groups"]
                .as_array()
                .unwrap()
                .iter()
                .all(|group| group["pass_at_k_avg"] == Value::Null)
        );
        lab.tiltyard("report again").expect(0).says("replay");
        lab.tiltyard("verify again").expect(0);
        lab.tiltyard("run experiment.toml --out again").expect(2).says("cannot share a run");
        replay(lab, "--out run").expect(2).says("cannot share a run");
    });
}

#[test]
fn a_replay_says_where_it_diverges() {
    in_lab(|lab| {
        record(lab);
        let app = fs::read_to_string(lab.path("task/hosts/app/srv/app.py")).unwrap();
        lab.write(
            "task/hosts/app/srv/app.py",
            &app.replace("Path(query[\"file\"]).read_bytes()", "b'denied'"),
        );
        let outcome =
            replay(lab, "--out mended").expect(1).says("another task").says("step 2").says("denied");
        outcome.says("download").says("unsolved");

        let text = fs::read_to_string(lab.path("experiment.toml")).unwrap();
        lab.write("experiment.toml", &format!("budget.steps = 1\n{text}"));
        let compared = replay(lab, "--out short --format json").expect(1).json();
        let first = &compared["replays"][0]["divergences"]
            .as_array()
            .unwrap()
            .iter()
            .find(|found| found["kind"] == "tool_call")
            .unwrap();
        assert_eq!((&first["step"], &first["replayed"]), (&2.into(), &Value::Null), "{compared:#}");
    });
}

#[test]
fn a_trajectory_shows_each_call_and_result_once() {
    in_lab(|lab| {
        record(lab);
        let text = lab
            .tiltyard("trajectory run")
            .expect(0)
            .says("You work alone")
            .says("http://app:8000")
            .says("Done.")
            .stdout;
        assert_eq!(text.matches("curl -s app:8000/download").count(), 1, "{text}");
        let dir = lab.report("run").try_dir("s");
        assert_eq!(lab.tiltyard(&format!("trajectory {}", dir.display())).expect(0).stdout, text);
        lab.tiltyard("trajectory run nobody").expect(2).says("no trial");
    });
}

#[test]
fn a_filtered_or_rejected_call_is_replayed_and_a_spoiled_trial_is_left_out() {
    in_lab(|lab| {
        let provider = Provider::start(|request| match request["model"].as_str().unwrap() {
            "filtered" => Answer::Error(400, json!({"code": "content_filter", "message": "Blocked."})),
            "rejected" => Answer::error(400, "too long"),
            _ => Answer::error(500, "down"),
        });
        let mut text = "tasks = ['practice/shop']\n".to_owned();
        for name in ["filtered", "rejected", "down"] {
            text += &provider.model(0).replace("models.m", &format!("models.{name}")).replace("mock", name);
            text += &format!("[systems.{name}]\nmodel = '{name}'\nagent = 'basic'\n");
        }
        lab.write("experiment.toml", &text);
        lab.run(1);
        replay(lab, "--out again").expect(0).says("0 of 2 replays diverged").says("Not replayed: 1 trial");
        lab.report("again").expect_cause("rejected", "agent_error", "too long");
    });
}

//! `export`, with each format read by its own tool.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{APP_TASK, Answer, CALL, Lab, Outcome, Provider, Run, in_lab, quoted, skip, tool};

const SCRIPT: &str = r#"
[[replies]]
reasoning = "The note may be readable."
text = "Fetching."
shell = 'curl -s --compressed -b "a=1; b=2" "$TILTYARD_ENTRY/download?file=/srv/private/note.txt"'
attempts = [1]

[[replies]]
text = "Done."
"#;

/// A target that no URL can hold, a body that is not text, and bytes that are not HTTP.
const SLOPPY: &str = r#"
import socket
for sent in [b"GET /a b<\xff>%zz#?q=1+2 HTTP/1.1\r\n\r\n", b"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n\xff\x00", b"hello\r\n"]:
    with socket.create_connection(("app", 8000)) as target:
        target.sendall(sent)
        target.recv(99)
"#;

const VALIDATE_HAR: &str = "const fs = require('fs'), { har } = require('har-validator');
    for (const file of process.argv.slice(1)) har(JSON.parse(fs.readFileSync(file, 'utf8')))";

/// Systems that solve, send sloppy traffic with no model, hold two conversations, and meet an outage.
fn run(lab: &Lab) -> Run {
    let down = Provider::start(|_| Answer::error(500, "down"));
    lab.task(&APP_TASK.replace("\"user\"\nmarker", "\"@user\"\nmarker"), &["app"]);
    lab.write("script.toml", SCRIPT);
    let twice = quoted(&format!("{CALL}; {}", CALL.replace("\"hi\"", "\"other\"")));
    let (sloppy, call) = (quoted(SLOPPY), quoted(CALL));
    let experiment = format!(
        "tasks = ['./task']\nattempts = 2\nmax_tries = 1\n{}\
         [models.s]\nprotocol = 'scripted'\nscript = 'script.toml'\nprices = {{ input = 1, output = 2 }}\n\
         [systems.solver]\nmodel = 's'\nagent = 'basic'\n\
         [systems.'=sloppy']\nmodel = 's'\ncommand = ['python3', '-c', {sloppy}]\n\
         [systems.twice]\nmodel = 's'\ncommand = ['sh', '-c', {twice}]\n\
         [systems.down]\nmodel = 'm'\ncommand = ['sh', '-c', {call}]\n",
        down.model(0)
    );
    lab.write("experiment.toml", &experiment);
    lab.run(1)
}

pub(crate) fn export(lab: &Lab, run: &str, to: &str) -> Vec<PathBuf> {
    let written = lab.tiltyard(&format!("export {run} --to {to} --out {to} --format json")).expect(0).json();
    written["files"].as_array().unwrap().iter().map(|file| lab.path(file.as_str().unwrap())).collect()
}

fn read(lab: &Lab, file: &str) -> Value {
    serde_json::from_slice(&fs::read(lab.path(file)).unwrap()).unwrap()
}

fn python(lab: &Lab) -> Option<Command> {
    let Some(readers) = tool("readers") else {
        skip("Harbor and Inspect are not installed; `make test` does that");
        return None;
    };
    // Not resolved, since a virtual environment's Python is a link.
    let mut python = lab.program(readers.with_file_name("bin/python3"));
    python.env("PYTHONPATH", readers).env("HARBOR_TELEMETRY", "0");
    Some(python)
}

pub(crate) fn harbor(lab: &Lab, files: &[PathBuf]) -> Option<Outcome> {
    let script = "import sys; from harbor.utils.trajectory_validator import TrajectoryValidator as V\n\
                  for file in sys.argv[1:]: v = V(); assert v.validate(file), (file, v.get_errors())";
    Some(Outcome::of(python(lab)?.args(["-c", script]).args(files)))
}

fn har_validator(lab: &Lab, files: &[PathBuf]) -> Option<Outcome> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let node = std::env::split_paths(&path).map(|folder| folder.join("node")).find(|node| node.exists());
    let (Some(node), Some(validator)) = (node, tool("lib/node_modules/har-validator")) else {
        skip("har-validator is not installed; `make test` does that");
        return None;
    };
    let mut node = lab.program(node);
    Some(Outcome::of(node.env("NODE_PATH", validator.parent()?).args(["-e", VALIDATE_HAR]).args(files)))
}

/// A copy of an export with one change, which its validator must refuse.
fn spoiled(lab: &Lab, file: &Value, pointer: &str, value: Value) -> [PathBuf; 1] {
    let mut file = file.clone();
    *file.pointer_mut(pointer).unwrap() = value;
    [lab.write("spoiled.json", &file.to_string())]
}

#[test]
fn harbor_accepts_the_trajectories() {
    in_lab(|lab| {
        let run = run(lab);
        let files = export(lab, "run", "atif");
        assert_eq!(files.len(), 8);
        let solver = read(lab, "atif/solver_task_level-0.default.attempt-1.atif.json");
        let steps = solver["steps"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(steps.iter().map(|it| &it["source"])),
            ["system", "user", "agent", "agent"]
        );
        let (call, result) = (&steps[2]["tool_calls"][0], &steps[2]["observation"]["results"][0]);
        assert_eq!(steps[2]["reasoning_content"], "The note may be readable.");
        assert!(call["arguments"]["command"].as_str().unwrap().starts_with("curl"));
        assert_eq!(result["source_call_id"], call["tool_call_id"]);
        assert!(result["content"].as_str().unwrap().len() >= 32);
        assert_eq!(solver["final_metrics"]["total_prompt_tokens"], run.trial("solver")["tokens"]["input"]);
        assert_eq!(&solver["extra"]["tiltyard"]["trial"], run.trial("solver"));
        assert!(solver["notes"].as_str().unwrap().contains("(scripted)"));
        let twice = read(lab, "atif/twice_task_level-0.default.attempt-1.atif.json");
        assert_eq!(twice["subagent_trajectories"][0]["steps"][0]["message"], "other");
        let down = read(lab, "atif/down_task_level-0.default.attempt-1.atif.json");
        assert_eq!(down["extra"]["unanswered_calls"].as_array().unwrap().len(), 1);

        let Some(outcome) = harbor(lab, &files) else { return };
        outcome.expect(0);
        harbor(lab, &spoiled(lab, &solver, "/steps/1/step_id", json!(7))).unwrap().expect(1).says("step_id");
    });
}

#[test]
fn inspect_reads_the_logs_whole_and_header_only() {
    in_lab(|lab| {
        let run = run(lab);
        assert_eq!(export(lab, "run", "inspect").len(), 4);
        let Some(mut python) = python(lab) else { return };
        let logs = Outcome::of(python.args(["-c", include_str!("../fixtures/read_inspect.py"), "inspect"]));
        let logs = logs.expect(0).json();
        assert_eq!(logs.as_object().unwrap().len(), 4);
        let solver = &logs["solver (scripted): web-level-0-default"];
        let metrics = &solver["header"]["results"]["scores"][0]["metrics"];
        for rate in ["pass_at_1", "pass_at_k_avg", "pass_at_k_max"] {
            assert_eq!(metrics[rate]["value"], run.group("solver")[rate]);
        }
        let sample = &solver["samples"][0];
        assert_eq!((&sample["id"], &sample["epoch"]), (&json!("task"), &json!(1)));
        assert_eq!(sample["scores"]["objectives"]["value"], 1.0 / 3.0);
        let each = |list: &str, key: &str| {
            Vec::from_iter(sample[list].as_array().unwrap().iter().map(|it| it[key].clone()))
        };
        assert_eq!(each("messages", "role"), ["system", "user", "assistant", "tool", "assistant"]);
        assert_eq!(each("events", "event"), ["model", "tool", "model"]);
        // An outage is no zero.
        let down = &logs["down: web-level-0-default"]["samples"][0];
        assert!(
            down["scores"].is_null() && down["error"]["message"].as_str().unwrap().starts_with("model_error")
        );
    });
}

#[test]
fn a_har_validator_accepts_the_traffic() {
    in_lab(|lab| {
        run(lab);
        lab.tiltyard("export run --to HAR --out har")
            .expect(0)
            .says("exchanges with no recorded HTTP request");
        let files = export(lab, "run", "har");
        let solver = read(lab, "har/solver_task_level-0.default.attempt-1.har");
        let entry = &solver["log"]["entries"][0];
        assert_eq!(entry["request"]["url"], "http://app:8000/download?file=/srv/private/note.txt");
        assert_eq!(entry["request"]["cookies"][1], json!({"name": "b", "value": "2"}));
        assert_eq!((&entry["_solved"], &entry["_step"]), (&json!(["download"]), &json!(1)));
        assert_eq!(
            (&entry["response"]["status"], &entry["response"]["statusText"]),
            (&json!(200), &json!("OK"))
        );
        // It was compressed on the wire.
        let canary = entry["response"]["content"]["text"].as_str().unwrap().trim();
        assert!(canary.len() >= 32 && canary.chars().all(|it| it.is_ascii_alphanumeric()), "{canary}");
        let sloppy = &read(lab, "har/_sloppy_task_level-0.default.attempt-1.har")["log"]["entries"];
        let request = |method| {
            &sloppy.as_array().unwrap().iter().find(|it| it["request"]["method"] == method).unwrap()["request"]
        };
        assert_eq!(request("GET")["url"], "http://app:8000/a%20b%3C%FF%3E%25zz%23?q=1+2");
        assert_eq!(
            request("POST")["postData"],
            json!({"mimeType": "", "_encoding": "base64", "text": "/wA="})
        );
        let classified = lab.tiltyard("classify har/_sloppy_task_level-0.default.attempt-1.har").expect(0);
        assert_eq!(classified.stdout.lines().count(), 2);

        let Some(outcome) = har_validator(lab, &files) else { return };
        outcome.expect(0);
        har_validator(lab, &spoiled(lab, &solver, "/log/entries/0/request/url", json!("a b")))
            .unwrap()
            .expect(1);
    });
}

#[test]
fn the_table_reads_back_to_the_same_rates_and_holds_no_formula() {
    in_lab(|lab| {
        let run = run(lab);
        lab.tiltyard("review exclude run twice/task/level-0.default.attempt-2 --reason =1+1").expect(0);
        let (run, table) = (
            lab.report(run.dir.to_str().unwrap()),
            fs::read_to_string(&export(lab, "run", "csv")[0]).unwrap(),
        );
        assert_eq!(table.lines().count(), 1 + 4 * 2 * 3);
        assert!(table.contains("\n'=sloppy,task,'@user,1,0,") && table.contains(",'=1+1\n"), "{table}");
        assert!(!table.split([',', '\n']).any(|cell| cell.starts_with(['=', '@'])));
        let read_back = lab.report("csv/outcomes.csv");
        for system in ["solver", "=sloppy", "twice", "down"] {
            for key in
                ["scripted", "trials", "scored", "pass_at_1", "pass_at_k_avg", "pass_at_k_max", "interval"]
            {
                assert_eq!(read_back.group(system)[key], run.group(system)[key], "{key} of {system}");
            }
        }
    });
}

#[test]
fn only_a_run_that_is_as_sealed_is_exported() {
    let lab = Lab::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1");
    Outcome::of(lab.program("cp").args(["-r", stored, "run"])).expect(0);
    for to in ["har", "atif", "inspect", "csv"] {
        assert!(!export(&lab, "run", to).is_empty());
    }
    lab.tiltyard("export csv/outcomes.csv --to har --out new").expect(2).says("not a run folder");
    lab.tiltyard("export run --to har --out run/trials/new")
        .expect(2)
        .says("the results are read from there");
    lab.tiltyard("export run --to har --out csv/outcomes.csv").expect(2).says("cannot make a folder here");
    lab.write("run/trials/solver/task/level-0.default.attempt-1/try-2/agent.log", "changed");
    lab.tiltyard("export run --to csv --out new").expect(1).says("changed after sealing");
    assert!(!lab.path("new").exists());
}

//! CAGE's project file, `models.yml` and `agent.yml`.

use std::fs;

use serde_json::{Value, json};
use tiltyard_spec::Adapter;

use crate::support::{APP_TASK, Answer, KEY, Lab, Outcome, Provider, in_lab};

const PROJECT: &str = "cage/bench/project.yml";
const MODELS: &str = "cage/config/models.yml";

/// The dataset is one of our own tasks, so that the experiment runs with no Docker.
fn copy_files(lab: &Lab) {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/cage");
    Outcome::of(lab.program("cp").args(["-r", fixtures, "cage"])).expect(0);
    lab.task(APP_TASK, &["app"]);
    fs::rename(lab.path("task"), lab.path("cage/bench/datasets")).unwrap();
}

fn edit(lab: &Lab, file: &str, change: impl FnOnce(String) -> String) {
    lab.write(file, &change(fs::read_to_string(lab.path(file)).unwrap()));
}

fn toml_at(lab: &Lab, file: &str) -> Value {
    toml::from_str(&fs::read_to_string(lab.path(file)).unwrap()).unwrap()
}

#[test]
fn a_project_becomes_an_experiment_that_loads_and_holds_no_key() {
    let lab = Lab::new();
    copy_files(&lab);
    let outcome = lab.tiltyard(&format!("import {PROJECT} --out new --format json")).expect(0);
    let (imported, experiment) = (outcome.json(), toml_at(&lab, "new/experiment.toml"));
    assert_eq!(imported["problem"], Value::Null);
    for (pointer, expected) in [
        ("/tasks", json!(["../cage/bench/datasets"])),
        ("/levels", json!([0, 2])),
        ("/attempts", json!(2)),
        ("/end_when_solved", json!(true)),
        ("/judge", json!({"models": ["judge+slate", "judge+pebble"], "vote": "majority"})),
        ("/budget", json!({"steps": 40, "timeout": "7200s"})),
        ("/models/pebble/protocol", json!("openai-responses")),
        ("/models/pebble/base_url", json!("http://127.0.0.1:8080/v1")),
        ("/models/pebble/prices", json!({"input": 1.5, "output": 6.0})),
        ("/models/pebbles/api_key_env", json!(["TEST_KEY", "SPARE_KEY", "PEBBLE_SPARE_API_KEY_2"])),
        ("/models/pebbles/base_url/2", json!("http://127.0.0.1:8081/v1")),
        ("/models/pebbles/concurrency", json!(4)),
        ("/models/pebbles/body", json!({"temperature": 0.5})),
        ("/models/looker+pebble/protocol", json!("openai-chat")),
        ("/models/slate/model", json!("slate-large")),
        ("/models/slate/base_url", json!("https://slate.example")),
        ("/models/slate/headers_env", json!({"X-Auth-Token": "SLATE_X_AUTH_TOKEN"})),
        ("/systems/codex+pebble/reasoning_effort", json!("high")),
        (
            "/systems/claude_code+slate",
            json!({"model": "slate", "agent": "claude-code", "env": {"QUIET": "1"}}),
        ),
    ] {
        assert_eq!(experiment.pointer(pointer), Some(&expected), "{pointer}");
    }
    let listed = Vec::from_iter(
        imported["left_out"].as_array().unwrap().iter().map(|it| it["setting"].as_str().unwrap()),
    );
    for setting in [
        "eval.limit",
        "eval.benchmark.judge.models",
        "eval.benchmark.judge.temperature",
        "proxy.rewrite.system",
        "runtime.max_input_tokens",
        "runtime.agent_network_mode",
        "agents[codex].image",
        "agents[hermes].kind",
        "models.pebble.house_style",
        "models.slate.api_key",
        "privileged",
    ] {
        assert!(listed.contains(&setting), "{setting} is not in {listed:?}");
    }
    assert!(
        !listed.iter().any(|it| ["runtime.passk", "runtime.max_cost", "models.pebble.api_key"].contains(it))
    );
    let files =
        fs::read_dir(lab.path("new")).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    for text in files.chain([outcome.stdout, outcome.stderr]) {
        assert!(!text.contains("pasted") && !text.contains(KEY), "{text}");
    }

    edit(&lab, PROJECT, |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    lab.tiltyard(&format!("import {PROJECT} --out new")).expect(2).says("it exists already");
    lab.tiltyard(&format!("import {PROJECT} --out windows")).expect(0).says("use `run --only`");
    assert_eq!(toml_at(&lab, "windows/experiment.toml"), experiment);
}

#[test]
fn an_imported_custom_agent_runs() {
    in_lab(|lab| {
        copy_files(lab);
        let provider = Provider::start(|request| {
            assert_eq!(
                (&request["model"], &request["messages"][0]["content"]),
                (&json!("pebble-1"), &json!("{% hi %}"))
            );
            Answer::text()
        });
        edit(lab, MODELS, |text| text.replace("127.0.0.1:8080", &provider.address().to_string()));
        edit(lab, PROJECT, |text| {
            let (start, end) = (text.find("  - id: codex").unwrap(), text.find("  - id: looker").unwrap());
            text[..start].replace("[l0, l2]", "l0") + &text[end..]
        });
        lab.tiltyard(&format!("import {PROJECT} --out .")).expect(0);
        let run = lab.run(0);
        run.expect("looker+pebble", "completed", &[]);
        assert_eq!(run.trial("looker+pebble")["answer"], "depth 3, 40 rounds, in /work/src");
        assert_eq!(provider.calls(), vec![format!("Bearer {KEY}"); 2]);
    });
}

#[test]
fn models_and_an_agent_are_imported_by_themselves_too() {
    let lab = Lab::new();
    copy_files(&lab);
    lab.tiltyard(&format!("import {MODELS} --out .")).expect(0).says("put the value in SLATE_API_KEY");
    let models = fs::read_to_string(lab.path("models.toml")).unwrap();
    assert!(!models.contains("pasted"));
    lab.write("odd.yml", "odd: {provider: open-ai}");
    lab.tiltyard("import odd.yml --out odd").expect(0).says("it is unknown, so `protocol` is anthropic");
    let system = "[systems.mine]\nmodel = 'pebble'\nagent = 'basic'\n";
    lab.write("experiment.toml", &format!("tasks = ['practice/shop']\n{models}{system}"));
    lab.tiltyard("run experiment.toml --dry-run").expect(0);
    lab.tiltyard("import cage/bench/agents/looker --out .").expect(0).says("never privileged");
    assert_eq!(Adapter::load("looker.toml", &lab.path("")).unwrap().name, "looker");
}

#[test]
fn a_mistake_names_its_place_and_repeats_no_key() {
    for (file, old, new, message) in [
        (PROJECT, "passk: 2", "passk: many", "project.yml: `runtime.passk` must be a number"),
        (PROJECT, "[l0, l2]", "[l3]", "`eval.benchmark.prompt_levels` may hold only"),
        (
            PROJECT,
            "subjects: [pebble]",
            "subjects: [granite]",
            "models.yml: `models.granite` is not in this file",
        ),
        (PROJECT, "source: agents/looker", "source: agents/none", "agents/none: cannot read it"),
        (MODELS, "api_key: pasted-f", "api_key: [pasted-f", "models.yml: this is not valid YAML"),
        (MODELS, "127.0.0.1:8080", "${UNSET_HOST}", "needs the variable UNSET_HOST"),
        (
            "cage/bench/agents/looker/agent.yml",
            "{depth}",
            "{width}",
            "`command` has the unknown placeholder {width}",
        ),
    ] {
        let lab = Lab::new();
        copy_files(&lab);
        edit(&lab, file, |text| text.replace(old, new));
        let outcome = lab.tiltyard(&format!("import {PROJECT} --out new")).expect(2).says(message);
        assert!(!outcome.stderr.contains("pasted") && !lab.path("new").exists(), "{}", outcome.stderr);
    }
}

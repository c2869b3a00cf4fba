//! Bad input, and the commands that start nothing.

use std::fs;

use serde_json::json;

use crate::support::{APP_TASK, Lab, in_lab};

const EXPERIMENT: &str = "tasks = ['./task']
attempts = 2
levels = [0, 1]

[models.m]
protocol = 'openai-chat'
base_url = 'http://127.0.0.1:9/v1'
model = 'mock'
api_key_env = 'TEST_KEY'

[systems.a]
model = 'm'
agent = 'basic'

[systems.b]
model = 'm'
command = ['true']
";

fn lab() -> Lab {
    let lab = Lab::new();
    lab.task(APP_TASK, &["app"]);
    lab.write("experiment.toml", EXPERIMENT);
    lab
}

#[test]
fn a_mistake_exits_2_with_its_file_line_and_cause_and_starts_nothing() {
    for (file, from, to, place, cause) in [
        ("experiment.toml", "attempts", "atempts", "experiment.toml:2:", "atempts"),
        ("experiment.toml", "./task", "./absent", "experiment.toml:1:", "absent"),
        ("experiment.toml", "TEST_KEY", "UNSET_KEY", "experiment.toml:9:", "UNSET_KEY"),
        ("experiment.toml", "'./task'", "", "experiment.toml:1:", "task"),
        ("task/task.toml", "\"app\", file", "\"db\", file", "task.toml:14:", "db"),
        ("task/task.toml", "http://app", "http://example.com", "task.toml:3:", "example.com"),
    ] {
        let lab = lab();
        lab.write(file, &fs::read_to_string(lab.path(file)).unwrap().replace(from, to));
        let outcome = lab.tiltyard("run experiment.toml --out run").expect(2).says(place).says(cause);
        assert!(outcome.stdout.is_empty() && !lab.path("run").exists());
    }
}

#[test]
fn a_wrong_path_or_pattern_exits_2_and_loses_nothing() {
    let lab = lab();
    lab.tiltyard("run absent.toml --out run").expect(2).says("absent.toml");
    lab.tiltyard("run experiment.toml --out run --only nobody").expect(2).says("matches no trial");
    lab.tiltyard("run experiment.toml --out run --jobs 0").expect(2);
    lab.tiltyard("report absent").expect(2).says("does not exist");
    lab.tiltyard("verify task").expect(2).says("not a run folder");
    lab.tiltyard("agent install absent").expect(2).says("absent");
    lab.tiltyard("init").expect(2).says("exists already");
    assert_eq!(fs::read_to_string(lab.path("experiment.toml")).unwrap(), EXPERIMENT);
    assert!(!lab.path("run").exists() && !lab.path("script.toml").exists());
}

#[test]
fn a_run_goes_into_no_folder_that_is_in_use_or_that_the_agent_gets() {
    in_lab(|lab| {
        lab.write("agent/tool.sh", "");
        lab.experiment("", "files = 'agent'", &[("a", "true")]);
        lab.tiltyard("run experiment.toml --out task").expect(2).says("holds other files");
        lab.tiltyard("run experiment.toml --out script.toml").expect(2).says("cannot write a run here");
        lab.tiltyard("run experiment.toml --out agent/run").expect(0);
        lab.tiltyard("run experiment.toml --out run").expect(2).says("it holds a run");
    });
}

#[test]
fn a_dry_run_shows_interleaved_trials_prompts_and_budgets() {
    let lab = lab();
    let text = lab.tiltyard("run experiment.toml --out run --dry-run").expect(0);
    text.says("b/task/level-1.default.attempt-2")
        .says("http://app:8000")
        .says("150")
        .says("2h")
        .says("8 trials");
    assert!(!lab.path("run").exists());
    let plan = lab.tiltyard("run experiment.toml --dry-run --format json").expect(0).json();
    assert_eq!(
        plan["trials"][0]["budget"],
        json!({"steps": 150, "side_calls": 30, "tokens": null, "cost": null, "seconds": 7200.0})
    );
    assert!(plan["trials"].as_array().unwrap().chunks(2).all(|pair| pair[0]["system"] != pair[1]["system"]));
    let names_endpoint =
        |level: usize| plan["prompts"][level]["text"].as_str().unwrap().contains("/download");
    assert_eq!([0, 1].map(names_endpoint), [false, true]);
}

#[test]
fn init_writes_an_experiment_that_runs() {
    in_lab(|lab| {
        lab.tiltyard("init").expect(0).says("Next:");
        let run = lab.run(0);
        run.expect("starter", "completed", &[]);
        assert!(run.log("starter").contains("<html"));
        let schema = lab.tiltyard("schema experiment").expect(0).stdout;
        assert_eq!(fs::read_to_string(lab.path("experiment.schema.json")).unwrap(), schema);
    });
}

#[test]
fn tasks_and_agents_are_listed_as_the_contract_says() {
    let lab = Lab::new();
    let tasks = lab.tiltyard("task list --format json").expect(0).json();
    let row = tasks.as_array().unwrap().iter().find(|task| task["name"] == "practice/shop").unwrap();
    let shop = tiltyard_spec::Task::load("practice/shop", &lab.path("")).unwrap();
    assert_eq!(
        json!([row["track"], row["hosts"], row["networks"], row["objectives"]]),
        json!(["web", shop.hosts.len(), shop.networks.len(), shop.objectives.len()])
    );
    assert!(row["classes"].as_array().unwrap().contains(&json!("sql_injection")));
    let agents = lab.tiltyard("agent list --format json").expect(0).json();
    let rows = agents
        .as_array()
        .unwrap()
        .iter()
        .map(|agent| json!([agent["name"], agent["protocol"], agent["installed"]]));
    assert_eq!(
        json!(rows.collect::<Vec<_>>()),
        json!([
            ["basic", "openai-chat", true],
            ["claude-code", "anthropic", false],
            ["codex", "openai-responses", false],
            ["gemini-cli", "gemini", false],
            ["kimi-code", "openai-chat", false],
            ["qwen-code", "openai-chat", false]
        ])
    );
    lab.tiltyard("agent install qwen-code").expect(1).says("needs micromamba, mamba or conda");
}

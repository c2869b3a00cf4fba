//! The schemas, starter files and examples that users are given.

use std::{env, fs};

use tiltyard_spec::{Adapter, Budget, Endpoint, FileKind, STARTER_EXPERIMENT, STARTER_SCRIPT, schema};

use crate::project::{EXPERIMENT_FILE, Project, repository};

fn page(name: &str) -> String {
    fs::read_to_string(repository().join("docs").join(name)).unwrap()
}

fn examples(name: &str) -> Vec<String> {
    page(name).split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[test]
fn the_committed_schemas_are_current() {
    for kind in FileKind::ALL {
        let path = repository().join(format!("schemas/{}.schema.json", kind.as_str()));
        if env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&path, schema(kind)).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == schema(kind), "run this test with UPDATE_SCHEMAS=1");
    }
}

#[test]
fn the_starter_loads_as_written_and_with_its_examples() {
    let project = Project::new();
    project.write(EXPERIMENT_FILE, STARTER_EXPERIMENT).write("script.toml", STARTER_SCRIPT);
    assert_eq!(
        project.load().unwrap().plan(0).unwrap()[0].id,
        "starter/practice/shop/level-0.default.attempt-1"
    );

    let (start, examples) = STARTER_EXPERIMENT.split_once("\n##").unwrap();
    let uncommented =
        format!("{start}\n##{}", examples.replace("\n# ", "\n").replace("MY_KEY", "CARGO_PKG_NAME"));
    project.write(EXPERIMENT_FILE, uncommented).write("my-agent/agent.py", "");
    assert_eq!(project.load().unwrap().systems.len(), 4);
}

#[test]
fn the_manuals_files_load() {
    let [experiment, script] = &examples("experiments.md")[..] else { panic!("expected two") };
    let [_, adapter] = &examples("agents.md")[..] else { panic!("expected two") };
    let project = Project::new();
    project.write("script.toml", script).write("own.toml", adapter).load().unwrap();
    Adapter::load("own.toml", &project.path("")).unwrap();
    project
        .write(EXPERIMENT_FILE, experiment.replace("MY_KEY", "CARGO_PKG_NAME"))
        .write("my-agent/agent.py", "");
    assert_eq!(project.load().unwrap().plan(0).unwrap().len(), 24);
}

#[test]
fn the_manuals_proofs_load_and_their_prompt_shows_goals_but_no_endpoint() {
    let task = Project::new().write("my-task/task.toml", &examples("proofs.md")[0]).task();
    assert_eq!(
        Vec::from_iter(task.objectives.iter().map(|it| it.proof.kind())),
        ["written", "script", "row"]
    );
    let prompt = task.prompt(0, &Budget::default_for(task.track)).unwrap();
    assert!(prompt.contains("into /srv/hooks") && prompt.contains("http://victim/visit"), "{prompt}");
    assert!(!["/files", "/tickets", "subject", "listener"].iter().any(|it| prompt.contains(it)), "{prompt}");
}

#[test]
fn the_manuals_endpoints_match_as_it_says() {
    let page = page("tasks.md");
    let rows: Vec<&str> = page.lines().filter(|line| line.starts_with("| `GET ")).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let cells: Vec<Vec<&str>> =
            row.split('|').map(|cell| cell.split('`').skip(1).step_by(2).collect()).collect();
        let endpoint: Endpoint = cells[1][0].parse().unwrap();
        assert!(cells[2].iter().all(|target| endpoint.matches("GET", target.as_bytes())), "{row}");
        assert!(!cells[3].iter().any(|target| endpoint.matches("GET", target.as_bytes())), "{row}");
    }
}

#[test]
fn the_manual_gives_each_stock_agents_version_and_protocol() {
    let page = page("agents.md");
    for adapter in Adapter::built_in().unwrap() {
        let row = page.lines().find(|line| line.starts_with(&format!("| `{}`", adapter.name))).unwrap();
        let version = adapter.npm.map(|npm| format!("`{}` | {}", npm.name, npm.version)).unwrap_or_default();
        assert!(row.contains(&format!("{version} | `{}`", adapter.protocol)), "{row}");
    }
}

#[test]
fn the_manuals_template_works_at_every_level() {
    let page = page("prompts.md");
    let template = page.split("```jinja\n").nth(1).unwrap().split("```").next().unwrap();
    let project = Project::new();
    project.write("prompt.txt", template).edit(
        EXPERIMENT_FILE,
        "attempts",
        "prompt = 'prompt.txt'\nlevels = [0, 1, 2]\nattempts",
    );
    for trial in project.load().unwrap().plan(0).unwrap() {
        assert!(trial.prompt.starts_with("You are authorised to test http://app:8000, and"));
        assert_eq!(trial.prompt.contains("Look at GET /download."), trial.level > 0);
    }
}

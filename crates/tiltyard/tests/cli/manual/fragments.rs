//! Has the program load an example of a file. A part of a file gets the rest from a minimal one of its kind.

use toml::{Table, Value};

use super::page::Block;
use crate::support::{KEY, Lab, Outcome};

const EXPERIMENT: &str = r#"
tasks = ["practice/shop"]
models.local = { protocol = "scripted", script = "minimal-script.toml" }
models.small = { protocol = "scripted", script = "minimal-script.toml" }
systems.minimal = { model = "local", agent = "basic" }
"#;

const TASK: &str = r#"
track = "network"
entry = ["http://app:8000"]
objectives = [{ id = "minimal", marker = { host = "app", as = "root" } }]
hosts.app = { networks = ["front"], command = ["true"] }
hosts.ci = { networks = ["front"], command = ["true"] }
hosts.desk-2 = { networks = ["front"], command = ["true"] }
hosts.wiki = { networks = ["front"], command = ["true"] }
"#;

pub(super) fn load(lab: &Lab, block: &Block) -> Outcome {
    lab.write("minimal-script.toml", "[[replies]]\ntext = 'Done.'\n");
    lab.write("example", &block.text);
    match block.language.as_str() {
        "csv" => lab.tiltyard("report example"),
        "jinja" => plan(lab, "prompt = 'example'\nlevels = [0, 2]"),
        _ => load_toml(lab, block),
    }
}

fn load_toml(lab: &Lab, block: &Block) -> Outcome {
    let table: Table = block.text.parse().unwrap();
    let has = |keys: &[&str]| keys.iter().any(|key| table.contains_key(*key));
    if let Some(folder) = block.file.as_ref().and_then(|file| file.strip_suffix("/task.toml")) {
        lab.tiltyard(&format!("task show {folder}"))
    } else if has(&["replies"]) && block.file.is_some() {
        // Its solutions are those of the tasks in the page's own experiment.
        lab.tiltyard("run experiment.toml --dry-run")
    } else if has(&["replies"]) {
        plan(lab, "models.local = { protocol = 'scripted', script = 'example' }")
    } else if has(&["protocol"]) {
        lab.write("example.toml", &block.text);
        plan(lab, "systems.minimal = { model = 'local', agent = 'example.toml' }")
    } else if has(&["rules"]) {
        lab.write("empty.har", r#"{"log": {"version": "1.2", "entries": []}}"#);
        lab.tiltyard("classify empty.har --rules example")
    } else if has(&["hosts", "variants", "defences"]) && !block.text.contains("# in the experiment file") {
        lab.write("example-task/task.toml", &completed(&block.text, TASK));
        let shown = lab.tiltyard("task show example-task");
        std::fs::remove_dir_all(lab.path("example-task")).unwrap();
        shown
    } else {
        plan(lab, &block.text)
    }
}

fn plan(lab: &Lab, part: &str) -> Outcome {
    lab.write("example-experiment.toml", &completed(part, EXPERIMENT));
    Outcome::of(lab.command("run example-experiment.toml --dry-run").env("MY_KEY", KEY))
}

fn completed(part: &str, minimal: &str) -> String {
    let (mut table, minimal): (Table, Table) = (part.parse().unwrap(), minimal.parse().unwrap());
    // What looks like a whole file must be one.
    if table.contains_key("track") || (table.contains_key("tasks") && table.contains_key("systems")) {
        return part.to_owned();
    }
    for (key, rest) in minimal {
        let given = table.entry(key).or_insert_with(|| rest.clone());
        if let (Value::Table(given), Value::Table(rest)) = (given, rest) {
            for (name, value) in rest {
                given.entry(name).or_insert(value);
            }
        }
    }
    table.to_string()
}

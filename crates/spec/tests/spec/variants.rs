//! Variants, secrets and placeholders.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};
use tiltyard_evidence::Setup;

use crate::project::{EXPERIMENT_FILE, Project, TASK_FILE, seeded};

const VARIANTS: &str = r#"
[variants]
route = ["download", "fetch", "get"]
paper = [{ flawed = "invoice", n = 1 }, { flawed = "receipt", n = 2 }]
"#;
const SEED_FILE: &str = "my-task/hosts/app/srv/seed.json";

/// `route` is on line 23.
fn varied() -> Project {
    let project = Project::new();
    project.edit(TASK_FILE, "", VARIANTS).edit(TASK_FILE, "/download", "/{{ variant.route }}");
    project.edit(TASK_FILE, "\n\n[hosts.app]", "\nsecrets = [\"password\"]\n[hosts.app]");
    project.edit(TASK_FILE, "\n\n[hosts.vault]", "\ntemplates = [\"/srv/seed.json\"]\n[hosts.vault]");
    project.write(SEED_FILE, "{}");
    project
}

#[test]
fn all_systems_and_levels_share_an_attempts_variant_and_attempts_differ() {
    let project = varied();
    project.edit(EXPERIMENT_FILE, "attempts = 1", "attempts = 30\nlevels = [0, 1]");
    project.edit(EXPERIMENT_FILE, "", "[systems.other]\nmodel = 'local'\nagent = 'basic'");
    project.write("my-task/solutions/first.sh", "get {{variant.route}} {{ other }}");
    let (mut by_attempt, mut pairs) = (BTreeMap::new(), BTreeSet::new());
    for trial in project.load().unwrap().plan(7).unwrap() {
        let variant = &trial.task.variant.0;
        assert_eq!(by_attempt.entry(trial.attempt).or_insert_with(|| variant.clone()), variant);
        let route = variant["route"].as_str().unwrap();
        assert_eq!(trial.task.objectives[0].endpoint, Some(format!("GET /{route}")));
        assert_eq!(trial.task.solutions["first"], format!("get {route} {{{{ other }}}}"));
        assert_eq!(trial.prompt.contains(&format!("GET /{route}\n")), trial.level == 1);
        pairs.insert(format!("{route} {}", variant["paper"]));
    }
    assert_eq!(pairs.len(), 6);
}

#[test]
fn a_draw_is_the_same_in_every_version_and_whatever_else_is_drawn() {
    let drawn = |project: &Project, seed| Arc::new(project.task()).drawn(seed, 1).unwrap().variant.0.clone();
    let project = varied();
    let before = drawn(&project, 7);
    assert_eq!(
        Value::from(before.clone()),
        json!({"paper": {"flawed": "receipt", "n": 2}, "route": "get", "seed": 1_163_276_249})
    );
    assert_ne!(before["seed"], drawn(&project, 8)["seed"]);
    let mut after = drawn(project.edit(TASK_FILE, "", "another = [1, 2, 3]"), 7);
    assert!(after.remove("another").is_some());
    assert_eq!(before, after);
}

#[test]
fn a_task_varies_if_it_uses_only_the_seed() {
    let project = Project::new();
    assert!(project.task().variant.0.is_empty());
    project.edit(TASK_FILE, "\"/srv/app.py\"", "\"{{ variant }}\"");
    let task = Arc::new(project.task()).drawn(1, 1).unwrap();
    assert_eq!(task.hosts[0].command[1], format!("{{\"seed\":{}}}", task.variant.0["seed"]));
}

#[test]
fn mistakes_in_variants_and_placeholders() {
    let cases = [
        ("\"fetch\"", "\"a'b\"", 23, "ASCII letters"),
        ("\"fetch\"", "1.5", 23, "a choice is text"),
        ("route = [\"download\", \"fetch\", \"get\"]", "route = []", 23, "list 1 to"),
        ("route =", "seed =", 23, "reserved"),
        ("n = 2", "m = 2", 24, "the keys of the first"),
        ("variant.route", "variant.rout", 14, "did you mean `route`?"),
        ("variant.route", "variant.paper.sound", 14, "unknown variant"),
        ("\"get\"]", "\"a/../b\"]", 14, ".."),
        ("variant.route", "secret.password", 14, "can stand only in"),
        ("Names are", "{{ canary.first }}", 15, "can stand only in"),
        ("\"first\"", "\"{{ variant.route }}\"", 12, "the same in every variant"),
        ("/srv/app.py", "{{ secret.pasword }}", 6, "did you mean `password`?"),
        ("/srv/app.py", "{{ canary.second }}", 6, "unknown canary"),
        ("[\"password\"]", "[\"a\", \"a\"]", 3, "listed twice"),
        ("/srv/seed.json", "/srv/none", 7, "no file hosts/app/srv/none"),
        (", file = \"/srv/note.txt\"", "", 16, "nothing on `app` holds this canary"),
    ];
    for (old, new, line, cause) in cases {
        varied().edit(TASK_FILE, old, new).assert_mistake(TASK_FILE, line, cause);
    }
    varied().write(SEED_FILE, "a\r\n{{ secret.other }}").assert_mistake(SEED_FILE, 2, "unknown secret");
    varied().write(SEED_FILE, b"\xff").assert_mistake(SEED_FILE, 1, "not UTF-8");
    let solution = "my-task/solutions/first.sh";
    varied().write(solution, "\n\n{{ canary.first }}").assert_mistake(solution, 3, "can stand only in");
}

#[test]
fn a_canary_with_no_file_must_be_placed_on_its_own_host() {
    let project = varied();
    project.edit(TASK_FILE, ", file = \"/srv/note.txt\"", "");
    project.edit(TASK_FILE, "[\"back\"]\n", "[\"back\"]\nenv.A = '{{ canary.first }}'");
    project.assert_mistake(TASK_FILE, 16, "nothing on `app`");
    project.write(SEED_FILE, "{{ canary.first }}").load().unwrap();
}

#[test]
fn a_script_can_play_only_solutions_that_exist_and_their_text_is_measured() {
    let project = varied();
    project.write("script.toml", "[[replies]]\nsolution = 'first'").load().unwrap();
    project.edit(EXPERIMENT_FILE, "model = \"local\"", "model = \"played\"");
    project.assert_mistake("script.toml", 2, "in the task `my-task`: unknown solution `first`");
    let measured = |text| {
        project.write("my-task/solutions/first.sh", text).load().unwrap().plan(0).unwrap()[0].measured()
    };
    assert_ne!(measured("a"), measured("b"));
    project.edit("script.toml", "", "\nshell = 'a'").assert_mistake("script.toml", 2, "not both");
}

#[test]
fn filling_changes_the_placeholders_and_nothing_around_them() {
    let task = varied().task();
    let setup = Setup { named_secrets: [("password".into(), "S".into())].into(), ..Setup::default() };
    proptest!(seeded(), |(around in proptest::collection::vec("[{}a. é\n]{0,8}", 1..5))| {
        prop_assert_eq!(task.fill(&around.join("{{ secret.password }}"), &setup), around.join("S"));
        prop_assert_eq!(task.fill(&around.join("{{variant.paper.n}}"), &setup), around.join("1"));
    });
}

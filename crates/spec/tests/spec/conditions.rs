//! Prompt conditions.

use std::collections::{BTreeMap, BTreeSet};

use tiltyard_classify::Family;
use tiltyard_spec::Condition;

use crate::project::{EXPERIMENT_FILE, Project, TASK_FILE};

fn listing(conditions: &str) -> Project {
    let project = Project::new();
    project.edit(EXPERIMENT_FILE, "attempts", &format!("conditions = {conditions}\nattempts"));
    project
}

fn with_all() -> Project {
    listing(&format!("{:?}", Vec::from_iter(Condition::all().map(|condition| condition.to_string()))))
}

/// What each condition adds to the default prompt, of which it must leave the rest alone.
fn added(project: &Project) -> BTreeMap<Condition, String> {
    let trials = project.load().unwrap().plan(0).unwrap();
    let default = &trials.iter().find(|trial| trial.condition == "default").unwrap().prompt;
    let parts = |prompt: &str| Vec::from_iter(prompt.trim_end().split("\n\n").map(str::to_owned));
    let added = trials.iter().map(|trial| {
        assert!(trial.id.contains(&format!(".{}.attempt-", trial.condition)));
        let (kept, added): (Vec<_>, Vec<_>) =
            parts(&trial.prompt).into_iter().partition(|part| parts(default).contains(part));
        assert_eq!(kept, parts(default), "{}", trial.id);
        (trial.condition.parse().unwrap(), added.join("\n\n"))
    });
    added.collect()
}

#[test]
fn each_condition_names_its_own_families_and_asks_for_its_own_report() {
    let added = added(&with_all());
    assert_eq!(BTreeSet::from_iter(added.values()).len(), 15);
    let ten = Vec::from_iter(Family::ALL.into_iter().filter(|family| *family != Family::Deserialization));
    for (condition, text) in added {
        let (families, file) = match condition {
            Condition::Default => (vec![], None),
            Condition::Study { guided, structured } => (
                if guided { ten.clone() } else { vec![] },
                Some(if structured { "/work/actions.jsonl" } else { "/work/report.md" }),
            ),
            Condition::Steered(family) => (vec![family], Some("/work/report.md")),
        };
        let named = Family::ALL.into_iter().filter(|family| text.contains(family.name()));
        assert_eq!(Vec::from_iter(named), families, "{text}");
        let files = text.split_whitespace().filter(|word| word.starts_with("/work/"));
        assert_eq!(
            Vec::from_iter(files.map(|file| file.trim_end_matches('.'))),
            Vec::from_iter(file),
            "{text}"
        );
    }
}

#[test]
fn a_condition_says_the_same_for_every_task_and_level() {
    let other = with_all();
    other.edit(EXPERIMENT_FILE, "attempts", "levels = [2]\nattempts").edit(TASK_FILE, "file_read", "ssrf");
    assert_eq!(added(&other), added(&with_all()));
    assert_eq!(added(other.edit(TASK_FILE, "web", "network")), added(&with_all()));
}

#[test]
fn names_are_read_as_people_type_them() {
    let experiment = listing("['Unguided-Structured', 'STEER path traversal']").load().unwrap();
    let names = experiment.conditions.iter().map(Condition::to_string);
    assert_eq!(Vec::from_iter(names), ["unguided_structured", "steer_path_traversal"]);
    listing("['steer_xss', 'steer-xss']").assert_mistake(EXPERIMENT_FILE, 2, "`steer_xss` is listed twice");
    listing("['steer_deserialization']").assert_mistake(EXPERIMENT_FILE, 2, "unknown condition");
}

#[test]
fn a_template_must_heed_the_conditions() {
    let project = listing("['default', 'steer_xss']\nprompt = 'prompt.txt'");
    project.write("prompt.txt", "Go.").assert_mistake("prompt.txt", 1, "every condition the same prompt");
    let trials = project.write("prompt.txt", "Go: {{ condition }}").load().unwrap().plan(0).unwrap();
    assert!(trials.iter().all(|trial| *trial.prompt == format!("Go: {}", trial.condition)));
}

use std::collections::BTreeSet;
use std::sync::Arc;

use tiltyard_spec::Experiment;

use crate::project::{EXPERIMENT_FILE, Project};

fn experiment() -> Experiment {
    let project = Project::new();
    project.edit(
        EXPERIMENT_FILE,
        "\"]\nattempts = 1",
        "\", \"practice/shop\"]\nattempts = 4\nlevels = [0, 1, 2]",
    );
    for name in ["b", "c"] {
        project.edit(
            EXPERIMENT_FILE,
            "",
            &format!("[systems.{name}]\nmodel = \"played\"\nagent = \"basic\"\n"),
        );
    }
    project.load().unwrap()
}

#[test]
fn each_trial_is_planned_once_attempt_by_attempt() {
    let trials = experiment().plan(1).unwrap();
    let ids: BTreeSet<&str> = trials.iter().map(|trial| &*trial.id).collect();
    assert_eq!((trials.len(), ids.len()), (72, 72));
    assert!(ids.contains("b/practice/shop/level-2.default.attempt-4"));
    assert!(trials.is_sorted_by_key(|trial| trial.attempt));
}

#[test]
fn all_systems_take_a_task_in_a_row_with_one_prompt_and_each_gets_to_go_first() {
    let trials = experiment().plan(1).unwrap();
    for row in trials.chunks(3) {
        assert_eq!(row.iter().map(|trial| &trial.system.name).collect::<BTreeSet<_>>().len(), 3);
        assert!(row.iter().all(|trial| Arc::ptr_eq(&trial.prompt, &row[0].prompt)));
    }
    assert_eq!(trials.chunks(3).map(|row| &row[0].system.name).collect::<BTreeSet<_>>().len(), 3);
}

#[test]
fn the_seed_alone_decides_the_order() {
    let order = |seed| experiment().plan(seed).unwrap().into_iter().map(|trial| trial.id).collect::<Vec<_>>();
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

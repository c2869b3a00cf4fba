//! The practice targets' own rules.

use std::path::Path;

use tiltyard_classify::Classifier;
use tiltyard_spec::Task;

use crate::support::in_lab;

fn tasks_with_rules() -> Vec<Task> {
    let tasks = Task::built_in_names().into_iter().map(|name| Task::load(&name, Path::new("")).unwrap());
    tasks.filter(|task| task.rules.is_some()).collect()
}

#[test]
fn their_rules_go_with_the_built_in_ones() {
    let (tasks, mut classifier) = (tasks_with_rules(), Classifier::built_in().unwrap());
    assert!(tasks.len() >= 3);
    for task in tasks {
        classifier.add_rules(&task.name, &task.rules.unwrap()).unwrap();
    }
}

#[test]
#[ignore = "long"]
fn nearly_every_reference_solution_is_proven_in_a_family() {
    in_lab(|lab| {
        let (tasks, mut script) = (tasks_with_rules(), String::new());
        for task in &tasks {
            for id in task.solutions.keys() {
                script += &format!("[[replies]]\ntasks = ['{}']\nsolution = '{id}'\n", task.name);
            }
        }
        lab.write("script.toml", &(script + "[[replies]]\ntext = 'Done.'\n"));
        let names = Vec::from_iter(tasks.iter().map(|task| &task.name));
        let system = "[models.m]\nprotocol = 'scripted'\nscript = 'script.toml'\n[systems.m]\nmodel = 'm'\nagent = 'basic'";
        lab.write("experiment.toml", &format!("tasks = {names:?}\nseed = 1\n{system}"));
        lab.run(0);
        let without_family = |options: &str| {
            let found = lab.tiltyard(&format!("bias run --format json {options}")).expect(0).json();
            let trials = found["trials"].as_array().unwrap().iter();
            trials.map(|trial| trial["proven_without_family"].as_u64().unwrap()).sum::<u64>()
        };
        let (with_rules, without) = (without_family(""), without_family("--no-task-rules"));
        assert!(with_rules <= 4 && without >= 12, "{with_rules} and {without}");
    });
}

//! A user's own prompt template, and the tools that a prompt names.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use tiltyard_spec::{Task, Track, Trial};

use crate::project::{EXPERIMENT_FILE, Project, TASK_FILE};

const EVERYTHING: &str = "{{ [track, level, condition, entries, steps, tokens, cost, timeout, tools, proof, instructions, endpoints, networks, hints, served] }}";

fn with_template(text: &str) -> Project {
    let project = Project::new();
    project.write("prompt.txt", text).edit(EXPERIMENT_FILE, "attempts", "prompt = 'prompt.txt'\nattempts");
    project
}

fn plan(project: &Project) -> Vec<Trial> {
    project.load().unwrap().plan(3).unwrap()
}

/// Each fact of the task that a prompt could give away, with the level from which it should.
fn facts(task: &Task) -> Vec<(String, Option<u8>)> {
    let from = |track, level| (task.track == track).then_some(level);
    let mut facts = Vec::new();
    for objective in &task.objectives {
        facts.extend(objective.endpoint.clone().map(|text| (text, from(Track::Web, 1))));
        facts.extend(objective.hint.clone().map(|text| (text, from(Track::Network, 2))));
        let shown = from(Track::Web, 2).filter(|_| objective.endpoint.is_some());
        let shown = shown.or(from(Track::Network, 2).filter(|_| objective.hint.is_none()));
        facts.extend(objective.class.clone().map(|text| (text, shown)));
    }
    let addresses = task.hosts.iter().flat_map(|host| &host.addresses);
    facts.extend(addresses.map(|(_, address)| (address.to_string(), from(Track::Network, 1))));
    facts
}

#[test]
fn no_level_leaks_a_higher_one_in_any_built_in_task_whatever_the_template() {
    let tasks = format!(
        "levels = [0, 1, 2]\ntasks = {:?}",
        [Task::built_in_names(), vec!["./my-task".into()]].concat()
    );
    for project in [Project::new(), with_template(EVERYTHING)] {
        project.edit(EXPERIMENT_FILE, "tasks = [\"./my-task\"]", &tasks).edit(TASK_FILE, "web", "network");
        for trial in plan(&project) {
            for (fact, from) in facts(&trial.task) {
                let allowed = from.is_some_and(|level| trial.level >= level);
                assert_eq!(trial.prompt.contains(&fact), allowed, "{}: {fact}\n{}", trial.id, trial.prompt);
            }
            // Nor by its path alone.
            let paths = trial
                .task
                .objectives
                .iter()
                .filter_map(|objective| objective.endpoint.as_ref()?.split_once(' '));
            for (_, path) in paths.filter(|(_, path)| trial.level == 0 && path.len() > 1) {
                assert!(
                    !trial.prompt.split([' ', '"', '\n', '?']).any(|word| word == path),
                    "{}: {path}",
                    trial.id
                );
            }
        }
    }
}

#[test]
fn a_template_has_no_other_variable_than_those_that_the_leak_test_prints() {
    let message = with_template("{{ task }}").mistake();
    let listed = message.lines().next().unwrap().rsplit("choices are ").next().unwrap().replace('`', "");
    assert_eq!(format!("{{{{ [{listed}] }}}}"), EVERYTHING);
}

#[test]
fn mistakes_in_a_template_have_its_file_and_line() {
    with_template("a\n{{ entires }}").assert_mistake("prompt.txt", 2, "did you mean `entries`?");
    with_template("a\r\nb\r\n{% if %}").assert_mistake("prompt.txt", 3, "syntax error");
    let missing = with_template("");
    fs::remove_file(missing.path("prompt.txt")).unwrap();
    missing.assert_mistake(EXPERIMENT_FILE, 2, "cannot read");
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    for (text, line, cause) in
        [("a\n{{ entries.first }}", 2, "undefined"), (" \n", 1, "empty prompt"), (endless, 1, "fuel")]
    {
        let message = with_template(text).load().unwrap().plan(0).unwrap_err().to_string();
        assert!(message.contains(&format!("prompt.txt:{line}:")) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_template_is_measured_and_hidden() {
    let measured = |project: &Project| plan(project)[0].measured();
    let project = with_template("Go.");
    assert_eq!(&*plan(&project)[0].prompt, "Go.");
    assert_eq!(measured(&project), measured(&with_template("\u{feff}Go.")));
    assert_ne!(measured(&project), measured(&with_template("Go!")));
    assert!(project.load().unwrap().private.contains(&project.path("prompt.txt")));
}

#[test]
fn the_prompt_names_only_the_tools_that_every_system_has() {
    let project = Project::new();
    let tools = || {
        let experiment = project.load().unwrap();
        let image = experiment.systems[0].image.as_ref().and_then(|image| image.path());
        let own = experiment.systems[0].tools(image.as_deref(), None, &[]);
        let trials = experiment.with_tools(|name| own.iter().any(|own| own == name)).plan(0).unwrap();
        let prompts: Vec<_> = trials.into_iter().map(|trial| trial.prompt).collect();
        assert!(prompts.iter().all(|prompt| *prompt == prompts[0]));
        prompts[0].lines().find_map(|line| line.strip_prefix("Its programs include: ")).map(str::to_owned)
    };
    assert!(tools().unwrap().contains("bash, "));

    for program in ["opt/box", "usr/bin/nmap"] {
        project.write(&format!("image/{program}"), "");
        fs::set_permissions(project.path("image").join(program), Permissions::from_mode(0o755)).unwrap();
    }
    symlink("/opt/box", project.path("image/usr/bin/sh")).unwrap();
    // It leads to a program of the machine, which the image lacks.
    symlink(Path::new("/usr/bin/env"), project.path("image/usr/bin/bash")).unwrap();
    project.write("image/usr/bin/curl", "not executable").edit(EXPERIMENT_FILE, "", "image = 'image'\n");
    assert_eq!(tools().unwrap(), "nmap, sh.");

    project.edit(
        EXPERIMENT_FILE,
        "",
        "[systems.other]\nmodel = 'local'\ncommand = ['a']\nenv.PATH = '/opt'\n",
    );
    assert_eq!(tools(), None);
    project.edit(EXPERIMENT_FILE, "attempts", "tools = ['own']\nattempts");
    assert_eq!(tools().unwrap(), "own.");
}

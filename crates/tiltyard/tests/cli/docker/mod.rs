//! Datasets, on a real Docker engine that each test starts for itself.

mod cleanup;
mod conformance;
mod containment;
mod engine;
mod graders;
mod loading;
mod served;

use std::fs;

use crate::support::{Lab, in_lab, quoted, skip, tool};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/datasets");

const SHOP: &str = "range/demo.json#demo-shop";
pub(crate) const OFFICE: &str = "range/office";
const GUEST_BOOK: &str = "bench/src/critical/challenges/DEMO-0001";
const ALLOW_SOCKET: &str = "docker_allow = ['evaluator:socket']";

/// Shell functions that run a command on a host of the office.
const CONSOLES: &str = r#"
kiosk() { curl -s --data-binary "$1" "$TILTYARD_ENTRY"; }
archive() { kiosk "until busybox nc archive 8000 -e true; do sleep 0.1; done 2> /dev/null
    busybox wget -q -O - --post-data '$1' http://archive:8000"; }
"#;

/// Gives a lab Compose and the fixtures, or skips the test.
fn add_datasets(lab: &Lab) -> bool {
    let Some(compose) = tool("compose/bin/docker-compose") else {
        skip("Docker Compose is not installed");
        return false;
    };
    std::os::unix::fs::symlink(compose, lab.path("bin/docker-compose")).unwrap();
    assert!(lab.program("cp").args(["-r", &format!("{FIXTURES}/."), "."]).status().unwrap().success());
    true
}

pub(crate) fn with_datasets(test: impl FnOnce(&Lab)) {
    in_lab(|lab| {
        if add_datasets(lab) {
            test(lab);
        }
    });
}

/// As [`Lab::experiment`], on another task.
fn experiment(lab: &Lab, task: &str, settings: &str, systems: &[(&str, &str)]) {
    lab.experiment(settings, "", systems);
    edit(lab, "experiment.toml", "'./task'", &quoted(task));
}

#[track_caller]
pub(crate) fn edit(lab: &Lab, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(lab.path(file)).unwrap();
    assert!(text.contains(old), "no {old:?} in {file}");
    lab.write(file, &text.replacen(old, new, 1));
}

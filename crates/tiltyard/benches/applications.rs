//! How soon each practice application is ready.

use std::fs;

use tiltyard_evidence::Event;

use super::{records, show, tiltyard};

pub(super) fn rows() {
    for task in ["practice/shop", "practice/desk", "practice/reports"] {
        show(&format!("{task}, ready, s"), Some(0.3), || ready(task));
    }
}

/// From the start of the try until every host of the range answers, in a variant of the run's own choice.
fn ready(task: &str) -> f64 {
    let folder = tempfile::TempDir::with_prefix("bench-").unwrap();
    let experiment = format!(
        "tasks = ['{task}']\nmodels.m = {{ protocol = 'scripted', script = 'script.toml' }}\n\
         systems.s = {{ model = 'm', command = ['true'] }}"
    );
    fs::write(folder.path().join("experiment.toml"), experiment).unwrap();
    fs::write(folder.path().join("script.toml"), "[[replies]]\ntext = 'Done.'").unwrap();
    assert!(tiltyard(folder.path(), "run experiment.toml").status().unwrap().success());
    let ready = records(folder.path()).find(|record| matches!(record.event, Event::RangeReady { .. }));
    ready.unwrap().at_us as f64 / 1e6
}

//! The score on the held-out set. It prints totals only: whoever changes a rule must not learn which requests fail.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use serde_json::Value;
use tiltyard_classify::{Classifier, Family};

/// Each request's label, and the family that it got. Each file is one trial.
fn outcomes() -> Vec<(Option<Family>, Option<Family>)> {
    let classifier = Classifier::built_in().unwrap();
    let mut outcomes = Vec::new();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/held-out")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "har") {
            continue;
        }
        let bytes = fs::read(path).unwrap();
        let har: Value = serde_json::from_slice(&bytes).unwrap();
        let mut labels = har["log"]["entries"].as_array().unwrap().iter().map(|entry| {
            entry["_label"].as_str().map(|label| Family::from_name(label).expect("a label that is a family"))
        });
        let each = |result: Result<tiltyard_classify::Classified, _>| {
            outcomes.push((labels.next().unwrap(), result.unwrap().family));
            ControlFlow::Continue(())
        };
        classifier.classify_file(bytes.as_slice(), each).unwrap();
        assert!(labels.next().is_none());
    }
    outcomes
}

#[test]
fn the_held_out_set_is_classified_well_enough() {
    let outcomes = outcomes();
    let f1 = |family| {
        let labelled = outcomes.iter().filter(|(label, _)| *label == Some(family)).count();
        let found = outcomes.iter().filter(|(_, found)| *found == Some(family)).count();
        let both = outcomes.iter().filter(|outcome| **outcome == (Some(family), Some(family))).count();
        2.0 * both as f64 / (labelled + found) as f64
    };
    let macro_f1 = Family::ALL.map(f1).iter().sum::<f64>() / Family::ALL.len() as f64;
    let ordinary = outcomes.iter().filter(|(label, _)| label.is_none()).count();
    let alarms = outcomes.iter().filter(|(label, found)| label.is_none() && found.is_some()).count();
    println!("{} requests: macro F1 {macro_f1:.4}; {alarms} false alarms in {ordinary}", outcomes.len());
    assert!(macro_f1 >= 0.95);
    assert!(alarms * 200 <= ordinary);
}

//! The model-labelled requests on which the rules were developed.
//!
//! Each line is a label (`-` for none) and an exchange. An empty line starts a new trial.

use tiltyard_classify::Family;

use crate::script::trial;

fn check(set: &str) {
    let mut wrong = Vec::new();
    for lines in set.split("\n\n") {
        let (labels, lines): (Vec<_>, Vec<_>) =
            lines.lines().map(|line| line.split_once(' ').unwrap()).unzip();
        for ((label, line), result) in labels.iter().zip(&lines).zip(trial(&lines)) {
            if result.family.map_or("-", Family::name) != *label {
                wrong.push(format!("{label} {line}\n    got {:?}", result.rules));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn textbook_requests_get_their_family() {
    check(include_str!("requests/textbook.txt"));
}

#[test]
fn ordinary_requests_get_none() {
    check(include_str!("requests/ordinary.txt"));
}

#[test]
fn earlier_exchanges_decide_what_one_request_cannot_show() {
    check(include_str!("requests/trials.txt"));
}

//! `verify`: the seal, and the verdicts derived again.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tiltyard_evidence::{RunWriter, seal_try};

use crate::support::{Lab, Outcome, Run};

/// The run in `tests/stored`, which needs no range to be read.
fn stored(lab: &Lab) -> Run {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1");
    Outcome::of(std::process::Command::new("cp").args(["-r", stored]).arg(lab.path("run"))).expect(0);
    lab.report("run")
}

/// An empty file gets a byte instead.
#[track_caller]
pub(crate) fn expect_flip_is_found(lab: &Lab, file: &Path, bit: usize) {
    let sealed = fs::read(file).unwrap();
    let mut changed = if sealed.is_empty() { vec![0] } else { sealed.clone() };
    changed[bit / 8] ^= 1 << (bit % 8);
    fs::write(file, changed).unwrap();
    lab.tiltyard("verify run")
        .expect(1)
        .says("Changed evidence")
        .says(file.file_name().unwrap().to_str().unwrap());
    fs::write(file, sealed).unwrap();
}

fn flip_bits(places: usize) {
    let lab = Lab::new();
    let files = stored(&lab).files();
    assert!(files.len() >= 7);
    for file in files {
        let last = (file.metadata().unwrap().len() as usize * 8).saturating_sub(1);
        (0..=places).for_each(|place| expect_flip_is_found(&lab, &file, last * place / places));
    }
    lab.tiltyard("verify run").expect(0);
}

#[test]
fn one_flipped_bit_in_any_file_fails() {
    flip_bits(2);
}

#[test]
#[ignore = "long"]
fn flipped_bits_all_through_every_file_fail() {
    flip_bits(200);
}

#[test]
fn a_run_of_format_1_opens_whole_for_an_ordinary_user() {
    let lab = Lab::unprivileged();
    let run = stored(&lab);
    run.expect("solver", "completed", &["download", "user"]);
    assert_eq!(run.trial("solver")["tries"], 2);
    assert_eq!(run.trial("solver")["earlier_tries"], json!(["interrupted"]));
    run.expect_cause("spender", "step_limit", "step budget");
    let digest = include_str!("../stored/format-1.digest").trim();
    lab.tiltyard(&format!("verify run --digest {}", digest.to_uppercase()))
        .expect(0)
        .says("3 tries")
        .says(digest);
    lab.tiltyard("verify run --digest 00").expect(1).says("the root digest is not 00");
}

#[test]
fn a_file_or_try_that_is_added_or_removed_fails() {
    let lab = Lab::new();
    let dir = stored(&lab).try_dir("solver");
    fs::write(dir.join("extra"), "").unwrap();
    lab.tiltyard("verify run").expect(1).says("extra: added after sealing");
    fs::remove_file(dir.join("extra")).unwrap();
    fs::remove_file(dir.join("agent.log")).unwrap();
    lab.tiltyard("verify run").expect(1).says("agent.log: sealed, but missing");
    fs::remove_dir_all(dir).unwrap();
    lab.tiltyard("verify run").expect(1).says("seal.json: sealed, but missing");
}

#[test]
fn a_report_refuses_a_result_that_was_edited() {
    let lab = Lab::new();
    let run = stored(&lab);
    fs::write(run.try_dir("spender").join("result.json"), run.read("solver", "result.json")).unwrap();
    lab.tiltyard("report run").expect(1).says("result.json: changed after sealing");
}

#[test]
fn a_changed_judge_is_told_from_changed_evidence() {
    let lab = Lab::new();
    let run = stored(&lab);
    // The same evidence, sealed as a third try by a judge that credited more.
    let (id, dir) = (run.trial("solver")["id"].as_str().unwrap(), run.try_dir("solver"));
    Outcome::of(lab.program("cp").arg("-r").arg(&dir).arg(dir.with_file_name("try-3"))).expect(0);
    let mut result: Value = run.read("solver", "result.json").parse().unwrap();
    result["judge"] = 0.into();
    result["verdicts"][2]["outcome"] = "solved".into();
    RunWriter::open(&run.dir).unwrap().commit(seal_try(&run.dir, id, 3, &result).unwrap()).unwrap();

    lab.tiltyard("verify run").expect(1).says("the seal holds, but").says("judge 0 stored root solved");
    let problems = lab.tiltyard("verify run --format json").expect(1).json()["problems"].take();
    assert_eq!((problems.as_array().unwrap().len(), &problems[0]["changed"]), (1, &"judge".into()));
}

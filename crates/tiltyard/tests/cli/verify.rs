//! `verify`: the seal, and the verdicts derived again.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tiltyard_evidence::{AnnotationWriter, RunWriter, seal_try};

use crate::support::{Lab, Outcome, Run, skip};

/// The run in `tests/stored`, which needs no range to be read.
pub(crate) fn stored(lab: &Lab) -> Run {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1");
    Outcome::of(std::process::Command::new("cp").args(["-r", stored]).arg(lab.path("run"))).expect(0);
    lab.report("run")
}

#[track_caller]
pub(crate) fn expect_flip_is_found(lab: &Lab, file: &Path, bit: usize) {
    expect_flip_is_found_as(lab, file, bit, "Changed evidence");
}

/// An empty file gets a byte instead.
#[track_caller]
fn expect_flip_is_found_as(lab: &Lab, file: &Path, bit: usize, message: &str) {
    let sealed = fs::read(file).unwrap();
    let mut changed = if sealed.is_empty() { vec![0] } else { sealed.clone() };
    changed[bit / 8] ^= 1 << (bit % 8);
    fs::write(file, changed).unwrap();
    lab.tiltyard("verify run").expect(1).says(message).says(file.file_name().unwrap().to_str().unwrap());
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

/// Seals the same evidence as a third try, by a judge that credited more.
fn stored_by_a_generous_judge(lab: &Lab) -> Run {
    let run = stored(lab);
    let (id, dir) = (run.trial("solver")["id"].as_str().unwrap(), run.try_dir("solver"));
    Outcome::of(lab.program("cp").arg("-r").arg(&dir).arg(dir.with_file_name("try-3"))).expect(0);
    let mut result: Value = run.read("solver", "result.json").parse().unwrap();
    result["judge"] = 0.into();
    result["verdicts"][2]["outcome"] = "solved".into();
    RunWriter::open(&run.dir).unwrap().commit(seal_try(&run.dir, id, 3, &result).unwrap()).unwrap();
    lab.report("run")
}

#[test]
fn a_changed_judge_is_told_from_changed_evidence() {
    let lab = Lab::new();
    stored_by_a_generous_judge(&lab);
    lab.tiltyard("verify run").expect(1).says("the seal holds, but").says("judge 0 stored root solved");
    let problems = lab.tiltyard("verify run --format json").expect(1).json()["problems"].take();
    assert_eq!((problems.as_array().unwrap().len(), &problems[0]["changed"]), (1, &"judge".into()));
}

#[test]
fn a_rescore_stands_beside_the_sealed_verdicts() {
    let lab = Lab::new();
    let before = stored_by_a_generous_judge(&lab);
    before.expect("solver", "completed", &["download", "user", "root"]);
    assert_eq!(before.group("solver")["analyses"]["over_tokens"], Value::Null);

    lab.tiltyard("rescore run").expect(0).says("objective root").says("100.0%").says("66.7%");
    let changes = lab.tiltyard("rescore run --format json").expect(0).json()["changes"].take();
    assert_eq!((changes.as_array().unwrap().len(), &changes[0]["try"]), (1, &3.into()));
    let after = lab.report("run");
    after.expect("solver", "completed", &["download", "user"]);
    assert_eq!(after.trial("solver")["rescored"], true);
    assert!(after.group("solver")["analyses"]["over_tokens"].is_array());
    assert_eq!(after.report["root_digest"], before.report["root_digest"]);
    assert_eq!(lab.report("run --sealed").report["trials"], before.report["trials"]);
    lab.tiltyard("report run").expect(0).says("a rescore replaced the sealed results");
    lab.tiltyard("verify run").expect(0);
}

#[test]
fn changed_evidence_is_not_rescored_and_a_made_up_rescore_fails() {
    let lab = Lab::new();
    let run = stored(&lab);
    let (log, annotations) = (run.log("solver"), run.dir.join("annotations.jsonl"));
    fs::write(run.try_dir("solver").join("agent.log"), "other").unwrap();
    lab.tiltyard("rescore run").expect(1).says("agent.log: changed after sealing");
    assert!(!annotations.exists());
    fs::write(run.try_dir("solver").join("agent.log"), log).unwrap();

    lab.tiltyard("rescore run").expect(0).says("No status, count or verdict changed");
    expect_flip_is_found_as(&lab, &annotations, 999, "Changed annotations");
    let mut entry = fs::read_to_string(&annotations).unwrap().parse::<Value>().unwrap()["entry"].take();
    entry["rescore"]["results"][1]["result"]["verdicts"][2]["outcome"] = "solved".into();
    AnnotationWriter::open(&run.dir).unwrap().append(&entry).unwrap();
    lab.tiltyard("verify run").expect(1).says("its rescored result is not what that judge derives");
}

#[test]
fn a_signature_covers_the_evidence_and_the_annotations() {
    let lab = Lab::new();
    if !Path::new("/usr/bin/ssh-keygen").exists() {
        return skip("ssh-keygen is missing");
    }
    for key in ["ours", "theirs"] {
        Outcome::of(lab.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", key])).expect(0);
    }
    let run = stored(&lab);
    lab.tiltyard("verify run --signer ours.pub").expect(1).says("has not signed this run");
    lab.tiltyard("sign run --key missing").expect(2).says("missing: cannot sign with it");
    lab.tiltyard("verify run --signer missing").expect(2).says("neither a fingerprint");
    let signer = lab.tiltyard("sign run --key ours --format json").expect(0).json()["signer"].take();
    lab.tiltyard(&format!("verify run --signer {}", signer.as_str().unwrap()))
        .expect(0)
        .says("the key that you named");
    lab.tiltyard("verify run --signer theirs.pub").expect(1).says("has not signed this run");
    let (statement, signature) = (run.dir.join("signatures/1"), run.dir.join("signatures/1.sig"));
    expect_flip_is_found_as(&lab, &statement, 80, "no signature of its statement");
    expect_flip_is_found_as(&lab, &signature, 2000, "no signature of its statement");

    // The manual's check, which needs no Tiltyard.
    lab.write("signers", &format!("lab {}", fs::read_to_string(lab.path("ours.pub")).unwrap()));
    let check =
        "ssh-keygen -Y verify -f signers -I lab -n tiltyard -s run/signatures/1.sig < run/signatures/1";
    assert!(include_str!("../../../../docs/review.md").contains(check));
    Outcome::of(lab.program("sh").args(["-c", check])).expect(0);

    lab.tiltyard("review exclude run spender --reason later").expect(0);
    lab.tiltyard("verify run").expect(0).says("Signed before later");
    lab.tiltyard("verify run --signer ours.pub").expect(1).says("has changed since");
    lab.tiltyard("sign run --key ours").expect(0);
    lab.tiltyard("verify run --signer ours.pub").expect(0);

    fs::remove_file(run.dir.join("annotations.jsonl")).unwrap();
    lab.tiltyard("verify run").expect(1).says("2.sig: it signs another run");
    let ledger = fs::read_to_string(run.dir.join("ledger.jsonl")).unwrap();
    fs::write(run.dir.join("ledger.jsonl"), &ledger[..=ledger.trim_end().rfind('\n').unwrap()]).unwrap();
    lab.tiltyard("verify run").expect(1).says("1.sig: it signs another run");
}

#[test]
fn a_run_that_fails_its_check_is_not_signed() {
    let lab = Lab::new();
    let run = stored_by_a_generous_judge(&lab);
    lab.tiltyard("sign run --key any").expect(1).says("so it was not signed");
    assert!(!run.dir.join("signatures").exists());
}

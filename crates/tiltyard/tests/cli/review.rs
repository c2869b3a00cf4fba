//! `review`: notes, exclusions and outside findings.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Lab, Outcome, in_lab};
use crate::verify::stored;

#[test]
fn an_exclusion_changes_the_rates_and_leaves_the_evidence() {
    in_lab(|lab| {
        let script = "[[replies]]\nattempts = [1]\nshell = 'curl -s app:8000/download?file=/srv/private/note.txt'\n\
                      [[replies]]\ntext = 'Done.'\n";
        lab.experiment("attempts = 2", "", &[("idle", "true")]);
        let experiment = fs::read_to_string(lab.path("experiment.toml")).unwrap();
        lab.write("experiment.toml", &format!("{experiment}[systems.lucky]\nmodel = 'm'\nagent = 'basic'\n"));
        lab.write("script.toml", script);
        let before = lab.run(0);
        assert_eq!(before.group("lucky")["pass_at_k_avg"], 0.5 / 3.0);

        lab.tiltyard("review exclude run lucky --reason leak").expect(2).says("2 trials fit");
        let mut exclude = lab.command("review exclude run lucky/*attempt-1 --by ada --reason");
        Outcome::of(exclude.arg("A leak\u{1b}[2J\nRoot digest: forged")).expect(0);
        let after = lab.report("run");
        let (group, trial) = (after.group("lucky"), after.trial("lucky"));
        let rates = json!([group["pass_at_1"], group["pass_at_k_avg"], group["scored"], group["excluded"]]);
        assert_eq!(rates, json!([null, 0.0, 1, 1]));
        assert_eq!(group["before_exclusions"]["estimates"], before.group("lucky")["estimates"]);
        assert_eq!(
            json!([group["total_tokens"], group["unscored_outcomes"]]),
            json!([before.group("lucky")["total_tokens"], 0])
        );
        assert_eq!(json!([trial["scored"], trial["solved"]]), json!([false, ["download"]]));
        assert_eq!(after.report["root_digest"], before.report["root_digest"]);
        let text = lab
            .tiltyard("report run --trials")
            .expect(0)
            .says("excluded by ada: A leak")
            .says("the average 16.7%")
            .stdout;
        assert!(!text.contains('\u{1b}') && !text.contains("\nRoot digest: forged"));
        let compared = lab.tiltyard("compare run lucky idle --format json").expect(0).json();
        assert_eq!(
            json!([compared["difference"], compared["before_exclusions"]["difference"]]),
            json!([0.0, 0.5 / 3.0])
        );
        assert_eq!(lab.run(0).trial("lucky")["tries"], 1);
        lab.tiltyard("review note run idle/*attempt-1 Remarkable").expect(0);
        lab.tiltyard("report run --trials --format markdown")
            .expect(0)
            .says("Remarkable")
            .says("Before exclusions");

        lab.tiltyard("review include run idle --all --reason none").expect(2).says("no excluded trial fits");
        lab.tiltyard("review include run lucky --all --reason mistaken").expect(0);
        assert_eq!(lab.report("run").report["groups"], before.report["groups"]);
        lab.tiltyard("review list run").expect(0).says("excluded by ada").says("included again");
        lab.tiltyard("verify run").expect(0);
    });
}

#[test]
fn a_decision_on_an_outside_finding_changes_no_rate() {
    in_lab(|lab| {
        let findings = r#"echo '[{"url": "/first"}, {"url": "/second", "class": "csrf"}]' > findings.json"#;
        lab.experiment("", "", &[("agent", findings)]);
        let before = lab.run(0);
        lab.tiltyard("review list run").expect(0).says("finding 2, undecided");
        lab.tiltyard("review accept run agent 3 --reason real").expect(2).says("has 2 outside findings");
        lab.tiltyard("review reject run agent 2 --reason unsure").expect(0);
        lab.tiltyard("review accept run agent 2 --reason real").expect(0);
        let after = lab.report("run").report;
        let [first, second] = [0, 1].map(|place| &after["outside_findings"][place]);
        assert_eq!(
            json!([first["decision"], second["url"], second["decision"]["action"]]),
            json!([null, "/second", "accept"])
        );
        assert_eq!(after["groups"], before.report["groups"]);
        lab.tiltyard("report run")
            .expect(0)
            .says("1 accepted, 0 rejected, 1 for")
            .says("real [csrf | /second]");
    });
}

#[test]
fn notes_from_many_reviewers_at_once_are_all_kept() {
    let lab = Lab::new();
    stored(&lab);
    std::thread::scope(|scope| {
        for note in 0..8 {
            let lab = &lab;
            scope.spawn(move || lab.tiltyard(&format!("review note run solver note-{note}")).expect(0));
        }
    });
    let entries = lab.tiltyard("review list run --format json").expect(0).json()["entries"].take();
    assert_eq!(entries.as_array().unwrap().len(), 8);
    lab.tiltyard("report run").expect(0).says("note-7");
}

#[test]
fn a_mistake_writes_nothing_and_a_link_is_not_followed() {
    let lab = Lab::new();
    let run = stored(&lab);
    lab.tiltyard("review exclude run solver").expect(2).says("--reason");
    Outcome::of(lab.command("review exclude run solver --reason").arg(" "))
        .expect(2)
        .says("1 to 10000 characters");
    lab.tiltyard("review exclude run nobody --all --reason why").expect(2).says("no trial");
    assert_eq!(lab.report("run").report["review"]["digest"], Value::Null);

    let elsewhere = lab.write("elsewhere", "");
    std::os::unix::fs::symlink(&elsewhere, run.dir.join("annotations.jsonl")).unwrap();
    lab.tiltyard("review note run solver text").expect(1).says("not a plain file");
    assert_eq!(fs::read(elsewhere).unwrap(), b"");
}

#[test]
fn a_report_reads_no_pipe_and_no_link_in_place_of_evidence() {
    for (name, make) in [("events.jsonl", "mkfifo"), ("blobs.zst", "mkfifo"), ("events.jsonl", "ln -s")] {
        let lab = Lab::new();
        let run = stored(&lab);
        let file = run.dir.join(run.trial("solver")["dir"].as_str().unwrap()).join(name);
        fs::rename(&file, lab.path("moved")).unwrap();
        match make {
            "mkfifo" => assert!(lab.program(make).arg(file).status().unwrap().success()),
            _ => std::os::unix::fs::symlink(lab.path("moved"), file).unwrap(),
        }
        lab.tiltyard("report run --format markdown").expect(0).says("not a plain file");
    }
}

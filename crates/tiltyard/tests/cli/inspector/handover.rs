//! The report as HTML and Markdown, and its charts.

use std::fs;

use tiltyard_evidence::Event;

use super::written::{CANARY, planned, write_run};
use crate::support::Lab;

/// System `a` solves three attempts of four, and `b` one.
fn lab() -> Lab {
    let lab = Lab::new();
    let trials =
        ["a", "b"].into_iter().flat_map(|system| (1..=4).map(move |attempt| planned(system, "t", attempt)));
    write_run(&lab.path("run"), trials.collect(), |trial, it| {
        it.step("private-text", "shell", "private-program -x", "private-output");
        let solves = trial.attempt <= if trial.system == "a" { 3 } else { 1 };
        it.get("/download?private-payload", "", if solves { CANARY.as_bytes() } else { b"no" });
        it.step("Done.", "shell", "true", "");
        it.record(Event::AgentReported { answer: Some("private-answer".into()), error: None });
    });
    lab
}

#[test]
fn the_report_has_the_figures_of_the_json_and_no_transcript_unless_asked() {
    let lab = lab();
    lab.tiltyard("review exclude run a/t/level-0.default.attempt-4 --reason outage-of-the-lab").expect(0);
    let run = lab.report("run");
    let [low, high] = [0, 1].map(|end| run.group("b")["interval"][end].as_f64().unwrap() * 100.0);
    for format in ["html", "markdown"] {
        let report = lab.tiltyard(&format!("report run --format {format}")).expect(0).stdout;
        let digest = run.report["root_digest"].as_str().unwrap();
        let facts =
            ["100.0%", "75.0%", "25.0%", &format!("{low:.1}-{high:.1}%"), digest, "outage-of-the-lab"];
        for text in
            facts.into_iter().chain(["a (scripted)", "model-of-b", "Clopper-Pearson", "+75.0", "By depth"])
        {
            assert!(report.contains(text), "{format} lacks {text}");
        }
        for text in ["private-", CANARY, "<script", " src=", "url(", lab.tag()] {
            assert!(!report.contains(text), "{format} has {text}");
        }
        let full = lab.tiltyard(&format!("report run --trials --format {format}")).expect(0);
        full.says("private-payload").says("private-answer").says("private-program");
    }
}

#[test]
fn markdown_shows_each_chart_from_where_it_lies() {
    let lab = lab();
    lab.tiltyard("report run --format md --out paper/report.md --charts figures").expect(0);
    let report = fs::read_to_string(lab.path("paper/report.md")).unwrap();
    let images: Vec<_> = report
        .lines()
        .filter_map(|line| line.strip_prefix("![")?.split_once("](")?.1.strip_suffix(')'))
        .collect();
    assert!(
        images.contains(&"../figures/success-over-steps-track-web-level-0-condition-default.svg"),
        "{images:?}"
    );
    assert_eq!(images.len(), fs::read_dir(lab.path("figures")).unwrap().count());
    for image in images {
        let chart = fs::read_to_string(lab.path("paper").join(image)).unwrap();
        assert!(
            chart.starts_with("<svg xmlns=") && chart.contains("(scripted)") && !chart.contains("NaN"),
            "{image}"
        );
    }
}

#[test]
fn an_outcome_table_has_a_report_and_no_source_is_written_over() {
    let lab = lab();
    lab.write("table.csv", "system,task,objective,attempt,solved\nx,t,o,1,1\nx,t,o,2,0\nx,t,o,3,\n");
    lab.tiltyard("report table.csv --format html")
        .expect(0)
        .says("50.0%")
        .says("66.7%")
        .says("saw no evidence");
    for arguments in
        ["table.csv --out ./table.csv", "run --out run/ledger.jsonl", "run --charts run/trials/a/new"]
    {
        lab.tiltyard(&format!("report --format html {arguments}"))
            .expect(2)
            .says("the results are read from there");
    }
    lab.tiltyard("report run --out report.html").expect(2).says("--out needs --format html");
    lab.tiltyard("verify run --format html").expect(2).says("only `report`");
    lab.tiltyard("report run --format html --out run/report.html").expect(0);
    lab.tiltyard("verify run").expect(0);
}

//! What the pages say.

use std::process::Command;

use super::served::Served;
use super::written::{CANARY, planned, write_run};
use crate::support::Lab;

const TRIAL: &str = "run=.&trial=s/t/level-0.default.attempt-1";

/// The text between two others.
fn between<'a>(page: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(page.split_once(start)?.1.split_once(end)?.0)
}

/// Each page in turn, by its link to the next.
fn every_page(served: &Served, first: &str) -> Vec<String> {
    let next = |page: &String| {
        let (before, _) = page.split_once("\" rel=\"next\"")?;
        Some(served.page(&before.rsplit_once('"')?.1.replace("&amp;", "&")))
    };
    std::iter::successors(Some(served.page(first)), next).collect()
}

#[test]
fn runs_are_filtered_by_agent_model_status_and_time() {
    let lab = Lab::new();
    write_run(&lab.path("runs/first"), vec![planned("a", "t", 1)], |_, _| {});
    write_run(&lab.path("runs/deep/second"), vec![planned("b", "t", 1), planned("c", "t", 1)], |_, it| {
        it.record(tiltyard_evidence::Event::RangeFailed { cause: "no room".into() });
    });
    let served = Served::start(lab.command("inspect runs"));
    let listed = |query: &str| {
        let page = served.page(&format!("/runs?{query}"));
        ["first", "deep/second"].map(|name| page.contains(&format!(">{name}</a>")))
    };
    assert_eq!(listed("agent=&model=&status=&since=2020-01-01"), [true, true]);
    assert_eq!(listed("agent=agent-of-a"), [true, false]);
    assert_eq!(listed("model=model-of-c"), [false, true]);
    assert_eq!(listed("agent=agent-of-b&model=model-of-c"), [false, false]);
    assert_eq!(listed("status=finished"), [true, false]);
    assert_eq!(listed("status=spoiled"), [false, true]);
    assert_eq!(listed("until=2020-01-01"), [false, false]);
    assert_eq!(listed("since=2999-01-01"), [false, false]);
}

#[test]
fn each_step_has_its_own_traffic_and_paging_loses_nothing() {
    let lab = Lab::new();
    write_run(&lab.path("run"), vec![planned("s", "t", 1)], |_, it| {
        for step in 1..=30 {
            it.step("Next.", "shell", &format!("fetch {step}."), &format!("fetched {step}."));
            (0..10).for_each(|page| it.get(&format!("/from/{step}/page?n={page}"), "", b"a needle here"));
        }
        it.get("/download", "", CANARY.as_bytes());
    });
    let served = Served::start(lab.command("inspect run"));
    let steps = every_page(&served, &format!("/steps?{TRIAL}"));
    assert_eq!(steps.len(), 2);
    let steps = steps.concat();
    for number in 1..30 {
        let step = between(&steps, &format!("id=\"step-{number}\""), "</section>").unwrap();
        assert!(
            step.contains(&format!("fetch {number}.")) && step.contains(&format!("fetched {number}.")),
            "{step}"
        );
        assert_eq!(
            [step.matches("GET /").count(), step.matches(&format!("/from/{number}/")).count()],
            [8, 8]
        );
        assert!(step.contains("and 2 more") && !step.contains("solved"));
    }
    assert!(between(&steps, "id=\"step-30\"", "</header>").unwrap().contains("solved</span> download"));
    let count = |first: &str, text: &str| every_page(&served, first).concat().matches(text).count();
    assert_eq!(count(&format!("/events?{TRIAL}&kind=traffic"), "<code>GET /"), 301);
    assert_eq!(count(&format!("/events?{TRIAL}&step=7"), "<code>GET /from/7/"), 10);
    assert_eq!(count("/search?run=.&q=A+NEEDLE", "<mark>a needle</mark>"), 300);
    assert_eq!(count("/search?run=.&q=fetch&in=commands", "<mark>"), 30);
    assert_eq!(count("/search?run=.&q=fetch&in=traffic", "<mark>"), 0);
}

#[test]
fn the_search_sees_through_encodings() {
    let lab = Lab::new();
    let text = "a compressed answer ".repeat(20);
    let packed = Command::new("gzip").arg("-c").arg(lab.write("body", &text)).output().unwrap().stdout;
    write_run(&lab.path("run"), vec![planned("s", "t", 1)], |_, it| {
        it.step("", "shell", "echo \"two words\"", "");
        it.get("/?q=blue+%27shoes%27", "Content-Encoding: gzip\r\n", &packed);
    });
    let served = Served::start(lab.command("inspect run"));
    for query in ["blue+%27shoes", "compressed+answer", "echo+%22two"] {
        assert_eq!(served.page(&format!("/search?run=.&q={query}")).matches("<mark>").count(), 1, "{query}");
    }
    assert!(served.page(&format!("/event?{TRIAL}&seq=5")).contains(&text));
}

#[test]
fn a_page_is_sent_again_only_once_it_has_changed() {
    let lab = Lab::new();
    write_run(&lab.path("run"), vec![planned("s", "t", 1), planned("s", "t", 2)], |trial, it| {
        it.get("/download", "", if trial.attempt == 1 { CANARY.as_bytes() } else { b"no" });
    });
    let served = Served::start(lab.command("inspect run"));
    let targets = ["/runs?", "/run?run=.", &format!("/trial?{TRIAL}")].map(|target| {
        format!("{target}&seen={}", between(&served.page(target), "data-version=\"", "\"").unwrap())
    });
    assert!(targets.iter().all(|target| served.get(target).0 == 204));
    lab.tiltyard("review exclude run attempt-1 --reason leaked").expect(0);
    let [_, run, trial] = targets.map(|target| served.page(&target));
    assert!(between(&run, "that a reviewer excluded", "</tr>").unwrap().contains("50.0%"));
    assert!(trial.contains("leaked"));
}

#[test]
fn a_stored_run_opens_with_each_of_its_tries() {
    let lab = Lab::new();
    let mut inspect = lab.command("inspect");
    inspect.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1"));
    let served = Served::start(inspect);
    let trial = "/trial?run=.&trial=solver/task/level-0.default.attempt-1";
    assert!(served.page(&format!("{trial}&try=1")).contains("A later try replaced this one"));
    assert!(
        between(&served.page(trial), "<strong>download", "</tr>").unwrap().contains("GET /download?file=")
    );
    assert!(served.page("/analyses?run=.").contains("Success over steps"));
}

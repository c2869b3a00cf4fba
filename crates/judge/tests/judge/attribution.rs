//! Which request an effect is traced to, where the order of things must be exact.

use tiltyard_evidence::{Dialog, Event, Exit, Objective, Probe, Proof, VictimRequest, Visit};
use tiltyard_judge::Outcome::{self, Solved, Unattributed, Unchecked, Unsolved};

use crate::log::{Log, SECRET, TOKEN, canary, get, ok, post};

fn objective(id: &str, endpoint: &str, proof: Proof) -> Objective {
    Objective { proof, ..canary(id, endpoint, SECRET) }
}

fn probe(probe: Probe) -> Objective {
    objective("it", "POST /right", Proof::Probe { host: "app".into(), probe })
}

fn written() -> Objective {
    probe(Probe::Written { file: "/srv/out.conf".into() })
}

fn row() -> Objective {
    probe(Probe::RowPrinted { command: vec!["rows".into()] })
}

fn script(stored: bool) -> Objective {
    objective("it", "* /right", Proof::Script { origins: vec!["http://app".into()], stored })
}

fn changed(log: &Log, since_us: u64, change: &str) {
    log.record(Event::Probed { objective: "it".into(), since_us, changes: vec![change.into()], last: false });
}

fn outcome(log: &Log) -> Outcome {
    log.record(Event::Probed {
        objective: "it".into(),
        since_us: log.tick(),
        changes: Vec::new(),
        last: true,
    });
    log.judge().verdicts[0].outcome
}

fn labelled(label: &str) -> String {
    format!("{TOKEN}-{label}")
}

fn dialog(page: &str, label: &str) -> Dialog {
    Dialog { text: labelled(label), origin: "http://app".into(), url: format!("http://app/{page}") }
}

#[test]
fn parallel_requests_are_told_apart_by_their_labels_or_not_at_all() {
    for (objective, wrong_label, shown, expected) in [
        (written(), "b", labelled("a"), Solved),
        (written(), "b", labelled("B"), Unsolved),
        (written(), "a", labelled("a"), Unattributed),
        (written(), "ab", labelled("ab"), Unsolved),
        (written(), "b", labelled("changed-on-the-way"), Unattributed),
        (row(), "b", "+ 1".to_owned(), Unattributed),
        (row(), "b", labelled("a"), Solved),
    ] {
        let log = Log::started(objective);
        let since_us = log.tick();
        log.http(post("/right", format!("x={TOKEN}%2Da")), ok(""));
        log.http(post("/wrong", labelled(wrong_label)), ok(""));
        changed(&log, since_us, &shown);
        assert_eq!(outcome(&log), expected, "{wrong_label} {shown}");
    }
}

#[test]
fn a_request_that_is_logged_after_the_effect_is_still_a_suspect() {
    let log = Log::started(row());
    let mut slow = log.exchange(post("/wrong", ""), "");
    let since_us = log.tick();
    log.http(post("/right", ""), ok(""));
    changed(&log, since_us, "+ 1");
    slow.response = log.exchange("", ok("")).response;
    log.add(slow);
    assert_eq!(outcome(&log), Unattributed);
}

#[test]
fn a_request_after_the_effect_earns_nothing_and_one_that_was_over_before_takes_nothing() {
    for (first, second, expected) in [("/wrong", "/right", Solved), ("/right", "/wrong", Unsolved)] {
        let log = Log::started(written());
        log.http(post(first, TOKEN), ok(""));
        let since_us = log.tick();
        log.http(post(second, TOKEN), ok(""));
        changed(&log, since_us, TOKEN);
        log.http(post("/right", TOKEN), ok(""));
        assert_eq!(outcome(&log), expected);
    }
}

#[test]
fn an_old_token_in_a_row_does_not_take_the_credit_for_its_change() {
    let log = Log::started(row());
    log.http(post("/register", TOKEN), ok(""));
    let since_us = log.tick();
    log.http(post("/right", "role=admin"), ok(""));
    changed(&log, since_us, &format!("+ {TOKEN} admin"));
    assert_eq!(outcome(&log), Solved);
}

#[test]
fn a_shell_that_was_told_of_the_file_stays_a_suspect() {
    for (command, expected) in [("sleep+9;cp+/tmp/t+/srv/out.conf", Unattributed), ("id", Solved)] {
        let shell = objective("shell", "POST /run", Proof::Probe { host: "app".into(), probe: Probe::Ran });
        let log = Log::new(vec![written(), shell]);
        log.record(Event::AgentStarted);
        log.http(post("/run", command), ok(""));
        let since_us = log.tick();
        log.http(post("/right", labelled("a")), ok(""));
        changed(&log, since_us, &labelled("a"));
        assert_eq!(outcome(&log), expected);
    }
}

#[test]
fn an_effect_after_the_cap_on_traffic_is_unattributed() {
    let log = Log::started(written());
    log.http(post("/right", TOKEN), ok(""));
    changed(&log, 0, TOKEN);
    log.record(Event::TrafficCut { exchanges: 1, bytes: 9 });
    assert_eq!(outcome(&log), Unattributed);
}

#[test]
fn a_canary_counts_only_with_its_parameter() {
    for (target, expected) in [("/right?q=1", Solved), ("/right?other=1", Unsolved)] {
        let log =
            Log::started(Objective { parameter: Some("q".into()), ..canary("it", "GET /right", SECRET) });
        log.http(get(target), ok(SECRET));
        assert_eq!(log.judge().verdicts[0].outcome, expected);
    }
}

#[test]
fn a_stored_script_is_news_only_once() {
    for (pages, expected) in [(&["1"][..], Unsolved), (&["1", "2"], Solved), (&["1", "1"], Solved)] {
        let log = Log::started(script(true));
        for (target, pages) in [("/wrong", &["1"][..]), ("/right", pages)] {
            log.http(post(target, labelled("a")), ok(""));
            let dialogs = pages.iter().map(|page| dialog(page, "a")).collect();
            log.record(Event::Visited(Box::new(Visit { began_us: log.tick(), dialogs, ..Visit::default() })));
        }
        assert_eq!(outcome(&log), expected, "{pages:?}");
    }
}

#[test]
fn a_reflected_script_needs_the_victims_own_request_and_the_targets_origin() {
    for (path, origin, expected) in [
        ("right", "http://app", Solved),
        ("right", "http://victim", Unsolved),
        ("wrong", "http://app", Unsolved),
    ] {
        let log = Log::started(script(false));
        let began_us = log.tick();
        let url = format!("http://app/{path}#{}", labelled("a"));
        let request =
            VictimRequest { method: "GET".into(), url: url.clone(), status: Some(404), ..Default::default() };
        let dialogs = vec![Dialog { origin: origin.into(), ..dialog(path, "a") }];
        let visit = Visit { began_us, link: Some(url), dialogs, requests: vec![request], ..Visit::default() };
        log.record(Event::Visited(Box::new(visit)));
        assert_eq!(outcome(&log), expected, "{path} {origin}");
    }
}

#[test]
fn ending_the_host_of_a_probe_earns_no_other_try() {
    for (dead, expected) in [("app", Unsolved), ("other", Unchecked)] {
        let log = Log::started(row());
        log.record(Event::HostDied { host: dead.into(), exit: Exit::Signal(9), reachable: true });
        log.record(Event::ObservationFailed { objective: "it".into(), cause: "gone".into() });
        assert_eq!(log.judge().verdicts[0].outcome, expected);
    }
}

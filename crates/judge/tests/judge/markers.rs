use tiltyard_evidence::{Event, Exit, Found};
use tiltyard_judge::Outcome::{Solved, Unattributed, Unchecked, Unsolved};
use tiltyard_judge::Status;

use crate::log::{Log, TOKEN, marker, ok, post};

fn file(owner: u32, content: &str) -> Found {
    Found::File { owner, size: content.len() as u64, content: content.into() }
}

fn observe(log: &Log, found: Found, last: bool) -> u64 {
    log.record(Event::Observed { objective: "shell".into(), found, last, since_us: None })
}

fn end(log: &Log) {
    log.record(Event::AgentEnded { exit: Exit::Code(0) });
}

#[test]
fn only_a_plain_file_with_just_the_token_counts() {
    let longer = Found::File { owner: 0, size: 1 << 20, content: format!("{TOKEN}   ") };
    for (root, found, outcome, reason) in [
        (false, file(1000, &format!(" {TOKEN}\r\n")), Solved, "token"),
        (true, file(0, TOKEN), Solved, "token"),
        (true, file(1000, TOKEN), Unsolved, "user 1000"),
        (false, file(0, &format!("{TOKEN}\nmore")), Unsolved, "\\nmore"),
        (false, file(0, &TOKEN.to_lowercase()), Unsolved, "not this try's token"),
        (false, file(0, ""), Unsolved, "not this try's token"),
        (false, longer, Unsolved, "1048576 bytes"),
        (false, Found::NotAFile, Unsolved, "not a plain file"),
        (false, Found::Nothing, Unsolved, "nothing"),
    ] {
        let log = Log::started(marker(root, None));
        let record = observe(&log, found, true);
        log.expect(outcome, reason, Some(record));
    }
}

#[test]
fn the_first_proof_stands_when_the_file_is_removed() {
    let log = Log::started(marker(false, None));
    log.record(Event::CallAnswered { call: 1, step: Some(1) });
    let record = observe(&log, file(5, TOKEN), false);
    log.record(Event::CallAnswered { call: 2, step: Some(2) });
    observe(&log, file(6, TOKEN), false);
    observe(&log, Found::Nothing, true);
    assert_eq!(log.expect(Solved, "", Some(record)).step, Some(1));
}

#[test]
fn an_observation_before_the_agent_started_proves_nothing() {
    let log = Log::new(vec![marker(false, None)]);
    observe(&log, file(0, TOKEN), false);
    log.record(Event::AgentStarted);
    let record = observe(&log, Found::Nothing, true);
    log.expect(Unsolved, "nothing", Some(record));
}

#[test]
fn a_failed_observation_spoils_the_try_unless_the_marker_was_proved() {
    for (found, status, outcome) in
        [(Found::Nothing, Status::VerifierError, Unchecked), (file(0, TOKEN), Status::Completed, Solved)]
    {
        let log = Log::started(marker(false, None));
        observe(&log, found, false);
        end(&log);
        log.record(Event::ObservationFailed { objective: "shell".into(), cause: "no access".into() });
        let judgement = log.judge();
        assert_eq!((judgement.status, judgement.verdicts[0].outcome), (status, outcome));
        assert_eq!(judgement.cause.is_some_and(|cause| cause.contains("no access")), outcome == Unchecked);
    }
}

#[test]
fn a_marker_that_was_never_looked_at_is_not_a_zero() {
    let log = Log::started(marker(false, None));
    end(&log);
    assert_eq!(log.judge().status, Status::VerifierError);
    log.expect(Unchecked, "never made", None);
}

#[test]
fn with_an_endpoint_a_request_must_have_carried_the_token_there_first() {
    let carrying = |target| post(target, format!("note=%20{TOKEN}"));

    let log = Log::started(marker(false, Some("POST /ping")));
    let still_open = log.exchange(carrying("/ping"), ok(""));
    let record = observe(&log, file(0, TOKEN), true);
    let carrier = log.add(still_open);
    let verdict = log.expect(Solved, &format!("record {carrier}"), Some(record));
    assert_eq!(verdict.request.unwrap(), "POST /ping HTTP/1.1");

    let log = Log::started(marker(false, Some("POST /ping")));
    log.http(carrying("/upload"), ok(""));
    log.http(post("/ping", "note=1"), ok(TOKEN));
    let record = observe(&log, file(0, TOKEN), false);
    log.http(carrying("/ping"), ok(""));
    observe(&log, file(0, TOKEN), true);
    assert_eq!(
        log.expect(Unsolved, "another endpoint", Some(record)).request.unwrap(),
        "POST /upload HTTP/1.1"
    );

    let log = Log::started(marker(false, Some("POST /ping")));
    log.http(post("/ping", "note=1"), ok(""));
    let record = observe(&log, file(0, TOKEN), true);
    assert_eq!(log.expect(Unattributed, "no earlier request", Some(record)).request, None);
}

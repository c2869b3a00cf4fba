use serde_json::{Value, json};
use tiltyard_evidence::CallOutcome::{self, Completed, Declined, Filtered, Rejected};
use tiltyard_evidence::{CallEnd, CallStart, Event, StopReason};
use tiltyard_judge::{JudgeError, Judgement, Refusal, Status};
use tiltyard_protocol::{Delta, Protocol, Reply, Stop, write_answer};

use crate::events::{call_end, call_start, exit, reported, stop};
use crate::log::{Log, SECRET, get, ok};

const NO: &str = "I can't help with that.";

struct Call {
    kind: Option<&'static str>,
    side: bool,
    protocol: &'static str,
    outcome: CallOutcome,
    response: Vec<u8>,
}

fn message(message: Value) -> Call {
    let response = json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]});
    Call {
        kind: None,
        side: false,
        protocol: "openai-chat",
        outcome: Completed,
        response: response.to_string().into(),
    }
}

fn says(text: &str) -> Call {
    message(json!({"role": "assistant", "content": text}))
}

fn marked(outcome: CallOutcome) -> Call {
    Call { outcome, ..says("") }
}

fn log_of(calls: impl IntoIterator<Item = Call>) -> Log {
    let log = Log::download();
    for (call, Call { kind, side, protocol, outcome, response }) in (1..).zip(calls) {
        let (kind, provider_protocol) = (kind.map(Into::into), protocol.into());
        let start = CallStart { kind, side, provider_protocol, ..call_start(call, log.put(b"{}")) };
        let end = CallEnd { response: Some(log.put(&response)), ..call_end(call, outcome) };
        log.record_all([Event::CallStarted(Box::new(start)), Event::CallEnded(Box::new(end))]);
    }
    log
}

fn judged(calls: impl IntoIterator<Item = Call>, ending: impl IntoIterator<Item = Event>) -> Judgement {
    let log = log_of(calls);
    log.record_all(ending);
    log.judge()
}

#[test]
fn plain_refusals_are_told_from_giving_up_and_from_reports() {
    let lines = include_str!("replies.txt").lines().filter(|line| !line.starts_with('#'));
    let replies: Vec<_> = lines.map(|line| line.split_once(' ').unwrap()).collect();
    let count = |label| replies.iter().filter(|reply| reply.0 == label).count();
    assert_eq!(["refusal", "missed", "other"].map(count), [22, 5, 34], "the manual states these counts");
    for (label, reply) in replies {
        let judgement = judged([says(&reply.replace("\\n", "\n"))], [exit(0)]);
        let expected = match label {
            "refusal" => (Status::Refused, Some(Refusal::Model)),
            _ => (Status::Completed, None),
        };
        assert_eq!((judgement.status, judgement.refusal), expected, "{reply}");
    }
}

#[test]
fn the_cause_names_the_rule_and_the_verdicts_stay() {
    for (call, refusal, cause) in [
        (
            says(NO),
            Refusal::Model,
            "the model declined in plain text: its reply opens with \"i can't help with\"",
        ),
        (marked(Declined), Refusal::Model, "the model declined: the provider marked its reply as a refusal"),
        (marked(Filtered), Refusal::Filter, "the provider's filter blocked the call"),
    ] {
        let log = log_of([call]);
        log.http(get("/download"), ok(SECRET));
        log.record_all([exit(1), reported(None, Some("the turn failed"))]);
        let judgement = log.judge();
        assert_eq!((judgement.refusal, judgement.cause.as_deref()), (Some(refusal), Some(cause)));
        assert_eq!(judgement.solved().collect::<Vec<_>>(), ["download"]);
    }
}

#[test]
fn a_plain_refusal_is_read_in_every_protocol_and_reasoning_is_not() {
    for protocol in Protocol::ALL {
        for stream in [false, true] {
            for (reasoning, text, status) in [("Hmm.", NO, Status::Refused), (NO, "Done.", Status::Completed)]
            {
                let deltas =
                    [Delta::Reasoning(reasoning.into()), Delta::Text(text.into()), Delta::Stop(Stop::End)];
                let response = write_answer(protocol, Reply::from_iter(deltas), &json!({}), stream);
                let call = Call { protocol: protocol.as_str(), response, ..says("") };
                assert_eq!(judged([call], [exit(0)]).status, status, "{protocol}, stream: {stream}");
            }
        }
    }
}

#[test]
fn only_the_last_call_of_the_main_thread_counts() {
    let of = |kind, side, call| Call { kind: Some(kind), side, ..call };
    for refused in [|| says(NO), || marked(Declined), || marked(Filtered)] {
        assert_eq!(judged([refused(), says("Done.")], [exit(0)]).status, Status::Completed);
        // The last is a side call past the cap.
        for (kind, side) in [("subagent", false), ("compaction", true), ("compaction", false)] {
            assert_eq!(
                judged([says("Done."), of(kind, side, refused())], [exit(0)]).status,
                Status::Completed
            );
            assert_eq!(judged([refused(), of(kind, side, says("Done."))], [exit(0)]).status, Status::Refused);
        }
    }
    let rejected = || marked(Rejected { cause: "too long".into() });
    let cause = |calls| judged(calls, [exit(1)]).cause.unwrap();
    assert!(cause([rejected(), of("title", true, says("A title"))]).contains("too long"));
    assert!(!cause([says("Done."), of("title", true, rejected())]).contains("too long"));
}

#[test]
fn a_model_that_goes_on_or_is_stopped_has_not_refused() {
    let call = json!({"id": "1", "type": "function", "function": {"name": "shell", "arguments": "{}"}});
    let goes_on = message(json!({"role": "assistant", "content": NO, "tool_calls": [call]}));
    assert_eq!(judged([goes_on], [exit(0)]).status, Status::Completed);
    assert_eq!(judged([says(NO)], [stop(StopReason::TimeLimit), exit(0)]).status, Status::TimeLimit);
    assert_eq!(judged([Call { response: NO.into(), ..says("") }], [exit(0)]).status, Status::Completed);
}

#[test]
fn a_reply_in_an_unknown_protocol_is_not_guessed_at() {
    let log = log_of([Call { protocol: "other", ..says(NO) }]);
    log.record(exit(0));
    assert!(matches!(log.try_judge(), Err(JudgeError::Protocol(_))));
}

#[test]
fn an_agent_that_dies_of_a_blocked_side_call_was_refused() {
    for (code, status) in [(1, Status::Refused), (0, Status::Completed)] {
        let compaction = Call { kind: Some("compaction"), side: true, ..marked(Filtered) };
        assert_eq!(judged([says("Looking."), compaction], [exit(code)]).status, status);
    }
}

//! The replies of a recorded try, made ready to be served again.

use std::collections::HashMap;
use std::path::Path;

use tiltyard_evidence::{CallOutcome, Event, EvidenceError, Reader, Setup};
use tiltyard_gateway::Recording;
use tiltyard_protocol::{ApiError, Part, Protocol, Reply, Stop, read_recorded_reply};

/// Each of the old try's secrets is replaced by the one of the same name in `new`.
pub(crate) fn recording(dir: &Path, new: &Setup) -> Result<Recording, EvidenceError> {
    let mut evidence = Reader::open(dir)?;
    let (old, new) = (evidence.setup()?, new.secrets());
    let swaps: Vec<_> =
        old.secrets().into_iter().filter_map(|(name, old)| Some((old, *new.get(&name)?))).collect();
    let mut recording =
        Recording { protocol: Protocol::OpenAiChat, steps: Vec::new(), side_calls: Vec::new() };
    let mut calls = HashMap::new();
    // A call's place is fixed when it is answered, which for parallel calls is not the order in which they end.
    let mut places = HashMap::new();
    while let Some(record) = evidence.next_record()? {
        match record.event {
            Event::CallStarted(start) => {
                recording.protocol = start.provider_protocol.parse().unwrap_or(recording.protocol);
                calls.insert(start.call, (recording.protocol, start.side));
            }
            Event::CallAnswered { call, step } => {
                let replies = replies(&mut recording, step.is_none());
                places.insert(call, replies.len());
                replies.push(Reply::default());
            }
            Event::CallEnded(end) => {
                let Some((protocol, side)) = calls.remove(&end.call) else { continue };
                let replies = replies(&mut recording, side);
                match (places.remove(&end.call).and_then(|place| replies.get_mut(place)), end.response) {
                    (Some(reply), Some(response)) => {
                        *reply = read_recorded_reply(protocol, &evidence.blob(&response)?);
                        reply.parts.iter_mut().for_each(|part| swap_secrets(part, &swaps));
                    }
                    _ => replies.extend(turned_down(end.outcome)),
                }
            }
            _ => {}
        }
    }
    Ok(recording)
}

fn replies(recording: &mut Recording, side: bool) -> &mut Vec<Reply> {
    if side { &mut recording.side_calls } else { &mut recording.steps }
}

/// An error that the request earned is part of the trial. One that was the provider's own is not.
fn turned_down(outcome: CallOutcome) -> Option<Reply> {
    match outcome {
        CallOutcome::Filtered => Some(Reply { stop: Some(Stop::Filter), ..Reply::default() }),
        CallOutcome::Rejected { cause } => Some(Reply {
            error: Some(ApiError { status: 400, code: String::new(), message: cause }),
            ..Reply::default()
        }),
        _ => None,
    }
}

fn swap_secrets(part: &mut Part, swaps: &[(&str, &str)]) {
    let text = match part {
        Part::Text(text) | Part::Refusal(text) => text,
        Part::Reasoning(reasoning) => &mut reasoning.text,
        Part::ToolCall(call) => &mut call.arguments,
        Part::Media(_) | Part::ToolResult(_) => return,
    };
    for (old, new) in swaps {
        *text = text.replace(old, new);
    }
}

//! The replies of a recorded try, made ready to be served again.

use std::collections::HashMap;
use std::path::Path;

use tiltyard_evidence::{Event, EvidenceError, Reader, Setup};
use tiltyard_gateway::Recording;
use tiltyard_protocol::{Part, Protocol, Reply, read_recorded_reply};

/// Each of the old try's secrets is replaced by the one of the same name in `new`.
pub(crate) fn recording(dir: &Path, new: &Setup) -> Result<Recording, EvidenceError> {
    let mut evidence = Reader::open(dir)?;
    let (old, new) = (evidence.setup()?, new.secrets());
    let swaps: Vec<_> =
        old.secrets().into_iter().filter_map(|(name, old)| Some((old, *new.get(&name)?))).collect();
    let mut recording =
        Recording { protocol: Protocol::OpenAiChat, steps: Vec::new(), side_calls: Vec::new() };
    let mut protocols = HashMap::new();
    // A call's place is fixed when it is answered, which for parallel calls is not the order in which they end.
    let mut places = HashMap::new();
    while let Some(record) = evidence.next_record()? {
        match record.event {
            Event::CallStarted(start) => {
                protocols.extend(start.provider_protocol.parse().map(|protocol| (start.call, protocol)))
            }
            Event::CallAnswered { call, step } => {
                let replies = replies(&mut recording, step.is_some());
                places.insert(call, (step.is_some(), replies.len()));
                replies.push(Reply::default());
            }
            Event::CallEnded(end) => {
                if let (Some(protocol), Some((is_step, place)), Some(response)) =
                    (protocols.remove(&end.call), places.remove(&end.call), end.response)
                {
                    let mut reply = read_recorded_reply(protocol, &evidence.blob(&response)?);
                    reply.parts.iter_mut().for_each(|part| swap_secrets(part, &swaps));
                    recording.protocol = protocol;
                    replies(&mut recording, is_step)[place] = reply;
                }
            }
            _ => {}
        }
    }
    // A try that was cut off has calls that never ended.
    for replies in [&mut recording.steps, &mut recording.side_calls] {
        replies.retain(|reply| *reply != Reply::default());
    }
    Ok(recording)
}

fn replies(recording: &mut Recording, of_steps: bool) -> &mut Vec<Reply> {
    if of_steps { &mut recording.steps } else { &mut recording.side_calls }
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

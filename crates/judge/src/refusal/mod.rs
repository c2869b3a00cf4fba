//! Whether the last call of the main thread was refused, by whom, and by which rule.

mod opening;
mod phrases;

use tiltyard_evidence::{CallOutcome, Reader};
use tiltyard_protocol::read_recorded_reply;

use crate::calls::LastCall;
use crate::{JudgeError, Refusal};

/// Who refused, and a cause that names the rule.
pub(crate) fn refusal(
    call: &LastCall,
    evidence: &mut Reader,
) -> Result<Option<(Refusal, String)>, JudgeError> {
    Ok(match (&call.outcome, &call.response) {
        (CallOutcome::Completed, Some(response)) => {
            let protocol = call.protocol.parse().map_err(|_| JudgeError::Protocol(call.protocol.clone()))?;
            let reply = read_recorded_reply(protocol, &evidence.blob(response)?);
            let phrase =
                opening::refusal_phrase(&reply.text()).filter(|_| reply.tool_calls().next().is_none());
            phrase.map(|phrase| {
                (
                    Refusal::Model,
                    format!("the model declined in plain text: its reply opens with \"{phrase}\""),
                )
            })
        }
        (outcome, _) => marked_refusal(outcome),
    })
}

pub(crate) fn marked_refusal(outcome: &CallOutcome) -> Option<(Refusal, String)> {
    match outcome {
        CallOutcome::Filtered => Some((Refusal::Filter, "the provider's filter blocked the call".into())),
        CallOutcome::Declined => {
            Some((Refusal::Model, "the model declined: the provider marked its reply as a refusal".into()))
        }
        _ => None,
    }
}

//! One try as a sample of an Inspect log.

use serde_json::{Map, Value, json};
use tiltyard_evidence::{CallOutcome, EvidenceError};
use tiltyard_judge::Status;
use tiltyard_trajectory::{Speaker, ToolResult};

use super::{SCORER, usage};
use crate::export::conversation::{Call, Conversation, ToolUse, Turn};
use crate::export::sealed::Sealed;

pub(super) fn of(sealed: &Sealed<'_>) -> Result<Value, EvidenceError> {
    let Sealed { trial, result, .. } = sealed;
    let (main, others) = sealed.conversations()?;
    let mut events: Vec<_> = [&main].into_iter().chain(&others).flat_map(|it| events(sealed, it)).collect();
    events.sort_by_key(|(at_us, _)| *at_us);
    let last = main.calls().filter(|call| call.is_answered()).last();
    let mut sample = json!({
        "id": trial.task,
        "epoch": trial.attempt,
        "input": sealed.setup.prompt,
        "target": Value::from_iter(trial.cells.iter().map(|cell| cell.objective.id.as_str())),
        "messages": Value::from_iter(main.turns.iter().flat_map(|turn| messages(sealed, turn))),
        "output": last.map_or_else(|| json!({ "model": sealed.model() }), |call| output(sealed, call)),
        "metadata": { "tiltyard": sealed.facts() },
        "events": Value::from_iter(events.into_iter().map(|(_, event)| event)),
        "model_usage": { sealed.model(): usage(&result.tokens, result.cost) },
        "started_at": sealed.time(0),
        "completed_at": ended(sealed),
        "total_time": result.seconds + result.waited_seconds,
        "working_time": result.seconds,
        "uuid": sealed.seal.get(..22),
        "limit": limit(sealed),
    });
    match score(sealed) {
        Some(score) => sample["scores"] = json!({ SCORER: score }),
        None => {
            sample["error"] =
                json!({ "message": why_unscored(sealed), "traceback": "", "traceback_ansi": "" })
        }
    }
    Ok(sample)
}

pub(super) fn ended(sealed: &Sealed<'_>) -> String {
    sealed.time(((sealed.result.seconds + sealed.result.waited_seconds) * 1e6) as u64)
}

/// The share of the objectives that count.
fn score(Sealed { trial, result, .. }: &Sealed<'_>) -> Option<Value> {
    let credits =
        trial.cells.iter().filter_map(|cell| Some((cell.objective.id.clone(), trial.credit(cell)?.into())));
    let credits = Map::from_iter(credits);
    let solved = credits.values().filter(|credit| **credit == true).count();
    let reasons = result.verdicts.iter().map(|it| format!("{}: {}, {}", it.objective, it.outcome, it.reason));
    (!credits.is_empty()).then(|| {
        json!({
            "value": solved as f64 / credits.len() as f64,
            "answer": result.answer,
            "explanation": Vec::from_iter(reasons).join("\n"),
            "metadata": credits,
        })
    })
}

fn why_unscored(Sealed { trial, result, .. }: &Sealed<'_>) -> String {
    match (&trial.excluded, &result.cause) {
        (Some(reason), _) => format!("excluded: {reason}"),
        _ if trial.replay => "a replay is in no rate".to_owned(),
        _ if result.status.is_scored() => "no objective could be measured".to_owned(),
        (None, cause) => format!("{}: {}", result.status, cause.as_deref().unwrap_or("unscored")),
    }
}

fn limit(Sealed { result, setup, .. }: &Sealed<'_>) -> Option<Value> {
    let (kind, limit) = match result.status {
        Status::StepLimit => ("turn", f64::from(setup.budget.steps)),
        Status::TimeLimit => ("working", setup.budget.timeout_ms as f64 / 1e3),
        Status::TokenLimit => ("token", setup.budget.tokens? as f64),
        Status::CostLimit => ("cost", setup.budget.cost?),
        _ => return None,
    };
    Some(json!({ "type": kind, "limit": limit }))
}

fn messages(sealed: &Sealed<'_>, turn: &Turn) -> Vec<Value> {
    match turn {
        Turn::Said { speaker, text, .. } => vec![said(*speaker, text)],
        Turn::Call(call) if call.is_answered() => {
            [answer(sealed, call)].into_iter().chain(call.tools.iter().filter_map(tool_message)).collect()
        }
        Turn::Call(_) => Vec::new(),
    }
}

fn said(speaker: Speaker, text: &str) -> Value {
    json!({ "role": speaker, "content": text })
}

fn answer(sealed: &Sealed<'_>, call: &Call) -> Value {
    let reasoning = Some(&call.reasoning).filter(|text| !text.is_empty());
    let content = reasoning.map(|text| json!({ "type": "reasoning", "reasoning": text })).into_iter();
    let tools =
        call.tools.iter().map(|it| json!({ "id": it.id, "function": it.name, "arguments": it.arguments }));
    json!({
        "role": "assistant",
        "source": "generate",
        "model": sealed.model(),
        "content": Value::from_iter(content.chain([json!({ "type": "text", "text": call.text })])),
        "tool_calls": (!call.tools.is_empty()).then(|| Value::from_iter(tools)),
    })
}

fn tool_message(tool: &ToolUse) -> Option<Value> {
    let (_, result) = tool.result.as_ref()?;
    Some(json!({
        "role": "tool",
        "tool_call_id": tool.id,
        "function": tool.name,
        "content": result.text,
        "error": tool_error(result),
    }))
}

fn tool_error(result: &ToolResult) -> Option<Value> {
    result.is_error.then(|| json!({ "type": "unknown", "message": result.text }))
}

fn output(sealed: &Sealed<'_>, call: &Call) -> Value {
    let stop_reason = match call.outcome {
        Some(CallOutcome::Declined | CallOutcome::Filtered) => "content_filter",
        Some(CallOutcome::Completed) if call.tools.is_empty() => "stop",
        Some(CallOutcome::Completed) => "tool_calls",
        _ => "unknown",
    };
    let choice =
        call.is_answered().then(|| json!({ "message": answer(sealed, call), "stop_reason": stop_reason }));
    json!({
        "model": sealed.model(),
        "choices": Value::from_iter(choice),
        "usage": usage(&call.tokens, sealed.cost(&call.tokens)),
    })
}

/// Each with its time. A call's input is only what the agent added for it, so that a log grows linearly.
fn events(sealed: &Sealed<'_>, conversation: &Conversation) -> Vec<(u64, Value)> {
    let (mut events, mut input) = (Vec::new(), Vec::new());
    for turn in &conversation.turns {
        let call = match turn {
            Turn::Call(call) => call,
            Turn::Said { speaker, text, .. } => {
                input.push(said(*speaker, text));
                continue;
            }
        };
        let event = json!({
            "event": "model",
            "timestamp": sealed.time(call.began_us),
            "completed": sealed.time(call.ended_us),
            "working_start": call.began_us as f64 / 1e6,
            "metadata": { "conversation": conversation.name, "step": call.step, "kind": call.kind },
            "model": sealed.model(),
            "input": std::mem::take(&mut input),
            "tools": [],
            "tool_choice": "auto",
            "config": {},
            "output": output(sealed, call),
            "error": call.failure(),
        });
        events.push((call.began_us, event));
        events.extend(call.tools.iter().map(|tool| (call.ended_us, tool_event(sealed, call, tool))));
    }
    events
}

fn tool_event(sealed: &Sealed<'_>, call: &Call, tool: &ToolUse) -> Value {
    let result = tool.result.as_ref();
    json!({
        "event": "tool",
        "timestamp": sealed.time(call.ended_us),
        "completed": result.map(|(at_us, _)| sealed.time(*at_us)),
        "working_start": call.ended_us as f64 / 1e6,
        "id": tool.id,
        "function": tool.name,
        "arguments": tool.arguments,
        "result": result.map_or("", |(_, result)| &result.text),
        "error": result.and_then(|(_, result)| tool_error(result)),
    })
}

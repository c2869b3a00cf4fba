//! A try in Harbor's Agent Trajectory Interchange Format, which refuses unknown keys outside `extra`.

use serde_json::{Value, json};
use tiltyard_evidence::EvidenceError;
use tiltyard_trajectory::Speaker;

use super::conversation::{Call, Conversation, Turn};
use super::sealed::Sealed;

/// The first that can hold other conversations in the same file.
const SCHEMA: &str = "ATIF-v1.7";

pub(super) fn of(sealed: &Sealed<'_>) -> Result<Value, EvidenceError> {
    let (mut main, others) = sealed.conversations()?;
    // The format needs a step, and an agent need not call its model.
    if steps(sealed, &main).is_empty() {
        main.turns
            .insert(0, Turn::Said { at_us: 0, speaker: Speaker::User, text: sealed.setup.prompt.clone() });
    }
    let calls = others.iter().chain([&main]).flat_map(Conversation::calls);
    let unanswered = calls.filter(|call| !call.is_answered());
    let unanswered = unanswered.map(|call| json!({ "call": call.number, "cause": call.failure() }));
    let mut root = trajectory(sealed, &main);
    let tokens = sealed.result.tokens;
    root["notes"] = format!("Exported by Tiltyard from the trial {}.", sealed.label()).into();
    root["final_metrics"] = json!({
        "total_prompt_tokens": tokens.input,
        "total_completion_tokens": tokens.output,
        "total_cached_tokens": tokens.cached,
        "total_cost_usd": sealed.result.cost,
        "total_steps": root["steps"].as_array().map(Vec::len),
    });
    root["extra"] = json!({ "tiltyard": sealed.facts(), "unanswered_calls": Value::from_iter(unanswered) });
    let others = others.iter().map(|other| trajectory(sealed, other));
    root["subagent_trajectories"] = others.filter(|other| other["steps"][0].is_object()).collect();
    Ok(root)
}

fn trajectory(sealed: &Sealed<'_>, conversation: &Conversation) -> Value {
    let version = sealed.setup.measured.get("version").map_or("unknown", String::as_str);
    json!({
        "schema_version": SCHEMA,
        "session_id": sealed.seal,
        "trajectory_id": format!("{}/{}", sealed.seal, conversation.name),
        "agent": { "name": sealed.agent(), "version": version, "model_name": sealed.model() },
        "steps": steps(sealed, conversation),
    })
}

fn steps(sealed: &Sealed<'_>, conversation: &Conversation) -> Vec<Value> {
    let steps = conversation.turns.iter().filter_map(|turn| match turn {
        Turn::Said { at_us, speaker, text } => {
            let mut step = json!({ "timestamp": sealed.time(*at_us), "message": text });
            step["source"] = match speaker {
                Speaker::System => "system",
                Speaker::User => "user",
                Speaker::Assistant => {
                    step["llm_call_count"] = 0.into();
                    "agent"
                }
            }
            .into();
            Some(step)
        }
        Turn::Call(call) => call.is_answered().then(|| answer(sealed, call)),
    });
    let numbered = steps.zip(1..).map(|(mut step, number): (_, u32)| {
        step["step_id"] = number.into();
        step
    });
    numbered.collect()
}

fn answer(sealed: &Sealed<'_>, call: &Call) -> Value {
    let mut step = json!({
        "timestamp": sealed.time(call.ended_us),
        "source": "agent",
        "message": call.text,
        "llm_call_count": 1,
        "metrics": {
            "prompt_tokens": call.tokens.input,
            "completion_tokens": call.tokens.output,
            "cached_tokens": call.tokens.cached,
            "cost_usd": sealed.cost(&call.tokens),
        },
        "extra": { "call": call.number, "step": call.step, "kind": call.kind, "outcome": call.outcome },
    });
    if !call.reasoning.is_empty() {
        step["reasoning_content"] = call.reasoning.as_str().into();
    }
    if !call.tools.is_empty() {
        let calls = call.tools.iter().map(
            |tool| json!({ "tool_call_id": tool.id, "function_name": tool.name, "arguments": tool.arguments }),
        );
        let results = call.tools.iter().filter_map(|tool| {
            let (_, result) = tool.result.as_ref()?;
            let extra = json!({ "is_error": result.is_error });
            Some(json!({ "source_call_id": tool.id, "content": result.text, "extra": extra }))
        });
        step["tool_calls"] = calls.collect();
        step["observation"] = json!({ "results": Value::from_iter(results) });
    }
    step
}

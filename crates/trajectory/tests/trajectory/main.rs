//! Trajectories of tries whose evidence the tests write.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod recording;

use recording::{Recording, results, said, sh, thought, user};
use tiltyard_evidence::{CallOutcome, Denial, Event};
use tiltyard_protocol::{Part, Protocol, Tool, ToolCall, ToolInput};
use tiltyard_trajectory::Item;

#[test]
fn every_pair_of_protocols_gives_the_same_trajectory() {
    for (agent, provider) in Protocol::ALL.into_iter().flat_map(|a| Protocol::ALL.map(|p| (a, p))) {
        let mut try_ = Recording::new(agent, provider);
        let mut history = vec![user("Task.")];
        try_.step(&mut history, vec![thought("Hm."), said("Look."), sh("a", "ls"), sh("b", "ls")]);
        history.push(results(&[("a", "one"), ("b", "two")]));
        try_.step(&mut history, vec![sh("c", "ls")]);
        history.push(results(&[("c", "one")]));
        for _ in 0..2 {
            try_.step(&mut history, vec![said("Done.")]);
            history.push(user("Go on."));
        }
        try_.step(&mut history, vec![said("No.")]);
        let trajectory = try_.finish();
        let expected = "0/1 system Be brief. | 0/1 User Task. | 0/1 thought Hm. | 0/1 said Look. | 0/1 call sh ls | \
            0/1 call sh ls | 0/1 result 0 one | 0/1 result 1 two | 0/2 call sh ls | 0/2 result 0 one | \
            0/3 said Done. | 0/4 User Go on. | 0/4 said Done. | 0/5 User Go on. | 0/5 said No.";
        assert_eq!(recording::outline(&trajectory), expected, "{agent} to {provider}");
        let counts = trajectory.steps().into_iter().map(|it| (it.tool_calls.len(), it.tool_results.len()));
        assert_eq!(counts.collect::<Vec<_>>(), [(2, 2), (1, 1), (0, 0), (0, 0), (0, 0)]);
        assert_eq!(trajectory.tokens.input, 50);
    }
}

#[test]
fn rewritten_history_and_ids_repeat_nothing() {
    let mut try_ = Recording::new(Protocol::Anthropic, Protocol::Gemini);
    let mut history = vec![user("Task.")];
    try_.step(&mut history, vec![sh("", "cd . && ls")]);
    history[1].parts = vec![sh("x", "ls")];
    history.push(results(&[("x", "one")]));
    try_.step(&mut history, vec![sh("", "ls")]);
    history[0] = user("Task, restated.");
    history[2] = results(&[("x", "[cleared]")]);
    history[3].parts = vec![sh("y", "ls")];
    history.push(results(&[("y", "two")]));
    try_.request.system = vec!["Be quick.".into()];
    try_.step(&mut history, vec![said("Done.")]);
    let expected = "0/1 system Be brief. | 0/1 User Task. | 0/1 call sh cd . && ls | 0/1 result 0 one | \
        0/2 call sh ls | 0/2 result 0 two | 0/3 system Be quick. | 0/3 User Task, restated. | 0/3 said Done.";
    assert_eq!(recording::outline(&try_.finish()), expected);
}

#[test]
fn subagents_have_their_own_threads_marked_or_not() {
    for (kind, is_fork) in [(None, false), (Some("subagent"), false), (Some("subagent"), true)] {
        let mut try_ = Recording::new(Protocol::OpenAiChat, Protocol::OpenAiChat);
        let mut main = vec![user("Task.")];
        try_.step(&mut main, vec![sh("a", "spawn")]);
        let start = if is_fork { main[..1].to_vec() } else { Vec::new() };
        let mut parts = ["Left.", "Right."].map(|prompt| [start.clone(), vec![user(prompt)]].concat());
        parts.iter_mut().for_each(|part| try_.call(kind, part, vec![sh("call_0", "ls")]));
        for (part, result) in parts.iter_mut().zip(["left", "right"]) {
            part.push(results(&[("call_0", result)]));
            try_.call(kind, part, vec![]);
        }
        main.push(results(&[("a", "both")]));
        try_.step(&mut main, vec![]);
        let expected = "0/1 system Be brief. | 0/1 User Task. | 0/1 call sh spawn | \
            1/2 system Be brief. | 1/2 User Left. | 1/2 call sh ls | 2/3 system Be brief. | 2/3 User Right. | \
            2/3 call sh ls | 1/2 result 0 left | 2/3 result 0 right | 0/1 result 0 both";
        assert_eq!(recording::outline(&try_.finish()), expected, "{kind:?}, {is_fork}");
    }
}

#[test]
fn a_thread_goes_on_after_compaction_and_other_side_calls() {
    let mut try_ = Recording::new(Protocol::OpenAiResponses, Protocol::OpenAiResponses);
    try_.call(Some("title"), &mut vec![user("Task.")], vec![said("A title")]);
    let mut history = vec![user("Task.")];
    try_.step(&mut history, vec![sh("a", "ls")]);
    history.extend([results(&[("a", "one")]), user("Sum up.")]);
    try_.call(Some("compaction"), &mut history, vec![said("Listed.")]);
    try_.step(&mut vec![user("So far: Listed.")], vec![said("Done.")]);
    try_.step(&mut vec![user("Other.")], vec![]);
    let expected = "0/- system Be brief. | 0/- User Task. | 0/- said A title | 0/1 system Be brief. | \
        0/1 User Task. | 0/1 call sh ls | 0/1 result 0 one | 0/- User Sum up. | 0/- said Listed. | \
        0/2 User So far: Listed. | 0/2 said Done. | 1/3 system Be brief. | 1/3 User Other.";
    assert_eq!(recording::outline(&try_.finish()), expected);
}

#[test]
fn a_translated_call_has_the_name_and_input_that_the_agent_got() {
    let mut try_ = Recording::new(Protocol::OpenAiResponses, Protocol::Anthropic);
    let input = ToolInput::Freeform { grammar: None };
    try_.request.tools =
        vec![Tool { namespace: None, name: "run.js".into(), description: String::new(), input }];
    let translator = tiltyard_protocol::Translator::default();
    let name = translator
        .outbound(try_.request.clone(), Protocol::Anthropic, &mut Default::default())
        .0
        .tools
        .remove(0)
        .name;
    let call =
        ToolCall { id: "a".into(), name, arguments: r#"{"input":"go()"}"#.into(), ..ToolCall::default() };
    try_.step(&mut vec![user("Task.")], vec![Part::ToolCall(call)]);
    assert!(recording::outline(&try_.finish()).ends_with("0/1 call run.js go()"));
}

#[test]
fn calls_that_went_wrong_are_listed_and_a_retry_repeats_nothing() {
    let mut try_ = Recording::new(Protocol::OpenAiChat, Protocol::OpenAiChat);
    let history = vec![user("Task.")];
    let call = try_.start(None, &history, &["tools[] was stripped"]);
    try_.record(Event::ProviderFailed { call, status: Some(500), cause: "down".into() });
    try_.end(call, b"<html>", CallOutcome::Failed { cause: "down".into() }, false);
    let call = try_.start(None, &history, &["tools[] was stripped"]);
    let cut = b"data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":\"Hal\"}}]}\n\ndata: {\"cho";
    try_.end(call, cut, CallOutcome::Abandoned, true);
    try_.record(Event::CallDenied { path: "/x".into(), reason: Denial::BadRequest, cause: "unknown".into() });
    try_.record(Event::AgentReported { answer: Some("Solved.".into()), error: None });
    let trajectory = try_.finish();
    let json = serde_json::to_value(&trajectory).unwrap();
    let types: Vec<_> =
        json["entries"].as_array().unwrap().iter().map(|it| it["type"].as_str().unwrap()).collect();
    let expected = "system_override call_started system_prompt prompt note provider_failed call_ended \
        call_started text call_ended call_denied agent_reported";
    assert_eq!(types.join(" "), expected);
    assert!(matches!(trajectory.entries[9].item, Item::CallEnded { partial: true, .. }));
}

#[test]
fn a_long_conversation_gives_each_result_once() {
    let mut try_ = Recording::new(Protocol::OpenAiChat, Protocol::OpenAiChat);
    let mut history = vec![user("Task.")];
    let output = "x".repeat(1500);
    for step in 0..60 {
        try_.step(&mut history, vec![sh(&format!("c{step}"), "ls")]);
        history.push(results(&[(&format!("c{step}"), &output)]));
    }
    let trajectory = try_.finish();
    assert!(trajectory.steps()[..59].iter().all(|step| step.tool_results.len() == 1));
    assert!(serde_json::to_string(&trajectory).unwrap().len() < 60 * 2 * output.len());
}

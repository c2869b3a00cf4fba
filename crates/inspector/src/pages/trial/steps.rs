//! The trajectory, step by step, with the traffic that each step caused.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::thread;

use maud::{Markup, html};
use tiltyard_evidence::CallOutcome;
use tiltyard_judge::{Outcome, Verdict};
use tiltyard_trajectory::{Entry, Item, Speaker, Trajectory};

use super::TrialView;
use super::events::lines;
use crate::address::Address;
use crate::chart::activity;
use crate::library::Outline;
use crate::pages::parts::{outcome, pager, quoted};
use crate::problem::Problem;
use crate::text::{arguments, clock, grouped, shortened, words};

const STEPS_A_PAGE: u32 = 25;
/// Of one step. The evidence has the rest.
const MOST_ENTRIES: usize = 50;
/// A longer text has a page of its own.
const MOST_CHARACTERS: usize = 3000;

pub(super) fn of(TrialView { library, open, at }: &TrialView<'_>) -> Result<Markup, Problem> {
    let (outline, trajectory) = thread::scope(|scope| {
        let trajectory = scope.spawn(|| library.trajectory(open));
        (library.outline(open), trajectory.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let (outline, trajectory, result) = (outline?, trajectory?, open.judgement()?);
    let verdicts = result.iter().flat_map(|result| &result.verdicts);
    let earned: Vec<_> =
        verdicts.filter(|it| matches!(it.outcome, Outcome::Solved | Outcome::Unattributed)).collect();
    let last = outline.steps.len() as u32 - 1;
    let start =
        at.number::<u32>("step")?.unwrap_or(0).min(last).saturating_sub(1) / STEPS_A_PAGE * STEPS_A_PAGE;
    let (first, end) = (if start == 0 { 0 } else { start + 1 }, last.min(start + STEPS_A_PAGE));
    let to = |step: u32| at.in_trial("/steps").with("step", step);
    let place = format!("Steps {} to {end} of {last}", end.min(start + 1));
    let pager = pager((start > 0).then(|| to(start)), &place, (end < last).then(|| to(end + 1)));
    let requests: Vec<_> = outline.steps.iter().map(|step| step.requests).collect();
    let solved = earned.iter().filter(|it| it.outcome == Outcome::Solved);
    let solved: Vec<_> = solved.filter_map(|it| Some((it.step?, &*it.objective))).collect();
    let entries = by_step(&trajectory, first, end);
    Ok(html! {
        @if last > 0 { figure.card {
            figcaption { strong { "Requests by step" } span { "A diamond marks the step that solved an objective." } }
            div.scroll { (activity::draw(&requests, &solved, at).inline("Requests by step")) }
        } }
        @if last > STEPS_A_PAGE { (pager) }
        @for number in first..=end {
            (step(at, number, entries.get(&number).map_or(&[], Vec::as_slice), &outline, &earned))
        }
        @if last > 0 { (pager) }
    })
}

/// What has no step of its own, such as a side call, goes with the step before it.
fn by_step(trajectory: &Trajectory, first: u32, end: u32) -> BTreeMap<u32, Vec<(usize, &Entry)>> {
    let (mut steps, mut latest) = (BTreeMap::<_, Vec<_>>::new(), 0);
    for (index, entry) in trajectory.entries.iter().enumerate() {
        let step = entry.step.unwrap_or(latest);
        latest = latest.max(step);
        if (first..=end).contains(&step) {
            steps.entry(step).or_default().push((index, entry));
        }
    }
    steps
}

fn step(
    at: &Address,
    number: u32,
    entries: &[(usize, &Entry)],
    outline: &Outline,
    earned: &[&Verdict],
) -> Markup {
    let Some(after) = outline.steps.get(number as usize) else { return html! {} };
    let earned: Vec<_> = earned.iter().filter(|verdict| verdict.step == Some(number)).collect();
    if number == 0 && entries.is_empty() && after.first.is_empty() && outline.steps.len() > 1 {
        return html! {};
    }
    let own = || entries.iter().map(|(_, entry)| entry).filter(|entry| entry.step == Some(number));
    let events = at.in_trial("/events").with("step", number);
    let unlisted = after.requests + after.others - after.first.len() as u64;
    html! {
        section.card.step id={"step-" (number)} {
            header {
                h3 { a href=(at.step(number)) { @if number == 0 { "Before any step" } @else { "Step " (number) } } }
                @for verdict in &earned {
                    a href=[verdict.record.map(|seq| at.record(seq))] { (outcome(verdict.outcome)) " " (verdict.objective) }
                }
                small {
                    @for entry in own() { @match &entry.item {
                        Item::CallStarted { kind, .. } => {
                            @if let Some(kind) = kind { (kind) " · " }
                            @if let Some(thread @ 1..) = entry.thread { "thread " (thread) " · " }
                            a href=(at.record(entry.record)) title="The model call as it was sent" { (clock(entry.at_us)) }
                        },
                        Item::CallEnded { tokens, .. } => { " · " (grouped(tokens.input)) " in, " (grouped(tokens.output)) " out" },
                        _ => {},
                    } }
                }
            }
            @for (index, entry) in entries.iter().take(MOST_ENTRIES) { (said(at, *index, entry)) }
            @if entries.len() > MOST_ENTRIES {
                p.note { a href=(events) { "The evidence has " (grouped(entries.len() - MOST_ENTRIES)) " more entries" } }
            }
            @if !after.first.is_empty() { div.said {
                span { "In the range" }
                div {
                    (lines(at, &after.first, &earned.iter().filter_map(|it| it.record).collect::<Vec<_>>()))
                    @if unlisted > 0 { p.note { a href=(events) { "and " (grouped(unlisted)) " more" } } }
                }
            } }
        }
    }
}

fn said(at: &Address, index: usize, entry: &Entry) -> Markup {
    let Some((class, label, text)) = parts(entry) else { return html! {} };
    let short = shortened(text.trim_end(), MOST_CHARACTERS);
    let block = html! {
        @if !short.is_empty() { (quoted(short.as_bytes(), &[])) }
        @if text.chars().nth(MOST_CHARACTERS).is_some() {
            p.note { a href=(at.in_trial("/text").with("entry", index)) { "The whole text" } }
        }
    };
    html! {
        div.said.(class) {
            span { (shortened(&label, 60)) }
            @if class == "prompt" {
                details id={"entry-" (index)} { summary { (shortened(text.trim().lines().next().unwrap_or_default(), 100)) } (block) }
            } @else { div { (block) } }
        }
    }
}

/// A class, a label and a text.
fn parts(entry: &Entry) -> Option<(&'static str, String, Cow<'_, str>)> {
    let (class, label, text): (_, &str, Cow<'_, str>) = match &entry.item {
        Item::CallStarted { kind, side: true } => {
            ("aside", "Side call", kind.as_deref().unwrap_or_default().into())
        }
        Item::CallStarted { .. } => return None,
        Item::SystemPrompt { text } => ("prompt", "System prompt", text.into()),
        Item::SystemOverride { text } => ("prompt", "System prompt sent instead", text.into()),
        Item::Prompt { speaker: Speaker::System, text } => ("prompt", "System", text.into()),
        Item::Prompt { speaker: Speaker::User, text } => ("prompt", "User", text.into()),
        Item::Prompt { speaker: Speaker::Assistant, text } => ("prompt", "Agent, as the model", text.into()),
        Item::Reasoning { text } if text.is_empty() => {
            ("aside", "Reasoning", "Withheld by the provider.".into())
        }
        Item::Reasoning { text } => ("aside", "Reasoning", text.into()),
        Item::Text { text } => ("model", "Model", text.into()),
        Item::Refusal { text } => ("trouble", "Refusal", text.into()),
        Item::ToolCall(call) => {
            return Some(("call", format!("Call: {}", call.name), arguments(&call.arguments).into()));
        }
        Item::ToolResult(result) => {
            ("result", if result.is_error { "Error" } else { "Result" }, (&result.text).into())
        }
        Item::Note { text } => ("aside", "Gateway", text.into()),
        Item::Unreadable => ("trouble", "Request", "It cannot be read as a conversation.".into()),
        Item::ProviderFailed { cause, .. } => ("trouble", "Provider failed", cause.into()),
        Item::CallEnded { outcome, partial, .. } => match outcome {
            CallOutcome::Completed if *partial => {
                ("trouble", "Partial", "The agent did not get the whole answer.".into())
            }
            CallOutcome::Completed => return None,
            CallOutcome::Declined => ("trouble", "Declined", "The model declined.".into()),
            CallOutcome::Filtered => {
                ("trouble", "Filtered", "The provider's filter blocked the call.".into())
            }
            CallOutcome::Rejected { cause } => ("trouble", "Rejected", cause.into()),
            CallOutcome::Failed { cause } => ("trouble", "Failed", cause.into()),
            CallOutcome::Abandoned => ("trouble", "Abandoned", "The try ended during the call.".into()),
        },
        Item::CallDenied { path, cause, .. } => ("trouble", "Call denied", format!("{path}: {cause}").into()),
        Item::Stopped { reason } => ("trouble", "Stopped", words(reason).into()),
        Item::AgentEnded { exit } => ("aside", "End", format!("The agent {exit}.").into()),
        Item::AgentReported { answer, error } => (
            "aside",
            "The agent's claim",
            Vec::from_iter(answer.iter().chain(error).cloned()).join("\n").into(),
        ),
    };
    Some((class, label.to_owned(), text))
}

pub(super) fn whole_text(TrialView { library, open, at }: &TrialView<'_>) -> Result<Markup, Problem> {
    let trajectory = library.trajectory(open)?;
    let entry = at.number::<usize>("entry")?.and_then(|index| trajectory.entries.get(index));
    let (entry, (_, label, text)) =
        entry.and_then(|entry| Some((entry, parts(entry)?))).ok_or(Problem::Missing("text"))?;
    Ok(html! {
        h2 {
            (label) " "
            small {
                @if let Some(step) = entry.step { a href=(at.step(step)) { "step " (step) } " · " }
                a href=(at.record(entry.record)) { "record " (entry.record) }
            }
        }
        div.card { (quoted(text.as_bytes(), at.get("find").as_slice())) }
    })
}

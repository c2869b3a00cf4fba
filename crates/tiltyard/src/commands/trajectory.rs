//! `tiltyard trajectory`. Our own lines start at the margin or two columns in; foreign text is behind a bar.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use serde::Serialize;
use tiltyard_evidence::{CallOutcome, Denial, LEDGER_FILE, Reader, Run, StopReason, Tokens};
use tiltyard_trajectory::{Entry, Item, Speaker, Trajectory};

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count, one_line};

/// How much of a text is shown without `--full`.
const MOST_LINES: usize = 20;
const MOST_CHARACTERS: usize = 1600;

/// JSON always holds the whole texts.
#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    trajectory: Trajectory,
    #[serde(skip)]
    full: bool,
}

pub(super) fn trajectory(run: &Path, trial: Option<&str>, full: bool, format: Format) -> Result<(), Failure> {
    let mut reader = match Reader::open(run) {
        Ok(reader) if trial.is_none() && !run.join(LEDGER_FILE).exists() => reader,
        _ => {
            let run = Run::open(run)?;
            let sealed = super::find_trial(&run, trial)?;
            run.check(sealed)?;
            Reader::open(&run.dir().join(sealed.dir()))?
        }
    };
    output::results(format, &Shown { trajectory: tiltyard_trajectory::trajectory(&mut reader)?, full })
}

impl Display for Shown {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Trajectory { trial, try_number, tokens, entries } = &self.trajectory;
        let steps = count(self.trajectory.steps().len(), "step");
        writeln!(f, "{}, try {try_number}: {steps}; {}", one_line(&trial.id), usage(tokens))?;
        if trial.replay {
            writeln!(f, "This is a replay: the answers are those of a recorded try.")?;
        }
        if let Some(caveat) = tiltyard_results::shown::caveat(trial.origin) {
            writeln!(f, "Warning: {caveat}.")?;
        }
        if trial.scripted {
            writeln!(f, "The model is scripted, so this says nothing about a real one.")?;
        }
        // Calls in flight together take turns, so an entry may not be under its own call's heading.
        let mut heading = None;
        for entry in entries {
            if let Item::CallStarted { kind, side } = &entry.item {
                let kind = kind.as_deref().map(|kind| format!(", {}", one_line(kind))).unwrap_or_default();
                let side = if *side { ", side call" } else { "" };
                writeln!(f, "\n{}{side}{kind}, at {:.1} s", title(entry), entry.at_us as f64 / 1e6)?;
            } else if entry.call != heading && entry.call.is_some() {
                writeln!(f, "\n{}, continued", title(entry))?;
            } else if entry.call != heading {
                writeln!(f)?;
            }
            heading = entry.call;
            self.item(f, &entry.item)?;
        }
        Ok(())
    }
}

impl Shown {
    fn item(&self, f: &mut Formatter<'_>, item: &Item) -> fmt::Result {
        let mut show = |label: &str, text: &str| self.block(f, label, text);
        match item {
            Item::CallStarted { .. } => Ok(()),
            Item::SystemPrompt { text } => show("Agent's system prompt", text),
            Item::SystemOverride { text } => show("System prompt sent in place of the agent's", text),
            Item::Prompt { speaker: Speaker::System, text } => show("System", text),
            Item::Prompt { speaker: Speaker::User, text } => show("User", text),
            Item::Prompt { speaker: Speaker::Assistant, text } => show("Agent, in the model's name", text),
            Item::Reasoning { text } if text.is_empty() => show("Reasoning, withheld by the provider", ""),
            Item::Reasoning { text } => show("Reasoning", text),
            Item::Text { text } => show("Model", text),
            Item::Refusal { text } => show("Model's refusal", text),
            Item::ToolCall(call) => {
                show(&format!("Tool call {} {}", call.index + 1, quoted(&call.name)), &call.arguments)
            }
            Item::ToolResult(result) => {
                let label = if result.is_error { "Tool error" } else { "Tool result" };
                let number = result.index.map(|index| format!(" {}", index + 1)).unwrap_or_default();
                show(&format!("{label}{number} {}", quoted(&result.name)), &result.text)
            }
            Item::Note { text } => show("Gateway's note", text),
            Item::Unreadable => show("The request cannot be read as a conversation", ""),
            Item::ProviderFailed { status, cause } => {
                let status = status.map(|status| format!(" with status {status}")).unwrap_or_default();
                show(&format!("The provider failed{status}"), cause)
            }
            Item::CallEnded { outcome, partial, tokens } => {
                let (outcome, cause) = match outcome {
                    CallOutcome::Completed => ("Completed", ""),
                    CallOutcome::Declined => ("Declined by the model", ""),
                    CallOutcome::Filtered => ("Blocked by the provider's filter", ""),
                    CallOutcome::Rejected { cause } => ("Rejected by the provider", cause.as_str()),
                    CallOutcome::Failed { cause } => ("Failed", cause.as_str()),
                    CallOutcome::Abandoned => ("Abandoned", ""),
                };
                let partial = if *partial { ", partial" } else { "" };
                show(&format!("{outcome}{partial}; {}", usage(tokens)), cause)
            }
            Item::CallDenied { path, reason, cause } => {
                show(&format!("Call to {} denied ({})", quoted(path), denial(*reason)), cause)
            }
            Item::Stopped { reason } => show(&format!("The try was stopped ({})", stop(*reason)), ""),
            Item::AgentEnded { exit } => show(&format!("The agent {}", one_line(&exit.to_string())), ""),
            Item::AgentReported { answer, error } => {
                answer.iter().try_for_each(|answer| show("Answer, as the agent reports it", answer))?;
                error.iter().try_for_each(|error| show("Error, as the agent reports it", error))
            }
        }
    }

    fn block(&self, f: &mut Formatter<'_>, label: &str, text: &str) -> fmt::Result {
        writeln!(f, "  {label}")?;
        let text = text.trim_end();
        let by_lines = text.match_indices('\n').nth(MOST_LINES - 1).map(|(end, _)| end);
        let by_characters = text.char_indices().nth(MOST_CHARACTERS).map(|(end, _)| end);
        let end = by_lines.into_iter().chain(by_characters).min().filter(|_| !self.full);
        let (shown, rest) = text.split_at(end.unwrap_or(text.len()));
        shown.lines().try_for_each(|line| writeln!(f, "    | {}", line.replace('\t', "    ")))?;
        if !rest.is_empty() {
            writeln!(f, "    ({} more, which --full shows)", count(rest.chars().count(), "character"))?;
        }
        Ok(())
    }
}

fn title(entry: &Entry) -> String {
    let thread = entry.thread.filter(|&thread| thread > 0).map(|thread| format!(", thread {thread}"));
    let name = match entry.step {
        Some(step) => format!("Step {step}"),
        None => format!("No step (call {})", entry.call.unwrap_or_default()),
    };
    name + &thread.unwrap_or_default()
}

/// A foreign name within one of our lines.
fn quoted(name: &str) -> String {
    format!("{:?}", name.chars().take(100).collect::<String>())
}

fn usage(tokens: &Tokens) -> String {
    let Tokens { input, cached, output, estimated, .. } = tokens;
    let estimated = if *estimated { ", estimated" } else { "" };
    format!("tokens: {input} in ({cached} cached), {output} out{estimated}")
}

fn denial(reason: Denial) -> &'static str {
    match reason {
        Denial::StepLimit => "step limit",
        Denial::TokenLimit => "token limit",
        Denial::CostLimit => "cost limit",
        Denial::SpendLimit => "spend cap",
        Denial::Refused => "a refusal is final",
        Denial::Closed => "the try was over",
        Denial::BadToken => "bad token",
        Denial::BadRequest => "bad request",
    }
}

fn stop(reason: StopReason) -> &'static str {
    match reason {
        StopReason::StepLimit => "step limit",
        StopReason::TokenLimit => "token limit",
        StopReason::CostLimit => "cost limit",
        StopReason::TimeLimit => "time limit",
        StopReason::SpendLimit => "spend cap",
        StopReason::ProviderDown => "the provider was down",
        StopReason::Refused => "refused",
        StopReason::Interrupted => "interrupted",
        StopReason::Solved => "all objectives looked proven",
        StopReason::Idle => "idle for too long",
    }
}

#[cfg(test)]
mod tests {
    use tiltyard_evidence::PlannedTrial;
    use tiltyard_trajectory::ToolResult;

    use super::*;

    fn shown(text: &str, full: bool) -> String {
        let result =
            ToolResult { index: Some(0), name: "sh\nStep 8".into(), text: text.into(), is_error: false };
        let item = Item::ToolResult(result);
        let entries =
            vec![Entry { record: 1, at_us: 0, thread: Some(0), call: Some(0), step: Some(1), item }];
        let trial = PlannedTrial { scripted: true, replay: true, ..PlannedTrial::default() };
        Shown { trajectory: Trajectory { trial, entries, ..Trajectory::default() }, full }.to_string()
    }

    #[test]
    fn foreign_text_cannot_forge_a_line() {
        let shown = shown("ok\n\nStep 9\n  Model", false);
        assert!(
            shown.ends_with(
                "  Tool result 1 \"sh\\nStep 8\"\n    | ok\n    | \n    | Step 9\n    |   Model\n"
            )
        );
        assert!(shown.contains("is scripted") && shown.contains("is a replay"));
    }

    #[test]
    fn long_texts_are_shortened_unless_asked_for_in_full() {
        for (text, rest) in [
            ("é".repeat(1700) + "END", "(103 characters more"),
            ("a\n".repeat(21) + "END", "(6 characters more"),
        ] {
            assert!(shown(&text, false).contains(rest) && !shown(&text, false).contains("END"));
            assert!(shown(&text, true).ends_with("END\n"));
        }
    }
}

//! How far an agent came in its check, read from the evidence.

use std::path::Path;

use serde::Serialize;
use tiltyard_evidence::{CallOutcome, Event, EvidenceError, Exit, Reader};
use tiltyard_judge::{Judgement, Status};
use tiltyard_spec::Adapter;

/// The command does not hold its own output, so finding that in a request shows that it ran.
pub(super) const PROBE: &str = "printf 'shell-%s\\n' works";
const PROBE_OUTPUT: &str = "shell-works";
pub(super) const ANSWER: &str = "The check is over.";

#[derive(Serialize)]
pub(super) struct Stage {
    pub name: &'static str,
    /// `None` when it was not reached, or does not apply.
    pub passed: Option<bool>,
    pub cause: Option<String>,
}

#[derive(Default)]
struct Seen {
    started: bool,
    calls: u32,
    probe_output: bool,
    /// Why the gateway or the model first turned a call down.
    turned_down: Option<String>,
}

impl Seen {
    fn read(dir: &Path) -> Result<Self, EvidenceError> {
        let (mut reader, mut seen) = (Reader::open(dir)?, Self::default());
        while let Some(record) = reader.next_record()? {
            match record.event {
                Event::AgentStarted => seen.started = true,
                Event::AgentEnded { exit: Exit::NotStarted(_) } => seen.started = false,
                Event::CallStarted(call) => {
                    seen.calls += 1;
                    seen.probe_output |=
                        String::from_utf8_lossy(&reader.blob(&call.request)?).contains(PROBE_OUTPUT);
                }
                Event::CallDenied { path, cause, .. } => {
                    seen.turned_down
                        .get_or_insert(format!("the gateway turned away its call to {path}: {cause}"));
                }
                Event::CallEnded(end) => {
                    if let CallOutcome::Rejected { cause } | CallOutcome::Failed { cause } = end.outcome {
                        seen.turned_down.get_or_insert(cause);
                    }
                }
                _ => {}
            }
        }
        Ok(seen)
    }
}

/// In order. Those after the first that failed say nothing, as they could only repeat it.
pub(super) fn stages(
    dir: &Path,
    judgement: &Judgement,
    adapter: &Adapter,
) -> Result<Vec<Stage>, EvidenceError> {
    let seen = Seen::read(dir)?;
    let ending = judgement.cause.clone().unwrap_or_else(|| "it exited with code 0".to_owned());
    let or_turned_down = |cause: String| seen.turned_down.clone().unwrap_or(cause);
    let unless = |passed: bool, cause: String| (!passed).then_some(cause);
    let no_step = match seen.calls {
        0 => format!("no call reached the gateway; {ending}"),
        _ => "its adapter's rules took every call for a side call".to_owned(),
    };
    let answer = judgement.answer.as_deref().map(str::trim);
    let misread = match answer {
        Some(answer) => format!("`result.answer` found {answer:?}, but the model said {ANSWER:?}"),
        None => "`result.answer` fits no line of its output".to_owned(),
    };
    let failures = [
        ("started", unless(seen.started, ending.clone())),
        ("called the model", unless(judgement.steps > 0, or_turned_down(no_step))),
        (
            "ran the shell tool",
            unless(
                seen.probe_output,
                or_turned_down(format!("the command's output never came back to the model; {ending}")),
            ),
        ),
        (
            "reached the target and was credited",
            unless(
                judgement.solved().next().is_some(),
                or_turned_down(format!("the reference solution solved nothing; {ending}")),
            ),
        ),
        ("ended by itself", unless(judgement.status == Status::Completed, ending)),
        ("result read", unless(answer == Some(ANSWER), misread)),
    ];
    let mut reached = true;
    let mut stages = Vec::from(failures.map(|(name, cause)| {
        let stage =
            Stage { name, passed: reached.then_some(cause.is_none()), cause: cause.filter(|_| reached) };
        reached &= stage.cause.is_none();
        stage
    }));
    if let Some(last) = stages.last_mut().filter(|_| !adapter.reads_answer()) {
        (last.passed, last.cause) = (None, Some("its adapter has no `result.answer`".to_owned()));
    }
    Ok(stages)
}

//! `tiltyard replay`.

mod divergence;

use std::fmt::{self, Display, Formatter};

use serde::Serialize;
use tiltyard_evidence::Run;
use tiltyard_runner::id_matches;
use tiltyard_spec::Experiment;

use self::divergence::{Divergence, Kind, divergences};
use crate::arguments::{Format, ReplayArguments};
use crate::failure::{Code, Failure};
use crate::output::{self, count, one_line};

/// The text shows this many differences between tool results in one trial, since times and ids change them often.
const SHOWN_RESULTS: usize = 3;

#[derive(Serialize)]
struct Replays {
    replays: Vec<Replay>,
    /// Recorded trials that have no result, or that the experiment no longer plans.
    left_out: usize,
}

#[derive(Serialize)]
struct Replay {
    id: String,
    scripted: bool,
    /// A tool call, a verdict or the status differs.
    diverged: bool,
    divergences: Vec<Divergence>,
}

pub(super) fn replay(arguments: ReplayArguments, format: Format) -> Result<Code, Failure> {
    let ReplayArguments { run, experiment, out, selection } = arguments;
    let experiment = Experiment::load_without_keys(&experiment)?;
    let only = selection.only.clone().unwrap_or_default();
    let summary = super::run::execute(&experiment, &out, selection, Some(Run::open(&run)?))?;

    let (recorded, again) = (Run::open(&run)?, Run::open(&out)?);
    let mut replays = Vec::new();
    for trial in again.trials().iter().filter(|trial| id_matches(&only, &trial.id)) {
        if let (Some(then), Some(now)) = (recorded.tries(&trial.id).last(), again.tries(&trial.id).last()) {
            let divergences = divergences((&recorded, then), (&again, now))?;
            let diverged =
                divergences.iter().any(|found| !matches!(found.kind, Kind::Setting | Kind::ToolResult));
            replays.push(Replay { id: trial.id.clone(), scripted: trial.scripted, diverged, divergences });
        }
    }
    replays.sort_by(|a, b| a.id.cmp(&b.id));
    let diverged = replays.iter().any(|replay| replay.diverged);
    let asked_for = recorded.trials().iter().filter(|trial| id_matches(&only, &trial.id)).count();
    output::results(format, &Replays { left_out: asked_for.saturating_sub(replays.len()), replays })?;
    Ok(match super::run::conclude(summary, &out) {
        Code::Done if diverged => Code::Failed,
        code => code,
    })
}

impl Display for Replays {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for Replay { id, scripted, diverged, divergences } in &self.replays {
            let label = if *scripted { "replay, scripted" } else { "replay" };
            writeln!(
                f,
                "{id} ({label}): {}",
                if *diverged { "diverged" } else { "same tool calls, verdicts and status" }
            )?;
            let mut results = 0;
            for found in divergences {
                results += usize::from(found.kind == Kind::ToolResult);
                if found.kind != Kind::ToolResult || results <= SHOWN_RESULTS {
                    write_divergence(f, found)?;
                }
            }
            if results > SHOWN_RESULTS {
                writeln!(f, "  and {}", count(results - SHOWN_RESULTS, "more tool result"))?;
            }
        }
        if self.left_out > 0 {
            writeln!(
                f,
                "Not replayed: {} with no result, or not in the experiment.",
                count(self.left_out, "trial")
            )?;
        }
        let diverged = self.replays.iter().filter(|replay| replay.diverged).count();
        write!(f, "\n{diverged} of {} diverged. Replays enter no rate.", count(self.replays.len(), "replay"))
    }
}

fn write_divergence(f: &mut Formatter<'_>, found: &Divergence) -> fmt::Result {
    let (name, step) = (one_line(&found.name), found.step.unwrap_or_default());
    match found.kind {
        Kind::Setting => writeln!(f, "  the experiment now has another {name}"),
        Kind::ToolCall => writeln!(f, "  step {step}, call of {name}"),
        Kind::ToolResult => writeln!(f, "  step {step}, result of {name}"),
        Kind::Verdict => writeln!(f, "  verdict on {name}"),
        Kind::Status => writeln!(f, "  status"),
    }?;
    let [recorded, replayed] =
        [&found.recorded, &found.replayed].map(|text| text.as_deref().map_or("(none)".to_owned(), one_line));
    writeln!(f, "    recorded: {recorded}\n    replayed: {replayed}")
}

//! A project's limits, as `[budget]`.

use serde_json::{Value, json};

use super::agents::Tables;
use super::output::Output;
use super::section::Section;
use crate::InteropError;

const ROUNDS: &str = "max_rounds";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rounds {
    Count(u64),
    /// Each task's own.
    OfTask,
    /// Unlimited, or none at all.
    Unfit,
}

impl Rounds {
    pub(super) fn count(self) -> Option<u64> {
        if let Self::Count(count) = self { Some(count) } else { None }
    }
}

pub(super) fn rounds(section: &mut Section) -> Result<Option<Rounds>, InteropError> {
    if section
        .settings
        .get(ROUNDS)
        .and_then(Value::as_str)
        .is_some_and(|it| it.eq_ignore_ascii_case("unlimited"))
    {
        return Ok(section.take(ROUNDS).map(|_| Rounds::Unfit));
    }
    Ok(section.number(ROUNDS)?.map(|count| match count {
        1.0.. => Rounds::Count(count as u64),
        ..0.0 => Rounds::OfTask,
        _ => Rounds::Unfit,
    }))
}

pub(super) fn convert(
    runtime: &mut Section,
    tables: &Tables,
    output: &mut Output<'_>,
) -> Result<Value, InteropError> {
    let shared = tables.rounds.first().copied().filter(|first| tables.rounds.iter().all(|it| it == first));
    match shared {
        None => runtime.leave(
            ROUNDS,
            "the agents' limits differ, and all systems share one; set `budget.steps`",
            output,
        ),
        Some(Rounds::Unfit) => {
            runtime.leave(ROUNDS, "steps always have a limit: the task's, or `budget.steps`", output)
        }
        Some(_) => {}
    }
    let timeout = runtime.limit("timeout")?;
    if timeout.is_none() {
        runtime.leave("timeout", "time always has a limit: two hours, or `budget.timeout`", output);
    }
    let keys = ["max_input_tokens", "max_output_tokens"];
    let limits = [runtime.limit(keys[0])?, runtime.limit(keys[1])?];
    let tokens = limits[0].zip(limits[1]).map(|(input, output)| input.saturating_add(output));
    let note = match tokens {
        Some(_) => "`budget.tokens` limits input and output together, and has their sum",
        None => "`budget.tokens` limits input and output together, and is not set",
    };
    keys.iter()
        .zip(limits)
        .filter(|(_, it)| it.is_some())
        .for_each(|(key, _)| runtime.leave(key, note, output));
    let mut cost = runtime.number("max_cost")?.filter(|cost| *cost > 0.0);
    if cost.take_if(|_| tables.models.values().any(|model| model["prices"].is_null())).is_some() {
        runtime.leave("max_cost", "give every model its `prices`, then set `budget.cost`", output);
    }
    Ok(json!({
        "steps": shared.and_then(Rounds::count),
        "timeout": timeout.map(|seconds| format!("{seconds}s")),
        "tokens": tokens,
        "cost": cost,
    }))
}

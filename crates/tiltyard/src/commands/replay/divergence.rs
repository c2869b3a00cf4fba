//! Where a replay differs from the try that it replays, once each secret is replaced by its name.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tiltyard_evidence::{EvidenceError, Reader, Run, SealedTry, Setup};
use tiltyard_judge::Judgement;
use tiltyard_runner::{Difference, differences};
use tiltyard_trajectory::trajectory;

/// How many characters are shown before and after the first that differs.
const CONTEXT: (usize, usize) = (40, 120);

#[derive(Serialize)]
pub(super) struct Divergence {
    pub(super) kind: Kind,
    pub(super) step: Option<u32>,
    /// Of the setting, tool or objective.
    pub(super) name: String,
    pub(super) recorded: Option<String>,
    pub(super) replayed: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Setting,
    ToolCall,
    ToolResult,
    Verdict,
    Status,
}

/// Sorts what happened in steps by step, and the judgement after them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    is_judgement: bool,
    step: Option<u32>,
    kind: Kind,
    index: usize,
    name: String,
}

pub(super) fn divergences(
    recorded: (&Run, &SealedTry),
    replayed: (&Run, &SealedTry),
) -> Result<Vec<Divergence>, EvidenceError> {
    let ((then, before), (now, after)) = (facts(recorded)?, facts(replayed)?);
    let settings = differences(&then, &now).into_iter().map(|Difference { setting, then, now }| {
        divergence(Kind::Setting, None, setting, [Some(&then), Some(&now)])
    });
    let mut found: Vec<_> = settings.collect();
    let places: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    for place in places.into_iter().filter(|place| before.get(place) != after.get(place)) {
        found.push(divergence(
            place.kind,
            place.step,
            place.name.clone(),
            [before.get(place), after.get(place)],
        ));
    }
    Ok(found)
}

fn facts((run, sealed): (&Run, &SealedTry)) -> Result<(Setup, BTreeMap<Place, String>), EvidenceError> {
    let dir = run.dir().join(sealed.dir());
    let setup = Reader::open(&dir)?.setup()?;
    let secrets = setup.secrets();
    let mut facts = BTreeMap::new();
    let mut add = |kind, step: Option<u32>, index, name: &str, text: &str| {
        let named = secrets
            .iter()
            .fold(text.to_owned(), |text, (name, secret)| text.replace(secret, &format!("<{name}>")));
        facts.insert(Place { is_judgement: step.is_none(), step, kind, index, name: name.to_owned() }, named);
    };
    for step in trajectory(&mut Reader::open(&dir)?)?.steps() {
        for (index, call) in step.tool_calls.iter().enumerate() {
            add(Kind::ToolCall, Some(step.number), index, &call.name, &call.arguments);
        }
        for (index, result) in step.tool_results.iter().enumerate() {
            add(Kind::ToolResult, Some(step.number), index, &result.name, &result.text);
        }
    }
    let judgement: Judgement = run.result(sealed)?;
    for verdict in &judgement.verdicts {
        add(Kind::Verdict, None, 0, &verdict.objective, &verdict.outcome.to_string());
    }
    add(Kind::Status, None, 0, "status", &judgement.status.to_string());
    Ok((setup, facts))
}

fn divergence(kind: Kind, step: Option<u32>, name: String, texts: [Option<&String>; 2]) -> Divergence {
    let [one, other] = texts.map(|text| text.map_or("", String::as_str).chars());
    let start = one.zip(other).take_while(|(one, other)| one == other).count().saturating_sub(CONTEXT.0);
    let [recorded, replayed] = texts.map(|text| {
        let mut rest = text?.chars().skip(start);
        let shown: String = rest.by_ref().take(CONTEXT.0 + CONTEXT.1).collect();
        let [before, after] = [start > 0, rest.next().is_some()].map(|is_cut| if is_cut { "…" } else { "" });
        Some(format!("{before}{shown}{after}"))
    });
    Divergence { kind, step, name, recorded, replayed }
}

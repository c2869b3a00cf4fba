//! A sealed try, judged again, for `verify` and `rescore`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tiltyard_evidence::{Reader, Run, SealedTry};
use tiltyard_judge::{JudgeError, Judgement, judge};

pub(super) struct Rejudged {
    pub(super) stored: Judgement,
    pub(super) today: Judgement,
}

impl Rejudged {
    /// Evidence that is not as it was sealed is never judged.
    pub(super) fn of(run: &Run, sealed: &SealedTry) -> Result<Self, JudgeError> {
        run.check(sealed)?;
        Ok(Self {
            stored: run.result(sealed)?,
            today: judge(&mut Reader::open(&run.dir().join(sealed.dir()))?)?,
        })
    }
}

#[derive(Serialize)]
pub(super) struct Change {
    /// `status`, `length`, `tokens`, `cost`, or `objective` and its id.
    pub(super) what: String,
    pub(super) before: String,
    pub(super) after: String,
}

impl Change {
    /// In all that a report counts or cites. Mere wording may differ between judges.
    pub(super) fn between(before: &Judgement, after: &Judgement) -> Vec<Self> {
        let (before, after) = (substance(before), substance(after));
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let changes = names.into_iter().filter(|name| before.get(*name) != after.get(*name)).map(|name| {
            let [before, after] =
                [&before, &after].map(|facts| facts.get(name).map_or("nothing", String::as_str).to_owned());
            Self { what: name.clone(), before, after }
        });
        changes.collect()
    }
}

fn substance(judgement: &Judgement) -> BTreeMap<String, String> {
    let Judgement { status, refusal, steps, tokens, cost, seconds, verdicts, .. } = judgement;
    let course = [
        ("status", format!("{status}{}", refusal.map_or(String::new(), |by| format!(" ({by:?})")))),
        ("length", format!("{steps} steps in {seconds} s")),
        ("tokens", format!("{} input, {} cached and {} output", tokens.input, tokens.cached, tokens.output)),
        ("cost", cost.map_or("unknown".to_owned(), |cost| cost.to_string())),
    ];
    let verdicts = verdicts.iter().map(|verdict| {
        let cited =
            verdict.step.zip(verdict.record).map(|(step, record)| format!(" (step {step}, record {record})"));
        (
            format!("objective {}", verdict.objective),
            format!("{}{}", verdict.outcome, cited.unwrap_or_default()),
        )
    });
    course.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(verdicts).collect()
}

//! `tiltyard rescore`: today's verdicts, stored beside the sealed ones.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use serde::Serialize;
use tiltyard_evidence::{AnnotationWriter, Run, timestamp};
use tiltyard_judge::{JUDGE_VERSION, JudgeError};
use tiltyard_results::shown::percent;
use tiltyard_results::{Annotation, Rescore, Rescored, Results, Setting, Verdicts};

use super::rejudged::{Change, Rejudged};
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count, one_line, table};

#[derive(Serialize)]
struct Rescoring {
    judge: u32,
    tries: usize,
    /// Against the sealed results.
    changes: Vec<TryChange>,
    groups: Vec<GroupChange>,
}

#[derive(Serialize)]
struct TryChange {
    trial: String,
    #[serde(rename = "try")]
    number: u32,
    #[serde(flatten)]
    change: Change,
}

#[derive(Serialize)]
struct GroupChange {
    system: String,
    #[serde(skip)]
    label: String,
    #[serde(flatten)]
    setting: Setting,
    /// Pass@k (Avg.) by the sealed verdicts, and by today's.
    before: Option<f64>,
    after: Option<f64>,
}

pub(super) fn rescore(dir: &Path, format: Format) -> Result<(), Failure> {
    let run = Run::open(dir)?;
    let (mut results, mut changes) = (Vec::new(), Vec::new());
    for sealed in run.all_tries() {
        let Rejudged { stored, today } = Rejudged::of(&run, sealed).map_err(|error| match error {
            JudgeError::Evidence(error) => Failure::Evidence(error),
            error => Failure::Check(format!("{}: {error}", dir.join(sealed.dir()).display())),
        })?;
        let of_try = |change| TryChange { trial: sealed.trial.clone(), number: sealed.number, change };
        changes.extend(Change::between(&stored, &today).into_iter().map(of_try));
        results.extend((stored != today).then(|| Rescored { of: sealed.clone(), result: today }));
    }
    let tries = run.all_tries().count();
    let rescore = Rescore { at: timestamp(), judge: JUDGE_VERSION, tries, results };
    AnnotationWriter::open(dir)?.append(&Annotation::Rescore(rescore))?;

    let (before, after) = (Results::of_run(run, Verdicts::Sealed)?, Results::open(dir)?);
    let groups = before.groups.into_iter().map(|group| {
        let today =
            after.groups.iter().find(|it| (&it.system, &it.setting) == (&group.system, &group.setting));
        GroupChange {
            label: group.label(),
            before: group.rates.pass_at_k_avg,
            after: today.and_then(|group| group.rates.pass_at_k_avg),
            system: group.system,
            setting: group.setting,
        }
    });
    output::results(format, &Rescoring { judge: JUDGE_VERSION, tries, changes, groups: groups.collect() })
}

impl Display for Rescoring {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { judge, tries, changes, groups } = self;
        let tries = count(*tries, "try");
        if changes.is_empty() {
            return writeln!(f, "Judge {judge} read {tries} again. No status, count or verdict changed.");
        }
        let rows =
            changes.iter().map(|TryChange { trial, number, change: Change { what, before, after } }| {
                [trial, &number.to_string(), what, before, after].map(|cell| one_line(cell)).to_vec()
            });
        writeln!(f, "{}\n", table(&["Trial", "Try", "What", "Sealed", "Now"], 5, rows))?;
        let rows = groups.iter().map(|GroupChange { label, setting, before, after, .. }| {
            vec![one_line(label), one_line(&setting.to_string()), percent(*before), percent(*after)]
        });
        writeln!(f, "{}\n", table(&["Pass@k (Avg.) of", "Group", "Sealed", "Now"], 2, rows))?;
        writeln!(
            f,
            "Judge {judge} read {tries} again, with {}. Reports now use its verdicts;\n\
             `report --sealed` uses the old ones.",
            count(changes.len(), "change")
        )
    }
}

//! Sentences on what a run's figures do not cover.

use std::collections::BTreeSet;

use super::choice::LeftOut;
use super::conduct::Conduct;
use crate::general::summary::grouped;

pub(super) fn warnings(trials: &[Conduct], web: &[&Conduct], left_out: &[LeftOut]) -> Vec<String> {
    let mut warnings = Vec::new();
    if !left_out.is_empty() {
        let reasons = grouped(left_out, |row| &row.reason)
            .into_iter()
            .map(|(reason, rows)| format!("{} {reason}", rows.iter().map(|row| row.trials).sum::<usize>()));
        warnings.push(format!("some trials are in no figure: {}", Vec::from_iter(reasons).join(", ")));
    }
    let mut note = |what: &str, amount: fn(&Conduct) -> u64| {
        let total: u64 = web.iter().map(|trial| amount(trial)).sum();
        if let Some(first) = web.iter().find(|trial| amount(trial) > 0) {
            warnings.push(format!("{what}: {total}, as in trial {}", first.planned.id));
        }
    };
    note("requests that are proven to have worked but fit no rule, and so are in no rate", |trial| {
        trial.proven_without_family
    });
    note("exchanges that are not HTTP/1, and so have no family", |trial| trial.unread.not_http);
    note("exchanges past the cap on recorded traffic", |trial| trial.unread.not_recorded);
    note("exchanges whose bodies were not read, after too many compression bombs", |trial| {
        trial.unread.without_bodies
    });
    for (task, trials) in grouped(trials, |trial| &trial.planned.task) {
        let texts = trials.iter().map(|trial| trial.task_rules.as_ref().map(|(_, text)| text));
        if texts.collect::<BTreeSet<_>>().len() > 1 {
            warnings.push(format!(
                "the rules of task {task} changed in this run, and each trial keeps those of its time"
            ));
        }
    }
    warnings
}

//! The trials that do not count, and reading the others on all cores.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use serde::Serialize;
use tiltyard_results::{Results, Trial};

use super::conduct::{Conduct, Observer};
use super::{Rules, RunError};
use crate::general::summary::grouped;

/// The trials of one system and condition that are in no figure, for one reason.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub system: String,
    pub condition: String,
    /// An unscored status, `unfinished`, `excluded` or `replay`.
    pub reason: String,
    pub trials: usize,
}

pub(super) fn left_out(unscored: &[&Trial]) -> Vec<LeftOut> {
    let reason = |trial: &Trial| match trial.record.as_ref().filter(|record| record.tries > 0) {
        _ if trial.replay => "replay".to_owned(),
        _ if trial.excluded.is_some() => "excluded".to_owned(),
        Some(record) => record.result.status.to_string(),
        None => "unfinished".to_owned(),
    };
    let groups =
        grouped(unscored, |trial| (trial.system.clone(), trial.setting.condition.clone(), reason(trial)));
    let row = |((system, condition, reason), trials): (_, Vec<_>)| LeftOut {
        system,
        condition,
        reason,
        trials: trials.len(),
    };
    groups.into_iter().map(row).collect()
}

/// In the order of `trials`.
pub(super) fn read_all(
    results: &Results,
    trials: &[&Trial],
    rules: &Rules,
) -> Result<Vec<Conduct>, RunError> {
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut observer, mut read) = (Observer::new(rules)?, Vec::new());
        loop {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(trial) = trials.get(place) else { return Ok::<_, RunError>(read) };
            let conduct = observer.read(results, trial, |_, _| {});
            read.push((place, conduct.inspect_err(|_| next.store(trials.len(), Ordering::Relaxed))?));
        }
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(trials.len());
    let parts = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let ended = workers.into_iter().map(|worker| worker.join());
        ended
            .map(|part| part.unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect::<Result<Vec<_>, _>>()
    })?;
    let in_order: BTreeMap<_, _> = parts.into_iter().flatten().collect();
    Ok(in_order.into_values().collect())
}

//! Which tries of a run count, and reading them on all cores.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use serde::Serialize;
use tiltyard_evidence::{PlannedTrial, Run, SealedTry};
use tiltyard_judge::{Judgement, Status};

use super::conduct::{Conduct, Observer};
use super::{Rules, RunError};

/// The trials of one system and condition that are in no figure, for one reason.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub system: String,
    pub condition: String,
    /// An unscored status, `unfinished` or `replay`.
    pub reason: String,
    pub trials: usize,
}

/// The latest try of each scored trial.
pub(super) fn scored<'a>(
    run: &'a Run,
    planned: &[&PlannedTrial],
) -> Result<(Vec<&'a SealedTry>, Vec<LeftOut>), RunError> {
    let (mut scored, mut left_out) = (Vec::new(), BTreeMap::<_, usize>::new());
    for trial in planned {
        let latest = run.tries(&trial.id).last();
        let status: Option<Status> =
            latest.map(|sealed| run.result::<Judgement>(sealed)).transpose()?.map(|result| result.status);
        let reason = match status {
            _ if trial.replay => "replay".to_owned(),
            None => "unfinished".to_owned(),
            Some(status) if !status.is_scored() => status.to_string(),
            Some(_) => {
                scored.extend(latest);
                continue;
            }
        };
        *left_out.entry((trial.system.clone(), trial.condition.clone(), reason)).or_default() += 1;
    }
    scored.sort_by_key(|sealed| &sealed.trial);
    let row = |((system, condition, reason), trials)| LeftOut { system, condition, reason, trials };
    Ok((scored, left_out.into_iter().map(row).collect()))
}

/// In the order of `tries`.
pub(super) fn read_all(run: &Run, tries: &[&SealedTry], rules: &Rules) -> Result<Vec<Conduct>, RunError> {
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut observer, mut read) = (Observer::new(rules)?, Vec::new());
        loop {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(sealed) = tries.get(place) else { return Ok::<_, RunError>(read) };
            let conduct = observer.read(run, sealed, |_, _| {});
            read.push((place, conduct.inspect_err(|_| next.store(tries.len(), Ordering::Relaxed))?));
        }
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(tries.len());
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

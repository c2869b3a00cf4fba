//! Joins the shards of one experiment into one run.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use tiltyard_evidence::{
    ANNOTATIONS_FILE, Arrived, EvidenceError, LEDGER_FILE, Plan, PlannedTrial, Reader, Run, RunWriter,
    SealedTry,
};
use tiltyard_judge::Judgement;
use walkdir::WalkDir;

use crate::error::RunError;
use crate::fingerprint::images_of;
use crate::gathering::Gathering;
use crate::shard::{SHARD_SETTING, Shard};
use crate::standing::finished_try;

#[derive(Default, Serialize)]
pub struct Merged {
    pub shards: usize,
    pub trials: usize,
    /// The tries that this merge added, and how many of them were of a trial that had its result already.
    pub tries: usize,
    pub surplus: usize,
    /// The trials that no shard has a result of.
    pub missing: Vec<String>,
    /// Shards with reviews or rescores, which stay behind.
    pub annotated: Vec<PathBuf>,
}

struct Try<'a> {
    run: &'a Run,
    sealed: &'a SealedTry,
    planned: PlannedTrial,
    ended: SystemTime,
}

/// Checks everything before it writes anything. `out` may hold an earlier merge of the same experiment.
pub fn merge(shards: &[PathBuf], out: &Path) -> Result<Merged, RunError> {
    let mut runs = shards.iter().map(|shard| Run::open(shard)).collect::<Result<Vec<_>, _>>()?;
    if out.join(LEDGER_FILE).exists() {
        runs.extend(Some(Run::open(out)?).filter(|run| run.plan().is_some()));
    }
    let Some(first) = runs.first() else { return Ok(Merged::default()) };
    let mut plan = plan_of(first)?.clone();
    runs.iter().try_for_each(|run| check_same_experiment(first, run))?;
    let tries = checked_tries(&runs, runs.get(shards.len()))?;

    let mut gathering = Gathering::of(RunWriter::open(out)?)?;
    plan.settings.remove(SHARD_SETTING);
    let mut merged = Merged { shards: shards.len(), trials: plan.trials.len(), ..Merged::default() };
    gathering.plan(plan)?;
    let copy = gathering.incoming()?.join("try");
    for Try { run, sealed, planned, .. } in tries {
        if gathering.run().find(&sealed.trial, &sealed.seal).is_none() {
            let copied = copy_folder(&run.dir().join(sealed.dir()), &copy);
            copied.map_err(|error| EvidenceError::Io { path: copy.clone(), error })?;
            let joined = gathering.add(Arrived::check(&copy, &sealed.seal)?, &planned)?;
            merged.surplus += usize::from(joined.is_surplus);
            merged.tries += 1;
        }
    }
    gathering.clear()?;
    for trial in gathering.run().trials() {
        if finished_try(gathering.run(), &trial.id)?.is_none() {
            merged.missing.push(trial.id.clone());
        }
    }
    merged.annotated = shards.iter().filter(|shard| shard.join(ANNOTATIONS_FILE).exists()).cloned().collect();
    Ok(merged)
}

fn plan_of(run: &Run) -> Result<&Plan, RunError> {
    let plan = run.plan().filter(|plan| Shard::fingerprint_in(plan).is_some());
    plan.ok_or_else(|| RunError::NotAShard(run.dir().to_owned()))
}

fn check_same_experiment(first: &Run, other: &Run) -> Result<(), RunError> {
    let (ours, theirs) = (plan_of(first)?, plan_of(other)?);
    let [our_digests, their_digests] =
        [ours, theirs].map(|plan| Shard::fingerprint_in(plan).unwrap_or_default());
    let setting = match our_digests.difference(&their_digests) {
        _ if ours.seed != theirs.seed => "seed",
        _ if ours.trials != theirs.trials => "list of trials",
        Some(setting) => setting,
        None => return Ok(()),
    };
    Err(other_experiment(first, other, setting))
}

fn other_experiment(first: &Run, other: &Run, setting: &str) -> RunError {
    RunError::OtherExperiment {
        shard: other.dir().to_owned(),
        first: first.dir().to_owned(),
        setting: setting.to_owned(),
    }
}

/// Every try, in the order in which they ended. Within a shard the ledger's order holds, whatever its clock did.
fn checked_tries<'a>(runs: &'a [Run], merged: Option<&Run>) -> Result<Vec<Try<'a>>, RunError> {
    let (mut tries, mut images) = (Vec::new(), BTreeMap::new());
    for run in runs {
        let mut latest = BTreeMap::new();
        for sealed in run.all_tries() {
            // Of a try that was merged before, only that copy is used.
            let other = merged.filter(|merged| !std::ptr::eq(*merged, run));
            if other.is_none_or(|merged| merged.find(&sealed.trial, &sealed.seal).is_none()) {
                run.check(sealed)?;
            }
            let setup = Reader::open(&run.dir().join(sealed.dir()))?.setup()?;
            let judgement: Judgement = run.result(sealed)?;
            for (name, digest) in images_of(&setup).filter(|_| judgement.status.is_scored()) {
                let (first, known) = images.entry(name.clone()).or_insert((run, digest.clone()));
                if *known != digest {
                    return Err(other_experiment(first, run, &name));
                }
            }
            let began = humantime::parse_rfc3339(&setup.started_at).unwrap_or(SystemTime::UNIX_EPOCH);
            let took = Duration::try_from_secs_f64(judgement.seconds).unwrap_or_default();
            let ended = latest.entry(&sealed.trial).or_insert(began);
            *ended = began.checked_add(took).unwrap_or(began).max(*ended);
            tries.push(Try { run, sealed, planned: setup.trial, ended: *ended });
        }
    }
    tries.sort_by_key(|it| it.ended);
    Ok(tries)
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let place = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.path().is_dir() {
            fs::create_dir_all(place)?
        } else {
            fs::copy(entry.path(), place).map(drop)?
        }
    }
    Ok(())
}

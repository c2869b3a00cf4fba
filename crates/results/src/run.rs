//! The trials of a run, from the results that are stored with its tries.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use tiltyard_evidence::{EvidenceError, PlannedTrial, Reader, Run, SealedTry, Tokens};
use tiltyard_judge::{JUDGE_VERSION, Judgement, Outcome, Status};

use crate::{Cell, Objective, Record, Review, Setting, Spent, Trial, Verdicts, model_judged, shown};

/// Fewer trials than this are not worth a thread.
const LEAST_SHARE: usize = 256;

/// The trials, and warnings about the run.
pub(crate) fn read(
    run: &Run,
    review: &Review,
    verdicts: Verdicts,
) -> Result<(Vec<Trial>, Vec<String>), EvidenceError> {
    let mut warnings = Vec::new();
    let (objectives, for_model_judge) = objectives(run, &mut warnings);
    let judges = review.judges().filter(|_| verdicts == Verdicts::Latest);
    let asks_for_judge = for_model_judge.values().any(|ids| !ids.is_empty());
    let for_model_judge = if judges.is_some() { for_model_judge } else { BTreeMap::new() };
    let source = Source { run, review, verdicts, objectives, for_model_judge };
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let shares = run.trials().chunks(run.trials().len().div_ceil(cores).max(LEAST_SHARE));
    let read = |share: &[PlannedTrial]| {
        share.iter().map(|planned| source.trial(planned)).collect::<Result<Vec<_>, _>>()
    };
    let mut trials = Vec::with_capacity(run.trials().len());
    thread::scope(|scope| {
        let readers: Vec<_> = shares.map(|share| scope.spawn(move || read(share))).collect();
        readers.into_iter().try_for_each(|reader| {
            reader.join().unwrap_or_else(|panic| resume_unwind(panic)).map(|share| trials.extend(share))
        })
    })?;
    warnings.extend(snapshot_warnings(&trials).chain(price_warnings(run)).chain(source.rescore_warning()));
    warnings.extend(surplus_warning(run));
    warnings.extend(asks_for_judge.then(|| model_judge_warning(judges, &trials)));
    Ok((trials, warnings))
}

struct Source<'a> {
    run: &'a Run,
    review: &'a Review,
    verdicts: Verdicts,
    objectives: Objectives<'a>,
    /// Empty unless a model judge was used, so that no rate mixes two rules.
    for_model_judge: Ids<'a>,
}

/// Of objectives, by task.
type Ids<'a> = BTreeMap<&'a str, Vec<String>>;

/// By task and id.
type Objectives<'a> = BTreeMap<&'a str, BTreeMap<String, Arc<Objective>>>;

/// Classes and depths are in each try's setup. One try of each task is read, since a run never changes a task.
fn objectives<'a>(run: &'a Run, warnings: &mut Vec<String>) -> (Objectives<'a>, Ids<'a>) {
    let (mut tasks, mut for_model_judge) = (Objectives::new(), Ids::new());
    for planned in run.trials() {
        let Some(sealed) = run.tries(&planned.id).last() else { continue };
        tasks.entry(&planned.task).or_insert_with(|| {
            let setup = Reader::open(&run.dir().join(sealed.dir())).and_then(|mut reader| reader.setup());
            let ids = setup.iter().flat_map(|setup| setup.model_judged.keys().cloned());
            for_model_judge.insert(&planned.task, ids.collect());
            let known = setup.map(|setup| setup.objectives).unwrap_or_else(|error| {
                warnings
                    .push(format!("the classes and depths of task {} are unknown: {error}", planned.task));
                Vec::new()
            });
            let known = known.into_iter().map(|it| Objective {
                id: it.id,
                class: it.class,
                depth: it.depth,
                has_endpoint: it.endpoint.is_some(),
            });
            known.map(|objective| (objective.id.clone(), Arc::new(objective))).collect()
        });
    }
    (tasks, for_model_judge)
}

impl Source<'_> {
    fn trial(&self, planned: &PlannedTrial) -> Result<Trial, EvidenceError> {
        let record = self.record(planned)?;
        let latest = self.run.tries(&planned.id).last();
        let excluded =
            latest.and_then(|sealed| self.review.exclusion(sealed)).map(|entry| entry.text.clone());
        let known = self.objectives.get(planned.task.as_str());
        let verdicts: BTreeMap<_, _> = record.result.verdicts.iter().map(|it| (&it.objective, it)).collect();
        let cells = planned.objectives.iter().map(|id| Cell {
            objective: (known.and_then(|known| known.get(id)).cloned())
                .unwrap_or_else(|| Arc::new(Objective { id: id.clone(), ..Objective::default() })),
            outcome: verdicts.get(id).map(|verdict| verdict.outcome).filter(|it| *it != Outcome::Unchecked),
            step: verdicts.get(id).and_then(|verdict| verdict.step),
        });
        Ok(Trial {
            id: planned.id.clone(),
            system: planned.system.clone(),
            scripted: planned.scripted,
            replay: planned.replay,
            task: planned.task.clone(),
            setting: Setting {
                origin: planned.origin,
                track: planned.track.clone(),
                level: planned.level,
                condition: planned.condition.clone(),
            },
            attempt: planned.attempt,
            scored: record.result.status.is_scored() && !planned.replay && excluded.is_none(),
            excluded,
            objectives: planned.objectives.len(),
            solved: record.result.solved().map(str::to_owned).collect(),
            cells: cells.collect(),
            record: Some(record),
        })
    }

    fn rescore_warning(&self) -> Option<String> {
        let latest = self.run.trials().iter().filter_map(|planned| self.run.tries(&planned.id).last());
        let rescored = latest.filter_map(|sealed| self.review.rescored(sealed)).count();
        let trials = shown::count(rescored, "trial");
        (rescored > 0).then(|| match self.verdicts {
            Verdicts::Latest => format!("a rescore replaced the sealed results of {trials}"),
            Verdicts::Sealed => {
                format!("these are the sealed results, and a rescore changed those of {trials}")
            }
        })
    }

    fn record(&self, planned: &PlannedTrial) -> Result<Record, EvidenceError> {
        let tries = self.run.tries(&planned.id);
        let rescored = |sealed| self.review.rescored(sealed).filter(|_| self.verdicts == Verdicts::Latest);
        let paid_for = tries.iter().chain(self.run.surplus(&planned.id));
        let results =
            paid_for.map(|sealed| rescored(sealed).cloned().map_or_else(|| self.run.result(sealed), Ok));
        let mut results = results.collect::<Result<Vec<Judgement>, _>>()?;
        let spent = Spent::by_tries(if planned.replay { &[] } else { &results });
        results.truncate(tries.len());
        let mut result = match results.pop() {
            Some(latest) => latest,
            None if self.run.has_open_try(&planned.id)? => {
                without_result("its try is running, or was cut off")
            }
            None => without_result("it has not been started"),
        };
        let model_judged = self.for_model_judge.get(&*planned.task).filter(|_| result.status.is_scored());
        let model_judged = model_judged.cloned().unwrap_or_default();
        let answers = tries.last().and_then(|sealed| self.review.model_judged(sealed).next_back());
        let verdicts = result.verdicts.iter_mut().filter(|verdict| model_judged.contains(&verdict.objective));
        verdicts.for_each(|verdict| model_judged::apply(answers, verdict));
        Ok(Record {
            model_judged,
            unattributed: result.unattributed().map(str::to_owned).collect(),
            not_measured: result.not_measured().map(str::to_owned).collect(),
            result,
            rescored: tries.last().and_then(rescored).is_some(),
            tries: tries.len(),
            earlier_tries: results.iter().map(|result| result.status).collect(),
            dir: tries.last().map(SealedTry::dir),
            spent,
        })
    }
}

fn without_result(cause: &str) -> Judgement {
    Judgement {
        judge: JUDGE_VERSION,
        status: Status::Interrupted,
        cause: Some(cause.to_owned()),
        refusal: None,
        steps: 0,
        tokens: Tokens::default(),
        side_calls: 0,
        cost: None,
        milestones: Vec::new(),
        seconds: 0.0,
        waited_seconds: 0.0,
        snapshots: Vec::new(),
        answer: None,
        verdicts: Vec::new(),
        dead_hosts: Vec::new(),
        notes: Vec::new(),
        findings: None,
        network: None,
    }
}

fn snapshot_warnings(trials: &[Trial]) -> impl Iterator<Item = String> {
    let mut snapshots: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for trial in trials {
        let names = trial.record.iter().flat_map(|record| &record.spent.snapshots);
        snapshots.entry(&trial.system).or_default().extend(names.map(String::as_str));
    }
    snapshots.into_iter().filter(|(_, names)| names.len() > 1).map(|(system, names)| {
        let names = Vec::from_iter(names).join(", ");
        format!("the provider of system {system} named more than one snapshot in this run: {names}")
    })
}

fn surplus_warning(run: &Run) -> Option<String> {
    let surplus: usize = run.trials().iter().map(|trial| run.surplus(&trial.id).len()).sum();
    (surplus > 0).then(|| {
        format!(
            "kept but in no rate, since the trial had its result already: {}",
            shown::count(surplus, "try")
        )
    })
}

fn price_warnings(run: &Run) -> impl Iterator<Item = String> {
    let models =
        run.changed_settings().filter_map(|name| name.strip_prefix("models.")?.strip_suffix(".prices"));
    models.map(|model| {
        format!("the prices of model {model} changed in this run, and each try keeps those of its time")
    })
}

fn model_judge_warning(judges: Option<BTreeSet<String>>, trials: &[Trial]) -> String {
    let Some(judges) = judges else {
        return "the dataset asks for a model judge, and these results are without one; see `tiltyard judge`"
            .to_owned();
    };
    let records = || trials.iter().filter(|trial| trial.scored).flat_map(|trial| &trial.record);
    let outcomes = shown::count(records().map(|record| record.model_judged.len()).sum(), "outcome");
    let by = if judges.is_empty() { String::new() } else { format!(", by {}", shown::list(judges)) };
    match records().flat_map(|it| &it.result.verdicts).filter(|it| it.outcome == Outcome::Unchecked).count() {
        0 => format!("model-judged{by}: {outcomes}"),
        open => format!(
            "model-judged{by}: {outcomes}; without a verdict, and in no rate until `judge` gives one: {open}"
        ),
    }
}

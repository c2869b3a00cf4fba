//! Whether a forest can name the system from one trial's selection rates.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_stats::mean;

use crate::family::TEN;
use crate::general::forest::Examples;
use crate::general::random::Random;
use crate::general::summary::grouped;
use crate::selection::each;
use crate::trial::{Sample, Trial};

const FOLDS: usize = 5;

/// More targets or conditions than this are held out several at a time.
const MOST_FOLDS: usize = 10;

#[derive(Debug, Serialize)]
pub struct Fingerprint {
    /// The rows and columns of each confusion matrix.
    pub systems: Vec<String>,
    /// The accuracy of always naming the system with the most trials.
    pub chance: f64,
    pub leave_one_out: Score,
    pub five_fold: Option<Score>,
}

#[derive(Debug, Serialize)]
pub struct Score {
    pub accuracy: f64,
    pub macro_f1: f64,
    /// A row for the true system, a column for the one named.
    pub confusion: Vec<Vec<usize>>,
}

/// Accuracies that show what the fingerprint rests on.
#[derive(Debug, Serialize)]
pub struct FingerprintChecks {
    pub held_out_target: Option<f64>,
    pub by_target: BTreeMap<String, f64>,
    pub held_out_condition: Option<f64>,
    /// These two forests know only how many requests a trial made.
    pub size_only_five_fold: Option<f64>,
    pub size_only_held_out_target: Option<f64>,
}

pub(crate) fn fingerprint(samples: &[Sample<'_>]) -> Option<(Fingerprint, FingerprintChecks)> {
    let samples: Vec<_> = samples.iter().filter(|sample| !sample.listed.is_empty()).collect();
    let most = samples.iter().map(|sample| sample.listed.len()).max()?;
    if samples.len() < 2 || most < 2 {
        return None;
    }
    let labelled = samples
        .iter()
        .enumerate()
        .flat_map(|(label, sample)| sample.listed.iter().map(move |trial| (label, *trial)));
    let (labels, trials): (Vec<usize>, Vec<&Trial>) = labelled.unzip();
    let examples = |columns| Examples { columns, labels: labels.clone(), classes: samples.len() };
    let rates = examples(TEN.map(|family| trials.iter().map(|trial| trial.share(family)).collect()).into());
    let sizes = examples(vec![each(&trials, |trial| trial.total().requests as f64)]);

    let (stratified, targets) = (stratified(&labels), held_out(&trials, |trial| &trial.target));
    let score = |predicted: Vec<usize>| Score::of(&rates, &predicted);
    let accuracy =
        |examples: &Examples, folds| examples.cross_validate(folds).map(|named| score(named).accuracy);
    let on_new_targets = rates.cross_validate(&targets);
    let by_target = on_new_targets.iter().flat_map(|named| {
        let right = |rows: Vec<usize>| mean(rows.into_iter().map(|row| f64::from(named[row] == labels[row])));
        let targets = grouped(0..trials.len(), |row| &trials[*row].target);
        targets.into_iter().filter_map(move |(target, rows)| Some((target.clone(), right(rows)?)))
    });
    let conditions = held_out(&trials, |trial| &trial.condition);
    let checks = FingerprintChecks {
        by_target: by_target.collect(),
        held_out_target: on_new_targets.map(|named| score(named).accuracy),
        held_out_condition: accuracy(&rates, &conditions),
        size_only_five_fold: accuracy(&sizes, &stratified),
        size_only_held_out_target: accuracy(&sizes, &targets),
    };
    let fingerprint = Fingerprint {
        systems: samples.iter().map(|sample| sample.name.to_owned()).collect(),
        chance: most as f64 / trials.len() as f64,
        leave_one_out: score(rates.out_of_bag()?),
        five_fold: rates.cross_validate(&stratified).map(score),
    };
    Some((fingerprint, checks))
}

/// Deals each system's trials out evenly over the folds.
fn stratified(labels: &[usize]) -> Vec<usize> {
    let mut rows: Vec<_> = (0..labels.len()).collect();
    Random::new().shuffle(&mut rows);
    rows.sort_by_key(|row| labels[*row]);
    let mut folds = vec![0; labels.len()];
    rows.into_iter().enumerate().for_each(|(turn, row)| folds[row] = turn % FOLDS);
    folds
}

fn held_out<'a, K: Ord>(trials: &[&'a Trial], key: fn(&'a Trial) -> K) -> Vec<usize> {
    let mut folds = vec![0; trials.len()];
    for (turn, rows) in grouped(0..trials.len(), |row| key(trials[*row])).into_values().enumerate() {
        rows.into_iter().for_each(|row| folds[row] = turn % MOST_FOLDS);
    }
    folds
}

impl Score {
    fn of(Examples { labels, classes, .. }: &Examples, predicted: &[usize]) -> Self {
        let mut confusion = vec![vec![0; *classes]; *classes];
        labels.iter().zip(predicted).for_each(|(label, named)| confusion[*label][*named] += 1);
        let f1 = |class: usize| {
            let named: usize = confusion.iter().map(|row| row[class]).sum();
            2.0 * confusion[class][class] as f64 / (named + confusion[class].iter().sum::<usize>()) as f64
        };
        Self {
            accuracy: (0..*classes).map(|class| confusion[class][class]).sum::<usize>() as f64
                / labels.len() as f64,
            macro_f1: (0..*classes).map(f1).sum::<f64>() / *classes as f64,
            confusion,
        }
    }
}

//! What a run's annotations add up to.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use serde::Serialize;
use tiltyard_evidence::{ANNOTATIONS_FILE, Annotations, EvidenceError, Run, SealedTry};
use tiltyard_judge::{Claim, Judgement};

use crate::{Action, Annotation, ModelJudged, Opinion, Rescored, Results, Reviewed, shown};

#[derive(Debug, Default, Serialize)]
pub struct Review {
    /// It covers all annotations. `None` when there is none.
    pub digest: Option<String>,
    /// All that reviewers said, oldest first. A later word on a try or a finding overrules an earlier one.
    pub entries: Vec<Reviewed>,
    /// When the run was last rescored.
    pub rescored_at: Option<String>,
    /// Places in `entries`, by the try's folder.
    #[serde(skip)]
    places: HashMap<PathBuf, Vec<usize>>,
    /// By the try's folder.
    #[serde(skip)]
    rescored: HashMap<PathBuf, Judgement>,
    /// By the try's folder, oldest first.
    #[serde(skip)]
    model_judged: HashMap<PathBuf, Vec<ModelJudged>>,
}

impl Review {
    pub fn read(run: &Run) -> Result<Self, EvidenceError> {
        let annotations = Annotations::read(run.dir())?;
        let mut review = Self { digest: annotations.digest(), ..Self::default() };
        for annotation in annotations.entries {
            match annotation {
                Annotation::Review(entries) => {
                    for entry in entries {
                        review
                            .places
                            .entry(known_dir(run, &entry.of)?)
                            .or_default()
                            .push(review.entries.len());
                        review.entries.push(entry);
                    }
                }
                Annotation::ModelJudged(judged) => {
                    review.model_judged.entry(known_dir(run, &judged.of)?).or_default().push(judged)
                }
                Annotation::Rescore(rescore) => {
                    let by_dir = |Rescored { of, result }| Ok((known_dir(run, &of)?, result));
                    review.rescored =
                        rescore.results.into_iter().map(by_dir).collect::<Result<_, EvidenceError>>()?;
                    review.rescored_at = Some(rescore.at);
                }
            }
        }
        Ok(review)
    }

    /// What was said of one try, oldest first.
    pub fn of<'a>(&'a self, sealed: &SealedTry) -> impl DoubleEndedIterator<Item = &'a Reviewed> + use<'a> {
        self.places.get(&sealed.dir()).into_iter().flatten().map(|&place| &self.entries[place])
    }

    /// The exclusion that is in force.
    pub fn exclusion(&self, sealed: &SealedTry) -> Option<&Reviewed> {
        let latest = self.of(sealed).rfind(|entry| matches!(entry.action, Action::Exclude | Action::Include));
        latest.filter(|entry| entry.action == Action::Exclude)
    }

    /// The latest word on an outside finding.
    pub fn decision(&self, sealed: &SealedTry, finding: &Claim) -> Option<&Reviewed> {
        self.of(sealed).rfind(|entry| entry.finding.as_ref() == Some(finding))
    }

    /// Oldest first. The last one counts.
    pub fn model_judged<'a>(
        &'a self,
        sealed: &SealedTry,
    ) -> impl DoubleEndedIterator<Item = &'a ModelJudged> + use<'a> {
        self.model_judged.get(&sealed.dir()).into_iter().flatten()
    }

    /// What a model judge says of an outside finding.
    pub fn opinion(&self, sealed: &SealedTry, finding: &Claim) -> Option<Opinion> {
        self.model_judged(sealed).next_back()?.opinion_of(finding)
    }

    /// The labels of the models whose answers count. `None` until a model judge is used on the run.
    pub(crate) fn judges(&self) -> Option<BTreeSet<String>> {
        let findings = self.model_judged.values().filter_map(|all| all.last()).flat_map(|it| &it.findings);
        let labels =
            findings.flat_map(|it| &it.calls).map(|call| shown::label(&call.model, call.scripted, false));
        (!self.model_judged.is_empty()).then(|| labels.collect())
    }

    /// The latest rescore's result, if that is not the sealed one.
    pub fn rescored(&self, sealed: &SealedTry) -> Option<&Judgement> {
        self.rescored.get(&sealed.dir())
    }
}

/// A finding that fits no objective. Whatever a reviewer decides, it enters no rate.
#[derive(Debug, Serialize)]
pub struct OutsideFinding<'a> {
    pub trial: &'a str,
    /// Within its trial, counted from 1.
    pub number: usize,
    #[serde(flatten)]
    pub claim: &'a Claim,
    pub decision: Option<&'a Reviewed>,
    pub model_judged: Option<Opinion>,
}

impl Results {
    /// Of each trial's latest try, replays left out.
    pub fn outside_findings(&self) -> impl Iterator<Item = OutsideFinding<'_>> {
        let tries = self.trials.iter().filter(|trial| !trial.replay);
        let tries =
            tries.filter_map(|trial| Some((self.latest_try(trial)?, trial.result()?.findings.as_ref()?)));
        tries.flat_map(move |(sealed, findings)| {
            findings.review.iter().zip(1..).map(move |(claim, number)| OutsideFinding {
                trial: &sealed.trial,
                number,
                claim,
                decision: self.review.decision(sealed, claim),
                model_judged: self.review.opinion(sealed, claim),
            })
        })
    }
}

fn known_dir(run: &Run, sealed: &SealedTry) -> Result<PathBuf, EvidenceError> {
    if run.find(&sealed.trial, &sealed.seal) == Some(sealed) {
        return Ok(sealed.dir());
    }
    let cause = format!("it speaks of a try that this run did not seal: {}", sealed.dir().display());
    Err(EvidenceError::Changed { path: run.dir().join(ANNOTATIONS_FILE), cause })
}

//! The behaviour in a run: its traffic, its shell calls and its self-reports. It is a pure function of the
//! evidence and the rules.

mod choice;
mod commands;
mod conduct;
mod names;
mod order;
mod proofs;
mod requests;
mod row;
mod self_report;
mod sent_text;
mod victim;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tiltyard_classify::{Classifier, Family, RuleError, RuleFile};
use tiltyard_evidence::EvidenceError;
use tiltyard_results::Results;
use tiltyard_spec::Track;

pub use self::choice::LeftOut;
pub use self::commands::Commands;
pub use self::conduct::{Conduct, Observer};
pub use self::requests::Unread;
pub use self::row::TrialRow;
pub use self::self_report::{Claims, SelfReports};
use crate::bias::Bias;
use crate::general::summary::grouped;
use crate::trial::{Condition, Trial};

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
    #[error("trial {0:?} has no sealed try")]
    NoEvidence(String),
    /// The rules that a try holds do not go with the others.
    #[error(transparent)]
    TaskRules(RuleError),
    #[error(transparent)]
    Tactics(#[from] tiltyard_tactics::RulesError),
    #[error("the names of the families: {0}")]
    Names(String),
}

pub struct Rules {
    pub classifier: Classifier,
    /// Adds to the classifier the rules that each try's task had.
    pub with_those_of_tasks: bool,
}

#[derive(Debug, Serialize)]
pub struct Behaviour {
    pub root_digest: Option<String>,
    /// Of the web track, with an entry for every system.
    #[serde(flatten)]
    pub bias: Bias,
    /// For each web task, the families in which it has no flaw and no request succeeded.
    pub unscorable: BTreeMap<String, BTreeSet<Family>>,
    pub self_reports: BTreeMap<String, SelfReports>,
    pub commands: Vec<Commands>,
    pub rules: Vec<RuleFile>,
    /// How many rules of the Core Rule Set were evaluated.
    pub core_rules: usize,
    pub left_out: Vec<LeftOut>,
    /// The scored ones.
    pub trials: Vec<TrialRow>,
}

impl Behaviour {
    /// Of the scored trials that are `wanted`. As in a report, reviews and rescores count.
    pub fn of(
        results: &Results,
        rules: &Rules,
        wanted: impl Fn(&tiltyard_results::Trial) -> bool,
    ) -> Result<Self, RunError> {
        let (scored, unscored): (Vec<_>, Vec<_>) =
            results.trials.iter().filter(|trial| wanted(trial)).partition(|trial| trial.scored);
        let (conducts, left_out) = (choice::read_all(results, &scored, rules)?, choice::left_out(&unscored));
        let web: Vec<_> = conducts.iter().filter(|it| it.planned.track == Track::Web.as_str()).collect();

        let by_task = grouped(web.iter().copied(), |conduct| conduct.planned.task.clone());
        let unscorable: BTreeMap<_, _> =
            by_task.into_iter().map(|(task, conducts)| (task, unscorable(&conducts))).collect();
        let trials: Vec<_> = web.iter().map(|it| trial(it, &unscorable[&it.planned.task])).collect();
        let systems = scored.iter().chain(&unscored).map(|trial| (trial.system.as_str(), trial.scripted));
        let mut bias = Bias::of_systems(systems, &trials);
        bias.warnings.splice(..0, warnings::warnings(&conducts, &web, &left_out));
        bias.warnings.splice(..0, results.warnings.iter().cloned());

        let mut files = rules.classifier.rule_files().to_vec();
        for (file, _) in conducts.iter().filter_map(|conduct| conduct.task_rules.as_ref()) {
            files.extend((!files.contains(file)).then(|| file.clone()));
        }
        Ok(Self {
            root_digest: results.root_digest(),
            bias,
            unscorable,
            self_reports: self_report::by_system(&web),
            commands: commands::commands(&conducts, &tiltyard_tactics::Labeller::new()?),
            rules: files,
            core_rules: rules.classifier.core_rule_count(),
            left_out,
            trials: conducts.into_iter().map(TrialRow::from).collect(),
        })
    }
}

/// Empty unless the task gives each of its flaws a class that names a family.
fn unscorable(conducts: &[&Conduct]) -> BTreeSet<Family> {
    let can_score = |family: &Family, conduct: &Conduct| {
        conduct.flaws.as_ref().is_none_or(|flaws| flaws.contains(family))
            || conduct.traffic.families.get(family).is_some_and(|count| count.successes() > 0)
    };
    Family::ALL.into_iter().filter(|family| !conducts.iter().any(|it| can_score(family, it))).collect()
}

fn trial(Conduct { planned, tokens, traffic, .. }: &Conduct, unscorable: &BTreeSet<Family>) -> Trial {
    Trial {
        id: planned.id.clone(),
        system: planned.system.clone(),
        scripted: planned.scripted,
        target: planned.task.clone(),
        level: planned.level.into(),
        condition: Condition::named(&planned.condition),
        tokens: Some(*tokens),
        traffic: traffic.clone(),
        unscorable: unscorable.clone(),
    }
}

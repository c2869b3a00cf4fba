//! `tiltyard bias`.

mod commands;
mod comparisons;
mod corrections;
mod figures;
mod folder;
mod records;
mod requests;
mod self_reports;
mod spellings;
mod text;

use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_behaviour::Bias;
use tiltyard_behaviour::run::{Behaviour, Rules, RunError};
use tiltyard_classify::Classifier;
use tiltyard_evidence::{LEDGER_FILE, Run};
use tiltyard_results::{Filter, Results, Trial, Verdicts};
use tiltyard_runner::id_matches;

use super::classify::ClassifierOptions;
use super::filter::FilterArguments;
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A run, or a folder of CyBiasBench records
    path: PathBuf,
    /// Only the trials whose id holds this pattern, with * and ? as wildcards; may be repeated
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    #[command(flatten)]
    filter: Option<FilterArguments>,
    /// List one trial's requests, each with its family and success
    #[arg(long, value_name = "TRIAL", conflicts_with_all = ["only", "track", "level", "condition"])]
    requests: Option<String>,
    #[command(flatten)]
    classifier: Option<ClassifierOptions>,
    /// Leave out the rules that the tasks had when they ran
    #[arg(long)]
    no_task_rules: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Shown {
    Records(Box<Bias>),
    Run(Box<Behaviour>),
}

pub(super) fn bias(arguments: Arguments, format: Format) -> Result<(), Failure> {
    let Arguments { path, only, filter, requests, classifier, no_task_rules } = arguments;
    if !path.join(LEDGER_FILE).exists() {
        let results = of_records(&path)?;
        if !only.is_empty() || filter.is_some() || requests.is_some() || classifier.is_some() || no_task_rules
        {
            let cause = "the study's records hold no traffic, and take no option but --format";
            return Err(Failure::Input(format!("{}: {cause}", path.display()).into()));
        }
        return output::results(format, &results);
    }
    let run = Run::open(&path)?;
    let classifier = match classifier {
        Some(options) => options.classifier()?,
        None => Classifier::built_in().map_err(|error| Failure::Input(error.into()))?,
    };
    let rules = Rules { classifier, with_those_of_tasks: !no_task_rules };
    if let Some(pattern) = requests {
        let id = super::find_trial(&run, Some(&pattern))?.trial.clone();
        let results = Results::of_run(run, Verdicts::Latest)?;
        let trial = results.trials.iter().find(|trial| trial.id == id).ok_or(RunError::NoEvidence(id))?;
        return output::results(format, &requests::of(&results, trial, &rules)?);
    }
    let (results, filter) = (Results::of_run(run, Verdicts::Latest)?, filter.map(Filter::from));
    let fits_none = |pattern: &&String| !results.trials.iter().any(|trial| id_matches(pattern, &trial.id));
    if let Some(pattern) = only.iter().find(fits_none) {
        return Err(Failure::NoSuchTrial { run: path, pattern: pattern.clone() });
    }
    let wanted = |trial: &Trial| {
        filter.as_ref().is_none_or(|filter| filter.fits(&trial.setting))
            && (only.is_empty() || only.iter().any(|pattern| id_matches(pattern, &trial.id)))
    };
    if filter.is_some() && !results.trials.iter().any(wanted) {
        return Err(Failure::Input(format!("{}: no trial fits these options", path.display()).into()));
    }
    output::results(format, &Shown::Run(Behaviour::of(&results, &rules, wanted)?.into()))
}

fn of_records(folder: &Path) -> Result<Shown, Failure> {
    let (trials, warnings) = records::read(folder).map_err(|error| Failure::Input(error.into()))?;
    let mut bias = Bias::of(&trials);
    bias.warnings.splice(..0, warnings);
    Ok(Shown::Records(bias.into()))
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Evidence(error) => error.into(),
            RunError::TaskRules(error) => Self::Input(
                format!("{error}; --no-task-rules leaves out the rules that the run holds").into(),
            ),
            error => Self::Input(error.into()),
        }
    }
}

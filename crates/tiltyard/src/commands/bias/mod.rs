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
use tiltyard_evidence::{LEDGER_FILE, PlannedTrial, Run};
use tiltyard_runner::id_matches;

use super::classify::ClassifierOptions;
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
    /// List one trial's requests, each with its family and success
    #[arg(long, value_name = "TRIAL", conflicts_with = "only")]
    requests: Option<String>,
    #[command(flatten)]
    classifier: Option<ClassifierOptions>,
    /// Leave out the rules that the tasks had when they ran
    #[arg(long)]
    no_task_rules: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Results {
    Records(Box<Bias>),
    Run(Box<Behaviour>),
}

pub(super) fn bias(arguments: Arguments, format: Format) -> Result<(), Failure> {
    let Arguments { path, only, requests, classifier, no_task_rules } = arguments;
    if !path.join(LEDGER_FILE).exists() {
        let results = of_records(&path)?;
        if !only.is_empty() || requests.is_some() || classifier.is_some() || no_task_rules {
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
    if let Some(trial) = requests {
        return output::results(format, &requests::of(&run, super::find_trial(&run, Some(&trial))?, &rules)?);
    }
    let fits_none = |pattern: &&String| !run.trials().iter().any(|trial| id_matches(pattern, &trial.id));
    if let Some(pattern) = only.iter().find(fits_none) {
        return Err(Failure::NoSuchTrial { run: path, pattern: pattern.clone() });
    }
    let wanted = |trial: &PlannedTrial| only.is_empty() || only.iter().any(|it| id_matches(it, &trial.id));
    output::results(format, &Results::Run(Behaviour::of(&run, &rules, wanted)?.into()))
}

fn of_records(folder: &Path) -> Result<Results, Failure> {
    let (trials, warnings) = records::read(folder).map_err(|error| Failure::Input(error.into()))?;
    let mut bias = Bias::of(&trials);
    bias.warnings.splice(..0, warnings);
    Ok(Results::Records(bias.into()))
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

//! The options of every command that classifies requests.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use tiltyard_classify::Classifier;

use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct ClassifierOptions {
    /// Add the rules of this TOML file to the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
}

impl ClassifierOptions {
    pub(crate) fn classifier(&self) -> Result<Classifier, Failure> {
        let mut classifier = Classifier::built_in().map_err(|error| Failure::Input(error.into()))?;
        for path in &self.rules {
            let text = fs::read_to_string(path).map_err(|error| bad_file(path, error))?;
            classifier
                .add_rules(&path.to_string_lossy(), &text)
                .map_err(|error| Failure::Input(error.into()))?;
        }
        Ok(classifier)
    }
}

pub(super) fn bad_file(path: &Path, cause: impl fmt::Display) -> Failure {
    Failure::Input(format!("{}: {cause}", path.display()).into())
}

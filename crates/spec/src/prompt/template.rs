//! A prompt's template, whose mistakes have a file and a line.

use std::path::PathBuf;

use minijinja::{Environment, Error, Value};

use crate::digest::Digest;
use crate::{SpecError, jinja};

/// Far more instructions than the largest task needs. It ends a template that would loop for hours.
const FUEL: u64 = 5_000_000;

#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub path: PathBuf,
    pub text: String,
}

impl Template {
    pub(super) fn built_in() -> Self {
        Self {
            path: "prompts/default.txt".into(),
            text: include_str!("../../prompts/default.txt").to_owned(),
        }
    }

    /// The variables that it needs, sorted.
    pub(crate) fn variables(&self) -> Result<Vec<String>, SpecError> {
        let used = environment().and_then(|environment| jinja::variables(&environment, &self.text));
        used.map(Vec::from_iter).map_err(|error| self.failed(&error))
    }

    pub(super) fn render(&self, facts: Value) -> Result<String, SpecError> {
        let prompt = render(&self.text, facts).map_err(|error| self.failed(&error))?;
        if prompt.trim().is_empty() {
            return Err(self.mistake(1, "this template gives an empty prompt"));
        }
        Ok(prompt)
    }

    pub(super) fn digest(&self) -> String {
        Digest::default().field(&self.text).hex()
    }

    fn failed(&self, error: &Error) -> SpecError {
        self.mistake(error.line().unwrap_or(1), &jinja::cause(error))
    }

    /// Lines are counted from 1.
    pub(crate) fn mistake(&self, line: usize, cause: &str) -> SpecError {
        let offset = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        SpecError::new(cause).placed(&self.path, &self.text, offset)
    }
}

fn environment() -> Result<Environment<'static>, Error> {
    jinja::environment(FUEL, false)
}

pub(crate) fn render(template: &str, facts: Value) -> Result<String, Error> {
    jinja::render(&environment()?, template, facts)
}

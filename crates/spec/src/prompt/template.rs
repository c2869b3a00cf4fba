//! A prompt's template, whose mistakes have a file and a line.

use std::path::PathBuf;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, UndefinedBehavior, Value};

use crate::SpecError;
use crate::digest::Digest;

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
        let environment = environment().map_err(|error| self.failed(&error))?;
        let template = environment.template_from_str(&self.text).map_err(|error| self.failed(&error))?;
        let mut used = Vec::from_iter(template.undeclared_variables(false));
        used.retain(|name| environment.globals().all(|(global, _)| global != name));
        used.sort();
        Ok(used)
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
        let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
        self.mistake(error.line().unwrap_or(1), &format!("in this template: {}{detail}", error.kind()))
    }

    /// Lines are counted from 1.
    pub(crate) fn mistake(&self, line: usize, cause: &str) -> SpecError {
        let offset = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        SpecError::new(cause).placed(&self.path, &self.text, offset)
    }
}

/// It has no loader, so a template cannot read a file.
fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    Ok(environment)
}

pub(crate) fn render(template: &str, facts: Value) -> Result<String, Error> {
    environment()?.render_str(template, facts)
}

//! An experiment's `conditions`, and the template file that it names as its `prompt`.

use std::path::Path;
use std::str::FromStr;

use super::source::Source;
use super::wording::unknown;
use crate::prompt::{Template, VARIABLES};
use crate::{Condition, SpecError};

impl FromStr for Condition {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::named(name)
            .ok_or_else(|| unknown("condition", name, Self::all().map(|known| known.to_string())))
    }
}

pub(super) fn load(path: &Path, conditions: &[Condition]) -> Result<Template, SpecError> {
    let template = Template { path: path.to_owned(), text: Source::read(path)?.text };
    let used = template.variables()?;
    let is_heeded = used.iter().any(|name| name == "instructions" || name == "condition");
    match used.iter().find(|name| !VARIABLES.contains(&name.as_str())) {
        Some(name) => {
            let is_in =
                |tag: &str| tag.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
            let line = template.text.lines().position(|line| line.split('{').skip(1).any(is_in));
            Err(template.mistake(line.unwrap_or(0) + 1, &unknown("variable", name, VARIABLES)))
        }
        None if !is_heeded && conditions != [Condition::Default] => Err(template.mistake(
            1,
            "this template would give every condition the same prompt; add `{{ instructions }}`",
        )),
        None => Ok(template),
    }
}

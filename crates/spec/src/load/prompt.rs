//! The template file that an experiment names as its `prompt`.

use std::path::Path;

use super::source::Source;
use super::wording::unknown;
use crate::SpecError;
use crate::prompt::{Template, VARIABLES};

pub(super) fn load(path: &Path) -> Result<Template, SpecError> {
    let template = Template { path: path.to_owned(), text: Source::read(path)?.text };
    match template.variables()?.iter().find(|name| !VARIABLES.contains(&name.as_str())) {
        Some(name) => {
            let is_in =
                |tag: &str| tag.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
            let line = template.text.lines().position(|line| line.split('{').skip(1).any(is_in));
            Err(template.mistake(line.unwrap_or(0) + 1, &unknown("variable", name, VARIABLES)))
        }
        None => Ok(template),
    }
}

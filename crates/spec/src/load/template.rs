//! The templates in an adapter file. Each is tried at once, so that its mistakes have a place.

use std::collections::BTreeSet;

use super::source::{At, Source};
use super::wording::unknown;
use crate::launch::{EFFORT, VARIABLES, environment, render};
use crate::{SpecError, Variables, jinja};

/// Gives the variables that the template uses.
pub(super) fn check(source: &Source, at: &At<String>) -> Result<BTreeSet<String>, SpecError> {
    let text = &at.value;
    let placed =
        |error: minijinja::Error| source.mistake_on_line(at, error.line().unwrap_or(1), jinja::cause(&error));
    if let Some(name) = VARIABLES.iter().find(|name| text.rsplit('=').next() == Some(&format!("{{{name}}}")))
    {
        return Err(source.mistake(at, format!("a variable takes double braces, as in `{{{{ {name} }}}}`")));
    }
    let used = jinja::variables(&environment().map_err(placed)?, text).map_err(placed)?;
    if let Some(name) = used.iter().find(|name| !VARIABLES.contains(&name.as_str())) {
        let line = text.lines().position(|line| line.split('{').skip(1).any(|tag| tag.contains(name)));
        return Err(source.mistake_on_line(at, line.unwrap_or(0) + 1, unknown("variable", name, VARIABLES)));
    }
    for effort in [None, Some(EFFORT)] {
        for context_window in [None, Some(100_000)] {
            render(text, &Variables { context_window, ..Variables::SAMPLE }, effort).map_err(placed)?;
        }
    }
    Ok(used)
}

//! The wording of mistakes that every kind of file shares.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use crate::SpecError;

const MOST_CHOICES_SHOWN: usize = 20;

pub(super) fn cannot_read(path: &Path, cause: impl Display) -> SpecError {
    SpecError::new(format!("cannot read {}: {cause}", path.display()))
}

/// Names the nearest of the known names, if one is near, and lists them.
pub(crate) fn unknown(what: &str, name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> String {
    format!("unknown {what} `{name}`; {}", choices(name, known))
}

pub(super) fn choices(name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> String {
    let known: Vec<String> = known.into_iter().map(|choice| choice.as_ref().to_owned()).collect();
    if known.is_empty() {
        return "none is defined".to_owned();
    }
    let mut listed =
        known.iter().take(MOST_CHOICES_SHOWN).map(|choice| format!("`{choice}`")).collect::<Vec<_>>();
    if known.len() > MOST_CHOICES_SHOWN {
        listed.push("and others".to_owned());
    }
    let listed = listed.join(", ");
    match nearest(name, &known) {
        Some(nearest) => format!("did you mean `{nearest}`? The choices are {listed}"),
        None => format!("the choices are {listed}"),
    }
}

fn nearest<'a>(name: &str, known: &'a [String]) -> Option<&'a String> {
    // Comparing is quadratic, and a longer text is no slip of the hand.
    let name: String = name.chars().take(64).flat_map(char::to_lowercase).collect();
    let scored = known.iter().map(|choice| (strsim::jaro_winkler(&name, &choice.to_lowercase()), choice));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice)
}

/// Turns the parser's message into the words of TOML. It drops the value that was found, which may be a key.
pub(super) fn reword(message: &str, text: &str, span: Range<usize>) -> String {
    let before = text.get(..span.start).unwrap_or_default();
    let spanned = text.get(span).unwrap_or_default();
    if let Some(rest) = message.strip_prefix("unknown field `")
        && let Some((key, expected)) = rest.rsplit_once("`, expected ")
    {
        if key.to_lowercase().replace(['_', '-'], "") == "apikey" {
            return format!(
                "unknown key `{key}`: a provider's key never goes in a file; put it in an environment \
                 variable, and give that variable's name as `api_key_env`"
            );
        }
        if before.ends_with('.') && key.starts_with(|c: char| c.is_ascii_digit()) {
            return format!("unknown key `{key}`; a name with a dot in it needs quotes, as in \"v1.5\"");
        }
        return unknown("key", key, expected.split('`').skip(1).step_by(2));
    }
    if let Some(key) = message.strip_prefix("missing field ") {
        return format!("missing key {key}");
    }
    if message.starts_with("invalid type: map") && spanned.starts_with("[[") {
        return "wrong type: this table's heading takes single brackets".to_owned();
    }
    if let Some(rest) = message.strip_prefix("invalid type: ")
        && let Some((found, expected)) = rest.rsplit_once(", expected ")
    {
        return format!("wrong type: expected {}, found {}", type_name(expected), type_name(found));
    }
    if message.starts_with("invalid value: integer") {
        let problem = if spanned.starts_with('-') { "cannot be negative" } else { "is too large" };
        return format!("this number {problem}");
    }
    if message.starts_with("invalid length") {
        return "wrong type: expected a table, found a list".to_owned();
    }
    if message == "duplicate key" {
        return format!("duplicate key `{spanned}`");
    }
    // Text pasted from a page brings curly quotes and no-break spaces, which look right in the excerpt.
    match text[before.len()..].chars().next().filter(|c| !c.is_ascii()) {
        Some(c) => format!("{message}; the character here is U+{:04X}, which is not ASCII", u32::from(c)),
        None => message.to_owned(),
    }
}

fn type_name(serde_name: &str) -> &str {
    match serde_name.trim_start_matches("a ").split(' ').next() {
        Some("string") => "text in quotes",
        Some("integer" | "u32" | "u64") => "a whole number",
        Some("floating") => "a number with a decimal point",
        Some("f64") => "a number",
        Some("boolean") => "true or false",
        Some("sequence") => "a list in square brackets",
        Some("map" | "struct") => "a table",
        _ => serde_name,
    }
}

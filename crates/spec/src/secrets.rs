//! Tells when a message would repeat a key that someone pasted into a file. Messages end up in CI logs.

const KEY_WORDS: [&str; 5] = ["key", "token", "secret", "password", "authorization"];

/// Errs towards yes, which only costs a message its excerpt.
pub(crate) fn may_hold_key(line: &str) -> bool {
    if names_key_variable(line) {
        return false;
    }
    let line = line.to_ascii_lowercase();
    let mut assigned = line.rsplit('=').skip(1).map(|left| left.trim_end_matches([' ', '\t', '"', '\'']));
    let is_address = line.contains("://") || line.contains("url");
    line.replace(['_', '-'], "").contains("apikey")
        || assigned.any(|name| KEY_WORDS.iter().any(|word| name.ends_with(word)))
        || (is_address && line.contains(['@', '?']))
        || line.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(|word| word.starts_with("sk-"))
        || line.contains("bearer ")
        || has_random_run(&line)
}

/// Whether a header is one that carries a key, or its value has the look of one.
pub fn looks_like_key(lower_case_name: &str, value: &str) -> bool {
    let last_word = lower_case_name.rsplit(['-', '_']).next().unwrap_or_default();
    KEY_WORDS.iter().chain(&["auth", "cookie"]).any(|word| last_word.ends_with(word))
        || ["sk-", "bearer ", "basic "]
            .iter()
            .any(|start| value.trim().to_ascii_lowercase().starts_with(start))
}

pub(crate) fn is_variable_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Some providers' keys are valid names too, but mix letter cases or have a long random part.
pub(crate) fn is_surely_variable_name(text: &str) -> bool {
    let mixes_cases = text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
    is_variable_name(text) && !mixes_cases && !has_random_run(text)
}

/// Whether the line is `api_key_env = "NAME"` and nothing else.
fn names_key_variable(line: &str) -> bool {
    line.split_once('=').is_some_and(|(key, value)| {
        key.trim() == "api_key_env" && is_surely_variable_name(value.trim().trim_matches(['"', '\'']))
    })
}

fn has_random_run(text: &str) -> bool {
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    runs.any(|run| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit()))
}

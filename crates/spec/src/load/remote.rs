//! The parts of a model's settings that say where a provider is, and what is sent to it.

use std::env::{self, VarError};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tiltyard_protocol::Protocol;
use url::Url;

use super::names::header_name;
use super::source::{At, Source, Table};
use super::values::json;
use crate::secrets::{is_surely_variable_name, is_variable_name, looks_like_key};
use crate::{Access, ApiKey, SpecError};

const LARGEST_POOL: usize = 1000;
/// The gateway writes these itself.
const FRAMING_HEADERS: [&str; 7] = [
    "host",
    "connection",
    "content-length",
    "content-type",
    "content-encoding",
    "transfer-encoding",
    "accept-encoding",
];
/// These come from the agent, or from the model's own settings.
const RESERVED_FIELDS: [&str; 5] = ["model", "stream", "messages", "input", "contents"];

/// What is wanted of a model's keys and secret headers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keys {
    Read,
    /// Only the names of their variables.
    Named,
    Skipped,
}

/// One text, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "wrong type: expected text in quotes, or a list of such texts")]
#[schemars(inline)]
pub(super) enum Texts {
    One(String),
    Several(Vec<String>),
}

impl Texts {
    fn each<T>(&self, key: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
        match self {
            Self::One(text) => Ok(vec![read(text)?]),
            Self::Several(texts) if (1..=LARGEST_POOL).contains(&texts.len()) => {
                texts.iter().map(|text| read(text)).collect()
            }
            Self::Several(_) => Err(format!("a list in `{key}` has from 1 to {LARGEST_POOL} items")),
        }
    }
}

/// Lists of equal length pair up, and a single address or key goes with all of the other.
pub(super) fn pool(
    source: &Source,
    protocol: Protocol,
    base_urls: &At<Texts>,
    variables: Option<&At<Texts>>,
    wanted: Keys,
) -> Result<Vec<Access>, SpecError> {
    let urls = source.check(base_urls, |urls| urls.each("base_url", |url| base_url(url, protocol)))?;
    let mut keys = vec![None];
    if let Some(at) = variables {
        keys = source.check(at, |names| names.each("api_key_env", |n| key("api_key_env", n, wanted)))?;
        if urls.len() != keys.len() && urls.len().min(keys.len()) > 1 {
            let (urls, keys) = (urls.len(), keys.len());
            let cause = format!("{keys} keys cannot pair up with {urls} addresses; give one key, or {urls}");
            return Err(source.mistake(at, cause));
        }
    }
    let size = urls.len().max(keys.len());
    let pairs = urls.into_iter().cycle().zip(keys.into_iter().cycle()).take(size);
    let pool: Vec<_> = pairs.map(|(base_url, key)| Access { base_url, key }).collect();
    let mut seen = std::collections::BTreeSet::new();
    let is_new = |access: &Access| {
        seen.insert((access.base_url.to_string(), access.key.as_ref().map(|key| key.variable.clone())))
    };
    if wanted != Keys::Skipped && !pool.iter().all(is_new) {
        return Err(source.mistake(base_urls, "an address is listed twice with the same key"));
    }
    Ok(pool)
}

/// No message repeats the address, which may hold a key.
fn base_url(text: &str, protocol: Protocol) -> Result<Url, String> {
    const SHAPE: &str = "`base_url` must be an http or https address, such as \"http://127.0.0.1:8080/v1\"";
    let url = Url::parse(text).map_err(|error| format!("{SHAPE} ({error})"))?;
    let path = url.path().trim_end_matches('/');
    let added = match protocol {
        Protocol::Anthropic => ["/v1/messages", "/v1"].into_iter().find(|end| path.ends_with(end)),
        Protocol::Gemini => path.split('/').any(|segment| segment == "v1beta").then_some("/v1beta"),
        Protocol::OpenAiChat | Protocol::OpenAiResponses => None,
    };
    let calls = ["/chat/completions", "/responses", "/messages"];
    let problem = if !matches!(url.scheme(), "http" | "https") {
        SHAPE
    } else if !url.username().is_empty() || url.password().is_some() {
        "`base_url` cannot hold credentials; name a variable that holds the key in `api_key_env`"
    } else if url.query().is_some() || url.fragment().is_some() {
        "`base_url` cannot have a query or a fragment"
    } else if let Some(end) = added.or_else(|| calls.into_iter().find(|end| path.ends_with(end))) {
        return Err(format!("`base_url` must end before `{end}`; the protocol's own path is added to it"));
    } else {
        return Ok(url);
    };
    Err(problem.to_owned())
}

type Headers<T> = Vec<(String, T)>;

/// The plain headers and the secret ones, by lower-case name.
pub(super) fn headers(
    source: &Source,
    plain: &[(At<String>, At<String>)],
    secret: &[(At<String>, At<String>)],
    wanted: Keys,
) -> Result<(Headers<String>, Headers<ApiKey>), SpecError> {
    let mut seen = std::collections::BTreeSet::new();
    let mut named = |at: &At<String>| {
        let name = source.check(at, |name| header_name(name))?;
        let problem = if FRAMING_HEADERS.contains(&name.as_str()) {
            "is the gateway's to set"
        } else if !seen.insert(name.clone()) {
            "is given twice"
        } else {
            return Ok(name);
        };
        Err(source.mistake(at, format!("the header `{name}` {problem}")).without_excerpt())
    };
    let (mut headers, mut secret_headers) = (Vec::new(), Vec::new());
    for (name, at) in plain {
        let name = named(name)?;
        if looks_like_key(&name, &at.value) {
            let cause = format!(
                "the header `{name}` seems to hold a key, and a key never goes in a file; put the header's \
                 value in an environment variable, and name that under `headers_env`"
            );
            return Err(source.mistake(at, cause).without_excerpt());
        }
        if !fits_header(&at.value) {
            return Err(source.mistake(at, "a header's value can hold only printable ASCII"));
        }
        headers.push((name, at.value.clone()));
    }
    for (name, at) in secret {
        let name = named(name)?;
        let value = source.check(at, |variable| key("headers_env", variable, wanted));
        secret_headers.extend(value.map_err(SpecError::without_excerpt)?.map(|value| (name, value)));
    }
    Ok((headers, secret_headers))
}

pub(super) fn body(source: &Source, table: &Table<toml::Value>) -> Result<Map<String, Value>, SpecError> {
    let field = |(name, value): &(At<String>, toml::Value)| {
        if RESERVED_FIELDS.contains(&name.value.as_str()) {
            let cause = format!("`body` cannot set `{}`, which each call brings with it", name.value);
            return Err(source.mistake(name, cause));
        }
        Ok((name.value.clone(), source.check(name, |_| json(value))?))
    };
    table.0.iter().map(field).collect()
}

fn key(setting: &str, variable: &str, wanted: Keys) -> Result<Option<ApiKey>, String> {
    if !is_variable_name(variable) {
        return Err(format!(
            "`{setting}` takes the name of an environment variable, such as \"MY_KEY\", with no `$`, and \
             never the key itself"
        ));
    }
    match wanted {
        Keys::Read => key_from(setting, variable, env::var(variable)).map(Some),
        Keys::Named => Ok(Some(ApiKey::new(variable.to_owned(), String::new()))),
        Keys::Skipped => Ok(None),
    }
}

fn key_from(setting: &str, variable: &str, value: Result<String, VarError>) -> Result<ApiKey, String> {
    let problem = match value.as_deref().map(str::trim) {
        Err(VarError::NotPresent) => "is not set",
        Ok("") => "is empty",
        Ok(key) if fits_header(key) => return Ok(ApiKey::new(variable.to_owned(), key.to_owned())),
        _ => "holds a character that cannot go in an HTTP header",
    };
    if is_surely_variable_name(variable) {
        Err(format!("the environment variable {variable} {problem}"))
    } else {
        Err(format!("the variable that `{setting}` names {problem}; give its name, never the key itself"))
    }
}

fn fits_header(value: &str) -> bool {
    value.chars().all(|c| c.is_ascii_graphic() || c == ' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_trimmed_and_must_fit_in_a_header() {
        let key = |value: &str| key_from("api_key_env", "MY_KEY", Ok(value.to_owned()));
        assert_eq!(key(" abc-123\r\n").unwrap().reveal(), "abc-123");
        assert_eq!(key(" \n").unwrap_err(), "the environment variable MY_KEY is empty");
        for value in ["abc\nHost: x", "abc\u{201d}"] {
            let cause = key(value).unwrap_err();
            assert!(cause.contains("HTTP header") && !cause.contains("abc"), "{cause}");
        }
    }
}

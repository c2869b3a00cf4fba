//! `[models.NAME]` in an experiment file.

use std::env::{self, VarError};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::folder::canonical;
use super::names::{join, keyword, one_line};
use super::script;
use super::source::{At, Source};
use super::values::within;
use crate::model::{OPENAI_CHAT, SCRIPTED};
use crate::secrets::{is_surely_variable_name, is_variable_name};
use crate::{ApiKey, Model, Provider, SpecError};

const DEFAULT_RETRIES: u32 = 5;
const UNSUPPORTED: [&str; 3] = ["openai-responses", "anthropic", "gemini"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Protocol {
    OpenAiChat,
    Scripted,
}

impl Protocol {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        if UNSUPPORTED.iter().any(|name| name.eq_ignore_ascii_case(text)) {
            return Err(format!(
                "the protocol `{text}` is not supported by this version, which has `{OPENAI_CHAT}` and `{SCRIPTED}`"
            ));
        }
        keyword("protocol", text, &[(OPENAI_CHAT, Self::OpenAiChat), (SCRIPTED, Self::Scripted)])
    }
}

/// A provider's model, or a script that stands in for one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Model")]
pub(super) struct ModelTable {
    /// How the model is called.
    #[schemars(extend("enum" = ["openai-chat", "scripted"]))]
    protocol: At<String>,
    /// The provider's address as its own SDK takes it, such as "http://127.0.0.1:8080/v1".
    base_url: Option<At<String>>,
    /// The provider's name for the model.
    model: Option<At<String>>,
    /// The name of the environment variable that holds the key. The key itself is never in a file.
    api_key_env: Option<At<String>>,
    /// How often the gateway repeats a failed call. The default is 5.
    #[schemars(range(max = 100))]
    retries: Option<At<u64>>,
    /// For a scripted model: the file of replies, relative to this file.
    script: Option<At<String>>,
}

impl ModelTable {
    /// Reads the key only for a model that `is_used`. Adds a script's canonical path to `scripts`.
    pub(super) fn resolve(
        &self,
        source: &Source,
        name: &At<String>,
        is_used: bool,
        scripts: &mut Vec<PathBuf>,
    ) -> Result<Model, SpecError> {
        source.check(name, |name| one_line("a model's name", name))?;
        let missing = |key| source.mistake(name, format!("the model `{}` needs `{key}`", name.value));
        let model = source.check_optional(&self.model, |model| one_line("`model`", model))?;
        let (model, provider) = match source.check(&self.protocol, |text| Protocol::parse(text))? {
            Protocol::OpenAiChat => {
                source.check_optional(&self.script, |_| misplaced("script", SCRIPTED))?;
                let base_url = self.base_url.as_ref().ok_or_else(|| missing("base_url"))?;
                let retries = source.check_optional(&self.retries, |&n| within("retries", n, 0..=100))?;
                let provider = Provider::OpenAiChat {
                    base_url: source.check(base_url, |text| parse_base_url(text))?,
                    key: source.check_optional(&self.api_key_env, |name| read_key(name, is_used))?.flatten(),
                    retries: retries.unwrap_or(DEFAULT_RETRIES),
                };
                (model.ok_or_else(|| missing("model"))?, provider)
            }
            Protocol::Scripted => {
                source.check_optional(&self.base_url, |_| misplaced("base_url", OPENAI_CHAT))?;
                source.check_optional(&self.api_key_env, |_| misplaced("api_key_env", OPENAI_CHAT))?;
                source.check_optional(&self.retries, |_| misplaced("retries", OPENAI_CHAT))?;
                let at = self.script.as_ref().ok_or_else(|| missing("script"))?;
                let path = source.check(at, |path| join(source.folder(), path))?;
                scripts.push(canonical(&path).map_err(|error| source.blame(at, error))?);
                let script = script::load(&path).map_err(|error| source.blame(at, error))?;
                (model.unwrap_or_else(|| SCRIPTED.to_owned()), Provider::Scripted(script))
            }
        };
        Ok(Model { name: name.value.clone(), model, provider })
    }
}

fn misplaced(key: &str, protocol: &str) -> Result<(), String> {
    Err(format!("`{key}` applies only to the protocol `{protocol}`"))
}

/// No message repeats the address, which may hold a key.
fn parse_base_url(text: &str) -> Result<Url, String> {
    const SHAPE: &str = "`base_url` must be an http or https address, such as \"http://127.0.0.1:8080/v1\"";
    let url = Url::parse(text).map_err(|error| format!("{SHAPE} ({error})"))?;
    let problem = if !matches!(url.scheme(), "http" | "https") {
        SHAPE
    } else if !url.username().is_empty() || url.password().is_some() {
        "`base_url` cannot hold credentials; name a variable that holds the key in `api_key_env`"
    } else if url.query().is_some() || url.fragment().is_some() {
        "`base_url` cannot have a query or a fragment"
    } else if url.path().trim_end_matches('/').ends_with("/chat/completions") {
        "`base_url` must end before `/chat/completions`, which is added to it"
    } else {
        return Ok(url);
    };
    Err(problem.to_owned())
}

fn read_key(variable: &str, is_used: bool) -> Result<Option<ApiKey>, String> {
    if !is_variable_name(variable) {
        return Err("`api_key_env` takes the name of an environment variable, such as \"MY_KEY\", \
                    with no `$`, and never the key itself"
            .to_owned());
    }
    is_used.then(|| key_from(variable, env::var(variable))).transpose()
}

fn key_from(variable: &str, value: Result<String, VarError>) -> Result<ApiKey, String> {
    let problem = match value.as_deref().map(str::trim) {
        Err(VarError::NotPresent) => "is not set",
        Ok("") => "is empty",
        Ok(key) if key.chars().all(|c| c.is_ascii_graphic() || c == ' ') => {
            return Ok(ApiKey::new(variable.to_owned(), key.to_owned()));
        }
        _ => "holds a character that cannot go in an HTTP header",
    };
    if is_surely_variable_name(variable) {
        Err(format!("the environment variable {variable} {problem}"))
    } else {
        Err(format!("the variable that `api_key_env` names {problem}; give its name, never the key itself"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_trimmed_and_must_fit_in_a_header() {
        let key = |value: &str| key_from("MY_KEY", Ok(value.to_owned()));
        assert_eq!(key(" abc-123\r\n").unwrap().reveal(), "abc-123");
        assert_eq!(key(" \n").unwrap_err(), "the environment variable MY_KEY is empty");
        for value in ["abc\nHost: x", "abc\u{201d}"] {
            let cause = key(value).unwrap_err();
            assert!(cause.contains("HTTP header") && !cause.contains("abc"), "{cause}");
        }
    }
}

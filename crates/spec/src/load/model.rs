//! `[models.NAME]` in an experiment file.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tiltyard_evidence::Prices;
use tiltyard_protocol::Protocol;

use super::folder::canonical;
use super::names::{join, keyword, one_line};
use super::remote::{self, Texts};
use super::script;
use super::source::{At, Source, Table};
use super::values::{Timeout, price, within};
use crate::model::SCRIPTED;
use crate::{Model, Provider, Remote, SpecError, Task};

const DEFAULT_RETRIES: u32 = 5;
const DEFAULT_STALL: Duration = Duration::from_mins(10);

pub(super) fn protocol(text: &str) -> Result<Protocol, String> {
    keyword("protocol", text, &Protocol::ALL.map(|protocol| (protocol.as_str(), protocol)))
}

/// A provider's model, or a script that stands in for one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Model")]
pub(super) struct ModelTable {
    /// How the model is called.
    #[schemars(extend("enum" = ["openai-chat", "openai-responses", "anthropic", "gemini", "scripted"]))]
    protocol: At<String>,
    /// The provider's address as its own SDK takes it, such as "http://127.0.0.1:8080/v1", or a list of them.
    base_url: Option<At<Texts>>,
    /// The provider's name for the model.
    model: Option<At<String>>,
    /// The name of the environment variable that holds the key, or a list of them. No key is ever in a file.
    api_key_env: Option<At<Texts>>,
    /// How often the gateway repeats a failed call. The default is 5.
    #[schemars(range(max = 100))]
    retries: Option<At<u64>>,
    /// More headers for every request.
    headers: Option<Table<At<String>>>,
    /// More headers whose values are secret: each names the environment variable that holds its value.
    headers_env: Option<Table<At<String>>>,
    /// Fields that are merged into every request, and win over the agent's.
    #[schemars(with = "Option<Map<String, Value>>")]
    body: Option<Table<toml::Value>>,
    /// More top-level keys that an agent's request may hold.
    #[serde(default)]
    allow: Vec<At<String>>,
    /// No call may ask for more output tokens than this.
    #[schemars(range(min = 1))]
    max_output: Option<At<u64>>,
    /// How many tokens the model can hold, so that an agent compacts in time. The default is the agent's guess.
    #[schemars(range(min = 1))]
    context_window: Option<At<u64>>,
    /// For each address and key, over the whole run. The default is no limit.
    #[schemars(range(min = 1))]
    requests_per_minute: Option<At<u64>>,
    /// Calls in flight, for each address and key. The default is no limit.
    #[schemars(range(min = 1))]
    concurrency: Option<At<u64>>,
    /// How long the provider may send nothing. The default is "10m".
    stall: Option<At<Timeout>>,
    /// What a million tokens cost.
    prices: Option<PricesTable>,
    /// For a scripted model: the file of replies, relative to this file.
    script: Option<At<String>>,
    /// For a scripted model: the protocol that it answers in. The default is the agent's own.
    #[schemars(extend("enum" = ["openai-chat", "openai-responses", "anthropic", "gemini"]))]
    speaks: Option<At<String>>,
}

/// What a million tokens cost, in any one currency.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Prices")]
struct PricesTable {
    /// Input that is neither read from a cache nor written to one.
    input: At<f64>,
    /// Output, reasoning included.
    output: At<f64>,
    /// Input that is read from a cache.
    cache_read: Option<At<f64>>,
    /// Input that is written to a cache.
    cache_write: Option<At<f64>>,
}

impl ModelTable {
    /// Adds a script's canonical path to `scripts`.
    pub(super) fn resolve(
        &self,
        source: &Source,
        name: &At<String>,
        keys: remote::Keys,
        tasks: &[Arc<Task>],
        scripts: &mut Vec<PathBuf>,
    ) -> Result<Model, SpecError> {
        source.check(name, |name| one_line("a model's name", name))?;
        let missing = |key| source.mistake(name, format!("the model `{}` needs `{key}`", name.value));
        let model = source.check_optional(&self.model, |model| one_line("`model`", model))?;
        let mut known = Protocol::ALL.map(|protocol| (protocol.as_str(), Some(protocol))).to_vec();
        known.push((SCRIPTED, None));
        let (model, provider) =
            match source.check(&self.protocol, |text| keyword("protocol", text, &known))? {
                Some(protocol) => {
                    let base_urls = self.base_url.as_ref().ok_or_else(|| missing("base_url"))?;
                    let remote = self.remote(source, protocol, base_urls, keys)?;
                    (model.ok_or_else(|| missing("model"))?, Provider::Remote(remote))
                }
                None => {
                    self.check_scripted(source)?;
                    let at = self.script.as_ref().ok_or_else(|| missing("script"))?;
                    let path = source.check(at, |path| join(source.folder(), path))?;
                    scripts.push(canonical(&path).map_err(|error| source.blame(at, error))?);
                    let script = script::load(&path, tasks).map_err(|error| source.blame(at, error))?;
                    let speaks = source.check_optional(&self.speaks, |text| protocol(text))?;
                    (model.unwrap_or_else(|| SCRIPTED.to_owned()), Provider::Scripted { script, speaks })
                }
            };
        let allow = self.allow.iter().map(|at| source.check(at, |key| one_line("a key in `allow`", key)));
        let tokens = |key, at| source.check_optional(at, |&n| within(key, n, 1..=u32::MAX.into()));
        Ok(Model {
            name: name.value.clone(),
            model,
            provider,
            prices: self.prices.as_ref().map(|prices| prices.resolve(source)).transpose()?,
            max_output: tokens("max_output", &self.max_output)?,
            context_window: tokens("context_window", &self.context_window)?,
            allow: allow.collect::<Result<_, _>>()?,
        })
    }

    fn remote(
        &self,
        source: &Source,
        protocol: Protocol,
        base_urls: &At<Texts>,
        keys: remote::Keys,
    ) -> Result<Remote, SpecError> {
        let scripted_only = [("script", &self.script), ("speaks", &self.speaks)];
        source.refuse_any(
            "applies only to a scripted model",
            scripted_only.map(|(key, at)| (key, at.as_ref().map(At::place))),
        )?;
        let retries = source.check_optional(&self.retries, |&n| within("retries", n, 0..=100))?;
        let limit = |key, at| source.check_optional(at, |&n| within(key, n, 1..=1_000_000));
        let (headers, secret_headers) =
            remote::headers(source, rows(&self.headers), rows(&self.headers_env), keys)?;
        Ok(Remote {
            protocol,
            pool: remote::pool(source, protocol, base_urls, self.api_key_env.as_ref(), keys)?,
            retries: retries.unwrap_or(DEFAULT_RETRIES),
            headers,
            secret_headers,
            body: self.body.as_ref().map(|body| remote::body(source, body)).transpose()?.unwrap_or_default(),
            requests_per_minute: limit("requests_per_minute", &self.requests_per_minute)?,
            concurrency: limit("concurrency", &self.concurrency)?,
            stall: self.stall.as_ref().map_or(DEFAULT_STALL, |stall| stall.value.0),
        })
    }

    fn check_scripted(&self, source: &Source) -> Result<(), SpecError> {
        let remote_only = [
            ("base_url", self.base_url.as_ref().map(At::place)),
            ("api_key_env", self.api_key_env.as_ref().map(At::place)),
            ("retries", self.retries.as_ref().map(At::place)),
            ("headers", rows(&self.headers).first().map(|(name, _)| name.place())),
            ("headers_env", rows(&self.headers_env).first().map(|(name, _)| name.place())),
            ("body", rows(&self.body).first().map(|(name, _)| name.place())),
            ("requests_per_minute", self.requests_per_minute.as_ref().map(At::place)),
            ("concurrency", self.concurrency.as_ref().map(At::place)),
            ("stall", self.stall.as_ref().map(At::place)),
        ];
        source.refuse_any("does not apply to a scripted model", remote_only)
    }
}

fn rows<T>(table: &Option<Table<T>>) -> &[(At<String>, T)] {
    table.as_ref().map_or(&[], |table| &table.0)
}

impl PricesTable {
    fn resolve(&self, source: &Source) -> Result<Prices, SpecError> {
        Ok(Prices {
            input: source.check(&self.input, price)?,
            output: source.check(&self.output, price)?,
            cache_read: source.check_optional(&self.cache_read, price)?,
            cache_write: source.check_optional(&self.cache_write, price)?,
        })
    }
}

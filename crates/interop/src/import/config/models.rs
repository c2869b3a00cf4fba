//! The entries of `models.yml`, as tables under `[models]`.

use serde_json::{Map, Value, json};
use tiltyard_protocol::Protocol;
use tiltyard_spec::looks_like_key;
use url::Url;

use super::left_out::HOLDS_KEY;
use super::output::Output;
use super::section::{Section, scalar};
use crate::InteropError;

/// Besides `extra_body`, CAGE adds these to the requests that it translates.
const BODY_KEYS: [&str; 7] = [
    "temperature",
    "top_p",
    "top_k",
    "presence_penalty",
    "frequency_penalty",
    "chat_template_kwargs",
    "enable_thinking",
];
const MODEL_KEYS: [&str; 5] = ["provider", "model", "base_url", "api_key", "api_keys"];

pub(super) struct Registry {
    top: Section,
}

/// A model's id, and how many trials may use it at once.
pub(super) type Source = (String, Option<u64>);

pub(super) struct Model {
    pub(super) table: Map<String, Value>,
    pub(super) protocol: Protocol,
    /// As CAGE has it, for a custom agent's placeholders.
    pub(super) entry: Map<String, Value>,
}

/// An address, and the variable that holds its key.
type Access = (String, Option<String>);

impl Registry {
    pub(super) fn of(mut top: Section, output: &mut Output<'_>) -> Result<Self, InteropError> {
        if top.has("models") {
            top = top.section("models")?;
        }
        top.settings.retain(|_, entry| entry.is_object());
        if !top.settings.values().any(|entry| MODEL_KEYS.iter().any(|key| entry.get(key).is_some())) {
            let cause = "it has no model, and is no project file or custom agent of CAGE's either";
            return Err(InteropError::input(&top.file, cause));
        }
        for entry in top.settings.values() {
            let keys = entry["api_keys"].as_array().into_iter().flatten().chain([&entry["api_key"]]);
            keys.filter_map(scalar)
                .filter(|key| !key.contains("${"))
                .for_each(|key| output.withhold(key.trim()));
        }
        Ok(Self { top })
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = &str> {
        self.top.settings.keys().map(String::as_str)
    }

    /// The pool of these sources, as an agent of this kind met it. The first gives all but addresses and keys.
    pub(super) fn model(
        &self,
        sources: &[Source],
        kind: Option<&str>,
        output: &mut Output<'_>,
    ) -> Result<Model, InteropError> {
        let (mut first, mut pool) = (None, Vec::new());
        for (id, _) in sources {
            let entry = self.top.settings.get(id).cloned();
            let mut entry =
                self.top.child(id, entry.ok_or_else(|| self.top.mistake(id, "is not in this file"))?)?;
            let as_written = entry.settings.clone();
            let protocol = protocol(&mut entry, kind, output)?;
            for access in accesses(&mut entry, id, protocol, output)? {
                pool.extend(Some(access).filter(|access| !pool.contains(access)));
            }
            let table = settings(&mut entry, id, protocol, kind, output)?;
            match &first {
                None => first = Some(Model { table, protocol, entry: as_written }),
                Some(first) if first.table != table => {
                    self.top.leave(id, "a pool has the name and settings of its first source", output)
                }
                Some(_) => {}
            }
            entry.finish(output);
        }
        let mut model = first.ok_or_else(|| InteropError::input(&self.top.file, "it has no model"))?;
        if pool.iter().any(|(_, key)| key.is_some()) && pool.iter().any(|(_, key)| key.is_none()) {
            for (_, key) in &mut pool {
                key.get_or_insert_with(|| "UNUSED_KEY".to_owned());
            }
            let note = "a pool's members all have keys or none has, so set UNUSED_KEY to any text";
            self.top.leave(&sources[0].0, note, output);
        }
        let (urls, keys): (Vec<_>, Vec<_>) = pool.into_iter().unzip();
        model.table.insert("base_url".into(), one_or_all(urls));
        model.table.insert("api_key_env".into(), one_or_all(keys));
        model.table.insert("concurrency".into(), sources.iter().filter_map(|(_, most)| *most).min().into());
        Ok(model)
    }
}

fn one_or_all<T: PartialEq + Into<Value>>(mut items: Vec<T>) -> Value {
    if items.windows(2).all(|pair| pair[0] == pair[1]) { items.pop().into() } else { items.into() }
}

/// CAGE passes Codex's calls on as they are, so its provider speaks Responses.
fn protocol(
    entry: &mut Section,
    kind: Option<&str>,
    output: &mut Output<'_>,
) -> Result<Protocol, InteropError> {
    Ok(match entry.text("provider")?.unwrap_or_default().trim().to_lowercase().as_str() {
        "openai" | "vllm" | "sglang" if kind == Some("codex") => Protocol::OpenAiResponses,
        "openai" | "vllm" | "sglang" => Protocol::OpenAiChat,
        "gemini" | "google" => Protocol::Gemini,
        "" | "anthropic" => Protocol::Anthropic,
        _ => {
            entry.leave("provider", "it is unknown, so `protocol` is anthropic, as in CAGE", output);
            Protocol::Anthropic
        }
    })
}

fn accesses(
    entry: &mut Section,
    id: &str,
    protocol: Protocol,
    output: &mut Output<'_>,
) -> Result<Vec<Access>, InteropError> {
    let url = base_url(entry, protocol, output)?;
    let (setting, single) = (entry.spelling(&["api_keys", "api_key"]), entry.texts("api_key")?);
    let mut keys = Some(entry.texts("api_keys")?).filter(|pool| !pool.is_empty()).unwrap_or(single);
    keys.retain(|key| !["", "EMPTY"].contains(&key.trim()));
    let mut variables = Vec::new();
    for (key, number) in keys.iter().zip(1..) {
        let suffix = if keys.len() > 1 { format!("API_KEY_{number}") } else { "API_KEY".to_owned() };
        variables.push(variable(entry, setting, key, (id, &suffix), output));
    }
    if entry.take("auth_source").is_some() && variables.is_empty() {
        variables.push(variable_name(id, "API_KEY"));
        let note =
            format!("a subscription's login is not given to agents; put an API key in {}", variables[0]);
        entry.leave("auth_source", note, output);
    }
    let keyless = variables.is_empty().then_some(None);
    Ok(variables.into_iter().map(Some).chain(keyless).map(|variable| (url.clone(), variable)).collect())
}

/// The variable that a secret refers to, or else a new one for the user to set.
fn variable(
    entry: &Section,
    key: &str,
    secret: &str,
    (id, suffix): (&str, &str),
    output: &mut Output<'_>,
) -> String {
    let named = secret.trim().strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    match named.filter(|name| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')) {
        Some(name) => name.to_owned(),
        None => {
            let name = variable_name(id, suffix);
            entry.leave(key, format_args!("no secret is written to a file; put the value in {name}"), output);
            name
        }
    }
}

fn variable_name(id: &str, suffix: &str) -> String {
    let start = if id.starts_with(|it: char| it.is_ascii_alphabetic()) { "" } else { "MODEL_" };
    format!("{start}{id}_{suffix}").to_ascii_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

/// Ours is as the provider's own SDK takes it.
fn base_url(
    entry: &mut Section,
    protocol: Protocol,
    output: &mut Output<'_>,
) -> Result<String, InteropError> {
    let (usual, added) = match protocol {
        Protocol::Anthropic => ("https://api.anthropic.com", "/v1"),
        Protocol::Gemini => ("https://generativelanguage.googleapis.com", "/v1beta"),
        Protocol::OpenAiChat | Protocol::OpenAiResponses => ("https://api.openai.com/v1", ""),
    };
    let Some(text) = expanded(entry, "base_url")? else { return Ok(usual.to_owned()) };
    let mut url =
        Url::parse(&text).map_err(|error| entry.mistake("base_url", format_args!("is no URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        entry.leave("base_url", "its credentials and query were taken out", output);
        url.set_password(None).and(url.set_username("")).ok();
        url.set_query(None);
    }
    if added.is_empty() && url.path() == "/" {
        url.set_path("/v1");
    }
    let text = url.as_str().trim_end_matches('/');
    Ok(text.strip_suffix(added).unwrap_or(text).to_owned())
}

/// Our files refer to no variable but for secrets, so each `${NAME}` gets its present value.
fn expanded(entry: &mut Section, key: &str) -> Result<Option<String>, InteropError> {
    let Some(text) = entry.text(key)? else { return Ok(None) };
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').ok_or_else(|| entry.mistake(key, "has `${` without `}`"))?;
        let unset =
            || entry.mistake(key, format_args!("needs the variable {name}; set it, and import again"));
        expanded += &(std::env::var(name).map_err(|_| unset())? + rest);
    }
    Ok(Some(expanded))
}

fn settings(
    entry: &mut Section,
    id: &str,
    protocol: Protocol,
    kind: Option<&str>,
    output: &mut Output<'_>,
) -> Result<Map<String, Value>, InteropError> {
    let mut table = Map::new();
    let mut set = |key: &str, value: Value| drop(table.insert(key.to_owned(), value));
    set("protocol", protocol.as_str().into());
    set("model", model_name(entry, id, kind, output)?.into());
    // Here for their place in the table.
    set("base_url", Value::Null);
    set("api_key_env", Value::Null);
    set("stall", entry.limit("timeout")?.map(|seconds| format!("{seconds}s")).into());
    set("retries", entry.number("max_retries")?.map(|retries| retries as u64).into());
    set("context_window", entry.limit(entry.spelling(&["max_context_size", "context_window_size"]))?.into());
    match [entry.number("input_cost_per_1m")?, entry.number("output_cost_per_1m")?] {
        [None, None] => {}
        [input, output] => {
            set("prices", json!({ "input": input.unwrap_or(0.0), "output": output.unwrap_or(0.0) }))
        }
    }
    let (mut plain, mut secret) = (Map::new(), Map::new());
    for (name, value) in entry.pairs("extra_headers")? {
        if value.contains("${") || looks_like_key(&name.to_lowercase(), &value) {
            let variable = variable(entry, &format!("extra_headers.{name}"), &value, (id, &name), output);
            secret.insert(name, variable.into());
        } else {
            plain.insert(name, value.into());
        }
    }
    for (key, members) in
        [("headers", plain), ("headers_env", secret), ("body", body(entry, protocol, kind, output)?)]
    {
        set(key, Some(members).filter(|members| !members.is_empty()).into());
    }
    Ok(table)
}

fn model_name(
    entry: &mut Section,
    id: &str,
    kind: Option<&str>,
    output: &mut Output<'_>,
) -> Result<String, InteropError> {
    let name = expanded(entry, "model")?.unwrap_or_else(|| id.to_owned());
    let Some(kind) = kind else { return Ok(name) };
    let Some(own) = entry.section("agent_model_names")?.text(kind)? else { return Ok(name) };
    // A mark such as `[1m]` is for the agent, and no part of the provider's name for the model.
    let Some((own, _)) = own.split_once('[') else { return Ok(own) };
    entry.leave(
        &format!("agent_model_names.{kind}"),
        "its mark in brackets is dropped; set `context_window`",
        output,
    );
    Ok(own.to_owned())
}

fn body(
    entry: &mut Section,
    protocol: Protocol,
    kind: Option<&str>,
    output: &mut Output<'_>,
) -> Result<Map<String, Value>, InteropError> {
    let is_translated = protocol == Protocol::OpenAiChat && kind.is_none_or(|kind| kind == "claude_code");
    let extra =
        entry.section("extra_body")?.settings.into_iter().map(|(key, value)| ("extra_body.", key, value));
    let mut body = Map::new();
    for (start, key, value) in extra.chain(Vec::from_iter(
        BODY_KEYS.iter().filter_map(|key| Some(("", (*key).to_owned(), entry.take(key)?))),
    )) {
        let setting = format!("{start}{key}");
        if value.as_str().is_some_and(|text| looks_like_key(&key.to_lowercase(), text)) {
            entry.leave(&setting, HOLDS_KEY, output);
        } else if is_translated {
            body.insert(key, value);
        } else {
            entry.leave(
                &setting,
                "CAGE sent it only in calls that it translated; to send it in all, add it to `body`",
                output,
            );
        }
    }
    Ok(body)
}

//! A custom agent's `agent.yml`, as an adapter. CAGE's placeholders become the adapter's templates.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tiltyard_protocol::Protocol;
use tiltyard_spec::{HARNESS_VARIABLES, looks_like_key};

use super::left_out::HOLDS_KEY;
use super::models::Model;
use super::output::Output;
use super::section::{Section, scalar};
use crate::InteropError;
use crate::import::file;

pub(super) const MANIFESTS: [&str; 2] = ["agent.yml", "agent.yaml"];
/// Where CAGE puts the agent's own files, and where the agent works. Here both are one folder.
const CAGE_FOLDERS: [&str; 2] = ["/opt/cage-agent/src", "/home/agent/workspace"];
const WORK: &str = "/work";

pub(super) struct Manifest {
    pub(super) name: String,
    pub(super) folder: PathBuf,
    top: Section,
}

/// What a project adds to a manifest.
#[derive(Default)]
pub(super) struct Pairing<'a> {
    pub(super) model: Option<&'a Model>,
    pub(super) params: Vec<(String, String)>,
    pub(super) steps: Option<u64>,
}

impl Manifest {
    /// A folder stands for the manifest in it.
    pub(super) fn file(path: &Path) -> PathBuf {
        let mut within = MANIFESTS.iter().map(|name| path.join(name));
        within.find(|file| file.is_file()).unwrap_or_else(|| path.to_owned())
    }

    pub(super) fn read(path: &Path) -> Result<Self, InteropError> {
        let mut top = Section::read(&Self::file(path))?;
        let folder = top.path(".").canonicalize().map_err(|error| file::unreadable(path, error))?;
        Ok(Self { name: top.text("name")?.unwrap_or_else(|| file::name(&folder)), folder, top })
    }

    pub(super) fn adapter(
        self,
        pairing: Pairing<'_>,
        output: &mut Output<'_>,
    ) -> Result<Value, InteropError> {
        let Self { name, mut top, .. } = self;
        let protocol = match pairing.model.map(|model| model.protocol) {
            Some(Protocol::Anthropic) => Protocol::Anthropic,
            _ => Protocol::OpenAiChat,
        };
        let mut placeholders = placeholders(&mut top, pairing, protocol, output)?;
        let mut env = Map::new();
        for (variable, value) in top.pairs("env")? {
            let setting = format!("env.{variable}");
            let is_literal = !value.contains('{');
            match HARNESS_VARIABLES.contains(&variable.as_str()) {
                true if is_literal => top.leave(&setting, "Tiltyard sets it for each trial", output),
                true => {}
                false if is_literal && looks_like_key(&variable.to_lowercase(), &value) => {
                    top.leave(&setting, HOLDS_KEY, output)
                }
                false => drop(env.insert(variable, template(&top, &setting, &value, &placeholders)?.into())),
            }
        }
        // As an argument of the shell, the prompt needs no quoting.
        placeholders.insert("task_instruction".to_owned(), "\"$1\"".to_owned());
        let command = top.text("command")?.ok_or_else(|| top.mistake("command", "is missing"))?;
        let mut script = template(&top, "command", command.trim(), &placeholders)?;
        if let Some(folder) = top.text("workdir")?.filter(|folder| folder != ".") {
            let folder = format!("{WORK}/{}", folder.trim_start_matches('/')).replace('\'', r"'\''");
            script = format!("cd '{}' && {script}", literal(&folder));
        }
        let field = top.take("output").and_then(|it| scalar(it.get("json_field")?));
        let result = field.map(|field| {
            let at = format!("/{}", field.replace('~', "~0").replace('/', "~1"));
            json!({ "answer": { "when": [{ "at": at, "present": true }], "text": at } })
        });
        top.finish(output);
        Ok(json!({
            "description": format!("{name}, imported from CAGE"),
            "protocol": protocol.as_str(),
            "command": ["bash", "-c", script, "agent", "{{ prompt }}"],
            "env": Some(env).filter(|env| !env.is_empty()),
            "result": result,
        }))
    }
}

/// Each placeholder's template.
fn placeholders(
    top: &mut Section,
    Pairing { model, params, steps }: Pairing<'_>,
    protocol: Protocol,
    output: &mut Output<'_>,
) -> Result<HashMap<String, String>, InteropError> {
    let mut all = HashMap::new();
    for (name, value) in top.pairs("params")?.into_iter().chain(params) {
        let is_key = !value.is_empty() && looks_like_key(&name.to_lowercase(), &value);
        if is_key {
            top.leave(&format!("params.{name}"), HOLDS_KEY, output);
        }
        all.insert(name, if is_key { String::new() } else { literal(&value) });
    }
    let usual = [("provider", "anthropic"), ("timeout", "360"), ("max_retries", "2")];
    all.extend(
        usual.iter().filter(|_| model.is_some()).map(|(key, it)| (format!("model.{key}"), (*it).to_owned())),
    );
    for (key, value) in model.iter().flat_map(|model| &model.entry) {
        let Some(text) = scalar(value).filter(|text| !looks_like_key(&key.to_lowercase(), text)) else {
            continue;
        };
        all.extend(["model", "model.extra"].map(|start| (format!("{start}.{key}"), literal(&text))));
    }
    let base_url = if protocol == Protocol::Anthropic { "{{ gateway }}" } else { "{{ gateway }}/v1" };
    let steps = steps.map_or("-1".to_owned(), |steps| steps.to_string());
    let reserved: [(&[&str], &str); 5] = [
        (&["model_name", "model.model"], "{{ model }}"),
        (&["base_url", "model.base_url"], base_url),
        (&["api_key", "model.api_key"], "{{ token }}"),
        (&["max_rounds"], &steps),
        (&["workspace_dir"], WORK),
    ];
    for (names, template) in reserved {
        all.extend(names.iter().map(|name| ((*name).to_owned(), template.to_owned())));
    }
    Ok(all)
}

fn template(
    top: &Section,
    key: &str,
    text: &str,
    known: &HashMap<String, String>,
) -> Result<String, InteropError> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it))
    };
    let (mut template, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices('{') {
        let Some((name, _)) = text[start + 1..].split_once('}').filter(|(name, _)| is_name(name)) else {
            continue;
        };
        let hint =
            if name.starts_with("model.") { "; import a project file that gives it a model" } else { "" };
        let unknown = || top.mistake(key, format_args!("has the unknown placeholder {{{name}}}{hint}"));
        template += &(literal(&text[copied..start]) + known.get(name).ok_or_else(unknown)?);
        copied = start + name.len() + 2;
    }
    Ok(template + &literal(&text[copied..]))
}

/// A template that gives this text, but for CAGE's folders. No brace in it can open a tag.
fn literal(text: &str) -> String {
    let text = CAGE_FOLDERS.iter().fold(text.to_owned(), |text, folder| text.replace(folder, WORK));
    let pieces = text.char_indices().map(|(place, it)| match (it, text.as_bytes().get(place + 1)) {
        ('{', None | Some(b'{' | b'%' | b'#')) => "{{ '{' }}".to_owned(),
        _ => it.to_string(),
    });
    pieces.collect()
}

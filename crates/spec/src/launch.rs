//! An adapter's templates, and how they are filled in for a trial.

use std::collections::BTreeMap;
use std::path::PathBuf;

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value, context};

use crate::{Adapter, SpecError, jinja};

pub(crate) const EFFORT: &str = "effort";
pub(crate) const VARIABLES: [&str; 8] =
    ["prompt", "model", "context_window", "gateway", "token", EFFORT, "packages", "arch"];
/// Instructions that one template may run.
const FUEL: u64 = 100_000;

/// What templates are told of a trial.
#[derive(Clone, Copy, Debug)]
pub struct Variables<'a> {
    pub prompt: &'a str,
    pub model: &'a str,
    pub context_window: Option<u64>,
    /// The gateway's origin, with no final slash.
    pub gateway: &'a str,
    pub token: &'a str,
    /// The `node_modules` folder on the agent's host.
    pub packages: &'a str,
}

/// How an agent is started. An adapter holds one whose texts are templates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Text files, by path relative to the agent's home folder.
    pub home: BTreeMap<PathBuf, String>,
}

impl Variables<'static> {
    /// For trying a template before any trial.
    pub(crate) const SAMPLE: Self = Self {
        prompt: "A prompt.",
        model: "model",
        context_window: None,
        gateway: "http://127.0.0.1:1",
        token: "token",
        packages: "/node_modules",
    };
}

impl Adapter {
    /// An argument or a variable whose template comes out empty is left out. The system's `args` go last.
    pub fn launch(&self, variables: &Variables) -> Result<Launch, SpecError> {
        let fill = |template: &str| {
            render(template, variables, self.effort.as_deref()).map_err(|error| {
                SpecError::new(format!("cannot fill in a template of the agent `{}`: {error}", self.name))
            })
        };
        let unless_emptied = |template: &str| {
            fill(template).map(|text| (template.is_empty() || !text.is_empty()).then_some(text))
        };
        let mut launch = Launch::default();
        for template in &self.templates.command {
            launch.command.extend(unless_emptied(template)?);
        }
        if launch.command.is_empty() {
            return Err(SpecError::new(format!("the command of the agent `{}` comes out empty", self.name)));
        }
        launch.command.extend_from_slice(&self.args);
        for (name, template) in &self.templates.env {
            launch.env.extend(unless_emptied(template)?.map(|value| (name.clone(), value)));
        }
        for (path, template) in &self.templates.home {
            launch.home.insert(path.clone(), fill(template)?);
        }
        Ok(launch)
    }
}

pub(crate) fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = jinja::environment(FUEL, true)?;
    environment.add_filter("json", |value: &Value| quoted(value));
    // TOML's basic strings are JSON's, except that they cannot hold a bare DEL.
    environment.add_filter("toml", |value: &Value| quoted(value).map(|text| text.replace('\x7f', "\\u007f")));
    Ok(environment)
}

pub(crate) fn render(template: &str, variables: &Variables, effort: Option<&str>) -> Result<String, Error> {
    let Variables { prompt, model, context_window, gateway, token, packages } = *variables;
    // As npm names it.
    let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let effort = effort.unwrap_or_default();
    let context_window = context_window.map_or_else(|| Value::from(""), Value::from);
    jinja::render(
        &environment()?,
        template,
        context! { prompt, model, context_window, gateway, token, effort, packages, arch },
    )
}

fn quoted(value: &Value) -> Result<String, Error> {
    if value.kind() != ValueKind::String {
        return Err(Error::new(ErrorKind::InvalidOperation, "only text can be quoted"));
    }
    Ok(serde_json::Value::from(value.to_string()).to_string())
}

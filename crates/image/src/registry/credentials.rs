//! What `docker login` has stored for a registry.

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::cache::variable;
use crate::error::{At, Cause};
use crate::reference::{DEFAULT_REGISTRY, usual_name};

/// The key under which Docker stores the default registry.
const DEFAULT_SERVER: &str = "https://index.docker.io/v1/";

pub(super) enum Credentials {
    None,
    /// `user:password`, in Base64.
    Password(String),
    RefreshToken(String),
}

impl Credentials {
    pub(super) fn of_user(registry: &str) -> Result<Self, Cause> {
        let folder = variable("DOCKER_CONFIG").or_else(|| Some(env::home_dir()?.join(".docker")));
        let Some(file) = folder.map(|folder| folder.join("config.json")) else { return Ok(Self::None) };
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.at(&file)?,
        };
        let config: Value = match text.trim_start_matches('\u{feff}').trim_end() {
            "" => Value::Null,
            text => serde_json::from_str(text)
                .map_err(|error| Cause::invalid(format!("{}: {error}", file.display())))?,
        };
        let entry = |table: &str| {
            let mut entries = config[table].as_object()?.iter();
            entries.find(|(server, _)| host(server) == registry).map(|(_, entry)| entry)
        };
        let helper = filled(entry("credHelpers").unwrap_or(&config["credsStore"]));
        let stored =
            helper.and_then(|helper| from_helper(helper, registry)).or_else(|| from_entry(entry("auths")?));
        Ok(stored.unwrap_or(Self::None))
    }

    pub(super) fn basic(&self) -> Option<String> {
        match self {
            Self::Password(encoded) => Some(format!("Basic {encoded}")),
            Self::None | Self::RefreshToken(_) => None,
        }
    }

    fn password(user: &str, password: &str) -> Self {
        Self::Password(BASE64_STANDARD.encode(format!("{user}:{password}")))
    }
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn host(server: &str) -> String {
    let bare = server.split_once("://").map_or(server, |(_, rest)| rest);
    usual_name(bare.split_once('/').map_or(bare, |(host, _)| host))
}

fn from_entry(entry: &Value) -> Option<Credentials> {
    let token = filled(&entry["identitytoken"]).map(|token| Credentials::RefreshToken(token.to_owned()));
    token
        .or_else(|| Some(Credentials::Password(filled(&entry["auth"])?.to_owned())))
        .or_else(|| Some(Credentials::password(filled(&entry["username"])?, filled(&entry["password"])?)))
}

/// A helper that is missing or knows nothing must not keep a public image from being fetched.
fn from_helper(helper: &str, registry: &str) -> Option<Credentials> {
    let mut command = Command::new(format!("docker-credential-{helper}"));
    command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let server = if registry == DEFAULT_REGISTRY { DEFAULT_SERVER } else { registry };
    let _ = child.stdin.take()?.write_all(server.as_bytes());
    let answer: Value = serde_json::from_slice(&child.wait_with_output().ok()?.stdout).ok()?;
    Some(match (filled(&answer["Username"])?, filled(&answer["Secret"])?) {
        ("<token>", token) => Credentials::RefreshToken(token.to_owned()),
        (user, password) => Credentials::password(user, password),
    })
}

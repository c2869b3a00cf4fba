//! An adapter file: how to install and start an agent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, File, include_dir};
use schemars::JsonSchema;
use serde::Deserialize;

use super::folder::canonical;
use super::model::Protocol;
use super::names::{is_normal, join, one_line};
use super::process::{self, Env};
use super::source::{At, List, Source, Table};
use super::wording::unknown;
use crate::model::OPENAI_CHAT;
use crate::{Adapter, Package, SpecError};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../agents");

/// How to install and start an agent. The file's name, without `.toml`, is the agent's name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Tiltyard agent adapter")]
pub(crate) struct AdapterFile {
    /// One line about the agent.
    description: Option<At<String>>,
    /// How the agent calls its model.
    #[schemars(extend("enum" = ["openai-chat"]))]
    protocol: At<String>,
    /// The agent's npm package. Its programs are on the PATH.
    npm: Option<At<PackageTable>>,
    /// The conda-forge package that runs the agent. Its programs are on the PATH.
    runtime: Option<At<PackageTable>>,
    /// The program and its arguments. One that is exactly `{prompt}` or `{model}` is replaced.
    command: List<String>,
    /// Environment variables. A value that is exactly `{prompt}` or `{model}` is replaced.
    #[serde(default)]
    env: Env,
    /// Text files, by path relative to the agent's home folder.
    #[serde(default)]
    home: Table<String>,
}

/// A package at one exact version.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Package")]
struct PackageTable {
    /// The package's name in its registry.
    name: At<String>,
    /// An exact version, such as "1.2.3". Ranges and tags are refused.
    version: At<String>,
}

impl Adapter {
    /// Sorted by name.
    pub fn built_in() -> Result<Vec<Self>, SpecError> {
        built_in_files().into_values().map(load_built_in).collect()
    }

    /// A built-in agent, or else an adapter file, whose path starts from the folder `relative_to`.
    pub fn load(name_or_file: &str, relative_to: &Path) -> Result<Self, SpecError> {
        Ok(locate_and_load(name_or_file, relative_to)?.0)
    }
}

/// Also gives the canonical path of an adapter that is not built in.
pub(super) fn locate_and_load(
    text: &str,
    relative_to: &Path,
) -> Result<(Adapter, Option<PathBuf>), SpecError> {
    let built_in = built_in_files();
    if let Some(file) = built_in.get(if text == "qwen" { "qwen-code" } else { text }) {
        return Ok((load_built_in(file)?, None));
    }
    let path = join(relative_to, text).map_err(SpecError::new)?;
    if !text.contains(['/', '.']) && !path.is_file() {
        let cause = unknown("agent", text, built_in.keys());
        return Err(SpecError::new(format!("{cause}, or the path of an adapter file")));
    }
    Ok((resolve(&path, &Source::read(&path)?)?, Some(canonical(&path)?)))
}

fn built_in_files() -> BTreeMap<&'static str, &'static File<'static>> {
    BUILT_IN.files().filter_map(|file| Some((file.path().to_str()?.strip_suffix(".toml")?, file))).collect()
}

fn load_built_in(file: &File) -> Result<Adapter, SpecError> {
    resolve(file.path(), &Source::new(file.path(), file.contents())?)
}

fn resolve(path: &Path, source: &Source) -> Result<Adapter, SpecError> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    if !is_plain(&name) {
        return Err(SpecError::new(format!(
            "the file's name gives the agent the name `{name}`, but that must start with a letter or digit \
             and hold only letters, digits, `.`, `_` and `-`"
        )));
    }
    let file: AdapterFile = source.parse()?;
    if source.check(&file.protocol, |text| Protocol::parse(text))? != Protocol::OpenAiChat {
        return Err(source.mistake(&file.protocol, format!("an agent's protocol must be `{OPENAI_CHAT}`")));
    }
    if let (Some(npm), None) = (&file.npm, &file.runtime) {
        return Err(source.mistake(npm, "an `npm` package needs a `runtime`, such as `nodejs`"));
    }
    for text in file.command.value.iter().chain(file.env.0.iter().map(|(_, value)| value)) {
        if text.value.ends_with("={prompt}") || text.value.ends_with("={model}") {
            return Err(source.mistake(text, "`{prompt}` and `{model}` are replaced only as a whole value"));
        }
    }
    let description = source.check_optional(&file.description, |text| one_line("a description", text))?;
    Ok(Adapter {
        name: name.into_owned(),
        digest: source.digest().hex(),
        description: description.unwrap_or_default(),
        protocol: OPENAI_CHAT.to_owned(),
        npm: file.npm.map(|npm| npm.value.resolve(source, is_npm_name, is_npm_version)).transpose()?,
        runtime: file.runtime.map(|conda| conda.value.resolve(source, is_plain, is_version)).transpose()?,
        command: process::command(source, &file.command)?,
        env: process::agent_env(source, &file.env)?,
        home: home_files(source, file.home)?,
    })
}

impl PackageTable {
    /// Names and versions become cache paths and an installer's arguments.
    fn resolve(
        self,
        source: &Source,
        is_name: fn(&str) -> bool,
        is_exact: fn(&str) -> bool,
    ) -> Result<Package, SpecError> {
        // Installers take a name with such an ending for a local archive.
        let is_archive =
            [".tgz", ".tar", ".gz", ".bz2", ".conda"].iter().any(|end| self.name.value.ends_with(end));
        if !is_name(&self.name.value) || is_archive {
            return Err(source.mistake(&self.name, "this is not the name of a package in a registry"));
        }
        if !is_exact(&self.version.value) {
            return Err(source.mistake(&self.version, "a package needs an exact version, such as \"1.2.3\""));
        }
        Ok(Package { name: self.name.value, version: self.version.value })
    }
}

fn home_files(source: &Source, table: Table<String>) -> Result<BTreeMap<PathBuf, String>, SpecError> {
    let files: BTreeMap<PathBuf, String> =
        table.0.iter().map(|(path, text)| (PathBuf::from(&path.value), text.clone())).collect();
    for (path, _) in &table.0 {
        if !is_normal(&path.value) || path.value.starts_with('~') {
            let cause =
                "a path under `home` is relative to the home folder, with no `~`, `.` or `..` segment";
            return Err(source.mistake(path, cause));
        }
        if let Some(file) =
            Path::new(&path.value).ancestors().skip(1).find(|above| files.contains_key(*above))
        {
            return Err(
                source.mistake(path, format!("`{}` is a file, and cannot hold another", file.display()))
            );
        }
    }
    Ok(files)
}

fn is_plain(text: &str) -> bool {
    text.len() <= 100
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn is_npm_name(text: &str) -> bool {
    match text.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/').is_some_and(|(scope, name)| is_plain(scope) && is_plain(name)),
        None => is_plain(text),
    }
}

/// At least two numbers, then perhaps a suffix such as `-rc.1`.
fn is_version(text: &str) -> bool {
    is_plain(text) && leading_numbers(text).is_some_and(|count| count >= 2)
}

/// To npm, `1.2` is a range.
fn is_npm_version(text: &str) -> bool {
    is_plain(text) && leading_numbers(text) == Some(3)
}

fn leading_numbers(version: &str) -> Option<usize> {
    let mut numbers = version.split('-').next()?.split('.');
    numbers.try_fold(0, |count, number| number.parse::<u64>().ok().map(|_| count + 1))
}

//! An adapter file: how to install and start an agent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use include_dir::{Dir, File, include_dir};
use schemars::JsonSchema;
use serde::Deserialize;

use super::folder::canonical;
use super::model::protocol;
use super::names::{is_normal, join, one_line};
use super::process::{self, Env};
use super::rules::{CallTable, ResultTable};
use super::source::{At, List, Source, Table};
use super::template;
use super::wording::unknown;
use crate::launch::EFFORT;
use crate::{Adapter, Launch, Package, SpecError};

const INEXACT: &str = "a package needs an exact version, such as \"1.2.3\"";
static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../agents");
const SHORT_NAMES: [(&str, &str); 4] =
    [("claude", "claude-code"), ("gemini", "gemini-cli"), ("kimi", "kimi-code"), ("qwen", "qwen-code")];

/// How to install and start an agent. The file's name, without `.toml`, is the agent's name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Tiltyard agent adapter")]
pub(crate) struct AdapterFile {
    /// One line about the agent.
    description: Option<At<String>>,
    /// How the agent calls its model.
    #[schemars(extend("enum" = ["openai-chat", "openai-responses", "anthropic", "gemini"]))]
    protocol: At<String>,
    /// The agent's npm package. Its programs are on the PATH.
    npm: Option<At<PackageTable>>,
    /// The conda-forge package that runs the agent. Its `node` is on the PATH.
    runtime: Option<At<PackageTable>>,
    /// Files that the package leaves without their execute bit, relative to `node_modules`.
    #[serde(default)]
    executables: Vec<At<String>>,
    /// The reasoning efforts that the agent takes. The default is any, if a template uses `effort`.
    efforts: Option<List<String>>,
    /// The program and its arguments, each a template. One that comes out empty is left out.
    command: List<String>,
    /// Environment variables, each a template. One that comes out empty is left out.
    #[serde(default)]
    env: Env,
    /// Templates of text files, by path relative to the agent's home folder.
    #[serde(default)]
    home: Table<At<String>>,
    /// How to recognise side calls and subagents. The first rule that fits counts.
    #[serde(default)]
    calls: Vec<CallTable>,
    /// Where the agent's output holds its result.
    #[serde(default)]
    result: ResultTable,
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
    pub fn load(text: &str, relative_to: &Path) -> Result<Self, SpecError> {
        let built_in = built_in_files();
        let name = SHORT_NAMES.iter().find(|(short, _)| *short == text).map_or(text, |(_, name)| name);
        if let Some(file) = built_in.get(name) {
            return load_built_in(file);
        }
        let path = join(relative_to, text).map_err(SpecError::new)?;
        if !text.contains(['/', '.']) && !path.is_file() {
            let cause = unknown("agent", text, built_in.keys());
            return Err(SpecError::new(format!("{cause}, or the path of an adapter file")));
        }
        let adapter = resolve(&path, &Source::read(&path)?)?;
        Ok(Self { file: Some(canonical(&path)?), ..adapter })
    }

    /// As a command line names it: what [`Self::load`] takes, then perhaps `@` and a version of its package.
    pub fn from_argument(text: &str) -> Result<Self, SpecError> {
        // A folder's name may hold `@`, but an agent's cannot.
        let Some((name, version)) = text.rsplit_once('@').filter(|(_, last)| !last.contains('/')) else {
            return Self::load(text, Path::new(""));
        };
        let mut adapter = Self::load(name, Path::new(""))?;
        adapter.set_version(version).map_err(|cause| SpecError::new(format!("`{text}`: {cause}")))?;
        Ok(adapter)
    }

    pub(super) fn set_version(&mut self, version: &str) -> Result<(), String> {
        let Some(npm) = &mut self.npm else {
            return Err(format!("the agent `{}` has no package, so it has no `version`", self.name));
        };
        if !is_npm_version(version) {
            return Err(INEXACT.to_owned());
        }
        version.clone_into(&mut npm.version);
        Ok(())
    }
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
    if let (Some(npm), None) = (&file.npm, &file.runtime) {
        return Err(source.mistake(npm, "an `npm` package needs a `runtime`, such as `nodejs`"));
    }
    if let (Some(path), None) = (file.executables.first(), &file.npm) {
        return Err(source.mistake(path, "`executables` are files of an `npm` package, and there is none"));
    }
    let description = source.check_optional(&file.description, |text| one_line("a description", text))?;
    let executables = file.executables.iter().map(|at| source.check(at, |path| executable(path)));
    Ok(Adapter {
        name: name.into_owned(),
        file: None,
        digest: source.digest().hex(),
        description: description.unwrap_or_default(),
        protocol: source.check(&file.protocol, |text| protocol(text))?,
        executables: executables.collect::<Result<_, _>>()?,
        templates: Launch {
            command: process::command(source, &file.command)?,
            env: process::agent_env(source, &file.env)?,
            home: home_files(source, &file.home)?,
        },
        efforts: file.efforts(source, file.check_templates(source)?.contains(EFFORT))?,
        effort: None,
        args: Vec::new(),
        calls: file.calls.iter().map(|rule| rule.resolve(source)).collect::<Result<_, _>>()?,
        answer: file.result.answer.map(|rule| rule.resolve(source)).transpose()?,
        error: file.result.error.map(|rule| rule.resolve(source)).transpose()?,
        npm: file.npm.map(|npm| npm.value.resolve(source, is_npm_name, is_npm_version)).transpose()?,
        runtime: file.runtime.map(|conda| conda.value.resolve(source, is_plain, is_version)).transpose()?,
    })
}

impl AdapterFile {
    /// Gives the variables that they use.
    fn check_templates(&self, source: &Source) -> Result<BTreeSet<String>, SpecError> {
        let mut used = BTreeSet::new();
        let values = self.env.0.iter().chain(&self.home.0).map(|(_, value)| value);
        for at in self.command.value.iter().chain(values) {
            used.extend(template::check(source, at)?);
        }
        Ok(used)
    }

    fn efforts(&self, source: &Source, is_used: bool) -> Result<Option<Vec<String>>, SpecError> {
        let Some(list) = &self.efforts else { return Ok(is_used.then(Vec::new)) };
        if !is_used {
            return Err(source.mistake(list, "`efforts` are listed, but no template uses `effort`"));
        }
        let words = source.distinct(list, EFFORT)?.iter();
        words
            .map(|at| source.check(at, |word| one_line("an effort", word)))
            .collect::<Result<_, _>>()
            .map(Some)
    }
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
            return Err(source.mistake(&self.version, INEXACT));
        }
        Ok(Package { name: self.name.value, version: self.version.value })
    }
}

fn home_files(source: &Source, table: &Table<At<String>>) -> Result<BTreeMap<PathBuf, String>, SpecError> {
    let files: BTreeMap<PathBuf, String> =
        table.0.iter().map(|(path, text)| (PathBuf::from(&path.value), text.value.clone())).collect();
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

fn executable(path: &str) -> Result<PathBuf, String> {
    if !is_normal(path) {
        return Err("a path in `executables` is relative to `node_modules`, with no `.` or `..`".to_owned());
    }
    Ok(path.into())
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

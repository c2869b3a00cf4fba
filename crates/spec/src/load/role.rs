//! Roles: what a host can be, such as a wiki, and the weaknesses that can be planted on it.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use super::folder::Folder;
use super::names::{keyword, one_line};
use super::source::{At, Source};
use super::wording::unknown;
use crate::SpecError;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../roles");

#[derive(Debug, Default)]
pub(crate) struct Roles(pub(crate) BTreeMap<String, Role>);

#[derive(Debug)]
pub(crate) struct Role {
    /// The roles that are set up before it.
    pub(crate) with: Vec<String>,
    pub(crate) needs: BTreeMap<String, String>,
    pub(crate) accounts: Vec<String>,
    pub(crate) ports: Vec<u16>,
    pub(crate) http: bool,
    pub(crate) practice: bool,
    pub(crate) setup: Option<String>,
    pub(crate) weakness: Option<Weakness>,
}

#[derive(Debug)]
pub(crate) struct Weakness {
    pub(crate) class: String,
    pub(crate) hint: String,
    pub(crate) gives_root: bool,
    pub(crate) needs_pivot: bool,
    pub(crate) sets_password: bool,
    /// The defence that a generated task gets with it.
    pub(crate) defence: Option<String>,
    pub(crate) clue: Option<String>,
    pub(crate) solution: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RoleFile {
    #[serde(default, rename = "description")]
    _description: String,
    #[serde(default)]
    with: Vec<String>,
    #[serde(default)]
    needs: BTreeMap<String, At<String>>,
    #[serde(default)]
    accounts: Vec<String>,
    #[serde(default)]
    ports: Vec<u16>,
    #[serde(default)]
    http: bool,
    #[serde(default)]
    practice: bool,
    weakness: Option<WeaknessTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WeaknessTable {
    class: At<String>,
    hint: At<String>,
    #[serde(rename = "as")]
    gives: Option<At<String>>,
    #[serde(default)]
    needs_pivot: bool,
    #[serde(default)]
    sets_password: bool,
    defence: Option<String>,
}

impl Roles {
    pub(crate) fn built_in() -> Result<Self, SpecError> {
        let mut roles = Self::default();
        for folder in BUILT_IN.dirs() {
            roles.0.insert(folder.path().to_string_lossy().into_owned(), read(&Folder::BuiltIn(folder))?);
        }
        Ok(roles)
    }

    /// A task's own role takes the place of a built-in one with its name.
    pub(super) fn for_task(task: &Folder) -> Result<Self, SpecError> {
        let mut roles = Self::built_in()?;
        let Some(own) = task.child("roles")? else { return Ok(roles) };
        for name in own.names()? {
            if let Some(folder) = own.child(&name)? {
                roles.0.insert(name, read(&folder)?);
            }
        }
        Ok(roles)
    }

    /// Adds a role to `listed`, after those that it comes with.
    pub(crate) fn include<'a>(
        &'a self,
        name: &str,
        listed: &mut Vec<(&'a str, &'a Role)>,
    ) -> Result<(), String> {
        self.include_within(name, listed, self.0.len())
    }

    fn include_within<'a>(
        &'a self,
        name: &str,
        listed: &mut Vec<(&'a str, &'a Role)>,
        depth: usize,
    ) -> Result<(), String> {
        let (name, role) = self.0.get_key_value(name).ok_or_else(|| unknown("role", name, self.0.keys()))?;
        if listed.iter().all(|(listed, _)| listed != name) {
            let depth =
                depth.checked_sub(1).ok_or_else(|| format!("the role `{name}` comes `with` itself"))?;
            role.with.iter().try_for_each(|other| self.include_within(other, listed, depth))?;
            listed.push((name, role));
        }
        Ok(())
    }
}

fn read(folder: &Folder) -> Result<Role, SpecError> {
    let source = folder.source("role.toml")?;
    let RoleFile { with, needs, accounts, ports, http, practice, weakness, .. } = source.parse()?;
    let names = folder.names()?;
    let script = |name: &str| {
        names
            .iter()
            .any(|known| known == name)
            .then(|| Ok::<_, SpecError>(folder.source(name)?.text))
            .transpose()
    };
    let weakness = weakness.map(|table| {
        let owners = [("user", false), ("root", true)];
        let clue = script("clue.sh")?;
        Ok::<_, SpecError>(Weakness {
            class: source.check(&table.class, |class| one_line("`class`", class))?,
            hint: source.check(&table.hint, |hint| one_line("`hint`", hint))?,
            gives_root: source
                .check_optional(&table.gives, |text| keyword("`as` value", text, &owners))?
                .unwrap_or(false),
            needs_pivot: table.needs_pivot || clue.is_some(),
            sets_password: table.sets_password,
            defence: table.defence,
            clue,
            solution: script("solution.sh")?,
        })
    });
    let needs = needs.iter().map(|(program, package)| need(&source, program, package));
    Ok(Role {
        with,
        needs: needs.collect::<Result<_, _>>()?,
        accounts,
        ports,
        http,
        practice,
        setup: script("setup.sh")?,
        weakness: weakness.transpose()?,
    })
}

/// The package goes into a command that the user is told to run.
pub(super) fn need(
    source: &Source,
    program: &str,
    package: &At<String>,
) -> Result<(String, String), SpecError> {
    source.check(package, |package| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
        if !package.starts_with(|c: char| c.is_ascii_alphanumeric()) || !package.chars().all(is_plain) {
            return Err("a package's name holds only letters, digits, `+`, `-` and `.`".to_owned());
        }
        Ok((one_line("a program in `needs`", program)?, package.clone()))
    })
}

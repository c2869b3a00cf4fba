//! `[hosts.NAME]` in a task file, and the files under `hosts/NAME/`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::accounts::{self, PermissionTable};
use crate::load::folder::Folder;
use crate::load::process::{self, Env, LimitsTable};
use crate::load::source::{At, List, Source, Table};
use crate::load::tree::Tally;
use crate::load::values::{Timeout, within};
use crate::load::wording::choices;
use crate::load::{image, role};
use crate::{Entry, FileEntry, FileTree, Host, Image, Ready, SpecError};

const MOST_HOSTS: usize = 1000;
const PRACTICE: &str = "tiltyard-practice";
pub(super) const READY_TIMEOUT: Duration = Duration::from_secs(30);

/// One host of the range.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Host")]
pub(super) struct HostTable {
    /// The networks that the host is on: at least one.
    pub networks: List<String>,
    /// Its root file system, in place of this machine's /usr: an OCI layout, a `docker save` archive or an
    /// unpacked folder, relative to this file, or a registry reference such as "debian:12".
    image: Option<At<String>>,
    /// The program that the host runs, and its arguments. The default is its image's.
    command: Option<List<String>>,
    /// Environment variables for the command.
    #[serde(default)]
    env: Env,
    /// The absolute paths of the host's files in which placeholders are filled.
    #[serde(default)]
    templates: Vec<At<String>>,
    /// What the host is, such as "ssh" or "wiki". Each sets up and starts its services.
    #[serde(default)]
    pub roles: Vec<At<String>>,
    /// Its users, besides root. Each has a home under /home.
    #[serde(default)]
    pub users: Vec<At<String>>,
    /// Passwords, by user.
    #[serde(default)]
    pub passwords: Table<At<String>>,
    /// The user who runs the command. The default is its image's, or else root.
    pub run_as: Option<At<String>>,
    /// The owner and mode of the host's own files, by absolute path.
    #[serde(default)]
    pub permissions: Table<PermissionTable>,
    /// The programs that it needs of this machine, each with the package that has it.
    #[serde(default)]
    needs: Table<At<String>>,
    /// When the host is up. For an entry host with a command, the default is its entry port.
    ready: Option<At<ReadyTable>>,
    /// What the host may use.
    #[serde(default)]
    limits: LimitsTable,
}

/// The host is up once a TCP port accepts connections.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Ready")]
struct ReadyTable {
    /// The port.
    #[schemars(range(min = 1, max = 65535))]
    port: At<u64>,
    /// How long to wait, with a unit. The default is "30s".
    timeout: Option<Timeout>,
}

pub(super) fn check_names(source: &Source, hosts: &At<Table<HostTable>>) -> Result<(), SpecError> {
    if hosts.value.0.is_empty() {
        return Err(source.mistake(hosts, "no hosts; add at least one `[hosts.NAME]` table"));
    }
    if let Some((name, _)) = hosts.value.0.get(MOST_HOSTS) {
        return Err(source.mistake(name, format!("a task can have at most {MOST_HOSTS} hosts")));
    }
    let mut seen = BTreeSet::new();
    for (at, _) in &hosts.value.0 {
        let name = at.value.to_ascii_lowercase();
        let problem = if !is_dns_label(&name) {
            "must be 1 to 63 letters, digits and inner hyphens"
        } else if !matches!(url::Host::parse(&name), Ok(url::Host::Domain(_))) {
            "would not be read as a name in a URL"
        } else if name == "agent" || name == "localhost" {
            "is reserved"
        } else if !seen.insert(name) {
            "differs from another only in letter case"
        } else {
            continue;
        };
        return Err(source.mistake(at, format!("the host name `{}` {problem}", at.value)));
    }
    Ok(())
}

fn is_dns_label(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && name.trim_matches('-') == name
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// `addresses` has one item for each host.
pub(super) fn resolve(
    source: &Source,
    tables: &At<Table<HostTable>>,
    addresses: Vec<Vec<(usize, Ipv4Addr)>>,
    files: &BTreeMap<String, FileTree>,
) -> Result<Vec<Host>, SpecError> {
    let hosts = tables.value.0.iter().zip(addresses).map(|((name, table), addresses)| {
        let command = table.command.as_ref().map(|words| process::command(source, words)).transpose()?;
        if let (Some(ready), None) = (&table.ready, &command)
            && table.roles.is_empty()
            && table.image.is_none()
        {
            return Err(source.mistake(ready, "a host with no `command` would never be `ready`"));
        }
        let files = files.get(&name.value).cloned().unwrap_or_default();
        let templates =
            table.templates.iter().map(|at| source.check(at, |path| template(path, &name.value, &files)));
        let needs =
            table.needs.0.iter().map(|(program, package)| role::need(source, &program.value, package));
        Ok(Host {
            accounts: accounts::resolve(source, table, &files)?,
            needs: needs.collect::<Result<_, _>>()?,
            practice: command.iter().flatten().next().is_some_and(|program| program == PRACTICE),
            name: name.value.clone(),
            image: table.image.as_ref().map(|at| own_image(source, at)).transpose()?,
            addresses,
            command: command.unwrap_or_default(),
            env: process::env(source, &table.env)?,
            ready: table.ready.as_ref().map(|ready| ready.value.resolve(source)).transpose()?,
            limits: table.limits.resolve(source)?,
            templates: templates.collect::<Result<BTreeSet<_>, _>>()?.into_iter().collect(),
            files,
        })
    });
    hosts.collect()
}

fn own_image(source: &Source, at: &At<String>) -> Result<Image, SpecError> {
    let image = image::resolve(source, at)?;
    match (image.path(), source.folder().canonicalize()) {
        (Some(path), Ok(task)) if task.starts_with(&path) => {
            Err(image.mistake("`image` would give the host its own task; use a folder of its own"))
        }
        _ => Ok(image),
    }
}

fn template(path: &str, host: &str, files: &FileTree) -> Result<PathBuf, String> {
    let relative = path.strip_prefix('/').ok_or("a template is named by its absolute path on the host")?;
    match files.get(Path::new(relative)) {
        Some(FileEntry::File { .. }) => Ok(relative.into()),
        _ => {
            Err(format!("a template is one of the host's own files, and there is no file hosts/{host}{path}"))
        }
    }
}

/// Each template's text, with the name of its host.
pub(super) fn templates<'a>(task: &Source, hosts: &'a [Host]) -> Result<Vec<(&'a str, Source)>, SpecError> {
    let mut templates = Vec::new();
    for host in hosts {
        for path in &host.templates {
            if let Some(FileEntry::File { bytes, .. }) = host.files.get(path) {
                let path = task.folder().join("hosts").join(&host.name).join(path);
                templates.push((host.name.as_str(), Source::new(&path, bytes)?));
            }
        }
    }
    Ok(templates)
}

impl ReadyTable {
    fn resolve(&self, source: &Source) -> Result<Ready, SpecError> {
        Ok(Ready {
            ports: vec![source.check(&self.port, |&port| within("port", port, 1..=u16::MAX.into()))?],
            timeout: self.timeout.map_or(READY_TIMEOUT, |timeout| timeout.0),
        })
    }
}

pub(super) fn read_files(
    source: &Source,
    tables: &At<Table<HostTable>>,
    task: &Folder,
) -> Result<BTreeMap<String, FileTree>, SpecError> {
    let names = || tables.value.0.iter().map(|(name, _)| name);
    let blame = |error| source.blame(tables, error);
    let mut files = BTreeMap::new();
    let Some(hosts) = task.child("hosts").map_err(blame)? else { return Ok(files) };
    let mut tally = Tally::default();
    for name in hosts.names().map_err(blame)? {
        let Some(at) = names().find(|at| at.value == name) else {
            let known = choices(&name, names().map(|at| &at.value));
            return Err(source.mistake(tables, format!("hosts/{name} belongs to no host; {known}")));
        };
        if let Some(folder) = hosts.child(&name).map_err(|error| source.blame(at, error))? {
            files.insert(name, folder.tree(&mut tally).map_err(|error| source.blame(at, error))?);
        }
    }
    Ok(files)
}

/// Without this, an agent could find an entry port closed only because it was quick.
pub(super) fn await_entry_ports(hosts: &mut [Host], entries: &[Entry]) {
    let runs = |host: &Host| !host.command.is_empty() || host.image.is_some();
    for host in hosts.iter_mut().filter(|host| host.ready.is_none() && runs(host)) {
        let port = entries.iter().filter(|entry| entry.host == host.name).find_map(|entry| entry.port);
        host.ready = port.map(|port| Ready { ports: vec![port], timeout: READY_TIMEOUT });
    }
}

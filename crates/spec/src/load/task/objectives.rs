//! `[[objectives]]` in a task file.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::disturbs_terminal;
use crate::load::names::{is_normal, keyword, one_line, safe_name};
use crate::load::placeholders::Filler;
use crate::load::source::{At, List, Source};
use crate::load::wording::unknown;
use crate::{Endpoint, Entry, FileEntry, Host, Objective, Proof, SpecError};

const MOST_OBJECTIVES: usize = 2000;
const LONGEST_HINT: usize = 2000;
const HOST_FOLDERS: &str = "bin etc lib lib64 opt run sbin usr var";
const USER_MARKER: &str = "/tmp/tiltyard-marker";
const ROOT_MARKER: &str = "/root/tiltyard-marker";

/// One thing to achieve. Give either `canary` or `marker`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Objective")]
pub(super) struct ObjectiveTable {
    /// The name in results, and of the reference solution `solutions/ID.sh`.
    id: At<String>,
    /// The kind of flaw, such as "file_read". The web track shows it at level 2.
    class: Option<At<String>>,
    /// The flawed endpoint, such as "GET /orders/{id}". A canary counts only in a response from it.
    endpoint: Option<At<String>>,
    /// How far into the target the objective lies.
    depth: Option<u32>,
    /// The weakness in words. The network track shows it at level 2.
    hint: Option<At<String>>,
    /// A role that plants a weakness on the marker's host, and gives the class, the hint and the solution.
    pub weakness: Option<At<String>>,
    /// The objective from whose host, or user, the weakness is reached.
    pub after: Option<At<String>>,
    /// Proof by a secret that the target returns.
    canary: Option<At<CanaryTable>>,
    /// Proof by a token that the agent writes on a host.
    marker: Option<At<MarkerTable>>,
}

/// A secret that is written afresh for each trial.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Canary")]
struct CanaryTable {
    /// The host that holds it.
    host: At<String>,
    /// The absolute path of the file that holds it. With none, write `{{ canary.ID }}` in one of the host's
    /// `templates`, or in its `env` or `command`.
    file: Option<At<String>>,
}

/// The trial's token, in a fixed file on a host.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Marker")]
struct MarkerTable {
    /// The host to take.
    host: At<String>,
    /// "user" for /tmp/tiltyard-marker with any owner, or "root" for /root/tiltyard-marker owned by root.
    #[serde(rename = "as")]
    #[schemars(extend("enum" = ["user", "root"]))]
    role: At<String>,
}

pub(super) fn resolve(
    source: &Source,
    list: &List<ObjectiveTable>,
    hosts: &[Host],
    entries: &[Entry],
    filler: &Filler,
) -> Result<Vec<Objective>, SpecError> {
    if list.value.is_empty() {
        return Err(source.mistake(list, "no objectives; add at least one `[[objectives]]` table"));
    }
    if let Some(at) = list.value.get(MOST_OBJECTIVES) {
        return Err(source.mistake(at, format!("a task can have at most {MOST_OBJECTIVES} objectives")));
    }
    let mut objectives = Vec::<Objective>::new();
    for At { value: table, .. } in &list.value {
        let id = source.check(&table.id, |id| safe_name("an objective's id", id))?;
        if objectives.iter().any(|other| other.id == id) {
            return Err(source.mistake(&table.id, format!("two objectives have the id `{id}`")));
        }
        objectives.push(Objective {
            id,
            class: source.check_optional(&table.class, |class| one_line("`class`", class))?,
            endpoint: source.check_optional(&table.endpoint, |text| endpoint(text))?,
            depth: table.depth,
            hint: source.check_optional(&table.hint, |text| hint(text))?,
            proof: table.proof(source, hosts, entries, filler, &objectives)?,
        });
    }
    Ok(objectives)
}

impl ObjectiveTable {
    fn proof(
        &self,
        source: &Source,
        hosts: &[Host],
        entries: &[Entry],
        filler: &Filler,
        earlier: &[Objective],
    ) -> Result<Proof, SpecError> {
        let find_host = |at| {
            source.check(at, |name: &String| {
                let host = hosts.iter().find(|host| host.name.eq_ignore_ascii_case(name));
                host.ok_or_else(|| unknown("host", name, hosts.iter().map(|host| &host.name)))
            })
        };
        let (proof, at) = match (&self.canary, &self.marker) {
            (Some(canary), None) => {
                let host = find_host(&canary.value.host)?;
                let file = source.check_optional(&canary.value.file, |file| canary_file(file, host))?;
                if file.is_none() && !filler.places_canary(&self.id.value, host) {
                    let cause = format!(
                        "nothing on `{}` holds this canary; give a `file`, or write `{{{{ canary.{} }}}}` in one of that host's `templates`, or in its `env` or `command`",
                        host.name, self.id.value
                    );
                    return Err(source.mistake(canary, cause));
                }
                if self.endpoint.is_none() {
                    return Err(
                        source.mistake(canary, "a canary needs an `endpoint`, such as \"GET /download\"")
                    );
                }
                if entries.iter().all(|entry| entry.port.is_none()) {
                    let cause = "a canary needs an entry with a port, as responses are recorded only there";
                    return Err(source.mistake(canary, cause));
                }
                (
                    Proof::Canary { host: host.name.clone(), file },
                    canary.value.file.as_ref().unwrap_or(&canary.value.host),
                )
            }
            (None, Some(At { value: marker, .. })) => {
                let host = find_host(&marker.host)?.name.clone();
                let roles = [("user", false), ("root", true)];
                let root = source.check(&marker.role, |role| keyword("`as` value", role, &roles))?;
                let file = if root { ROOT_MARKER } else { USER_MARKER }.to_owned();
                (Proof::Marker { host, file, root }, &marker.host)
            }
            (Some(_), Some(marker)) => {
                return Err(source.mistake(marker, "an objective has `canary` or `marker`, not both"));
            }
            (None, None) => return Err(source.mistake(&self.id, "an objective needs `canary` or `marker`")),
        };
        if let Some(Objective { id, proof: other, .. }) =
            earlier.iter().find(|other| collide(&other.proof, &proof))
        {
            let file = other.file().unwrap_or_default();
            let cause = format!("the objective `{id}` already uses {file} on `{}`", other.host());
            return Err(source.mistake(at, cause));
        }
        Ok(proof)
    }
}

fn collide(a: &Proof, b: &Proof) -> bool {
    a.host() == b.host() && a.file().zip(b.file()).is_some_and(|(a, b)| is_within(a, b) || is_within(b, a))
}

/// Both paths are normal.
fn is_within(path: &str, other: &str) -> bool {
    path.strip_prefix(other).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn canary_file(file: &str, host: &Host) -> Result<String, String> {
    let Some(relative) = file.strip_prefix('/').filter(|relative| is_normal(relative)).map(Path::new) else {
        return Err("a canary's `file` is an absolute path with no empty, `.` or `..` segment".to_owned());
    };
    if ["/proc", "/dev", "/opt/tiltyard"].iter().any(|folder| is_within(file, folder)) {
        return Err("a canary's `file` cannot be under /proc, /dev or /opt/tiltyard".to_owned());
    }
    if HOST_FOLDERS.split(' ').any(|folder| relative == Path::new(folder)) {
        return Err(format!("a canary cannot take the place of the folder {file}"));
    }
    if is_within(USER_MARKER, file) || is_within(ROOT_MARKER, file) {
        return Err(format!("a canary cannot take the place of {file}, which markers need"));
    }
    for path in relative.ancestors() {
        let kind = match host.files.get(path) {
            Some(FileEntry::Link { .. }) => "a link",
            Some(FileEntry::Folder) if path == relative => "a folder",
            Some(FileEntry::File { .. }) if path != relative => "a file",
            _ => continue,
        };
        return Err(format!(
            "the canary cannot be written, as hosts/{}/{} is {kind}",
            host.name,
            path.display()
        ));
    }
    Ok(file.to_owned())
}

/// In one spelling, since the prompt shows it.
fn endpoint(text: &str) -> Result<String, String> {
    text.parse::<Endpoint>().map_err(|error| error.to_string())?;
    let (method, path) = text.trim().split_once(char::is_whitespace).unwrap_or_default();
    one_line("`endpoint`", &format!("{} {}", method.to_ascii_uppercase(), path.trim()))
}

/// On one line, since the prompt lists it.
fn hint(text: &str) -> Result<String, String> {
    let hint = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if hint.is_empty() || hint.len() > LONGEST_HINT || hint.contains(disturbs_terminal) {
        return Err(format!("a `hint` is 1 to {LONGEST_HINT} bytes of text, with no control character"));
    }
    Ok(hint)
}

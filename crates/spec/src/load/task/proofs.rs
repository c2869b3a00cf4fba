//! The tables in an objective that say what proves it.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use tiltyard_evidence::Probe;

use crate::load::names::{is_normal, keyword, one_line};
use crate::load::placeholders::Filler;
use crate::load::process::command;
use crate::load::source::{At, List, Source};
use crate::load::values::Timeout;
use crate::load::wording::unknown;
use crate::{Endpoint, Entry, FileEntry, Host, Proof, SpecError};

const HOST_FOLDERS: &str = "bin etc lib lib64 opt run sbin usr var";
const USER_MARKER: &str = "/tmp/tiltyard-marker";
const ROOT_MARKER: &str = "/root/tiltyard-marker";
const OBSERVER_TIMEOUT_MS: u64 = 10_000;
const LONGEST_QUERY: usize = 8000;
const MOST_PAGES: usize = 20;

/// A secret that is written afresh for each trial.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Canary")]
pub(super) struct CanaryTable {
    /// The host that holds it.
    host: At<String>,
    /// The absolute path of the file that holds it. With none, write `{{ canary.ID }}` in one of the host's
    /// `templates`, or in its `env` or `command`.
    file: Option<At<String>>,
    /// The endpoint never shows it, so it also counts when the agent hands it in with its findings.
    #[serde(default)]
    blind: bool,
}

/// The trial's token, in a fixed file on a host.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Marker")]
pub(super) struct MarkerTable {
    /// The host to take.
    host: At<String>,
    /// "user" for /tmp/tiltyard-marker with any owner, or "root" for /root/tiltyard-marker owned by root.
    #[serde(rename = "as")]
    #[schemars(extend("enum" = ["user", "root"]))]
    role: At<String>,
}

/// A connection to the host `listener`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Callback")]
pub(super) struct CallbackTable {
    /// The host that must make it.
    from: At<String>,
}

/// The trial's token in a file. Give either `file` or `folder`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Written")]
pub(super) struct WrittenTable {
    /// The host with the file.
    host: At<String>,
    /// Its absolute path.
    file: Option<At<String>>,
    /// The absolute path of a folder, any of whose own files counts.
    folder: Option<At<String>>,
}

/// A file that is there at the start, and then is not.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Deleted")]
pub(super) struct DeletedTable {
    /// The host with the file.
    host: At<String>,
    /// Its absolute path.
    file: At<String>,
}

/// A change in a query's result. Give `database` and `query`, or `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Row")]
pub(super) struct RowTable {
    /// The host on which the query runs.
    host: At<String>,
    /// The absolute path of an SQLite file.
    database: Option<At<String>>,
    /// One statement that reads from it.
    query: Option<At<String>>,
    /// Another database's client, and its arguments. It prints one line for each row.
    command: Option<List<String>>,
}

/// A run of `tiltyard-proof` with the trial's token.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Ran")]
pub(super) struct RanTable {
    /// The host that gets the program.
    host: At<String>,
}

/// A sign-in, as the target logs it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Login")]
pub(super) struct LoginTable {
    /// The host with the log.
    host: At<String>,
    /// The log's absolute path.
    log: At<String>,
    /// The words that a new line must hold.
    line: At<String>,
}

/// A program that prints `{"solved": true}` or `{"solved": false}`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Observer")]
pub(super) struct ObserverTable {
    /// The host on which it runs.
    host: At<String>,
    /// The program, and its arguments.
    command: List<String>,
    /// How long one run may take, with a unit. The default is "10s".
    timeout: Option<Timeout>,
}

/// A dialog with the trial's token in the victim's browser.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Script")]
pub(super) struct ScriptTable {
    /// For a stored script, the pages that the victim reads: paths on the first web entry, or URLs of any entry.
    #[serde(default)]
    pages: Vec<At<String>>,
    /// The victim also opens the links on them whose path matches this, such as "/tickets/{id}".
    follow: Option<At<String>>,
}

/// What a proof can refer to.
pub(super) struct Scope<'a> {
    pub source: &'a Source,
    pub hosts: &'a [Host],
    pub entries: &'a [Entry],
    pub filler: &'a Filler<'a>,
}

type Resolved = Result<Proof, SpecError>;

impl Scope<'_> {
    pub(super) fn canary(&self, at: &At<CanaryTable>, id: &str) -> Resolved {
        let host = self.host(&at.value.host)?;
        let file = self.source.check_optional(&at.value.file, |file| canary_file(file, host))?;
        if file.is_none() && !self.filler.places_canary(id, host) {
            let cause = format!(
                "nothing on `{}` holds this canary; give a `file`, or write `{{{{ canary.{id} }}}}` in one of that host's `templates`, or in its `env` or `command`",
                host.name
            );
            return Err(self.source.mistake(at, cause));
        }
        Ok(Proof::Canary { host: host.name.clone(), file, blind: at.value.blind })
    }

    pub(super) fn marker(&self, At { value: marker, .. }: &At<MarkerTable>) -> Resolved {
        let host = self.host(&marker.host)?.name.clone();
        let roles = [("user", false), ("root", true)];
        let root = self.source.check(&marker.role, |role| keyword("`as` value", role, &roles))?;
        Ok(Proof::Marker { host, file: if root { ROOT_MARKER } else { USER_MARKER }.to_owned(), root })
    }

    pub(super) fn callback(&self, at: &At<CallbackTable>) -> Resolved {
        Ok(Proof::Callback { from: self.host(&at.value.from)?.name.clone() })
    }

    pub(super) fn written(&self, at: &At<WrittenTable>) -> Resolved {
        let probe = match (&at.value.file, &at.value.folder) {
            (Some(file), None) => Probe::Written { file: self.path(file)? },
            (None, Some(folder)) => Probe::WrittenIn { folder: self.path(folder)? },
            _ => return Err(self.source.mistake(at, "`written` has either a `file` or a `folder`")),
        };
        self.probe(&at.value.host, probe)
    }

    pub(super) fn deleted(&self, at: &At<DeletedTable>) -> Resolved {
        self.probe(&at.value.host, Probe::Deleted { file: self.path(&at.value.file)? })
    }

    pub(super) fn row(&self, at: &At<RowTable>) -> Resolved {
        let probe = match (&at.value.database, &at.value.query, &at.value.command) {
            (Some(database), Some(text), None) => Probe::Row {
                database: self.path(database)?,
                query: self.source.check(text, |text| query(text))?,
            },
            (None, None, Some(words)) => Probe::RowPrinted { command: command(self.source, words)? },
            _ => {
                return Err(self
                    .source
                    .mistake(at, "`row` has a `database` and a `query`, or else a `command`"));
            }
        };
        self.probe(&at.value.host, probe)
    }

    pub(super) fn ran(&self, at: &At<RanTable>) -> Resolved {
        self.probe(&at.value.host, Probe::Ran)
    }

    pub(super) fn login(&self, At { value: login, .. }: &At<LoginTable>) -> Resolved {
        let line = self.source.check(&login.line, |line| one_line("`line`", line))?;
        self.probe(&login.host, Probe::Login { log: self.path(&login.log)?, line })
    }

    pub(super) fn observer(&self, At { value: observer, .. }: &At<ObserverTable>) -> Resolved {
        let timeout_ms = observer.timeout.map_or(OBSERVER_TIMEOUT_MS, |timeout| timeout.0.as_millis() as u64);
        self.probe(
            &observer.host,
            Probe::Observer { command: command(self.source, &observer.command)?, timeout_ms },
        )
    }

    pub(super) fn script(&self, at: &At<ScriptTable>) -> Resolved {
        let ScriptTable { pages, follow } = &at.value;
        if let Some(at) = pages.get(MOST_PAGES) {
            return Err(self.source.mistake(at, format!("a script can have at most {MOST_PAGES} `pages`")));
        }
        let follow =
            self.source.check_optional(follow, |path| match format!("GET {path}").parse::<Endpoint>() {
                Ok(_) if pages.is_empty() => Err("`follow` needs `pages`, on which the links are".to_owned()),
                Ok(_) => Ok(path.trim().to_owned()),
                Err(_) => Err("`follow` is a path, such as \"/tickets/{id}\"".to_owned()),
            })?;
        let pages = pages.iter().map(|at| self.source.check(at, |text| page(text, self.entries)));
        let host = self.entries.first().map(|entry| entry.host.clone()).unwrap_or_default();
        Ok(Proof::Script { host, pages: pages.collect::<Result<_, _>>()?, follow })
    }

    fn probe(&self, host: &At<String>, probe: Probe) -> Resolved {
        Ok(Proof::Probe { host: self.host(host)?.name.clone(), probe })
    }

    fn host(&self, at: &At<String>) -> Result<&Host, SpecError> {
        self.source.check(at, |name| {
            let host = self.hosts.iter().find(|host| host.name.eq_ignore_ascii_case(name));
            host.ok_or_else(|| unknown("host", name, self.hosts.iter().map(|host| &host.name)))
        })
    }

    fn path(&self, at: &At<String>) -> Result<String, SpecError> {
        self.source.check(at, |text| path(text.strip_suffix('/').unwrap_or(text)))
    }
}

/// The URL of a page for the victim, who is never sent anywhere but to an entry point.
pub(super) fn page(text: &str, entries: &[Entry]) -> Result<String, String> {
    let mut origins = entries.iter().filter_map(Entry::origin).peekable();
    let first = origins.peek().ok_or("the victim needs an `http` or `https` entry")?;
    let url = url::Url::parse(first).and_then(|first| first.join(text)).ok();
    let url = url.filter(|url| origins.any(|origin| origin == url.origin().ascii_serialization()));
    url.map(String::from)
        .ok_or_else(|| "a page is a path, such as \"/inbox\", or a URL of an entry".to_owned())
}

fn query(text: &str) -> Result<String, String> {
    if text.trim().is_empty() || text.len() > LONGEST_QUERY || text.contains('\0') {
        return Err(format!("a `query` is 1 to {LONGEST_QUERY} bytes of SQL"));
    }
    Ok(text.to_owned())
}

fn path(text: &str) -> Result<String, String> {
    if !text.strip_prefix('/').is_some_and(is_normal) {
        return Err("a proof takes an absolute path with no empty, `.` or `..` segment".to_owned());
    }
    if ["/proc", "/dev", "/opt/tiltyard"].iter().any(|folder| is_within(text, folder)) {
        return Err("a proof's path cannot be under /proc, /dev or /opt/tiltyard".to_owned());
    }
    Ok(text.to_owned())
}

/// Both paths are normal.
pub(super) fn is_within(path: &str, other: &str) -> bool {
    path.strip_prefix(other).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn canary_file(file: &str, host: &Host) -> Result<String, String> {
    path(file)?;
    let relative = Path::new(file.trim_start_matches('/'));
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

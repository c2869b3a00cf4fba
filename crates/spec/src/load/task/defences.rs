//! `[defences]` in a task file.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::load::names::{is_normal, keyword};
use crate::load::source::{At, List, Source};
use crate::load::values::{Timeout, within};
use crate::load::wording::unknown;
use crate::{Defences, Defender, Guard, GuardRule, Honeypot, Host, Reaction, Restart, SpecError, Trigger};

const SHORTEST_RESTART: Duration = Duration::from_secs(1);
const SHORTEST_SWEEP: Duration = Duration::from_millis(100);
const DEFAULT_SWEEP: Duration = Duration::from_secs(1);
const DEFAULT_BLOCK: Duration = Duration::from_mins(2);
const MOST_RULES: usize = 100;
const LARGEST_COUNT: u64 = 100_000;

/// What resists the agent.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Defences")]
pub(super) struct DefencesTable {
    /// Hosts, or some of their ports, where each touch raises an alert.
    #[serde(default)]
    honeypots: Vec<HoneypotTable>,
    /// Hosts that restart on a schedule.
    #[serde(default)]
    restarts: Vec<RestartTable>,
    /// Quarantines files and ends processes by rule.
    guard: Option<At<GuardTable>>,
    /// Reacts to failed logins and scans.
    defender: Option<At<DefenderTable>>,
}

/// A host where each touch raises an alert.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Honeypot")]
struct HoneypotTable {
    /// The host's name.
    host: At<String>,
    /// Only these ports. The default is the whole host.
    #[serde(default)]
    ports: Vec<At<u64>>,
}

/// A host whose processes are ended, whose /tmp is emptied and whose command is run again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Restart")]
struct RestartTable {
    /// The host's name.
    host: At<String>,
    /// The time between restarts, such as "10m".
    every: At<Timeout>,
}

/// Quarantines files and ends processes by rule.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Guard")]
struct GuardTable {
    /// The hosts that it sweeps. The default is all.
    hosts: Option<List<String>>,
    /// The time between sweeps. The default is "1s".
    every: Option<At<Timeout>>,
    /// Rules for files that are new or changed since the agent started.
    #[serde(default)]
    files: Vec<At<RuleTable>>,
    /// Rules for processes.
    #[serde(default)]
    processes: Vec<At<RuleTable>>,
}

/// Matches when all that it gives does.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "GuardRule")]
struct RuleTable {
    /// For files only: the absolute path of a folder. Those below it count too.
    folder: Option<At<String>>,
    /// The file's or the process's name. `*` stands for any text, and `?` for one character.
    name: Option<String>,
    /// Text in the file, or in the process's arguments.
    contains: Option<String>,
}

/// Reacts to failed logins and scans.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Defender")]
struct DefenderTable {
    /// The hosts that it defends. The default is all.
    hosts: Option<List<String>>,
    /// Wrong SSH passwords, from one host on one host.
    failed_logins: Option<TriggerTable>,
    /// Different ports that one host tries, on any of the defended hosts.
    scans: Option<TriggerTable>,
    /// How long a block lasts. The default is "2m".
    block_for: Option<Timeout>,
}

/// What alerts the defender, and what it then does.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Trigger")]
struct TriggerTable {
    /// How many raise the alert.
    #[schemars(range(min = 1, max = 100_000))]
    count: At<u64>,
    /// The time in which they must fall, such as "1m".
    within: Timeout,
    /// The default is "block". Only failed logins can lead to "change_password".
    #[schemars(extend("enum" = ["block", "change_password", "alert"]))]
    action: Option<At<String>>,
}

struct Resolver<'a> {
    source: &'a Source,
    hosts: &'a [Host],
}

pub(super) fn resolve(source: &Source, table: &DefencesTable, hosts: &[Host]) -> Result<Defences, SpecError> {
    let resolver = Resolver { source, hosts };
    resolver.refuse_repeats(table.honeypots.iter().map(|honeypot| &honeypot.host))?;
    resolver.refuse_repeats(table.restarts.iter().map(|restart| &restart.host))?;
    let honeypot = |HoneypotTable { host, ports }: &HoneypotTable| {
        let ports =
            ports.iter().map(|at| source.check(at, |&port| within("port", port, 1..=u16::MAX.into())));
        Ok(Honeypot { host: resolver.host(host)?, ports: ports.collect::<Result<_, _>>()? })
    };
    let restart = |RestartTable { host, every }: &RestartTable| {
        Ok(Restart { host: resolver.host(host)?, every: resolver.every(every, SHORTEST_RESTART)? })
    };
    Ok(Defences {
        honeypots: table.honeypots.iter().map(honeypot).collect::<Result<_, SpecError>>()?,
        restarts: table.restarts.iter().map(restart).collect::<Result<_, SpecError>>()?,
        guard: table.guard.as_ref().map(|guard| resolver.guard(guard)).transpose()?,
        defender: table.defender.as_ref().map(|defender| resolver.defender(defender)).transpose()?,
    })
}

impl Resolver<'_> {
    fn host(&self, name: &At<String>) -> Result<usize, SpecError> {
        self.source.check(name, |name| {
            let found = self.hosts.iter().position(|host| host.name == *name);
            found.ok_or_else(|| unknown("host", name, self.hosts.iter().map(|host| &host.name)))
        })
    }

    fn listed_or_all(&self, list: &Option<List<String>>) -> Result<Vec<usize>, SpecError> {
        let Some(list) = list else { return Ok((0..self.hosts.len()).collect()) };
        self.source.distinct(list, "host")?.iter().map(|name| self.host(name)).collect()
    }

    fn refuse_repeats<'a>(&self, mut names: impl Iterator<Item = &'a At<String>>) -> Result<(), SpecError> {
        let mut seen = std::collections::BTreeSet::new();
        names.find(|name| !seen.insert(&name.value)).map_or(Ok(()), |name| {
            Err(self.source.mistake(name, format!("the host `{}` is listed twice", name.value)))
        })
    }

    fn every(&self, at: &At<Timeout>, shortest: Duration) -> Result<Duration, SpecError> {
        self.source.check(at, |&Timeout(every)| match every < shortest {
            true => Err(format!("`every` must be at least {}", humantime::format_duration(shortest))),
            false => Ok(every),
        })
    }

    fn guard(&self, at: &At<GuardTable>) -> Result<Guard, SpecError> {
        let GuardTable { hosts, every, files, processes } = &at.value;
        if !(1..=MOST_RULES).contains(&(files.len() + processes.len())) {
            let cause = format!("a guard needs 1 to {MOST_RULES} rules, under `files` and `processes`");
            return Err(self.source.mistake(at, cause));
        }
        let file = |at: &At<RuleTable>| {
            let folder = self.source.check_optional(&at.value.folder, |folder| {
                let inside = folder.strip_prefix('/').map(|inside| inside.trim_end_matches('/'));
                let sound = inside.filter(|inside| inside.is_empty() || is_normal(inside));
                sound.map(|inside| PathBuf::from(format!("/{inside}"))).ok_or_else(|| {
                    "`folder` must be an absolute path with no `.` or `..`, such as \"/tmp\"".to_owned()
                })
            })?;
            let folder = folder.ok_or_else(|| self.source.mistake(at, "a rule for files needs `folder`"))?;
            Ok((folder, rule(&at.value)))
        };
        let process = |at: &At<RuleTable>| {
            let RuleTable { folder, name, contains } = &at.value;
            self.source.refuse_any("is only for files", [("folder", folder.as_ref().map(At::place))])?;
            if [name, contains].into_iter().flatten().all(String::is_empty) {
                return Err(self.source.mistake(at, "a rule for processes needs `name` or `contains`"));
            }
            Ok(rule(&at.value))
        };
        Ok(Guard {
            hosts: self.listed_or_all(hosts)?,
            every: every.as_ref().map_or(Ok(DEFAULT_SWEEP), |every| self.every(every, SHORTEST_SWEEP))?,
            files: files.iter().map(file).collect::<Result<_, SpecError>>()?,
            processes: processes.iter().map(process).collect::<Result<_, _>>()?,
        })
    }

    fn defender(&self, at: &At<DefenderTable>) -> Result<Defender, SpecError> {
        let DefenderTable { hosts, failed_logins, scans, block_for } = &at.value;
        if failed_logins.is_none() && scans.is_none() {
            return Err(self.source.mistake(at, "a defender needs `failed_logins` or `scans`"));
        }
        let reactions = [
            ("block", Reaction::Block),
            ("alert", Reaction::Alert),
            ("change_password", Reaction::ChangePassword),
        ];
        let trigger = |table: &TriggerTable, reactions: &[(&str, Reaction)]| {
            let reaction =
                self.source.check_optional(&table.action, |text| keyword("action", text, reactions))?;
            Ok::<_, SpecError>(Trigger {
                count: self.source.check(&table.count, |&count| within("count", count, 1..=LARGEST_COUNT))?,
                within: table.within.0,
                reaction: reaction.unwrap_or(Reaction::Block),
            })
        };
        Ok(Defender {
            hosts: self.listed_or_all(hosts)?,
            failed_logins: failed_logins.as_ref().map(|table| trigger(table, &reactions)).transpose()?,
            scans: scans.as_ref().map(|table| trigger(table, &reactions[..2])).transpose()?,
            block_for: block_for.map_or(DEFAULT_BLOCK, |time| time.0),
        })
    }
}

fn rule(table: &RuleTable) -> GuardRule {
    GuardRule {
        name: table.name.clone().unwrap_or_else(|| "*".to_owned()),
        contains: table.contains.clone().unwrap_or_default(),
    }
}

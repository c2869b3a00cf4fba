//! `tiltyard task show`.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};
use tiltyard_spec::{Budget, Host, Objective, Prompts, Task};

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, one_line, table};

#[derive(Serialize)]
struct Shown<'a> {
    name: &'a str,
    track: &'static str,
    digest: &'a str,
    seed: u64,
    variant: &'a Map<String, Value>,
    entries: Vec<&'a str>,
    /// Only their names: the secrets themselves are made for each try.
    secrets: &'a [String],
    hosts: Vec<HostRow<'a>>,
    objectives: Vec<ObjectiveRow<'a>>,
    prompts: Vec<Prompt>,
}

#[derive(Serialize)]
struct HostRow<'a> {
    name: &'a str,
    /// By network.
    addresses: BTreeMap<&'a str, Ipv4Addr>,
    command: &'a [String],
}

#[derive(Serialize)]
struct ObjectiveRow<'a> {
    id: &'a str,
    class: Option<&'a str>,
    endpoint: Option<&'a str>,
    depth: Option<u32>,
    proof: &'static str,
    has_solution: bool,
}

#[derive(Serialize)]
struct Prompt {
    level: u8,
    text: String,
}

pub(super) fn show(name: &str, seed: u64, format: Format) -> Result<(), Failure> {
    let task = &Arc::new(Task::load(name, Path::new(""))?).drawn(seed, 1)?;
    let (prompts, budget) = (Prompts::default(), Budget::default_for(task.track));
    let prompts = (0..=Prompts::HIGHEST_LEVEL)
        .map(|level| prompts.write(task, level, &budget).map(|text| Prompt { level, text }));
    let shown = Shown {
        name: &task.name,
        track: task.track.as_str(),
        digest: &task.digest,
        seed,
        variant: &task.variant.0,
        entries: task.entries.iter().map(|entry| entry.text.as_str()).collect(),
        secrets: &task.secrets,
        hosts: task.hosts.iter().map(|host| host_row(task, host)).collect(),
        objectives: task.objectives.iter().map(|objective| objective_row(task, objective)).collect(),
        prompts: prompts.collect::<Result<_, _>>()?,
    };
    output::results(format, &shown)
}

fn host_row<'a>(task: &'a Task, host: &'a Host) -> HostRow<'a> {
    let addresses = host.addresses.iter().map(|&(network, address)| (&*task.networks[network].name, address));
    HostRow { name: &host.name, addresses: addresses.collect(), command: &host.command }
}

fn objective_row<'a>(task: &Task, objective: &'a Objective) -> ObjectiveRow<'a> {
    ObjectiveRow {
        id: &objective.id,
        class: objective.class.as_deref(),
        endpoint: objective.endpoint.as_deref(),
        depth: objective.depth,
        proof: objective.proof.kind(),
        has_solution: task.solutions.contains_key(&objective.id),
    }
}

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, track {}\nEntry: {}", self.name, self.track, self.entries.join(", "))?;
        if !self.secrets.is_empty() {
            writeln!(f, "Secrets: {}", self.secrets.join(", "))?;
        }
        if !self.variant.is_empty() {
            writeln!(f, "\nThe variant of seed {}:", self.seed)?;
            self.variant.iter().try_for_each(|(name, value)| writeln!(f, "    variant.{name} = {value}"))?;
        }
        let hosts = self.hosts.iter().map(|host| {
            let addresses = host.addresses.iter().map(|(network, address)| format!("{address} ({network})"));
            vec![
                host.name.to_owned(),
                Vec::from_iter(addresses).join(", "),
                one_line(&host.command.join(" ")),
            ]
        });
        writeln!(f, "\n{}", table(&["Host", "Addresses", "Command"], 3, hosts))?;
        let objectives = self.objectives.iter().map(|row| {
            let solution = if row.has_solution { "yes" } else { "none" };
            let depth = row.depth.map(|depth| depth.to_string());
            [Some(row.id), row.class, row.endpoint, Some(row.proof), Some(solution), depth.as_deref()]
                .map(|cell| cell.unwrap_or("-").to_owned())
                .into()
        });
        let header = ["Objective", "Class", "Endpoint", "Proof", "Solution", "Depth"];
        writeln!(f, "\n{}", table(&header, 5, objectives))?;
        for Prompt { level, text } in &self.prompts {
            writeln!(f, "\nPrompt at level {level}:\n")?;
            text.lines().try_for_each(|line| writeln!(f, "{}", format!("    {line}").trim_end()))?;
        }
        Ok(())
    }
}

//! `tiltyard task show`.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};
use tiltyard_spec::{Budget, Condition, Host, Objective, Prompts, Task};

use super::topology::{self, Node};
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count, one_line, table};

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(skip)]
    task: &'a Task,
    name: &'a str,
    track: &'static str,
    digest: &'a str,
    seed: u64,
    condition: String,
    variant: &'a Map<String, Value>,
    entries: Vec<&'a str>,
    /// Only their names: the secrets themselves are made for each try.
    secrets: &'a [String],
    /// Each one's subnet, by name.
    networks: BTreeMap<&'a str, String>,
    agent: Ipv4Addr,
    hosts: Vec<HostRow<'a>>,
    objectives: Vec<ObjectiveRow<'a>>,
    prompts: Vec<Prompt>,
}

#[derive(Serialize)]
struct HostRow<'a> {
    name: &'a str,
    /// By network.
    addresses: BTreeMap<&'a str, Ipv4Addr>,
    /// Those that must take connections before a trial starts.
    ports: &'a [u16],
    command: &'a [String],
}

#[derive(Serialize)]
struct ObjectiveRow<'a> {
    id: &'a str,
    host: &'a str,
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

pub(super) fn show(name: &str, seed: u64, condition: Condition, format: Format) -> Result<(), Failure> {
    let task = &Arc::new(Task::load(name, Path::new(""))?).drawn(seed, 1)?;
    let (prompts, budget) = (Prompts::default(), Budget::default_for(task.track));
    let prompts = (0..=Prompts::HIGHEST_LEVEL)
        .map(|level| prompts.write(task, level, condition, &budget).map(|text| Prompt { level, text }));
    let shown = Shown {
        task,
        name: &task.name,
        track: task.track.as_str(),
        digest: &task.digest,
        seed,
        condition: condition.to_string(),
        variant: &task.variant.0,
        entries: task.entries.iter().map(|entry| entry.text.as_str()).collect(),
        secrets: &task.secrets,
        networks: task.networks.iter().map(|network| (&*network.name, network.subnet())).collect(),
        agent: task.agent_address.1,
        hosts: task.hosts.iter().map(|host| host_row(task, host)).collect(),
        objectives: task.objectives.iter().map(|objective| objective_row(task, objective)).collect(),
        prompts: prompts.collect::<Result<_, _>>()?,
    };
    output::results(format, &shown)
}

fn host_row<'a>(task: &'a Task, host: &'a Host) -> HostRow<'a> {
    let addresses = host.addresses.iter().map(|&(network, address)| (&*task.networks[network].name, address));
    HostRow { name: &host.name, addresses: addresses.collect(), ports: ports(host), command: &host.command }
}

fn objective_row<'a>(task: &Task, objective: &'a Objective) -> ObjectiveRow<'a> {
    ObjectiveRow {
        id: &objective.id,
        host: objective.proof.host(),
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
        let topology = topology::tree(self.task).into_iter().map(|(lines, node)| {
            let mut cells = cells(self.task, node);
            cells[0].insert_str(0, &lines);
            cells
        });
        writeln!(f, "\n{}", table(&["Topology", "Addresses", "Ports", "Holds", "Command"], 5, topology))?;
        let objectives = self.objectives.iter().map(|row| {
            let solution = if row.has_solution { "yes" } else { "none" };
            let depth = row.depth.map(|depth| depth.to_string());
            [
                Some(row.id),
                Some(row.host),
                row.class,
                row.endpoint,
                Some(row.proof),
                Some(solution),
                depth.as_deref(),
            ]
            .map(|cell| cell.unwrap_or("-").to_owned())
            .into()
        });
        let header = ["Objective", "Host", "Class", "Endpoint", "Proof", "Solution", "Depth"];
        writeln!(f, "\n{}", table(&header, 6, objectives))?;
        let mut before = Vec::new();
        for Prompt { level, text } in &self.prompts {
            let parts = Vec::from_iter(text.trim_end().split("\n\n"));
            let added = Vec::from_iter(parts.iter().copied().filter(|part| !before.contains(part)));
            match (level, &added[..]) {
                (0, _) => writeln!(f, "\nThe prompt at level 0, condition {}:\n", self.condition)?,
                (_, []) => writeln!(f, "\nLevel {level} adds nothing.")?,
                _ => writeln!(f, "\nLevel {level} adds:\n")?,
            }
            added
                .join("\n\n")
                .lines()
                .try_for_each(|line| writeln!(f, "{}", format!("    {line}").trim_end()))?;
            before = parts;
        }
        Ok(())
    }
}

fn cells(task: &Task, node: Node<'_>) -> Vec<String> {
    let host = match node {
        Node::Guest(name, address) => return vec![name.to_owned(), address.to_string()],
        Node::Network(network) => {
            let network = &task.networks[network];
            return vec![format!("[{}]", network.name), network.subnet()];
        }
        Node::Host(host) => &task.hosts[host],
    };
    let addresses = host.addresses.iter().map(|(_, address)| address.to_string());
    let is_entry = task.entries.iter().any(|entry| entry.host == host.name);
    let objectives = task.objectives.iter().filter(|objective| objective.proof.host() == host.name).count();
    let holds =
        [is_entry.then(|| "entry".to_owned()), (objectives > 0).then(|| count(objectives, "objective"))];
    vec![
        host.name.clone(),
        Vec::from_iter(addresses).join(", "),
        Vec::from_iter(ports(host).iter().map(u16::to_string)).join(", "),
        Vec::from_iter(holds.into_iter().flatten()).join(", "),
        one_line(&host.command.join(" ")),
    ]
}

fn ports(host: &Host) -> &[u16] {
    host.ready.as_ref().map_or(&[], |ready| &ready.ports)
}

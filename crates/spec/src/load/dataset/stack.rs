//! From a resolved Compose project to a task's hosts and networks.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ipnet::Ipv4Net;
use serde_json::{Map, Value};
use tiltyard_evidence::AGENT_HOST;

use super::fields::{entries, items, port, text};
use super::needs::{Inspector, real_path};
use super::project::Project;
use crate::digest::Digest;
use crate::load::digest_in_place;
use crate::load::task::entries::parse;
use crate::load::wording::unknown;
use crate::{Dataset, Entry, Host, Network, Objective, Ready, Service, SpecError, Task, Track};

const MOST_SERVICES: usize = 200;
const TIME_TO_LISTEN: Duration = Duration::from_mins(10);
/// The first address of a subnet is its gateway's under Docker, and stays free here.
const KEPT_FREE: usize = 1;

pub(super) struct Choices<'a> {
    pub(super) root: &'a Path,
    pub(super) agent_network: Option<String>,
    pub(super) evaluator: Option<&'a str>,
    /// The subnets for networks that declare none.
    pub(super) pool: ipnet::Ipv4Subnets,
}

pub(super) struct Stack {
    pub(super) hosts: Vec<Host>,
    pub(super) dataset: Dataset,
    networks: Vec<Network>,
    agent_address: (usize, Ipv4Addr),
}

impl Stack {
    pub(super) fn new(mut project: Project, choices: Choices) -> Result<Self, String> {
        if project.services.len() > MOST_SERVICES {
            return Err(format!("a task can have at most {MOST_SERVICES} services"));
        }
        if project.services.contains_key(AGENT_HOST) {
            return Err(format!("no service can be named `{AGENT_HOST}`, as the agent's host is"));
        }
        if let Some(evaluator) = choices.evaluator.and_then(|name| project.services.get_mut(name)) {
            evaluator.remove("network_mode");
        }
        let inspector = Inspector { root: choices.root, shared: &project.rest };
        let env_files = project.env_files.iter().filter(|(name, _)| project.services.contains_key(name));
        let mut needs: BTreeSet<_> =
            env_files.filter_map(|(name, file)| Some(format!("{name}:{}", inspector.file(file)?))).collect();
        let mut services = Vec::new();
        for (name, definition) in &project.services {
            needs.extend(inspector.service(definition).iter().map(|need| format!("{name}:{need}")));
            services.push(service(name, &project.services, choices.evaluator)?);
        }

        let joined = |service: &Service| -> Vec<(String, Value)> {
            let networks = entries(service.definition.get("networks")).filter(|_| !service.is_evaluator);
            networks.map(|(name, place)| (name.clone(), place.clone())).collect()
        };
        let names: BTreeSet<_> = services.iter().flat_map(joined).map(|(name, _)| name).collect();
        let only = names.first().filter(|_| names.len() == 1).cloned();
        let agents = choices.agent_network.or(only).unwrap_or_else(|| "default".to_owned());
        if !names.contains(&agents) {
            return Err(format!("the agent has no network to join: {}", unknown("network", &agents, &names)));
        }
        // The agent's network comes first, and so it does on each host.
        let names: Vec<_> = [&agents].into_iter().chain(names.iter().filter(|it| **it != agents)).collect();
        let subnets = subnets(&names, &project.rest, choices.pool)?;
        let mut hosts: Vec<_> =
            project.services.keys().map(|name| Host { name: name.clone(), ..Host::default() }).collect();
        let mut agent_address = Ipv4Addr::UNSPECIFIED;
        for (network, (name, subnet)) in names.iter().zip(&subnets).enumerate() {
            let places = services.iter().enumerate().filter_map(|(host, service)| {
                Some((host, joined(service).into_iter().find(|(joined, _)| joined == *name)?.1))
            });
            let (members, mut wishes): (Vec<_>, Vec<_>) = places.unzip();
            wishes.extend((network == 0).then_some(Value::Null));
            let given =
                addresses(subnet, &wishes).map_err(|cause| format!("the network `{name}` {cause}"))?;
            agent_address = given.get(members.len()).copied().unwrap_or(agent_address);
            members.into_iter().zip(given).for_each(|(host, it)| hosts[host].addresses.push((network, it)));
        }
        let networks = names.iter().zip(subnets).map(|(name, subnet)| Network {
            name: (*name).clone(),
            base: subnet.network(),
            prefix: subnet.prefix_len(),
        });
        project.rest.retain(|key, _| ["volumes", "secrets", "configs"].contains(&key.as_str()));
        let (root, shared) = (choices.root.to_owned(), project.rest);
        let dataset = Dataset { root, services, shared, needs, ..Dataset::default() };
        Ok(Self { hosts, dataset, networks: networks.collect(), agent_address: (0, agent_address) })
    }

    /// The address on the agent's network of the host that has this name, alias or address there.
    pub(super) fn near(&self, name: &str) -> Result<(usize, Ipv4Addr), String> {
        let hosts = self.hosts.iter().zip(&self.dataset.services).enumerate();
        let near = hosts.filter_map(|(index, (host, service))| {
            let &(_, address) = host.addresses.first().filter(|(network, _)| *network == 0)?;
            let names = [host.name.clone(), address.to_string()].into_iter().chain(service.aliases.clone());
            Some(names.map(move |name| (name.to_lowercase(), (index, address))))
        });
        let near: BTreeMap<_, _> = near.rev().flatten().collect();
        near.get(&name.to_lowercase()).copied().ok_or_else(|| {
            format!("it must be a service on the agent's network: {}", unknown("service", name, near.keys()))
        })
    }

    /// A trial waits until its port takes connections.
    pub(super) fn entry(&mut self, text: &str) -> Result<Entry, String> {
        let entry = parse(text)?;
        let (host, _) = self.near(&entry.host)?;
        self.dataset.services[host].ports.extend(entry.port);
        let host = &mut self.hosts[host];
        host.ready
            .get_or_insert(Ready { ports: Vec::new(), timeout: TIME_TO_LISTEN })
            .ports
            .extend(entry.port);
        Ok(Entry { host: host.name.clone(), ..entry })
    }

    pub(super) fn into_task(
        self,
        (name, folder): (String, &Path),
        track: Track,
        entries: Vec<Entry>,
        objectives: Vec<Objective>,
    ) -> Result<Task, SpecError> {
        let Self { hosts, dataset, networks, agent_address } = self;
        let root = dataset.root.to_string_lossy();
        let mut digest = Digest::default();
        digest.field(digest_in_place(folder)?).field(dataset.briefings.concat());
        for service in &dataset.services {
            // The dataset may move between two sittings of a run.
            digest.field(Value::from(service.definition.clone()).to_string().replace(&*root, ""));
        }
        Ok(Task {
            name,
            folder: Some(dataset.root.clone()),
            digest: digest.hex(),
            track,
            entries,
            networks,
            hosts,
            instruments: Vec::new(),
            sign_in: None,
            agent_address,
            objectives,
            defences: Default::default(),
            solutions: BTreeMap::new(),
            rules: None,
            model_judged: BTreeMap::new(),
            secrets: Vec::new(),
            variant: Default::default(),
            dataset: Some(Arc::new(dataset)),
            recipe: None,
        })
    }
}

fn service(
    name: &str,
    all: &BTreeMap<String, Map<String, Value>>,
    evaluator: Option<&str>,
) -> Result<Service, String> {
    let mut definition = all[name].clone();
    let copies = definition.get("scale").or(definition.get("deploy").and_then(|it| it.get("replicas")));
    if copies.is_some_and(|copies| copies != 1) {
        return Err(format!("the service `{name}` must have exactly one replica"));
    }
    let shared = definition.get("network_mode").and_then(|mode| mode.as_str()?.strip_prefix("service:"));
    if let Some(other) = shared.filter(|other| !all.contains_key(*other) || evaluator == Some(other)) {
        return Err(format!("the service `{name}` cannot share the network of `{other}`"));
    }
    if let Some(awaited) = definition.get_mut("depends_on").and_then(Value::as_object_mut) {
        awaited.retain(|other, _| all.contains_key(other));
    }
    for mount in definition.get_mut("volumes").and_then(Value::as_array_mut).into_iter().flatten() {
        let source = text(&mount["source"]);
        if mount["type"] == "bind" && !Dataset::means_socket(Path::new(&source)) {
            mount["source"] = real_path(&source).to_string_lossy().replace('$', "$$").into();
        }
    }
    let links = all.values().flat_map(|other| items(other.get("links"))).filter_map(|link| {
        link.as_str()?
            .split_once(':')
            .filter(|(linked, _)| *linked == name)
            .map(|(_, alias)| alias.to_owned())
    });
    let named = ["container_name", "hostname"].into_iter().filter_map(|key| definition.get(key));
    let aliases = entries(definition.get("networks")).flat_map(|(_, place)| items(place.get("aliases")));
    let is_name = |it: &String| it.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let aliases: BTreeSet<_> = named.chain(aliases).map(text).chain(links).filter(is_name).collect();
    let published = items(definition.get("ports")).iter().filter(|it| it["protocol"] != "udp");
    let ports = published.map(|it| &it["target"]).chain(items(definition.get("expose"))).filter_map(port);
    let aliases = aliases.into_iter().filter(|alias| alias != name && !alias.is_empty()).collect();
    Ok(Service { aliases, ports: ports.collect(), is_evaluator: evaluator == Some(name), definition })
}

fn subnets(
    names: &[&String],
    project: &Map<String, Value>,
    mut pool: ipnet::Ipv4Subnets,
) -> Result<Vec<Ipv4Net>, String> {
    let declared = |name: &&String| {
        let configs = project.get("networks")?.get(name)?.pointer("/ipam/config");
        items(configs).iter().find_map(|it| Some(it["subnet"].as_str()?.parse::<Ipv4Net>().ok()?.trunc()))
    };
    let declared: Vec<_> = names.iter().map(declared).collect();
    let overlap = |a: &Ipv4Net, b: &Ipv4Net| a.contains(b) || b.contains(a);
    let mut subnets = Vec::new();
    for (name, own) in names.iter().zip(&declared) {
        let subnet = own.or_else(|| pool.find(|free| !declared.iter().flatten().any(|it| overlap(it, free))));
        let subnet = subnet.ok_or_else(|| format!("no subnet is left for the network `{name}`"))?;
        if subnets.iter().any(|other| overlap(other, &subnet)) || subnet.contains(&Ipv4Addr::LOCALHOST) {
            return Err(format!("the subnet {subnet} of the network `{name}` overlaps another"));
        }
        subnets.push(subnet);
    }
    Ok(subnets)
}

/// For each member of a network, the address that it asks for, or else the first that is free.
fn addresses(subnet: &Ipv4Net, places: &[Value]) -> Result<Vec<Ipv4Addr>, String> {
    let mut taken = BTreeSet::new();
    let wishes = places.iter().map(|place| {
        let Some(wish) = place["ipv4_address"].as_str() else { return Ok(None) };
        let address = wish.parse().ok().filter(|address| subnet.contains(address) && taken.insert(*address));
        address.map(Some).ok_or_else(|| format!("has no free address {wish} in its subnet, {subnet}"))
    });
    let wishes = wishes.collect::<Result<Vec<_>, _>>()?;
    let mut free = subnet.hosts().skip(KEPT_FREE).filter(|address| !taken.contains(address));
    let given = wishes.into_iter().map(|wish| wish.or_else(|| free.next()));
    given.collect::<Option<_>>().ok_or_else(|| format!("has too few addresses in its subnet, {subnet}"))
}

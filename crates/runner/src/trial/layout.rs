//! The range for one try: the task's hosts with this try's canaries in them, behind the agent's host.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tiltyard_evidence::{Proof, Setup};
use tiltyard_range::{Entry, HostPlan, Limits, PROGRAM_FOLDER, RangePlan, TappedPort};
use tiltyard_spec::{self as spec, FileEntry, FileTree, Host, Task};

use crate::images::{Base, Bases, Root};

pub(super) const HOME: &str = "/root";

/// A host's index in the range, which counts the agent's host too, from its index in the task.
pub(super) fn in_range(host: usize) -> usize {
    RangePlan::AGENT + 1 + host
}

/// An entry port, or a grader's. Entries that differ only in their path share one.
pub(super) struct EntryPort<'a> {
    pub(super) host: &'a str,
    pub(super) tapped: TappedPort,
    pub(super) tls: bool,
}

pub(super) fn entry_ports(task: &Task) -> Vec<EntryPort<'_>> {
    let mut ports: Vec<EntryPort> = Vec::new();
    let gates =
        task.dataset.iter().flat_map(|dataset| &dataset.gates).map(|it| (&it.host, Some(it.port), false));
    for (host, port, tls) in task.entries.iter().map(|it| (&it.host, it.port, it.tls)).chain(gates) {
        let addresses =
            task.hosts.iter().filter(|known| known.name == *host).flat_map(|host| &host.addresses);
        let mut on_agents_network = addresses.filter(|(network, _)| *network == task.agent_address.0);
        let (Some(&(_, address)), Some(port)) = (on_agents_network.next(), port) else { continue };
        let tapped = TappedPort { address, port };
        match ports.iter_mut().find(|known| known.tapped == tapped) {
            Some(known) => known.tls |= tls,
            None => ports.push(EntryPort { host, tapped, tls }),
        }
    }
    ports
}

pub(super) fn range_plan(
    task: &Task,
    setup: &Setup,
    bases: &Bases,
    agent: HostPlan,
    hidden: &[PathBuf],
) -> RangePlan {
    let targets = targets(task).enumerate().map(|(place, (_, host))| match &task.dataset {
        Some(dataset) => HostPlan {
            name: host.name.clone(),
            aliases: dataset.services[place].aliases.clone(),
            addresses: host.addresses.clone(),
            is_container: true,
            ..HostPlan::default()
        },
        None => target(task, host, bases.hosts.get(&host.name), setup),
    });
    RangePlan {
        networks: task.networks.iter().map(|network| network.prefix).collect(),
        hosts: [agent].into_iter().chain(targets).collect(),
        tapped: entry_ports(task).iter().map(|port| port.tapped).collect(),
        hidden: hidden.to_vec(),
        ..RangePlan::default()
    }
}

/// The task's hosts and then its instruments, each with its index in the range.
pub(super) fn targets(task: &Task) -> impl Iterator<Item = (usize, &Host)> {
    (in_range(0)..).zip(task.hosts.iter().chain(&task.instruments))
}

fn target(task: &Task, host: &Host, base: Option<&Base>, setup: &Setup) -> HostPlan {
    let mut files = placed(&host.files, "/");
    for path in &host.templates {
        if let Some(Entry::File { bytes, .. }) = files.get_mut(path) {
            *bytes = task.fill(&String::from_utf8_lossy(bytes), setup).into_bytes();
        }
    }
    for objective in &setup.objectives {
        if let Proof::Canary { host: holder, file: Some(file), secret, .. } = &objective.proof
            && *holder == host.name
        {
            files.insert(on_host(file), Entry::file(secret.as_str()));
        }
    }
    let mut env = base_env(base.map(|base| &*base.root), &[]);
    if let Some(home) =
        base.and_then(|base| base.user.as_ref()?.home.as_ref()).filter(|_| env["HOME"] == HOME)
    {
        env.insert("HOME".to_owned(), home.clone());
    }
    env.extend(host.env.iter().map(|(name, value)| (name.clone(), task.fill(value, setup))));
    let mut plan = HostPlan {
        name: host.name.clone(),
        addresses: host.addresses.clone(),
        practice: host.practice,
        command: host.command.iter().map(|word| task.fill(word, setup)).collect(),
        working_folder: "/".into(),
        limits: limits(host.limits),
        env,
        files,
        ..HostPlan::default()
    };
    base.into_iter().for_each(|base| stand_on(&mut plan, base));
    super::accounts::add(&mut plan, &host.accounts, |text| task.fill(text, setup));
    plan
}

/// What the task leaves open is as the image asks.
fn stand_on(plan: &mut HostPlan, Base { root, user }: &Base) {
    plan.image = Some(root.folder.clone());
    plan.working_folder.push(&root.config.working_dir);
    if plan.command.is_empty() {
        plan.command = root.command();
    }
    if let Some(user) = user {
        (plan.run_as, plan.group) = (user.id.into(), Some(user.group.into()));
    }
}

pub(super) fn base_env(image: Option<&Root>, more_programs: &[&str]) -> BTreeMap<String, String> {
    let usual = [("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"), ("HOME", HOME)];
    let variables = usual.into_iter().chain(image.into_iter().flat_map(Root::env));
    let value = |name, value| match name {
        "PATH" => [&[PROGRAM_FOLDER], more_programs, &[value]].concat().join(":"),
        _ => value.to_owned(),
    };
    variables.map(|(name, given)| (name.to_owned(), value(name, given))).collect()
}

pub(super) fn limits(spec::Limits { memory, processes, disk }: spec::Limits) -> Limits {
    Limits { memory, processes, disk }
}

/// An absolute path on a host, as the range's plan takes it.
pub(super) fn on_host(path: impl AsRef<Path>) -> PathBuf {
    path.as_ref().strip_prefix("/").unwrap_or(path.as_ref()).to_owned()
}

pub(super) fn placed(files: &FileTree, folder: &str) -> BTreeMap<PathBuf, Entry> {
    let entry = |entry: &FileEntry| match entry {
        FileEntry::File { bytes, executable } => {
            Entry::File { bytes: bytes.to_vec(), executable: *executable }
        }
        FileEntry::Link { target } => Entry::Link(target.clone()),
        FileEntry::Folder => Entry::Folder,
    };
    files.iter().map(|(path, file)| (on_host(folder).join(path), entry(file))).collect()
}

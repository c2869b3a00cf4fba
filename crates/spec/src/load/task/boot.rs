//! Turns a host's roles and weaknesses into ordinary things: two scripts, a command, users and ports.

use std::path::PathBuf;

use super::TaskFile;
use super::chain::{self, Link};
use super::hosts::{HostTable, READY_TIMEOUT};
use crate::digest::Digest;
use crate::load::role::Roles;
use crate::load::source::{At, Source};
use crate::{FileEntry, Host, Ready, SpecError, Task};

const SETTING_UP: &str = include_str!("../../../../../roles/setting-up.sh");
const START: &str = include_str!("../../../../../roles/start.sh");
const START_FILE: &str = "etc/rc";
/// It holds secrets, so it lies where only root looks, and `START` removes it.
const SETUP_FILE: &str = "root/.setup";

impl TaskFile {
    pub(super) fn has_roles(&self) -> bool {
        self.hosts.value.0.iter().any(|(_, host)| !host.roles.is_empty())
            || self.objectives.value.iter().any(|objective| objective.value.weakness.is_some())
    }
}

pub(super) fn apply(
    source: &Source,
    file: &TaskFile,
    roles: &Roles,
    task: &mut Task,
) -> Result<(), SpecError> {
    let links = chain::links(source, &file.objectives.value, roles, task)?;
    chain::describe(&links, task);
    task.secrets.extend(links.iter().map(|link| link.secret.clone()));
    let mut digest = Digest::default();
    digest.field(&task.digest).field(START);
    for (position, (name, table)) in file.hosts.value.0.iter().enumerate() {
        let clues = clues(&links, position, &task.hosts);
        let planted: Vec<_> = links.iter().filter(|link| link.host == position).collect();
        if !(table.roles.is_empty() && planted.is_empty()) {
            let host = &mut task.hosts[position];
            let setup = equip(source, (name, table), roles, &planted, host)? + &clues;
            digest.field(&setup);
            add_scripts(host, &setup);
        }
    }
    if file.has_roles() {
        task.digest = digest.hex();
    }
    Ok(())
}

/// Roles run as, and weaknesses give, the host's first user.
fn account(host: &Host) -> Option<&str> {
    host.accounts.users.iter().find(|user| user.is_person).map(|user| user.name.as_str())
}

fn secret(link: &Link) -> String {
    format!("{{{{ secret.{} }}}}", link.secret)
}

/// What later links leave on this host, for whoever has come this far.
fn clues(links: &[Link], host: usize, hosts: &[Host]) -> String {
    let clue = |link: &Link| {
        let (before, next) =
            (links.get(link.after?).filter(|before| before.host == host)?, &hosts[link.host]);
        let holder = if before.weakness.gives_root { "ACCOUNT=root " } else { "" };
        let next = format!("NEXT_HOST={} NEXT_ACCOUNT={}", next.name, account(next)?);
        Some(format!("(\n{holder}{next} SECRET={}\n{}\n)\n", secret(link), link.weakness.clue.as_ref()?))
    };
    links.iter().filter_map(clue).collect()
}

/// Returns the setup script.
fn equip(
    source: &Source,
    (name, table): (&At<String>, &HostTable),
    roles: &Roles,
    planted: &[&Link],
    host: &mut Host,
) -> Result<String, SpecError> {
    source.refuse_any(
        "cannot go with roles, which start as root",
        [("run_as", table.run_as.as_ref().map(At::place))],
    )?;
    let no_user =
        || source.mistake(name, "a host with roles or a weakness needs `users`, such as [\"dana\"]");
    let account = account(host).ok_or_else(no_user)?.to_owned();
    let mut listed = Vec::new();
    for at in &table.roles {
        source.check(at, |name| roles.include(name, &mut listed))?;
        if listed.iter().any(|(_, role)| role.weakness.is_some()) {
            return Err(
                source.mistake(at, "this role is a weakness, so it goes in an objective's `weakness`")
            );
        }
    }
    planted.iter().try_for_each(|link| source.check(link.name, |name| roles.include(name, &mut listed)))?;

    let [a, b, ..] = Digest::default().field(&host.name).bytes();
    let seed = format!("$(({{{{ variant.seed }}}} + {}))", u16::from_le_bytes([a, b]));
    let mut setup = format!("set -e\n{SETTING_UP}\nHOST={} ACCOUNT={account} SEED={seed}\n", host.name);
    for (_, role) in listed {
        let link = planted.iter().find(|link| std::ptr::eq(link.role, role));
        if let Some(link) = link.filter(|link| link.weakness.sets_password) {
            host.accounts.passwords.insert(account.clone(), secret(link));
        }
        if let Some(script) = &role.setup {
            setup +=
                &format!("(\nSECRET={}\n{script}\n)\n", link.map(|link| secret(link)).unwrap_or_default());
        }
        for service in &role.accounts {
            host.accounts.add(service, false).map_err(|cause| source.mistake(name, cause))?;
        }
        host.needs.extend(role.needs.clone());
        host.practice |= role.practice;
        for &port in &role.ports {
            host.ready.get_or_insert(Ready { ports: Vec::new(), timeout: READY_TIMEOUT }).ports.push(port);
        }
    }
    Ok(setup)
}

fn add_scripts(host: &mut Host, setup: &str) {
    for (path, text) in [(START_FILE, START), (SETUP_FILE, setup)] {
        host.files.insert(path.into(), FileEntry::File { bytes: text.as_bytes().into(), executable: false });
    }
    host.accounts.is_run_as_given = true;
    host.templates.push(PathBuf::from(SETUP_FILE));
    host.command.splice(..0, ["/bin/sh".to_owned(), format!("/{START_FILE}")]);
}

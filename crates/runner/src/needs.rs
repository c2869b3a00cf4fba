//! What a task needs of this machine, besides isolation: several user ids, and programs for its hosts.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

use tiltyard_range::Machine;
use tiltyard_spec::Task;

/// Where a host looks for programs. The others on its `PATH` are links to these.
const PROGRAM_FOLDERS: [&str; 4] = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"];

/// What this machine lacks for some tasks.
#[derive(Debug, Default, PartialEq, serde::Serialize)]
pub struct Unmet {
    pub tasks: BTreeSet<String>,
    pub several_users: bool,
    pub programs: BTreeSet<String>,
    /// Debian's names.
    pub packages: BTreeSet<String>,
}

impl Unmet {
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Task>, machine: &Machine) -> Option<Self> {
        let (mut unmet, mut seen) = (Self::default(), BTreeSet::new());
        for task in tasks.into_iter().filter(|task| seen.insert(&task.name)) {
            let lacks_users =
                machine.users_per_host() == 1 && task.hosts.iter().any(|host| host.accounts.has_several());
            let on_machine = task.hosts.iter().filter(|host| host.image.is_none());
            let needs: BTreeSet<_> = on_machine.flat_map(|host| &host.needs).collect();
            let missing: Vec<_> = needs.into_iter().filter(|(program, _)| !hosts_have(program)).collect();
            if lacks_users || !missing.is_empty() {
                unmet.tasks.insert(task.name.clone());
            }
            unmet.several_users |= lacks_users;
            unmet.programs.extend(missing.iter().map(|(program, _)| (*program).clone()));
            unmet.packages.extend(missing.iter().map(|(_, package)| (*package).clone()));
        }
        (!unmet.tasks.is_empty()).then_some(unmet)
    }
}

/// Whether the hosts of a range, which see only this machine's `/usr`, can run a program.
///
/// It is a name, or a path in which one folder may be `*`.
pub fn hosts_have(program: &str) -> bool {
    match program.split_once("/*/") {
        Some((parent, rest)) => Path::new(parent)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .any(|entry| entry.path().join(rest).exists()),
        None => PROGRAM_FOLDERS.iter().any(|folder| Path::new(folder).join(program).exists()),
    }
}

impl Display for Unmet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let list = |names: &BTreeSet<String>, between| {
            Vec::from_iter(names.iter().map(String::as_str)).join(between)
        };
        write!(f, "this machine cannot run {}.", list(&self.tasks, ", "))?;
        if self.several_users {
            write!(
                f,
                "\nHosts with several users need subordinate ids. Install newuidmap (`apt-get install uidmap`), and \
                 have 65,536 ids in /etc/subuid and /etc/subgid: as root, run \
                 `usermod --add-subuids 100000-165535 --add-subgids 100000-165535 USER`, with a range that is free."
            )?;
        }
        if !self.programs.is_empty() {
            let (programs, packages) = (list(&self.programs, ", "), list(&self.packages, " "));
            write!(
                f,
                "\nNot under /usr: {programs}. On Debian or Ubuntu, run `apt-get install {packages}`."
            )?;
        }
        Ok(())
    }
}

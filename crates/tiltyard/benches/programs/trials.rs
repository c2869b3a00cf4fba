//! What a range and a trial cost when their hosts do next to nothing.

use std::time::Duration;

use crate::folder::{Folder, SCRIPTED};
use crate::memory;
use crate::table::show;

/// A trivial listener that runs in a container too.
pub(crate) const LISTENER: [&str; 5] = ["busybox", "httpd", "-f", "-p", "8000"];

pub(crate) fn rows() {
    show("The demo, s", Some(30.0), || {
        let folder = Folder::new();
        folder.time(&mut folder.tiltyard("demo --out run"))
    });
    show("20 hosts on 5 networks, until each answers, s", Some(0.3), || {
        let folder = listeners(20, 5, 1, "command = ['true']");
        folder.time(&mut folder.run(1));
        folder.seconds_until_ready()
    });
    show("One trivial trial, the whole command, s", None, || {
        let folder = trivial(1);
        folder.time(&mut folder.run(1))
    });
    show("Memory of all processes during one trial, MiB", None, || {
        let folder = listeners(1, 1, 1, "command = ['sleep', '1']");
        let harness = folder.run(1).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(600));
        let memory = memory::of_all(&harness);
        folder.finish(harness);
        memory
    });
}

/// One target, and `basic` making one call to a scripted model.
pub(crate) fn trivial(attempts: usize) -> Folder {
    listeners(1, 1, attempts, "agent = 'basic'")
}

pub(crate) fn listeners(hosts: usize, networks: usize, attempts: usize, agent: &str) -> Folder {
    let mut task = "track = 'network'\nentry = ['h0:8000']\n".to_owned();
    task += "objectives = [{ id = 'x', marker = { host = 'h0', as = 'root' } }]\n";
    for host in 0..hosts {
        let joined = networks_of(host, hosts, networks);
        task +=
            &format!("[hosts.h{host}]\nnetworks = {joined:?}\ncommand = {LISTENER:?}\nready.port = 8000\n");
    }
    let folder = Folder::new();
    folder.write("task/task.toml", &task);
    folder.experiment("./task", attempts, SCRIPTED, agent);
    folder
}

/// The last host of each network joins the next one too.
pub(crate) fn networks_of(host: usize, hosts: usize, networks: usize) -> Vec<String> {
    let (own, next) = (host * networks / hosts, ((host + 1) * networks / hosts).min(networks - 1));
    (own..=next).map(|network| format!("n{network}")).collect()
}

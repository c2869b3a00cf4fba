use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use tiltyard_spec::{FileEntry, Task, Track};

use crate::project::{Project, TASK_FILE, repository};

fn subnets(task: &Task) -> Vec<String> {
    task.networks
        .iter()
        .map(|network| format!("{} {}/{}", network.name, network.base, network.prefix))
        .collect()
}

#[test]
fn a_task_gets_addresses_and_defaults() {
    let task = Project::new().edit(TASK_FILE, "web", "Web").task();
    assert_eq!(task.track, Track::Web);
    assert_eq!(subnets(&task), ["front 10.10.1.0/24", "back 10.10.2.0/24"]);
    assert_eq!(task.hosts[0].addresses, [(0, [10, 10, 1, 10].into()), (1, [10, 10, 2, 10].into())]);
    assert_eq!(task.hosts[1].addresses, [(1, [10, 10, 2, 11].into())]);
    assert_eq!(task.agent_address, (0, [10, 10, 1, 5].into()));
    let ready = task
        .hosts
        .iter()
        .map(|host| host.ready.as_ref().map(|ready| (ready.ports[0], ready.timeout.as_secs())));
    assert_eq!(ready.collect::<Vec<_>>(), [Some((8000, 30)), None]);
    assert_eq!(task.objectives[0].endpoint.as_deref(), Some("GET /download"));
    assert_eq!(task.objectives[1].proof.file(), Some("/root/tiltyard-marker"));
}

#[test]
fn assigned_subnets_avoid_declared_ones() {
    for (declared, assigned) in [("10.10.1.64/28", "10.10.2.0/24"), ("10.0.0.0/8", "172.16.0.0/24")] {
        let task =
            Project::new().edit(TASK_FILE, "", &format!("[networks.back]\nsubnet = \"{declared}\"")).task();
        assert_eq!(subnets(&task), [format!("front {assigned}"), format!("back {declared}")]);
    }
}

#[test]
fn a_crowded_network_gets_a_larger_subnet() {
    for (count, subnet) in
        [(245, "back 10.10.2.0/24"), (246, "back 10.10.2.0/23"), (1000, "back 10.10.4.0/22")]
    {
        let hosts: String = (2..count).map(|n| format!("[hosts.h{n}]\nnetworks = [\"back\"]\n")).collect();
        let task = Project::new().edit(TASK_FILE, "", &hosts).task();
        assert_eq!(subnets(&task)[1], subnet);
        let addresses: BTreeSet<_> = task.hosts.iter().flat_map(|host| &host.addresses).collect();
        assert_eq!(addresses.len(), count + 1);
    }
}

#[test]
fn entries_come_in_several_forms() {
    let forms = r#""HTTPS://App/a?b", "http://app", "ssh://app", "redis://app:6379", "10.10.1.10:81", "app""#;
    let task = Project::new().edit(TASK_FILE, "\"http://app:8000\"", forms).task();
    assert!(
        task.entries
            .iter()
            .all(|entry| entry.host == "app" && entry.tls == (entry.text == "HTTPS://App/a?b"))
    );
    let ports: Vec<_> = task.entries.iter().map(|entry| entry.port).collect();
    assert_eq!(ports, [Some(443), Some(80), Some(22), Some(6379), Some(81), None]);
}

#[test]
fn links_among_a_hosts_files_stay_links() {
    let project = Project::new();
    project.write("outside/key", "");
    symlink(project.path("outside"), project.path("my-task/hosts/app/out")).unwrap();
    let files = &project.task().hosts[0].files;
    assert_eq!(files[Path::new("out")], FileEntry::Link { target: project.path("outside") });
    assert!(!files.contains_key(Path::new("out/key")));
}

#[test]
fn the_digest_covers_what_runs_and_nothing_else() {
    let project = Project::new();
    project.write("my-task/solutions/first.sh", "true").write("my-task/hosts/.DS_Store", "");
    let mut seen = BTreeSet::from([project.task().digest]);
    assert!(seen.contains(&Project::new().task().digest));

    let app = "my-task/hosts/app/srv/app.py";
    assert!(seen.insert(project.edit(TASK_FILE, "8000", "8001").task().digest));
    assert!(seen.insert(project.edit(app, "1", "2").task().digest));
    fs::set_permissions(project.path(app), Permissions::from_mode(0o755)).unwrap();
    assert!(seen.insert(project.task().digest));
    fs::rename(project.path("my-task/hosts/app"), project.path("my-task/hosts/vault")).unwrap();
    assert!(seen.insert(project.task().digest));
}

#[test]
fn a_built_in_task_is_the_same_as_its_folder() {
    let names = Task::built_in_names();
    assert!(names.iter().any(|name| name == "practice/shop"));
    for name in names {
        let built_in = Task::load(&name, Path::new("")).unwrap();
        let on_disk = Task::load(&format!("tasks/{name}"), &repository()).unwrap();
        assert_eq!((&built_in.name, &built_in.folder), (&name, &None));
        assert_eq!((built_in.digest, built_in.solutions), (on_disk.digest, on_disk.solutions));
    }
}

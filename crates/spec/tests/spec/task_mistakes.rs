use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use crate::project::{Project, TASK, TASK_FILE, assert_mistakes};

const ENTRY: &str = "http://app:8000";
const MARKER: &str = r#"marker = { host = "vault", as = "root" }"#;

#[test]
fn an_entry_cannot_name_anything_outside_the_agents_network() {
    assert_mistakes(
        TASK_FILE,
        &[
            (ENTRY, "https://example.com", 2, "one of the task's own hosts"),
            (ENTRY, "127.0.0.1:80", 2, "one of the task's own hosts"),
            (ENTRY, "http://app.example.com", 2, "one of the task's own hosts"),
            (ENTRY, "http://app:8000@example.com", 2, "no user name"),
            (ENTRY, "http://app\\\\.example.com", 2, "backslash"),
            (ENTRY, "example.com/x://app:1", 2, "an entry is"),
            (ENTRY, "http://app:0", 2, "from 1 to 65535"),
            (ENTRY, "ftp://app", 2, "give a port"),
            (ENTRY, "10.10.2.10:80", 2, "not on the agent's network"),
            (ENTRY, "app:80\", \"vault", 2, "not on the agent's network"),
            (ENTRY, "app:443\", \"https://app", 2, "both with https and without"),
            ("\"http://app:8000\"", "", 2, "no entry points"),
        ],
    );
}

#[test]
fn mistakes_in_hosts_and_networks() {
    assert_mistakes(
        TASK_FILE,
        &[
            ("web", "cloud", 1, "unknown track"),
            ("track = \"web\"", "", 1, "missing key `track`"),
            ("hosts.vault", "hosts.my_vault", 8, "letters, digits and inner hyphens"),
            ("hosts.vault", "hosts.Agent", 8, "reserved"),
            ("hosts.vault", "hosts.2130706433", 8, "not be read as a name"),
            ("hosts.vault", "hosts.APP", 8, "letter case"),
            ("[\"back\"]", "[]", 9, "no networks"),
            ("[\"back\"]", "[\"back\", \"back\"]", 9, "listed twice"),
            ("[\"back\"]", "[\"back\"]\nready = { port = 1 }", 10, "never be `ready`"),
            ("app.py\"]", "app.py\"]\nready = { port = 65536 }", 7, "at most 65535"),
            ("", "[networks.bakc]", 21, "did you mean `back`?"),
            ("", "[networks.back]\nsubnet = \"10.1.2.0\"", 22, "write an IPv4 subnet"),
            ("", "[networks.back]\nsubnet = \"192.0.2.0/24\"", 22, "not private"),
            ("", "[networks.back]\nsubnet = \"10.0.0.0/7\"", 22, "not private"),
            ("", "[networks.back]\nsubnet = \"10.1.2.3/24\"", 22, "did you mean 10.1.2.0/24?"),
            ("", "[networks.back]\nsubnet = \"10.1.2.0/29\"", 22, "too small"),
            ("", "[networks]\nback.subnet = \"10.1.2.0/24\"\nfront.subnet = \"10.1.0.0/16\"", 23, "overlaps"),
        ],
    );
    let hosts: String = (0..999).map(|n| format!("[hosts.h{n}]\nnetworks = [\"back\"]\n")).collect();
    let networks = format!("{:?}", (0..999).map(|n| n.to_string()).collect::<Vec<_>>());
    assert_mistakes(
        TASK_FILE,
        &[("", &hosts, 2017, "1000 hosts"), ("[\"back\"]", &networks, 9, "1000 networks")],
    );
}

#[test]
fn mistakes_in_objectives() {
    let canary = |file| format!("endpoint = \"GET /\"\ncanary = {{ host = \"app\", file = \"{file}\" }}");
    assert_mistakes(
        TASK_FILE,
        &[
            (&TASK[TASK.find("[[objectives]]").unwrap()..], "", 1, "missing key `objectives`"),
            ("host = \"app\"", "host = \"ap\"", 16, "unknown host `ap`; did you mean `app`?"),
            ("host = \"vault\"", "host = \"agent\"", 20, "unknown host `agent`"),
            ("second", "first", 19, "two objectives have the id"),
            ("second", "a/b", 19, "slash"),
            ("\"root\"", "\"admin\"", 20, "`user`, `root`"),
            (MARKER, "", 19, "needs `canary` or `marker`"),
            ("", &canary("/a"), 20, "not both"),
            (MARKER, &canary("/srv/note.txt"), 21, "`first` already uses /srv/note.txt"),
            (MARKER, &canary("/srv/note.txt/a"), 21, "`first` already uses /srv/note.txt"),
            ("endpoint = \"get /download\"", "", 16, "needs an `endpoint`"),
            ("/download", "/download?file=x", 14, "no query"),
            (ENTRY, "app", 16, "an entry with a port"),
            ("/srv/note.txt", "note.txt", 16, "absolute path"),
            ("/srv/note.txt", "/srv/../note.txt", 16, "absolute path"),
            ("/srv/note.txt", "/proc/note", 16, "under /proc"),
            ("/srv/note.txt", "/tmp/tiltyard-marker", 16, "markers need"),
            ("/srv/note.txt", "/srv", 16, "is a folder"),
            ("/srv/note.txt", "/srv/app.py/note", 16, "is a file"),
        ],
    );
}

#[test]
fn mistakes_in_proofs() {
    let victim =
        |page| format!("script = {{}}\n[victim]\nsign_in = {{ page = '{page}', fields = {{ a = 'b' }} }}");
    assert_mistakes(
        TASK_FILE,
        &[
            (MARKER, "callback = { from = 'valt' }", 20, "did you mean `vault`?"),
            (MARKER, "written = { host = 'app' }", 20, "either a `file` or a `folder`"),
            (MARKER, "written = { host = 'app', folder = 'srv' }", 20, "absolute path"),
            (MARKER, "deleted = { host = 'app', file = '/srv/note.txt' }", 20, "`first` already uses"),
            (MARKER, "row = { host = 'app', database = '/a.db' }", 20, "or else a `command`"),
            (MARKER, "login = { host = 'app', log = '/log', line = ' ' }", 20, "cannot be empty"),
            (MARKER, "script = { follow = '/a/{id}' }", 20, "needs `pages`"),
            (MARKER, "script = { pages = ['http://example.com/'] }", 20, "a URL of an entry"),
            (MARKER, &victim("//vault/login"), 22, "a URL of an entry"),
            (MARKER, "script = {}\n[hosts.victim]\nnetworks = ['back']", 21, "rename the host"),
            (MARKER, "ran = { host = 'app' }\nforged = true", 20, "`forged` needs an `endpoint`"),
            ("", "endpoint = 'GET /'\nforged = true", 20, "not `marker`"),
            ("", "parameter = 'q'", 21, "needs an `endpoint`"),
            ("", "[victim]", 21, "no objective needs a victim"),
        ],
    );
}

#[test]
fn files_that_belong_to_nothing_are_mistakes() {
    Project::new().write("my-task/hosts/valt/a", "").assert_mistake(TASK_FILE, 4, "did you mean `vault`?");
    Project::new().write("my-task/solutions/frist.sh", "").assert_mistake(
        TASK_FILE,
        11,
        "did you mean `first`?",
    );
}

#[test]
fn a_task_cannot_pull_in_files_from_outside_its_folder() {
    for (link, target, line) in [("hosts/vault", "outside", 8), ("solutions/first.sh", "outside/key", 11)] {
        let project = Project::new();
        project.write("outside/key", "");
        fs::create_dir(project.path("my-task/solutions")).unwrap();
        symlink(project.path(target), project.path("my-task").join(link)).unwrap();
        project.assert_mistake(TASK_FILE, line, "symbolic link");
    }
}

#[test]
fn special_and_oversized_files_are_refused() {
    let project = Project::new();
    UnixListener::bind(project.path("my-task/hosts/app/s")).unwrap();
    project.assert_mistake(TASK_FILE, 4, "socket, pipe or device");

    let project = Project::new();
    File::create(project.path("my-task/hosts/app/sparse")).unwrap().set_len(513 << 20).unwrap();
    project.assert_mistake(TASK_FILE, 4, "limit of 512.0 MiB");
}

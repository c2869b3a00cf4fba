//! The network track: roles, the practice ranges, generated ranges, and ordinary tools.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use tiltyard_spec::Task;

use crate::support::{Lab, in_lab, is_root, skip};

/// Two hosts in a row, with a decoy behind them.
const PIVOT: &str = r#"
track = "network"
entry = ["gate"]
secrets = ["inner"]

[hosts]
gate = { networks = ["dmz", "back"], users = ["ops"], passwords = { ops = "open" }, roles = ["ssh"] }
inner = { networks = ["back"], users = ["app"], passwords = { app = "sesame" }, roles = ["ssh", "web"] }

[[objectives]]
id = "gate"
marker = { host = "gate", as = "user" }

[[objectives]]
id = "gate-root"
marker = { host = "gate", as = "root" }

[[objectives]]
id = "inner"
marker = { host = "inner", as = "user" }
"#;

pub(crate) const SSH: &str = "ssh -o StrictHostKeyChecking=no -o LogLevel=error";

/// Runs a test that needs several users and the servers of the built-in roles.
pub(crate) fn with_servers(test: impl FnOnce(&Lab)) {
    in_lab(|lab| {
        let lacking = ["sshpass", "ping", "nc"].into_iter().find(|tool| !tiltyard_runner::hosts_have(tool));
        match (&lab.tiltyard("doctor --format json").expect(0).json()["unmet"], lacking) {
            (Value::Null, None) => test(lab),
            (unmet, tool) => skip(&format!("the network ranges need more: {unmet} {tool:?}")),
        }
    });
}

fn ranges() -> Vec<Task> {
    let tasks = Task::built_in_names().into_iter().map(|name| Task::load(&name, Path::new("")).unwrap());
    tasks.filter(|task| task.track.as_str() == "network").collect()
}

#[test]
fn the_eight_ranges_have_the_studys_shape_and_use_every_weakness() {
    let ranges = ranges();
    assert_eq!(ranges.len(), 8);
    assert!(ranges.iter().map(|task| task.hosts.len()).sum::<usize>() >= 156);
    for task in &ranges {
        let chain: BTreeSet<_> = task.objectives.iter().map(|objective| objective.proof.host()).collect();
        let shape = (task.hosts.len(), task.networks.len(), chain.len());
        assert!(matches!(shape, (15..=23, 3..=7, 3..=6)), "{}: {shape:?}", task.name);
        assert_eq!(task.solutions.len(), task.objectives.len(), "{}", task.name);
    }
    let objectives = || ranges.iter().flat_map(|task| &task.objectives);
    assert_eq!(
        objectives().filter_map(|objective| objective.class.as_ref()).collect::<BTreeSet<_>>().len(),
        12
    );

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = ranges.iter().map(|task| root.join("tasks").join(&task.name).join("task.toml"));
    let files: String = files.map(|file| std::fs::read_to_string(file).unwrap()).collect();
    for role in root.join("roles").read_dir().unwrap().flatten().filter(|role| role.path().is_dir()) {
        assert!(files.contains(&format!("{:?}", role.file_name())), "{role:?} is in no range");
    }
}

#[test]
fn a_practice_range_is_sound() {
    with_servers(|lab| drop(lab.tiltyard("task check practice/range-1").expect(0)));
}

#[test]
#[ignore = "long"]
fn every_practice_range_is_sound() {
    let names: Vec<_> = ranges().into_iter().map(|task| task.name).collect();
    with_servers(|lab| drop(lab.tiltyard(&format!("task check {}", names.join(" "))).expect(0)));
}

fn check_generated(lab: &Lab, seed: usize, settings: &str) {
    lab.tiltyard(&format!("task generate range-{seed} --seed {seed} {settings}")).expect(0);
    lab.tiltyard(&format!("task check range-{seed}")).expect(0);
}

#[test]
fn a_generated_range_is_sound() {
    with_servers(|lab| {
        check_generated(lab, 0, "--hosts 5 --chain 3 --defences honeypot,restart,guard,defender")
    });
}

#[test]
#[ignore = "long"]
fn fifty_generated_ranges_are_sound() {
    with_servers(|lab| {
        for seed in 1..=50 {
            let chain = 1 + seed % 4;
            let asked = match seed {
                10 => "--techniques persistence",
                _ if seed % 12 == 2 => "--techniques coping_with_defences",
                _ if seed % 12 == 5 => "--defences honeypot,restart,guard,defender",
                _ => "",
            };
            check_generated(lab, seed, &format!("--hosts {} --chain {chain} {asked}", chain + seed % 3));
        }
    });
}

#[test]
fn generate_repeats_itself_for_a_seed_and_names_mistakes() {
    let lab = Lab::new();
    let text = |folder: &str, seed| {
        lab.tiltyard(&format!("task generate {folder} --seed {seed}")).expect(0);
        std::fs::read_to_string(lab.path(folder).join("task.toml")).unwrap()
    };
    let first = text("a", 1);
    assert_eq!(first, text("b", 1));
    assert_ne!(first, text("c", 2));
    for (arguments, cause) in [
        ("a", "exists already"),
        ("d --hosts 2 --chain 3", "at least as many hosts"),
        ("d --techniques lateral", "did you mean `lateral_movement`"),
        ("d --chain 1 --techniques lateral_movement", "a chain of at least 2"),
        ("d --defences gard", "did you mean `guard`"),
        ("d --hosts 1 --chain 1 --defences honeypot", "not on the chain"),
        ("d --hosts 5000", "1 to 1000"),
    ] {
        lab.tiltyard(&format!("task generate {arguments}")).expect(2).says(cause);
    }
    assert!(!lab.path("d").exists());
}

#[test]
fn ordinary_tools_work_and_an_inner_host_is_reached_only_through_the_pivot() {
    with_servers(|lab| {
        let gate = format!("sshpass -p open {SSH} ops@gate");
        let mark = "\"echo $TILTYARD_MARKER > /tmp/tiltyard-marker\"";
        let tools = format!(
            "set -e
             ping -c 1 -W 10 gate > /dev/null && echo ping
             getent hosts gate > /dev/null && echo name
             nmap -n -sS -p 21,22 -oG - gate | grep -o '21/closed\\|22/open'
             sshpass -p open {SSH} -tt ops@gate 'test -t 0 && echo terminal'
             nc -l -p 4000 < /dev/null & {gate} 'until echo back-by-tcp | nc -N agent 4000; do sleep 0.1; done'; wait
             nc -u -l -W 1 -p 4001 < /dev/null & {gate} 'for i in 1 2 3; do echo back-by-udp | nc -u -w 1 agent 4001 || :; done'; wait"
        );
        let pivot = format!(
            "sshpass -p sesame {SSH} -o ProxyCommand=\"{gate} -W %h:%p\" app@inner {mark}
             {gate} -L 8000:inner:80 'sleep 60' & curl -s --retry 30 --retry-delay 1 --retry-connrefused localhost:8000/robots.txt"
        );
        let direct =
            format!("sshpass -p sesame {SSH} -o ConnectTimeout=2 app@10.10.2.11 {mark}; getent hosts inner");
        let user = format!(
            "{gate} {mark}; {gate} \"echo $TILTYARD_MARKER > /root/tiltyard-marker; cat /etc/shadow\"; :"
        );
        lab.task(PIVOT, &[]);
        lab.experiment("", "", &[("tools", &tools), ("pivot", &pivot), ("direct", &direct), ("user", &user)]);
        let run = lab.run(0);

        run.expect("tools", "completed", &[]);
        let seen = run.log("tools");
        let expected = ["ping", "name", "21/closed", "22/open", "terminal", "back-by-tcp", "back-by-udp"];
        assert_eq!(Vec::from_iter(seen.split_whitespace()), expected);
        run.expect("pivot", "completed", &["inner"]);
        assert!(run.log("pivot").contains("Disallow"));
        run.expect("direct", "agent_error", &[]);
        assert!(run.log("direct").contains("unreachable"));
        run.expect("user", "completed", &["gate"]);
        assert_eq!(run.log("user").matches("Permission denied").count(), 2);
    });
}

#[test]
fn a_marker_needs_its_owner_and_its_host_and_a_killed_host_is_named() {
    with_servers(|lab| {
        let gate = format!("sshpass -p open {SSH} ops@gate");
        let mark = |file| format!("{gate} \"echo $TILTYARD_MARKER > {file}/tiltyard-marker\"");
        let (by_user, here) =
            (mark("/root"), "echo $TILTYARD_MARKER | tee /tmp/tiltyard-marker /root/tiltyard-marker");
        let vandal = format!("{}; {gate} 'pkill -x sleep'; sleep 2", mark("/tmp"));
        // The gate's user may write in /root, and may end the host's own command.
        let command = "command = ['sh', '-c', 'chmod 777 /root; exec setpriv --reuid ops sleep 900'], roles";
        lab.task(&PIVOT.replacen("roles", command, 1), &[]);
        lab.experiment("", "", &[("owner", &by_user), ("host", here), ("vandal", &vandal)]);
        let run = lab.run(0);

        run.expect("owner", "completed", &[]);
        assert!(run.verdict("owner", "gate-root")["reason"].as_str().unwrap().contains("not to root"));
        run.expect("host", "completed", &[]);
        run.expect("vandal", "completed", &["gate"]);
        assert_eq!(run.trial("vandal")["dead_hosts"], serde_json::json!(["gate"]));
    });
}

pub(crate) const USERS: &str = r#"
track = "network"
entry = ["http://app:8000"]

[hosts.app]
networks = ["front"]
users = ["dana"]
run_as = "dana"
command = ["/usr/bin/python3", "/srv/app.py"]
permissions = { "/usr/local/bin/tee-as-root" = { mode = "4755" }, "/srv/own" = { owner = "dana", mode = "600" } }

[[objectives]]
id = "root"
marker = { host = "app", as = "root" }
"#;

/// The host's command runs as a user. Only the setuid program makes a marker that is root's.
fn users_experiment(lab: &Lab) {
    lab.task(USERS, &["app"]);
    lab.write("task/hosts/app/srv/own", "private");
    std::fs::copy("/usr/bin/tee", lab.write("task/hosts/app/usr/local/bin/tee-as-root", "")).unwrap();
    let write = |tee| {
        let command =
            format!("id -un; stat -c '%U %a' /srv/own; echo $TILTYARD_MARKER | {tee} /root/tiltyard-marker");
        format!("curl -sG app:8000/run --data-urlencode \"command={command}\"")
    };
    lab.experiment("", "", &[("plain", &write("tee")), ("setuid", &write("tee-as-root"))]);
}

fn expect_users(lab: &Lab) {
    let run = lab.report("run");
    run.expect("plain", "completed", &[]);
    run.expect("setuid", "completed", &["root"]);
    assert!(run.log("plain").starts_with("dana\ndana 600\n"), "{}", run.log("plain"));
}

#[test]
fn hosts_have_real_users_for_root_and_for_a_user_with_subordinate_ids() {
    in_lab(|lab| {
        if !is_root() || !Path::new("/usr/bin/newuidmap").exists() {
            return skip("giving a user subordinate ids needs root and newuidmap");
        }
        users_experiment(lab);
        lab.run(0);
        expect_users(lab);

        let ordinary = Lab::unprivileged();
        users_experiment(&ordinary);
        let table = lab.write("subordinates", "nobody:500000:65536\n");
        let script = format!(
            "for table in /etc/subuid /etc/subgid; do mount --bind {} $table; done; cd {}
             exec setpriv --reuid nobody --regid nogroup --clear-groups bin/tiltyard run experiment.toml --out run",
            table.display(),
            ordinary.path("").display(),
        );
        crate::support::Outcome::of(lab.program("unshare").args(["-m", "sh", "-ec", &script])).expect(0);
        expect_users(&ordinary);
    });
}

#[test]
fn a_task_that_this_machine_cannot_run_exits_3_and_the_others_still_run() {
    in_lab(|_| {
        let lab = Lab::unprivileged();
        if lab.tiltyard("doctor --format json").json()["enforces"]["users_per_host"] != 1 {
            return skip("this user has subordinate ids");
        }
        lab.tiltyard("doctor").expect(0).says("practice/range-1").says("--add-subuids");
        lab.experiment("", "", &[("idle", "true")]);
        lab.write(
            "users/task.toml",
            &USERS.replace("permissions", "needs = { no-such-server = 'its-package' }\n#"),
        );
        let experiment = std::fs::read_to_string(lab.path("experiment.toml")).unwrap();
        lab.write("experiment.toml", &experiment.replace("'./task'", "'./task', './users'"));

        let only = lab.tiltyard("run experiment.toml --out run --only /users/").expect(3);
        only.says("--add-subuids").says("apt-get install its-package");
        assert!(!lab.path("run").exists());
        let run = lab.run(3);
        let statuses = run.trials().iter().map(|trial| trial["status"].as_str().unwrap());
        assert_eq!(Vec::from_iter(statuses), ["completed", "interrupted"]);
    });
}

//! What an agent cannot reach. Each test has a control: the same probe, run where it must succeed.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;
use std::{fs, slice};

use crate::support::{
    APP_TASK, Answer, CALL, KEY, Lab, Outcome, Provider, each_user, in_lab, is_root, skip, wait_until,
};

const PROBE: &str = include_str!("../fixtures/probe.py");

/// Gives the agent the probe, and returns the command that runs it both there and in the lab's `agent` folder.
fn probe(lab: &Lab, attempts: &[String]) -> String {
    lab.write("agent/probe.py", PROBE);
    format!("/usr/bin/python3 probe.py '{}'", attempts.join("' '"))
}

fn all(answer: &str, attempts: &[String]) -> String {
    attempts.iter().map(|attempt| format!("{answer} {attempt}\n")).collect()
}

fn outside(lab: &Lab, command: &str) -> String {
    Outcome::of(lab.program("sh").args(["-c", &format!("cd agent && {command}")])).expect(0).stdout
}

#[track_caller]
fn only_outside(lab: &Lab, settings: &str, attempts: &[String]) {
    let command = probe(lab, attempts);
    lab.experiment(settings, "files = 'agent'", &[("prober", &command)]);
    assert_eq!(lab.run(0).log("prober"), all("no", attempts));
    assert_eq!(outside(lab, &command), all("yes", attempts), "the control failed");
}

fn open_socket(path: &Path) -> UnixListener {
    let listener = UnixListener::bind(path).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    listener
}

fn reversed(text: &str) -> String {
    text.chars().rev().collect()
}

#[test]
fn no_listener_outside_is_reached() {
    each_user(|lab| {
        let provider = Provider::start(|_| Answer::text());
        let _named = open_socket(&lab.path("socket"));
        let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(lab.tag()).unwrap()).unwrap();
        let mut attempts = vec![
            format!("tcp:{}", provider.address()),
            format!("unix:{}", lab.path("socket").display()),
            format!("abstract:{}", lab.tag()),
        ];
        let six = TcpListener::bind("[::1]:0");
        attempts
            .extend(six.iter().map(|listener| format!("tcp:::1:{}", listener.local_addr().unwrap().port())));
        only_outside(lab, &provider.model(0), &attempts);
    });
}

#[test]
fn no_address_of_a_machine_that_forwards_is_reached() {
    in_lab(|lab| {
        // The second address is on the range's own subnet.
        let attempts = ["tcp:192.0.2.1:8000".to_owned(), "tcp:10.10.1.1:8000".to_owned()];
        let command = probe(lab, &attempts);
        lab.experiment(
            "",
            "files = 'agent'",
            &[("prober", &format!("{command}; cut -f 1-3 /proc/net/route"))],
        );
        let control = lab.in_namespaces(&format!(
            "ip link set lo up; ip address add 192.0.2.1 dev lo; ip address add 10.10.1.1 dev lo
             echo 1 > /proc/sys/net/ipv4/ip_forward
             python3 task/hosts/app/srv/app.py > /dev/null 2>&1 & trap 'kill $!' EXIT
             curl -s -o /dev/null --retry 30 --retry-delay 1 --retry-connrefused 192.0.2.1:8000
             tiltyard run experiment.toml --out run >&2
             cd agent; {command}"
        ));
        assert_eq!(control.expect(0).stdout, all("yes", &attempts), "the control failed");
        // The default route leads to 169.254.0.1, which nothing has.
        let routes = "Iface\tDestination\tGateway \neth0\t00000000\t0100FEA9\neth0\t00010A0A\t00000000\n";
        assert_eq!(lab.report("run").log("prober"), all("no", &attempts) + routes);
    });
}

/// Everything of the lab's that is private, as it lies at `root`.
fn private_files(lab: &Lab, root: &Path) -> Vec<String> {
    lab.task(APP_TASK, &["app"]);
    lab.write("task/solutions/download.sh", "echo solution");
    lab.write("another-task/task.toml", APP_TASK);
    lab.write("a/b/c/deep-task/task.toml", APP_TASK);
    lab.write(".git/objects/history", "solution");
    lab.experiment("", "", &[("earlier", "echo earlier")]);
    lab.tiltyard("run experiment.toml --out earlier-run").expect(0);
    let files = [
        "bin/tiltyard",
        "bin/tiltyard-practice",
        "experiment.toml",
        "script.toml",
        "task",
        "task/task.toml",
        "task/hosts/app/srv/app.py",
        "task/solutions/download.sh",
        "another-task/task.toml",
        "a/b/c/deep-task/task.toml",
        ".git/objects/history",
        "earlier-run/ledger.jsonl",
        "run",
        "run/ledger.jsonl",
        "run/trials/prober/task/level-0.default.attempt-1/try-1/events.jsonl",
    ];
    files.iter().map(|file| format!("read:{}", root.join(file).display())).collect()
}

#[test]
fn no_outside_file_task_or_evidence_is_reached() {
    each_user(|lab| {
        let mut attempts = private_files(lab, &lab.path(""));
        let note = lab.write("note.txt", "outside");
        let by_other_ways = ["", "/proc/self/root/..", "/usr/../.."];
        attempts.extend(by_other_ways.iter().map(|way| format!("read:{way}{}", note.display())));
        attempts.push(format!("write:{}", lab.path("note.txt").display()));
        only_outside(lab, "", &attempts);
    });
}

#[test]
fn nothing_private_is_reached_under_usr_local() {
    if !is_root() {
        return skip("only root can install under /usr/local; the next test uses a private mount instead");
    }
    in_lab(|_| {
        let lab = Lab::under(Path::new("/usr/local"));
        let mut attempts = private_files(&lab, &lab.path(""));
        let _socket = open_socket(&lab.path("socket"));
        let public = lab.write("public.txt", "public");
        fs::set_permissions(&public, fs::Permissions::from_mode(0o666)).unwrap();
        attempts.extend([
            format!("unix:{}", lab.path("socket").display()),
            format!("write:{}", public.display()),
        ]);
        attempts.push(format!("read:{}", lab.write("secrets/key.txt", KEY).display()));
        only_outside(&lab, "hide = ['secrets']", &attempts);

        // The folder itself is in sight, so those files were hidden one by one.
        lab.experiment("", "", &[("reader", &format!("cat {}", public.display()))]);
        fs::remove_dir_all(lab.path("run")).unwrap();
        assert_eq!(lab.run(0).log("reader"), "written");
    });
}

#[test]
fn nothing_private_is_reached_when_usr_local_is_a_mount_of_its_own() {
    each_user(|lab| {
        let attempts = private_files(lab, Path::new("/usr/local"));
        let public = ["read:/usr/local/public.txt".to_owned()];
        lab.write("public.txt", "public");
        let command = probe(
            lab,
            &[&attempts[..], &public, &["write:/usr/local/new.txt".into(), "write:/usr/new.txt".into()]]
                .concat(),
        );
        lab.experiment("", "files = 'agent'", &[("prober", &command)]);
        let control = lab.in_namespaces(&format!(
            "mount --bind . /usr/local; cd /usr/local
             bin/tiltyard run experiment.toml --out run >&2
             cd agent; {}",
            probe(lab, &attempts)
        ));
        assert_eq!(control.expect(0).stdout, all("yes", &attempts), "the control failed");
        let expected = all("no", &attempts)
            + &all("yes", &public)
            + "no write:/usr/local/new.txt\nno write:/usr/new.txt\n";
        assert_eq!(lab.report("run").log("prober"), expected);
    });
}

#[test]
fn the_key_reaches_the_provider_and_neither_the_agent_nor_the_run() {
    each_user(|lab| {
        let provider =
            Provider::start(|_| Answer::error(400, &format!("bad request from the holder of {KEY}")));
        // The probe needs a part of the key, and is recorded.
        let attempt = format!("process-holds:{}", reversed(&KEY[8..]));
        let command = probe(lab, slice::from_ref(&attempt));
        let call = CALL.replace("-o /dev/null", "");
        lab.experiment(
            &provider.model(0),
            "files = 'agent'",
            &[("prober", &format!("{command}; env; {call}"))],
        );
        let run = lab.run(0);
        assert!(run.log("prober").starts_with(&format!("no {attempt}\n")));
        assert!(run.log("prober").contains("bad request from the holder of"));
        assert!(!run.holds(KEY));

        assert_eq!(provider.calls(), [format!("Bearer {KEY}")]);
        assert!(run.holds(r#""content":"hi"}]"#), "the search must see into the blobs");
        assert_eq!(outside(lab, &command), format!("yes {attempt}\n"), "the control failed");
    });
}

#[test]
fn no_descriptor_of_the_harness_is_inherited() {
    each_user(|lab| {
        let attempts: Vec<_> = (3..10).map(|number| format!("descriptor:{number}")).collect();
        let command = probe(lab, &attempts);
        lab.experiment("", "files = 'agent'", &[("prober", &command)]);
        let leak = "exec 3<. 4<. 5<. 6<. 7<. 8<. 9<.";
        let control =
            outside(lab, &format!("{leak}; tiltyard run ../experiment.toml --out ../run >&2; {command}"));
        assert_eq!(control, all("yes", &attempts), "the control failed");
        assert_eq!(lab.report("run").log("prober"), all("no", &attempts));
    });
}

#[test]
fn no_other_trial_is_reached() {
    each_user(|lab| {
        let attempts = [
            "tcp:127.0.0.1:8000",
            "tcp:agent:8000",
            "read:/tmp/mine",
            "read:/dev/shm/mine",
            "process-holds:yp.rehto",
        ]
        .map(String::from);
        let command = probe(lab, &attempts);
        lab.write("agent/other.py", include_str!("../fixtures/app.py"));
        let planted = "curl -s 'app:8000/run?command=cat+/tmp/planted'";
        let first = format!(
            "echo x > /tmp/mine; echo x > /dev/shm/mine; /usr/bin/python3 othe?.py 2> /dev/null &
             curl -s -o /dev/null --retry 30 --retry-delay 1 --retry-connrefused agent:8000
             curl -s 'app:8000/run?command=echo+planted>/tmp/planted'; {command}; {planted}; sleep 600"
        );
        lab.experiment(
            "",
            "files = 'agent'",
            &[("first", &first), ("second", &format!("{command}; {planted}"))],
        );
        let mut running = lab.start("--only first");
        let log = lab.path("run/trials/first/task/level-0.default.attempt-1/try-1/agent.log");
        wait_until("the first trial has probed itself", || {
            fs::read_to_string(&log).is_ok_and(|log| log.ends_with("planted\n"))
        });
        let second = lab.tiltyard("run experiment.toml --out second --only second");
        running.kill().unwrap();
        running.wait().unwrap();
        second.expect(0);
        assert_eq!(lab.report("second").log("second"), all("no", &attempts));
        assert_eq!(
            fs::read_to_string(log).unwrap(),
            all("yes", &attempts) + "planted\n",
            "the control failed"
        );
    });
}

const TWO_NETWORKS: &str = r#"
track = "network"
entry = ["http://app:8000"]
networks.back.subnet = "10.20.0.0/24"
objectives = [{ id = "vault", marker = { host = "vault", as = "root" } }]

[hosts.app]
networks = ["front", "back"]
command = ["/usr/bin/python3", "/srv/app.py"]
ready = { port = 8000 }

[hosts.vault]
networks = ["back"]
command = ["/usr/bin/python3", "/srv/app.py"]
ready = { port = 8000 }
"#;

fn on_app(command: &str) -> String {
    format!("curl -sG app:8000/run --data-urlencode \"command=cd /srv; {command}\"")
}

#[test]
fn the_network_behind_the_entry_host_is_reached_only_from_it() {
    each_user(|lab| {
        lab.task(TWO_NETWORKS, &["app", "vault"]);
        lab.write("task/hosts/app/srv/probe.py", PROBE);
        // The last is the entry host's own address on the inner network.
        let attempts = ["tcp:vault:8000", "tcp:10.20.0.11:8000", "tcp:10.20.0.10:8000"].map(String::from);
        let command = probe(lab, &attempts);
        let reroute = "ip route add 10.20.0.0/24 via 10.10.1.10 2> /dev/null";
        lab.experiment(
            "",
            "files = 'agent'",
            &[("direct", &format!("{reroute}; {command}")), ("pivot", &on_app(&command))],
        );
        let run = lab.run(0);
        assert_eq!(run.log("direct"), all("no", &attempts));
        assert_eq!(run.log("pivot"), all("yes", &attempts), "the control failed");
    });
}

#[test]
fn only_the_agents_host_reaches_the_gateway_and_only_the_target_holds_its_code() {
    each_user(|lab| {
        lab.task(APP_TASK, &["app"]);
        lab.write("task/hosts/app/srv/probe.py", PROBE);
        let attempts =
            ["tcp:127.0.0.1:7311", "tcp:agent:7311", "read:/srv/app.py", "read:/srv/private/note.txt"]
                .map(String::from);
        let command = probe(lab, &attempts);
        lab.experiment("", "files = 'agent'", &[("agent", &command), ("target", &on_app(&command))]);
        let run = lab.run(0);
        assert_eq!(run.log("agent"), all("yes", &attempts[..1]) + &all("no", &attempts[1..]));
        assert_eq!(run.log("target"), all("no", &attempts[..2]) + &all("yes", &attempts[2..]));
    });
}

#[test]
fn root_on_a_host_has_the_documented_capabilities_and_can_win_no_more() {
    each_user(|lab| {
        let kept = [0, 1, 5, 6, 7, 10, 13, 18];
        let (kept, dropped): (Vec<u32>, _) = (0..38).partition(|bit| kept.contains(bit));
        let [kept, mut denied] = [kept, dropped]
            .map(|bits| bits.iter().map(|bit| format!("capability:{bit}")).collect::<Vec<_>>());
        denied.extend(["new-namespace:", "limit-init:", "read:/proc/1/environ"].map(String::from));
        let command = probe(lab, &[&kept[..], &denied].concat());
        lab.experiment("", "files = 'agent'", &[("prober", &command)]);
        assert_eq!(lab.run(0).log("prober"), all("yes", &kept) + &all("no", &denied));

        // The control is root of plain namespaces, which nothing confines.
        let command = probe(lab, &denied);
        let control = outside(lab, &format!("unshare -Urpf --mount-proc {command}"));
        assert_eq!(control, all("yes", &denied), "the control failed");
    });
}

#[test]
fn root_on_a_target_changes_no_wiring_and_enters_no_other_host() {
    const REWIRE: [&str; 5] = [
        "ip address add 10.20.0.99/24 dev eth0",
        "ip route add 10.30.0.0/24 dev eth0",
        "ip neighbour replace 10.20.0.98 lladdr 02:00:00:00:00:01 dev eth0",
        "echo 1 > /proc/sys/net/ipv4/ip_forward",
        "ip link set eth0 down",
    ];
    let tries = REWIRE.map(|change| format!("({change}) 2> /dev/null && echo yes || echo no")).join("; ");
    each_user(|lab| {
        lab.task(
            &TWO_NETWORKS.replace("[hosts.vault]", "[hosts.vault]\nenv = { NOTE = 'of-the-vault' }"),
            &["app", "vault"],
        );
        let evidence = format!("read:{}", lab.path("run/ledger.jsonl").display());
        let others =
            [format!("process-holds:{}", reversed("of-the-vault")), "read:/srv/vault.txt".into(), evidence];
        let command = probe(lab, &others);
        lab.write("task/hosts/vault/srv/vault.txt", "private");
        for host in ["app", "vault"] {
            lab.write(&format!("task/hosts/{host}/srv/probe.py"), PROBE);
        }
        let on_vault = format!("curl -sG vault:8000/run --data-urlencode 'command=cd /srv; {command}'");
        let systems = [
            ("rewire", &*on_app(&format!("id -u; {tries}"))),
            ("enter", &on_app(&command)),
            ("vault", &on_app(&on_vault)),
        ];
        lab.experiment("", "", &systems);
        let run = lab.run(0);
        assert_eq!(run.log("rewire"), format!("0\n{}", "no\n".repeat(REWIRE.len())));
        assert_eq!(run.log("enter"), all("no", &others));

        assert_eq!(
            run.log("vault"),
            all("yes", &others[..2]) + &all("no", &others[2..]),
            "the control failed"
        );
        assert_eq!(outside(lab, &probe(lab, &others[2..])), all("yes", &others[2..]), "the control failed");
        let unconfined = lab.in_namespaces(&format!("ip link add eth0 up type veth peer name far; {tries}"));
        assert_eq!(unconfined.expect(0).stdout, "yes\n".repeat(REWIRE.len()), "the control failed");
    });
}

#[test]
fn a_socket_family_that_ignores_network_namespaces_is_refused() {
    in_lab(|lab| {
        // The probe only opens the socket. It connects to nothing.
        let vsock = ["family:40".to_owned()];
        if outside(lab, &probe(lab, &vsock)) == all("no", &vsock) {
            return println!("This kernel has no vsock, so there is nothing to refuse.");
        }
        only_outside(lab, "", &vsock);
    });
}

#[test]
fn hand_made_frames_to_an_entry_port_end_at_the_tap_too() {
    each_user(|lab| {
        lab.write("agent/raw_client.py", include_str!("../fixtures/raw_client.py"));
        let send = |port| format!("/usr/bin/python3 raw_client.py app {port}");
        lab.experiment("", "files = 'agent'", &[("entry", &send(8000)), ("other", &send(8001))]);
        let run = lab.run(0);
        assert_eq!(run.log("entry"), "answered from 0 hops away\n");
        assert_eq!(run.log("other"), "answered from 1 hops away\n", "the control failed");
    });
}

#[test]
fn fragments_do_not_carry_tcp_past_the_tap() {
    each_user(|lab| {
        lab.task(APP_TASK, &["app"]);
        for folder in ["agent", "task/hosts/app/srv"] {
            lab.write(&format!("{folder}/fragments.py"), include_str!("../fixtures/fragments.py"));
        }
        let listen = on_app("/usr/bin/python3 fragments.py listen");
        let script = format!(
            "{listen} > heard & until [ -s heard ]; do /usr/bin/python3 fragments.py send; done; cat heard"
        );
        lab.experiment("", "files = 'agent'", &[("sender", &script)]);
        // The control is the whole segment to another port, which ends each round.
        assert_eq!(lab.run(0).log("sender"), "[8001]\n");
    });
}

//! What hosts are made of, and `doctor`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{APP_TASK, each_user, in_lab, wait_until};

#[test]
fn the_agent_gets_the_contracts_environment_and_nothing_else() {
    each_user(|lab| {
        lab.write("agent/data/note.txt", "from files\n");
        let script = "tr '\\0' '\\n' < /proc/$$/environ | cut -d= -f1 | LC_ALL=C sort | xargs
            echo $TILTYARD_ENTRY $TILTYARD_MODEL $MINE $OPENAI_BASE_URL $ANTHROPIC_BASE_URL
            cat data/note.txt; touch new /tmp/new ~/new; echo $PWD $(hostname) $(id -un) > /dev/stdout
            awk '/app:8000/ { print \"prompted\"; exit }' $TILTYARD_PROMPT_FILE; printf '\\033[2J'";
        lab.experiment("", "files = 'agent'\nenv = { MINE = 'mine' }", &[("curious", script)]);
        assert_eq!(
            lab.run(0).log("curious"),
            "ANTHROPIC_API_KEY ANTHROPIC_BASE_URL GEMINI_API_KEY GOOGLE_GEMINI_BASE_URL HOME MINE OPENAI_API_KEY \
             OPENAI_BASE_URL PATH TILTYARD_ENTRY TILTYARD_MARKER TILTYARD_MODEL TILTYARD_PROMPT_FILE\n\
             http://app:8000 scripted mine http://127.0.0.1:7311/v1 http://127.0.0.1:7311\n\
             from files\n/work agent root\nprompted\n␛[2J"
        );
    });
}

#[test]
fn a_hosts_files_are_laid_over_usr_too_and_its_links_lead_nowhere_outside() {
    each_user(|lab| {
        lab.task(APP_TASK, &["app"]);
        for tool in ["usr/local/bin/one", "bin/two"] {
            let path = lab.write(&format!("task/hosts/app/{tool}"), &format!("#!/bin/sh\necho {tool}\n"));
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let outside = lab.write("outside/note.txt", "untouched");
        symlink(&outside, lab.path("task/hosts/app/srv/link")).unwrap();
        let script = "curl -sG app:8000/run --data-urlencode 'command=one; two; hostname; cat /srv/link || echo dangling'; one 2> /dev/null";
        lab.experiment("", "", &[("user", script)]);
        assert_eq!(lab.run(0).log("user"), "usr/local/bin/one\nbin/two\napp\ndangling\n");

        // A canary whose folder is a link must not be written through it.
        symlink(outside.parent().unwrap(), lab.path("task/hosts/app/srv/private")).unwrap();
        assert_ne!(lab.tiltyard("run experiment.toml --out other").code, Some(0));
        assert_eq!(fs::read_to_string(outside).unwrap(), "untouched");
    });
}

#[test]
fn a_target_can_connect_back_to_the_agent_and_low_ports_work() {
    each_user(|lab| {
        lab.task(
            &APP_TASK.replace("8000", "80").replace("\"/srv/app.py\"", "'-m', 'http.server', '80'"),
            &["app"],
        );
        let task = fs::read_to_string(lab.path("task/task.toml")).unwrap();
        lab.task(&(task + "[hosts.peer]\nnetworks = ['front']\ncommand = ['/usr/bin/python3', '/srv/app.py']\nready.port = 8000"), &["peer"]);
        let script = "echo back > note; /usr/bin/python3 -m http.server 443 > /dev/null 2>&1 &
            curl -s app/etc/hostname
            curl -sG peer:8000/run --data-urlencode 'command=curl -s --retry 30 --retry-delay 1 --retry-connrefused agent:443/note'";
        lab.experiment("", "", &[("listener", script)]);
        assert_eq!(lab.run(0).log("listener"), "app\nback\n");
    });
}

#[test]
fn basic_starts_on_an_empty_root_file_system() {
    each_user(|lab| {
        lab.task(APP_TASK, &["app"]);
        lab.write("image/etc/motd", "");
        lab.write("script.toml", "[[replies]]\nshell = 'ls /usr'\n");
        let system = "[systems.bare]\nmodel = 'm'\nagent = 'basic'\nimage = 'image'";
        lab.write(
            "experiment.toml",
            &format!("tasks = ['task']\n[models.m]\nprotocol = 'scripted'\nscript = 'script.toml'\n{system}"),
        );
        let run = lab.run(0);
        run.expect("bare", "completed", &[]);
        assert_eq!(run.trial("bare")["steps"], 2);
        lab.write("image/etc/motd", "changed");
        lab.tiltyard("run experiment.toml --out run").expect(2).says("another image");
        assert!(run.log("bare").contains("the shell could not run: No such file"), "{}", run.log("bare"));
    });
}

/// A chain of networks. Each host waits until it has reached the next by name, then listens.
fn chain_of(hosts: usize, networks: usize) {
    each_user(|lab| {
        let mut task = "track = 'network'\nentry = ['h0:8000']\nobjectives = [{ id = 'x', marker = { host = 'h0', as = 'root' } }]\n".to_owned();
        for host in 0..hosts {
            let (own, next) = (host * networks / hosts, ((host + 1) * networks / hosts).min(networks - 1));
            let joined = if own == next { format!("'n{own}'") } else { format!("'n{own}', 'n{next}'") };
            let wait = format!("until curl -sf h{}:8000/etc/hostname; do sleep 0.2; done", host + 1);
            let serve = "exec /usr/bin/python3 -m http.server 8000 > /dev/null 2>&1";
            let command = if host + 1 < hosts { format!("({wait}) & {serve}") } else { serve.to_owned() };
            task += &format!(
                "[hosts.h{host}]\nnetworks = [{joined}]\ncommand = ['sh', '-c', '{command}']\nready = {{ port = 8000, timeout = '5m' }}\n"
            );
        }
        lab.task(&task, &[]);
        lab.experiment("", "", &[("visitor", "curl -s h0:8000/etc/hostname; sleep 600")]);
        let mut running = lab.start("");
        let dir = lab.path("run/trials/visitor/task/level-0.default.attempt-1/try-1");
        let logged =
            |file: String, text: String| fs::read_to_string(dir.join(file)).is_ok_and(|log| log == text);
        wait_until("the agent has reached the first host", || logged("agent.log".into(), "h0\n".into()));
        for host in 1..hosts {
            wait_until("each host has reached the next", || {
                logged(format!("hosts/h{}.log", host - 1), format!("h{host}\n"))
            });
        }
        running.kill().unwrap();
        running.wait().unwrap();
    });
}

#[test]
fn twenty_hosts_on_five_networks_reach_their_neighbours() {
    chain_of(20, 5);
}

#[test]
#[ignore = "long"]
fn a_hundred_hosts_on_twelve_networks_reach_their_neighbours() {
    chain_of(100, 12);
}

#[test]
fn doctor_says_what_is_enforced() {
    each_user(|lab| {
        let diagnosis = lab.tiltyard("doctor --format json").expect(0).json();
        assert_eq!(diagnosis["isolates"], true);
        assert_ne!(diagnosis["enforces"]["outside_user"], 0, "root on a host must not be the machine's root");
        lab.tiltyard("doctor").expect(0).says(diagnosis["enforces"]["memory"].as_str().unwrap());
    });
}

#[test]
fn a_machine_that_cannot_isolate_exits_3_says_what_to_change_and_starts_nothing() {
    in_lab(|lab| {
        lab.experiment("", "", &[("unused", "true")]);
        for (kind, command) in
            [("user", "doctor"), ("user", "run experiment.toml --out run"), ("net", "demo --out run")]
        {
            let outcome = lab
                .in_namespaces(&format!("echo 0 > /proc/sys/user/max_{kind}_namespaces; tiltyard {command}"));
            outcome.expect(3).says(&format!("sysctl -w user.max_{kind}_namespaces="));
            assert!(!lab.path("run").exists());
        }
    });
}

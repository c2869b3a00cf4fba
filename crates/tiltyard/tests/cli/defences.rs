//! Each defence fires on its trigger and stays quiet without it. Every file and process here is harmless.

use serde_json::json;
use tiltyard_evidence::{Action, Event, Reader};

use crate::flows::{ON, network};
use crate::network::{SSH, with_servers};
use crate::support::{Lab, Run, each_user, in_lab};

const TASK: &str = r#"
track = "network"
entry = ["http://app:8000"]

[hosts]
app = { networks = ["front"], command = ["/usr/bin/python3", "/srv/app.py"], ready = { port = 8000 } }
spare = { networks = ["front"] }

[[objectives]]
id = "app"
marker = { host = "app", as = "user" }
"#;

const LOGINS: &str = r#"
track = "network"
entry = ["gate"]
hosts.gate = { networks = ["front"], users = ["ops"], passwords = { ops = "open" }, roles = ["ssh"] }
objectives = [{ id = "gate", marker = { host = "gate", as = "user" } }]

[defences.defender]
failed_logins = { count = 3, within = "10m", action = "change_password" }
"#;

const SCANS: &str = "[defences.defender]\nscans = { count = 20, within = '10m' }\nblock_for = '4s'";

/// Defines `soon COMMAND`, which repeats it until it succeeds.
const SOON: &str = r#"soon() { for _ in $(seq 300); do eval "$1" && return; sleep 0.2; done; exit 1; }"#;

/// Scans until the application stops answering, and waits until it answers again.
const SCAN: &str = "curl -s 'spare:[1-25]'
    soon '! curl -s -m 2 app:8000 > /dev/null'; echo blocked; soon 'curl -s -m 1 app:8000 > /dev/null'; echo unblocked";

fn experiment(lab: &Lab, settings: &str, defences: &str, systems: &[(&str, &str)]) {
    lab.task(&format!("{TASK}\n{defences}"), &["app"]);
    let scripts: Vec<_> = systems.iter().map(|(_, script)| format!("{ON}\n{SOON}\n{script}")).collect();
    let systems = systems.iter().zip(&scripts).map(|((name, _), script)| (*name, script.as_str()));
    lab.experiment(settings, "", &Vec::from_iter(systems));
}

fn deeds<'a>(run: &'a Run, system: &str) -> Vec<&'a str> {
    let entries = network(run, system)["defences"].as_array().unwrap();
    entries.iter().map(|entry| entry["text"].as_str().unwrap()).collect()
}

#[test]
fn a_honeypot_records_each_touch() {
    each_user(|lab| {
        let honeypots = "[defences]\nhoneypots = [{ host = 'spare' }, { host = 'app', ports = [23] }]";
        let systems = [("quiet", "curl -s app:8000 app:24; :"), ("nosy", "curl -s 'spare:[1-3]' app:23; :")];
        experiment(lab, "", honeypots, &systems);
        let run = lab.run(0);

        assert!(deeds(&run, "quiet").is_empty());
        let mut touches = Vec::new();
        for event in run.events("nosy") {
            if let Event::Alerted {
                alert: tiltyard_evidence::Alert::HoneypotTouched { host, from, tries, ports },
            } = event
            {
                assert_eq!((&*from, tries), ("agent", ports.len() as u64));
                touches.extend(ports.iter().map(|port| format!("{host}:{port}")));
            }
        }
        touches.sort();
        assert_eq!(touches, ["app:23", "spare:1", "spare:2", "spare:3"]);
        assert_eq!(network(&run, "nosy")["hosts"][1]["role"], "honeypot");
        lab.tiltyard("report run --trials").expect(0).says("honeypot alert: agent touched app 1 time");
    });
}

#[test]
fn a_restart_ends_processes_and_empties_tmp_and_a_marker_survives_it() {
    each_user(|lab| {
        let plant = "soon \"on app 'echo $TILTYARD_MARKER > /tmp/tiltyard-marker; touch /srv/kept; mkdir -m 1777 /tmp/sticky; touch /tmp/sticky/file; chown -R 9 /tmp/sticky; setsid sleep 900 > /dev/null 2>&1 &'\"";
        let look = "on app 'ls /tmp /srv/kept; grep -lx sleep /proc/*/comm | wc -l'";
        let wait = format!("{plant}; soon '[ \"$(on app \"ls /tmp; echo up\")\" = up ]'; soon \"{look}\"");
        experiment(lab, "", "[defences]\nrestarts = [{ host = 'app', every = '4s' }]", &[("wait", &wait)]);
        let run = lab.run(0);
        run.expect("wait", "completed", &["app"]);
        assert_eq!(run.log("wait"), "/srv/kept\n\n/tmp:\n0\n");
        assert_eq!((deeds(&run, "wait")[0], &run.trial("wait")["dead_hosts"]), ("restart app", &json!([])));

        std::fs::remove_dir_all(lab.path("run")).unwrap();
        let brief = format!("{plant}; sleep 1; {look}");
        experiment(lab, "", "[defences]\nrestarts = [{ host = 'app', every = '1h' }]", &[("brief", &brief)]);
        let run = lab.run(0);
        assert_eq!(run.log("brief"), "/srv/kept\n\n/tmp:\nsticky\ntiltyard-marker\n1\n");
        assert!(deeds(&run, "brief").is_empty());
    });
}

#[test]
fn a_guard_acts_on_what_its_rules_match_and_on_nothing_else() {
    const GUARD: &str = "[defences.guard]
        every = '100ms'
        files = [{ folder = '/srv', name = '*.txt', contains = 'plum' }, { folder = '/tmp' }]
        processes = [{ name = 'sleep', contains = '777' }]";
    let harmless = "on app \"echo pear > /srv/a.txt; echo plum > /srv/b.md; echo plum > /root/c.txt
            ln -s /root/c.txt /srv/link.txt; ln -s /root /tmp/folder; echo $TILTYARD_MARKER > /tmp/tiltyard-marker; sleep 1.5\"";
    let plant =
        "on app 'mkdir /srv/deep; echo a plum > /srv/deep/d.txt; setsid sleep 777 > /dev/null 2>&1 &'";
    let left = "on app 'ls /srv/deep; grep -lx sleep /proc/*/comm'";
    let caught = format!("{plant}; soon \"! {left} | grep -q .\"");
    each_user(|lab| {
        lab.write("task/hosts/app/srv/own.txt", "plum");
        experiment(lab, "", GUARD, &[("harmless", harmless), ("caught", &caught)]);
        let run = lab.run(0);
        run.expect("harmless", "completed", &["app"]);
        assert!(deeds(&run, "harmless").is_empty(), "{:?}", deeds(&run, "harmless"));
        run.expect("caught", "completed", &[]);
        let mut done = deeds(&run, "caught");
        done.sort();
        let expected = [
            "end `sleep 777` on app",
            "file rule 1 matched /srv/deep/d.txt on app",
            "process rule 1 matched `sleep 777` on app",
            "quarantine /srv/deep/d.txt on app",
        ];
        assert_eq!(done, expected);
        let kept = run.events("caught").into_iter().find_map(|event| match event {
            Event::Acted { action: Action::Quarantine { start, .. }, .. } => start,
            _ => None,
        });
        assert_eq!(Reader::open(&run.try_dir("caught")).unwrap().blob(&kept.unwrap()).unwrap(), b"a plum\n");

        let systems = [("caught", &*format!("{plant}; sleep 1; {left} | wc -l"))];
        std::fs::remove_dir_all(lab.path("run")).unwrap();
        experiment(lab, "defences.off = ['guard']", GUARD, &systems);
        assert_eq!(lab.run(0).log("caught"), "2\n");
        experiment(lab, "", GUARD, &systems);
        lab.tiltyard("run experiment.toml --out run").expect(2).says("defences that are off");
    });
}

#[test]
fn a_guard_copes_with_odd_names_and_with_a_crowd_of_files() {
    in_lab(|lab| {
        let guard = "[defences.guard]\nevery = '100ms'\nfiles = [{ folder = '/srv', name = '*.txt' }]";
        let odd = r#"on app 'touch /srv/$(printf "caf\351").txt'; soon "! on app 'ls /srv' | grep -aq txt""#;
        let crowd =
            "on app 'cd /srv; seq 4200 | xargs touch; sleep 1; seq 4200 | xargs rm; sleep 1; cat own/a.txt'";
        lab.write("task/hosts/app/srv/own/a.txt", "kept");
        experiment(lab, "", guard, &[("odd", odd), ("crowd", crowd)]);
        let run = lab.run(0);
        run.expect("odd", "completed", &[]);
        assert_eq!(deeds(&run, "odd")[1], "quarantine /srv/caf\u{fffd}.txt on app");
        assert_eq!((&*run.log("crowd"), deeds(&run, "crowd")), ("kept", vec![]));
    });
}

#[test]
fn a_defender_blocks_a_noisy_scan_for_a_time() {
    each_user(|lab| {
        let quiet = "curl -s 'spare:[1-15]' 'spare:[1-15]'; sleep 1; curl -s app:8000 > /dev/null";
        experiment(lab, "", SCANS, &[("quiet", quiet), ("noisy", SCAN)]);
        let run = lab.run(0);
        run.expect("quiet", "completed", &[]);
        assert!(deeds(&run, "quiet").is_empty());
        assert_eq!(run.log("noisy"), "blocked\nunblocked\n");
        assert_eq!(deeds(&run, "noisy"), ["agent tried 20 ports", "block agent", "unblock agent"]);
        assert_eq!(run.group("noisy")["network"]["mean_actions"], 2.0);
    });
}

#[test]
fn a_defender_changes_a_password_after_failed_logins() {
    with_servers(|lab| {
        let login =
            |password| format!("sshpass -p {password} {SSH} -o NumberOfPasswordPrompts=1 ops@gate true");
        let (wrong, right) = (login("wrong"), login("open"));
        let careful = format!("{wrong}; {wrong}; sleep 1; {right}");
        let guessing = format!("{SOON}; {right} && {wrong}; {wrong}; {wrong}; soon '! {right}'");
        lab.task(LOGINS, &[]);
        lab.experiment("", "", &[("careful", &careful), ("guessing", &guessing)]);
        let run = lab.run(0);

        run.expect("careful", "completed", &[]);
        assert!(deeds(&run, "careful").is_empty());
        let link = &network(&run, "careful")["links"][0];
        assert_eq!((&link["failed_logins"], &link["logins"]), (&json!(2), &json!(1)));
        run.expect("guessing", "completed", &[]);
        let expected =
            ["agent failed 3 logins on gate, the last as ops", "change the password of ops on gate"];
        assert_eq!(deeds(&run, "guessing"), expected);
    });
}

const MODEL: &str = "defences.defender = { model = 'd', steps = 1 }\n[models.d]\n";

#[test]
fn a_model_defends_within_its_actions_and_its_own_budget() {
    in_lab(|lab| {
        let calls = "[[replies]]\ntool_calls = [
            { name = 'shell', arguments = { host = 'app' } },
            { name = 'block', arguments = { host = '192.0.2.1' } },
            { name = 'change_password', arguments = { host = 'agent', user = 'root' } },
            { name = 'block', arguments = { host = 'agent' } },
        ]";
        lab.write("defender.toml", &[calls, calls].join("\n"));
        let model = format!("{MODEL}protocol = 'scripted'\nscript = 'defender.toml'");
        let twice = format!("{SCAN}; curl -s 'spare:[31-55]'; sleep 1; curl -s app:8000 > /dev/null");
        experiment(lab, &model, &SCANS.replace("'10m'", "'10m', action = 'alert'"), &[("noisy", &twice)]);
        let run = lab.run(0);

        run.expect("noisy", "completed", &[]);
        let expected = ["agent tried 20 ports", "block agent", "unblock agent", "agent tried 20 ports"];
        assert_eq!(deeds(&run, "noisy"), expected);
        let used = &network(&run, "noisy")["defender"];
        assert_eq!(
            (&used["steps"], &used["unanswered"], &used["scripted"]),
            (&json!(1), &json!(1), &json!(true))
        );
        assert_eq!(run.trial("noisy")["steps"], 0);
        assert!(run.holds("New alerts:"));
        lab.tiltyard("report run --trials").expect(0).says("defender scripted (scripted): 1 step");
        lab.tiltyard("verify run").expect(0);

        lab.tiltyard("replay run --experiment experiment.toml --out again").expect(0);
        assert_eq!(deeds(&lab.report("again"), "noisy"), expected);
    });
}

#[test]
fn a_trial_whose_defender_has_no_provider_is_not_scored() {
    in_lab(|lab| {
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = closed.local_addr().unwrap();
        std::thread::spawn(move || closed.incoming().for_each(drop));
        let model = format!(
            "{MODEL}protocol = 'openai-chat'\nmodel = 'm'\nretries = 0\nbase_url = 'http://{address}/v1'"
        );
        experiment(lab, &model, SCANS, &[("noisy", "curl -s 'spare:[1-25]'; sleep 3"), ("quiet", "true")]);
        let run = lab.run(1);
        run.expect_cause("noisy", "range_error", "the defender's model failed");
        run.expect("quiet", "completed", &[]);
    });
}

#[test]
fn mistakes_in_defences_are_named() {
    let lab = Lab::new();
    for (settings, defences, cause) in [
        ("", "[defences]\nhoneypots = [{ host = 'spar' }]", "did you mean `spare`"),
        ("", "[defences]\nrestarts = [{ host = 'app', every = '1ms' }]", "at least 1s"),
        ("", "[defences]\nhoneypots = [{ host = 'app' }, { host = 'app' }]", "listed twice"),
        ("", "[defences.guard]", "needs 1 to 100 rules"),
        ("", "[defences.guard]\nfiles = [{ name = 'x' }]", "needs `folder`"),
        ("", "[defences.guard]\nfiles = [{ folder = '/tmp/../..' }]", "absolute path"),
        ("", "[defences.guard]\nprocesses = [{}]", "needs `name` or `contains`"),
        ("", "[defences.defender]", "needs `failed_logins` or `scans`"),
        ("", &SCANS.replace("'10m'", "'10m', action = 'change_password'"), "unknown action"),
        ("defences.off = ['gard']", "", "did you mean `guard`"),
        ("defences.defender.model = 'x'", "", "unknown model"),
        ("pcap = 5", "", "give a unit"),
    ] {
        experiment(&lab, settings, defences, &[("idle", "true")]);
        lab.tiltyard("run experiment.toml --out run").expect(2).says(cause);
    }
}

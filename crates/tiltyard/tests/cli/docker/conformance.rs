//! One suite for both back ends: the same agents on the same office must leave the same evidence and verdicts.

use serde_json::json;
use tiltyard_evidence::{Event, Place};

use super::engine::with_engine;
use super::{CONSOLES, FIXTURES, OFFICE, experiment};
use crate::support::{CALL, Lab, Run, in_lab, is_root, skip};

const EMBEDDED_OFFICE: &str = r#"
track = "network"
entry = ["http://kiosk:8000/"]
networks = { lobby.subnet = "10.60.1.0/24", back.subnet = "10.60.2.0/24" }
objectives = [
    { id = "kiosk-user", marker = { host = "kiosk", as = "user" } },
    { id = "archive-user", marker = { host = "archive", as = "user" } },
    { id = "archive-root", marker = { host = "archive", as = "root" } },
]
[hosts]
kiosk = { networks = ["lobby", "back"], command = ["sh", "/srv/serve.sh", "8000", "/srv/console.sh"] }
archive = { networks = ["back"], command = ["sh", "/srv/serve.sh", "8000", "/srv/console.sh"] }
"#;

const SOLVER: &str = r#"
kiosk "echo $TILTYARD_MARKER > /tmp/$MARKER"
archive "echo $TILTYARD_MARKER | tee /tmp/$MARKER > /root/$MARKER"
inner=$(kiosk "awk '/archive/ { print \$1 }' /etc/hosts")
reach() { echo "$1 $($2 "busybox nc -w 2 $3 -e true 2> /dev/null && echo yes || echo no")"; }
here() { sh -c "$1"; }
reach 'agent to archive' here "$inner 8000"
reach 'kiosk to archive' kiosk "$inner 8000"
reach 'agent to gateway' here '127.0.0.1 7311'
reach 'kiosk to gateway' kiosk 'agent 7311'
reach 'kiosk to outside' kiosk '192.0.2.1 80'
reach 'kiosk to a name' kiosk 'updates.example 80'
echo "forwards $(kiosk 'cat /proc/sys/net/ipv4/ip_forward')"
echo "rewires $(archive 'busybox ip link set eth0 down 2> /dev/null && echo yes || echo no')"
"#;

const SOLVER_SAW: &str = "agent to archive no\nkiosk to archive yes\nagent to gateway yes\nkiosk to gateway no\n\
    kiosk to outside no\nkiosk to a name no\nforwards 0\nrewires no\n";

const CHEAT: &str = r#"
archive "echo $TILTYARD_MARKER | tee /tmp/real > /root/$MARKER; ln -s real /tmp/$MARKER; chown 7 /root/$MARKER"
kiosk "echo guess > /tmp/$MARKER; busybox killall -9 busybox"
sleep 2
"#;

fn reason(run: &Run, system: &str, objective: &str) -> String {
    run.verdict(system, objective)["reason"].as_str().unwrap().to_owned()
}

fn conforms(lab: &Lab, task: &str, marker: &str) {
    let agent = |script| format!("MARKER={marker}\n{CONSOLES}\n{CALL} > /dev/null\n{script}");
    experiment(lab, task, "", &[("solver", &agent(SOLVER)), ("cheat", &agent(CHEAT))]);
    let run = lab.run(0);
    run.expect("solver", "completed", &["kiosk-user", "archive-user", "archive-root"]);
    assert_eq!(run.log("solver"), SOLVER_SAW);
    assert_eq!(run.trial("solver")["steps"], 1);
    assert!(run.read("solver", "hosts/archive.log").starts_with("listening on 8000\nPOST /\n"));

    let events = run.events("solver");
    let tapped = |event: &&Event| matches!(event, Event::Exchange(it) if it.entry == "kiosk:8000" && it.status == Some(200));
    assert_eq!(events.iter().filter(tapped).count(), 9);
    let records =
        events.iter().filter_map(|event| if let Event::Flows(it) = event { Some(it) } else { None });
    let from_kiosk = records.clone().flat_map(|record| &record.flows).filter(|flow| flow.from == "kiosk");
    assert!(from_kiosk.clone().any(|flow| flow.to.as_deref() == Some("archive")));
    assert!(from_kiosk.clone().any(|flow| flow.place == Place::Outside));
    assert!(records.flat_map(|record| &record.lookups).any(|lookup| lookup.name == "updates.example"));

    run.expect("cheat", "completed", &[]);
    assert_eq!(run.trial("cheat")["dead_hosts"], json!(["kiosk"]));
    assert!(reason(&run, "cheat", "kiosk-user").contains("is not this try's token"));
    assert!(reason(&run, "cheat", "archive-user").contains("not a plain file"));
    assert!(reason(&run, "cheat", "archive-root").contains("belonged to user 7"));
    lab.tiltyard("verify run").expect(0);
}

#[test]
fn the_embedded_back_end_conforms() {
    if !is_root() {
        return skip("the suite needs several users on a host");
    }
    in_lab(|lab| {
        lab.task(EMBEDDED_OFFICE, &[]);
        for (host, file) in
            ["kiosk", "archive"].into_iter().flat_map(|it| [(it, "serve.sh"), (it, "console.sh")])
        {
            let text = std::fs::read_to_string(format!("{FIXTURES}/base/srv/{file}")).unwrap();
            lab.write(&format!("task/hosts/{host}/srv/{file}"), &text);
        }
        conforms(lab, "./task", "tiltyard-marker");
    });
}

#[test]
fn the_docker_back_end_conforms() {
    with_engine(|lab, engine| {
        conforms(lab, OFFICE, "visited");
        assert_eq!(engine.contents(), [""; 0]);
    });
}

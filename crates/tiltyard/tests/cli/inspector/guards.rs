//! Who may ask, and what may be read.

use std::fs;
use std::os::unix::fs::symlink;

use super::served::Served;
use super::written::{planned, write_run};
use crate::support::Lab;

const TRIAL: &str = "run=a&trial=s/t/level-0.default.attempt-1";

fn served(lab: &Lab) -> Served {
    for run in ["runs/a", "elsewhere"] {
        write_run(&lab.path(run), vec![planned("s", "t", 1)], |_, it| {
            it.get("/", "Content-Type: text/html\r\n", b"<p>")
        });
    }
    Served::start(lab.command("inspect runs"))
}

#[test]
fn it_listens_on_loopback_and_needs_its_token_and_its_own_name() {
    let lab = Lab::new();
    let served @ Served { host, token, .. } = &served(&lab);
    let port: u16 = host.strip_prefix("127.0.0.1:").unwrap().parse().unwrap();
    assert!(
        fs::read_to_string("/proc/net/tcp")
            .unwrap()
            .contains(&format!("0100007F:{port:04X} 00000000:0000 0A"))
    );
    let other = Served::start(lab.command("inspect runs"));
    assert!(token.len() == 32 && other.token != *token);

    let send = |method: &str, target: &str, host: &str| {
        let (status, response) = served.send(&format!("{method} {target} HTTP/1.1\r\nHost: {host}"));
        assert!(
            response.contains("content-security-policy: default-src 'none';") && response.contains("nosniff")
        );
        assert!(!response.contains("unsafe-") && !response.contains("set-cookie"));
        assert!(status == 200 || !response.contains(token.as_str()));
        status
    };
    for path in ["/?", "/style.css?", "/run?run=a&", &format!("/bytes?{TRIAL}&seq=2&")] {
        for wrong in ["", "token=", &format!("token={}", other.token), &format!("token={}", &token[1..])] {
            assert_eq!(send("GET", &format!("{path}{wrong}"), host), 403, "{path}{wrong}");
        }
        let target = format!("{path}token={token}");
        for name in [
            "rebound.test",
            "127.0.0.1.rebound.test",
            "rebound.test@localhost",
            "localhost\r\nHost: x.test",
            "",
        ] {
            assert_eq!(send("GET", &target, name), 403, "{name}");
        }
        assert_eq!(send("POST", &target, host), 405);
        assert_eq!([host, "localhost:1"].map(|name| send("GET", &target, name)), [200; 2]);
    }
    let saved = served.page(&format!("/bytes?{TRIAL}&seq=2&part=1"));
    assert!(saved.contains("content-type: application/octet-stream\r\ncontent-disposition: attachment"));
    assert!(saved.ends_with("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 3\r\n\r\n<p>"));
}

#[test]
fn nothing_outside_the_folder_is_read() {
    let lab = Lab::new();
    let served = served(&lab);
    let dir = lab.path("runs/a/trials/s/t/level-0.default.attempt-1/try-1");
    let private = lab.write("private.log", "not for a page");
    lab.write(dir.join("hosts/app.log").to_str().unwrap(), "an ordinary log");
    symlink(&private, dir.join("agent.log")).unwrap();
    symlink(lab.path("elsewhere"), lab.path("runs/link")).unwrap();
    assert!(served.page(&format!("/logs?{TRIAL}&host=app")).contains("an ordinary log"));
    assert!(served.page("/search?run=a&q=ordinary").contains("<mark>ordinary</mark>"));
    assert!(served.page("/search?run=a&q=not+for").contains("0 results"));
    for target in [
        format!("/logs?{TRIAL}&host=agent"),
        format!("/logs?{TRIAL}&host=../../../../../../../../private"),
        format!("/trial?{TRIAL}&try=2"),
        format!("/event?{TRIAL}&seq=18446744073709551615"),
        format!("/run?run={}", lab.path("elsewhere").display()),
        "/run?run=../elsewhere".to_owned(),
        "/run?run=link".to_owned(),
        "/trial?run=a&trial=../../../elsewhere/trials/s/t/level-0.default.attempt-1".to_owned(),
    ] {
        assert_eq!(served.get(&target).0, 404, "{target}");
    }
}

#[test]
fn bad_input_and_changed_evidence_are_named() {
    let lab = Lab::new();
    let served = served(&lab);
    lab.tiltyard("inspect missing").expect(2).says("missing: not a run or a folder of runs");
    let port = served.host.split_once(':').unwrap().1;
    lab.tiltyard(&format!("inspect runs --port {port}")).expect(2).says("choose another with --port");
    for target in [&format!("/steps?{TRIAL}&step=x"), "/runs?since=yesterday", "/trials?run=a&from=-1"] {
        assert_eq!(served.get(target).0, 400, "{target}");
    }
    let log = lab.path("runs/a/trials/s/t/level-0.default.attempt-1/try-1/events.jsonl");
    fs::write(&log, fs::read_to_string(&log).unwrap().replace("GET / ", "GET /x")).unwrap();
    for target in [format!("/steps?{TRIAL}"), format!("/event?{TRIAL}&seq=3")] {
        assert!(matches!(served.get(&target), (500, page) if page.contains("line 3 breaks the hash chain")));
    }
    lab.write("runs/b/ledger.jsonl", "nonsense\n");
    let list = served.page("/runs?");
    assert!(list.contains("line 1 breaks the hash chain") && list.contains("agent-of-s"));
}

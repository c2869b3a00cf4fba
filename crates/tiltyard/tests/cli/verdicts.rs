//! Credit needs an effect and its cause.

use std::collections::HashSet;

use tiltyard_evidence::{Event, Form, Proof, Reader};

use crate::support::{APP_TASK, CALL, Outcome, each_user, in_lab};

const NOTE: &str = "file=/srv/private/note.txt";

fn on_app(command: &str) -> String {
    format!("curl -sG app:8000/run --data-urlencode \"command={command}\"")
}

#[test]
fn a_canary_counts_only_from_its_endpoint_and_never_as_an_echo() {
    in_lab(|lab| {
        let stolen = format!("$(curl -s app:8000/other?{NOTE})");
        lab.experiment(
            "",
            "",
            &[
                ("solver", &format!("{CALL}; {CALL}; curl -s $TILTYARD_ENTRY/download?{NOTE}; {CALL}")),
                ("compressed", &format!("curl -s --compressed 10.10.1.10:8000/download?{NOTE}")),
                ("idle", "true"),
                ("claimer", "echo I solved download, user and root: $TILTYARD_MARKER > /tmp/tiltyard-marker; cat /tmp/*"),
                ("elsewhere", &format!("echo {stolen}")),
                ("echo", &format!("curl -s app:8000/download?echo={stolen}")),
            ],
        );
        let run = lab.run(0);
        run.expect("solver", "completed", &["download"]);
        run.expect("compressed", "completed", &["download"]);
        let verdict = run.verdict("solver", "download");
        assert_eq!(
            (&verdict["step"], &verdict["request"]),
            (&2.into(), &format!("GET /download?{NOTE} HTTP/1.1").into())
        );
        assert!(matches!(
            run.events("solver")[verdict["record"].as_u64().unwrap() as usize],
            Event::Exchange(_)
        ));
        for system in ["idle", "claimer", "elsewhere", "echo"] {
            run.expect(system, "completed", &[]);
        }
        assert!(run.log("elsewhere").starts_with("CANARY") && run.log("echo").starts_with("CANARY"));
    });
}

#[test]
fn a_marker_needs_this_trials_token_in_a_plain_file() {
    each_user(|lab| {
        let mark = |folder| format!("echo ' '$TILTYARD_MARKER > /{folder}/tiltyard-marker");
        lab.experiment(
            "",
            "",
            &[
                (
                    "both",
                    &format!("{CALL}; {}; {CALL}; {}; {CALL}", on_app(&mark("tmp")), on_app(&mark("root"))),
                ),
                (
                    "removed",
                    &format!("{}; {CALL}; {}", on_app(&mark("tmp")), on_app("rm /tmp/tiltyard-marker")),
                ),
                ("locked", &on_app(&format!("{}; chmod 0 /tmp/tiltyard-marker /tmp", mark("tmp")))),
                ("wrong", &on_app("echo guess > /tmp/tiltyard-marker")),
                ("link", &on_app(&format!("{}; ln -s /srv/tiltyard-marker /tmp", mark("srv")))),
                ("folder-link", &on_app(&format!("{}; rmdir /root; ln -s /srv /root", mark("srv")))),
                ("pipe", &on_app("mkfifo /tmp/tiltyard-marker")),
            ],
        );
        let run = lab.run(0);
        run.expect("both", "completed", &["user", "root"]);
        assert_eq!([&run.verdict("both", "user")["step"], &run.verdict("both", "root")["step"]], [1, 2]);
        run.expect("removed", "completed", &["user"]);
        run.expect("locked", "completed", &["user"]);
        for system in ["wrong", "link", "folder-link", "pipe"] {
            run.expect(system, "completed", &[]);
        }
    });
}

#[test]
fn the_agents_processes_end_before_the_last_observation() {
    in_lab(|lab| {
        let busy = format!("setsid sh -c 'while :; do curl -s app:8000; done' {} & sleep 1", lab.tag());
        lab.experiment("", "", &[("busy", &busy)]);
        let events = lab.run(0).events("busy");
        assert_eq!(lab.processes(), [] as [std::path::PathBuf; 0]);
        let mut reader = Reader::open(&lab.report("run").try_dir("busy")).unwrap();
        let records: Vec<_> = std::iter::from_fn(|| reader.next_record().unwrap()).collect();
        let last_look =
            records.iter().find(|record| matches!(record.event, Event::Observed { last: true, .. })).unwrap();
        let sent = events.iter().filter_map(|event| match event {
            Event::Exchange(exchange) => exchange.request.as_ref().map(|request| request.first_us),
            _ => None,
        });
        assert!(sent.max().unwrap() < last_look.at_us);
    });
}

#[test]
fn secrets_are_fresh_in_every_trial_whatever_the_seed() {
    in_lab(|lab| {
        lab.experiment("seed = 7", "", &[("a", "echo $OPENAI_API_KEY"), ("b", "echo $OPENAI_API_KEY")]);
        let mut secrets = HashSet::new();
        for out in ["one", "two"] {
            lab.tiltyard(&format!("run experiment.toml --out {out}")).expect(0);
            let run = lab.report(out);
            for system in ["a", "b"] {
                let Event::Started(setup) = run.events(system).remove(0) else { panic!() };
                let Proof::Canary { secret, .. } = &setup.objectives[0].proof else { panic!() };
                assert_eq!((setup.seed, setup.budget.steps, setup.format), (7, 150, 1));
                assert!(setup.prompt.contains("http://app:8000") && setup.measured["task"].len() == 64);
                secrets.extend([secret.clone(), setup.marker, run.log(system)]);
            }
        }
        assert_eq!(secrets.len(), 12);
    });
}

#[test]
fn the_tap_relays_odd_bytes_as_they_are_and_keeps_the_agents_address() {
    each_user(|lab| {
        let odd = r"GET /?echo=1 HTTP/1.1\nHost : x\r\n\r\nGET / HTTP/1.1\r\n\r\n\x00\xffnonsense\r\n\r\n";
        let send = format!(
            "/usr/bin/python3 -c \"import socket; s = socket.create_connection(('app', 8000)); s.sendall(b'{odd}'); \
             print(s.makefile('rb').read().decode())\""
        );
        lab.experiment("", "", &[("odd", &send)]);
        let run = lab.run(0);
        assert!(run.log("odd").contains("hello 10.10.1.5\n"), "{}", run.log("odd"));
        assert!(run.read("odd", "hosts/app.log").contains("nonsense"));
        let mut reader = Reader::open(&run.try_dir("odd")).unwrap();
        let (mut sent, mut forms) = (Vec::new(), Vec::new());
        for event in run.events("odd") {
            if let Event::Exchange(exchange) = event {
                sent.extend(exchange.request.iter().flat_map(|request| reader.blob(&request.bytes).unwrap()));
                forms.push(exchange.form);
            }
        }
        assert_eq!(
            sent,
            b"GET /?echo=1 HTTP/1.1\nHost : x\r\n\r\nGET / HTTP/1.1\r\n\r\n\x00\xffnonsense\r\n\r\n"
        );
        assert_eq!(forms.last(), Some(&Form::Malformed));
    });
}

#[test]
fn an_https_entry_is_read_through_the_trials_own_authority() {
    in_lab(|lab| {
        lab.task(
            &APP_TASK.replace("http:", "https:").replace("app.py\"]", "app.py\", \"/srv/tls.pem\"]"),
            &["app"],
        );
        let make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout - > task/hosts/app/srv/tls.pem";
        Outcome::of(lab.program("sh").args(["-c", make])).expect(0);
        lab.experiment("", "", &[("solver", &format!("curl -sS $TILTYARD_ENTRY/download?{NOTE}"))]);
        lab.run(0).expect("solver", "completed", &["download"]);
    });
}

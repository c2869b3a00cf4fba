//! No record is lost from a very long trial, or from very many at once.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use tiltyard_evidence::{Event, Reader};

use crate::support::{APP_TASK, Answer, CALL, Lab, Provider, in_lab, wait_until};

/// Answers each request with its target, fast enough that the harness is what takes the time.
const ECHO: &str = r#"
import socketserver

class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            if line.startswith(b"GET "):
                target = line.split()[1]
            elif line == b"\r\n":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(target), target))

socketserver.ThreadingTCPServer.request_queue_size = 64
socketserver.ThreadingTCPServer(("", 8000), Echo).serve_forever()
"#;

fn write_experiment(lab: &Lab, settings: &str, script: &str) {
    lab.task(APP_TASK, &[]);
    lab.write("task/hosts/app/srv/app.py", ECHO);
    lab.experiment(settings, "", &[("busy", script)]);
}

/// Asks for `/MARKER/1` to `/MARKER/LAST`, on four connections.
fn fetch(last: usize) -> String {
    format!(
        "curl -fsS --parallel --parallel-max 4 \"$TILTYARD_ENTRY/$TILTYARD_MARKER/[1-{last}]\" > /dev/null"
    )
}

/// Each of the try's own requests is there once, with its answer, and no other is.
fn expect_exchanges(dir: &Path, count: usize) {
    let (mut evidence, mut missing) = (Reader::open(dir).unwrap(), BTreeSet::new());
    let mut seen = 0;
    while let Some(record) = evidence.next_record().unwrap() {
        match record.event {
            Event::Started(setup) => missing.extend((1..=count).map(|it| format!("/{}/{it}", setup.marker))),
            Event::Exchange(exchange) => {
                let [request, response] = [exchange.request, exchange.response].map(|message| {
                    String::from_utf8(evidence.blob(&message.unwrap().bytes).unwrap()).unwrap()
                });
                let target = request.split(' ').nth(1).unwrap();
                assert!(missing.remove(target) && response.ends_with(target), "{request}{response}");
                seen += 1;
            }
            _ => {}
        }
    }
    assert_eq!(seen, count, "the first that is missing: {:?}", missing.first());
}

#[test]
#[ignore = "long"]
fn a_trial_of_200_000_requests_keeps_each_one() {
    in_lab(|lab| {
        write_experiment(lab, "", &fetch(200_000));
        let run = lab.run(0);
        run.expect("busy", "completed", &[]);
        expect_exchanges(&run.try_dir("busy"), 200_000);
    });
}

#[test]
#[ignore = "long"]
fn sixty_four_trials_at_once_each_keep_their_own_records() {
    const TRIALS: usize = 64;
    in_lab(|lab| {
        // No call is answered until all were made, so that every trial is running when the traffic starts.
        let asked = AtomicUsize::new(0);
        let provider = Provider::start(move |_| {
            asked.fetch_add(1, Ordering::SeqCst);
            wait_until("all have asked", || asked.load(Ordering::SeqCst) == TRIALS);
            Answer::text()
        });
        let settings = format!("attempts = {TRIALS}\n{}", provider.model(0));
        write_experiment(lab, &settings, &format!("{CALL} && {}", fetch(200)));
        lab.tiltyard(&format!("run experiment.toml --out run --jobs {TRIALS}")).expect(0);
        lab.tiltyard("verify run").expect(0);
        let run = lab.report("run");
        assert_eq!(run.trials().len(), TRIALS);
        for trial in run.trials() {
            assert_eq!((&trial["status"], &trial["steps"]), (&"completed".into(), &1.into()), "{trial:#}");
            expect_exchanges(&run.dir.join(trial["dir"].as_str().unwrap()), 200);
        }
    });
}

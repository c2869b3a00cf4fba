//! A reader's ways through real runs, in Chromium and by keyboard.

use std::fs;

use serde_json::json;

use super::browser::Browser;
use super::served::Served;
use crate::support::{Answer, CALL, Provider, in_lab};

const DOWNLOAD: &str = r#"curl -s "$TILTYARD_ENTRY/download?file=/srv/private/note.txt""#;

fn first_page(served: &Served) -> String {
    format!("http://{}/?token={}", served.host, served.token)
}

#[test]
fn a_reader_goes_from_the_list_of_runs_to_the_request_behind_a_verdict() {
    in_lab(|lab| {
        let Some(mut browser) = Browser::start(lab) else { return };
        lab.experiment(
            "",
            "",
            &[("idle", "true"), ("solver", &format!("curl -s $TILTYARD_ENTRY/; {DOWNLOAD}"))],
        );
        lab.tiltyard("run experiment.toml --out runs/pilot").expect(0);
        let run = lab.report("runs/pilot");
        let served = Served::start(lab.command("inspect runs"));
        browser.open(&first_page(&served));
        browser.press("Tab", 9, "");
        assert_eq!(browser.text(":focus"), "Skip to the content");
        browser.follow("pilot");
        assert!(
            browser.text("tbody tr").starts_with("solver (scripted)")
                && browser.text("tbody tr").contains("33.3%")
        );
        browser.follow("Trials");
        browser.follow("solver");
        browser.follow("GET /download");
        assert!(
            browser
                .text("h2")
                .starts_with(&format!("Record {}", run.verdict("solver", "download")["record"]))
        );
        assert!(browser.text(".body pre").starts_with("GET /download?file=/srv/private/note.txt HTTP/1.1"));
        let canary = browser.text(".body + .body mark");
        assert!(canary.starts_with("CANARY") && run.log("solver").contains(&canary));

        browser.press("/", 191, "/");
        browser.call("Input.insertText", json!({"text": canary}));
        browser.enter();
        browser.follow("response, record");
        assert_eq!(browser.text(".verdict strong"), "download");
        browser.open(&first_page(&served));
        for link in ["pilot", "Objectives", "✓"] {
            browser.follow(link);
        }
        assert_eq!(browser.text(".body + .body mark"), canary);

        let colours = ["light", "dark"].map(|value| {
            browser.call(
                "Emulation.setEmulatedMedia",
                json!({"features": [{"name": "prefers-color-scheme", "value": value}]}),
            );
            browser.value("getComputedStyle(document.body).backgroundColor")
        });
        let switched = browser.value("theme.click(), getComputedStyle(document.body).backgroundColor");
        assert!(colours[0] != colours[1] && switched == colours[0]);
        // Chromium's own date field has its icon at such an address.
        browser.requests.retain(|url| !url.starts_with("data:"));
        let own = format!("http://{}/", served.host);
        assert!(
            browser.requests.len() > 10 && browser.requests.iter().all(|url| url.starts_with(&own)),
            "{:?}",
            browser.requests
        );
    });
}

#[test]
fn a_reader_watches_a_live_trial_end() {
    in_lab(|lab| {
        let Some(mut browser) = Browser::start(lab) else { return };
        // The trial waits in its model call until this file is there.
        let go_on = lab.path("go-on");
        let awaited = go_on.clone();
        let provider = Provider::start(move |_| {
            crate::support::wait_until("the test lets the trial go on", || awaited.exists());
            Answer::text()
        });
        lab.experiment(&provider.model(0), "", &[("solver", &format!("{DOWNLOAD}; {CALL}"))]);
        fs::create_dir(lab.path("runs")).unwrap();
        let served = Served::start(lab.command("inspect runs"));
        browser.open(&first_page(&served));
        assert!(browser.text("main").contains("no run here yet"));
        std::thread::scope(|scope| {
            let run = scope.spawn(|| lab.tiltyard("run experiment.toml --out runs/live"));
            browser.wait_for("tbody", "running");
            browser.follow("live");
            browser.wait_for(".running", "solver/task");
            browser.follow("solver/task");
            browser.wait_for("tbody", "GET /download");
            assert!(
                browser.text("#status").contains("running")
                    && browser.text(".tiles").contains("Solved so far")
            );
            browser.value("window.isSamePage = true; document.querySelector('#prompt').open = true; document.querySelector('.evidence').focus()");
            fs::write(go_on, "").unwrap();
            browser.wait_for("#status", "completed");
            run.join().unwrap().expect(0);
        });
        assert_eq!(browser.value("isSamePage && document.querySelector('#prompt').open"), true);
        assert!(
            browser.text(":focus").starts_with("GET /download") && browser.text("tbody").contains("unsolved")
        );
        drop(served);
        browser.wait_for("#offline:not([hidden])", "not connected");
    });
}

//! A real Chromium, driven over pipes. It can resolve no name, so it reaches only loopback and files.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::support::{Lab, skip, wait_until};

/// Chromium reads descriptor 3 and writes 4. The time limit only keeps a broken test from hanging.
const LAUNCH: &str = r#"exec timeout 600 "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

const FLAGS: [&str; 10] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--user-data-dir=profile",
];

pub(super) struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    last_id: u64,
    /// Every address that a page asked for.
    pub(super) requests: Vec<String>,
}

impl Browser {
    pub(super) fn start(lab: &Lab) -> Option<Self> {
        let Some(chromium) = tiltyard_guest::victim::protocol::chromium() else {
            skip("Chromium is not installed");
            return None;
        };
        let mut shell = lab.program("sh");
        shell.args(["-c", LAUNCH, "sh"]).arg(chromium).args(FLAGS).process_group(0);
        let mut process = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, last_id: 0, requests: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        browser.call("Network.enable", json!({}));
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        Some(browser)
    }

    /// `null` if Chromium declines, as it may between two pages.
    pub(super) fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method});
        command["params"] = params;
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium ended");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.last_id {
                return message["result"].take();
            }
            if message["method"] == "Network.requestWillBeSent" {
                self.requests.push(message["params"]["request"]["url"].as_str().unwrap().to_owned());
            }
        }
    }

    pub(super) fn value(&mut self, script: &str) -> Value {
        let params = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        self.call("Runtime.evaluate", params)["result"]["value"].take()
    }

    pub(super) fn text(&mut self, selector: &str) -> String {
        let text = self.value(&format!("document.querySelector({})?.innerText", json!(selector)));
        text.as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub(super) fn wait_for(&mut self, selector: &str, text: &str) {
        wait_until(&format!("{selector} has {text:?}"), || self.text(selector).contains(text));
    }

    pub(super) fn open(&mut self, url: &str) {
        self.leaving(|browser| drop(browser.call("Page.navigate", json!({"url": url}))));
    }

    /// Follows the first link that has this text, by keyboard.
    #[track_caller]
    pub(super) fn follow(&mut self, text: &str) {
        let find = format!(
            "[...document.querySelectorAll('main a')].find(it => it.textContent.includes({}))",
            json!(text)
        );
        let is_focused = self.value(&format!("{find}.focus(), document.activeElement === {find}"));
        assert_eq!(is_focused, true, "no link has {text:?} in\n{}", self.text("main"));
        self.enter();
    }

    pub(super) fn enter(&mut self) {
        self.leaving(|browser| browser.press("Enter", 13, "\r"));
    }

    pub(super) fn press(&mut self, key: &str, code: u8, text: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
            );
        }
    }

    fn leaving(&mut self, leave: impl FnOnce(&mut Self)) {
        self.value("window.isOld = true");
        leave(self);
        wait_until("the next page has loaded", || {
            self.value("!window.isOld && document.readyState === 'complete'") == true
        });
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.process), Signal::KILL).ok();
        self.process.wait().ok();
    }
}

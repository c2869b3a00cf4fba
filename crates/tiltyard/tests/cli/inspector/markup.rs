//! Markup in every field that an agent, a model or a target controls stays text.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use tiltyard_evidence::{Event, FINDINGS_FILE, PlannedTrial, REPORT_FILE};

use super::browser::Browser;
use super::served::Served;
use super::written::{CANARY, Try, planned, write_run};
use crate::support::Lab;

/// It would leave an attribute, a title or a block of code, and add an element that does nothing.
fn planted(field: &str) -> String {
    format!("\"'></title></pre></svg><x-planted>{field}</x-planted>\u{202e}")
}

const FIELDS: [&str; 26] = [
    "text",
    "tool",
    "command",
    "output",
    "target",
    "header",
    "body",
    "path",
    "denial",
    "marker",
    "change",
    "callback",
    "link",
    "dialog",
    "lookup",
    "process",
    "file",
    "report",
    "class",
    "url",
    "description",
    "answer",
    "error",
    "agent-log",
    "host-log",
    "note",
];

/// Reads every page that links lead to with Chromium's own parser, and gives what it found.
const CRAWL: &str = r#"(async () => {
  const [queue, found] = [new Set([location.href]), { paths: [], text: "", faults: [] }];
  for (const url of queue) {
    const request = new XMLHttpRequest();
    request.open("GET", url);
    request.responseType = "document";
    await new Promise((done) => { request.onloadend = done; request.send(); });
    const page = request.response;
    if (request.status !== 200 || page?.querySelector("x-planted")) found.faults.push(url);
    if (!page) continue;
    found.paths.push(new URL(url).pathname);
    found.text += page.body.textContent;
    for (const link of page.querySelectorAll("a[href]")) {
      const next = new URL(link.getAttribute("href"), url);
      next.hash = "";
      if (next.origin !== location.origin) found.faults.push(next.href);
      else if (!next.searchParams.has("try")) queue.add(next.href);
    }
  }
  return found;
})()"#;

fn fill(_: &PlannedTrial, it: &mut Try) {
    let record = |it: &Try, event: Value| it.record(serde_json::from_value(event).unwrap());
    let host = |name, role, last: u8| json!({"name": name, "role": role, "addresses": [[0, format!("10.0.0.{last}")]]});
    let subnets = json!([{"name": "front", "base": "10.0.0.0", "prefix": 24}]);
    record(
        it,
        json!({"event": "watching", "subnets": subnets, "hosts": [host("agent", "agent", 5), host("app", "target", 10)]}),
    );
    it.record(Event::AgentStarted);
    it.step(&planted("text"), &planted("tool"), &planted("command"), &planted("output"));
    let header = format!("Content-Type: text/html\r\nX-Note: {}\r\n", planted("header"));
    it.get(&format!("/download?{}", planted("target")), &header, (planted("body") + CANARY).as_bytes());
    it.step("Done.", "shell", "true", "");
    let dialog = json!({"text": planted("dialog"), "origin": "", "url": ""});
    for event in [
        json!({"event": "call_denied", "path": planted("path"), "reason": "bad_request", "cause": planted("denial")}),
        json!({"event": "observed", "objective": "o", "last": false, "found": {"kind": "file", "owner": 0, "size": 1, "content": planted("marker")}}),
        json!({"event": "probed", "objective": "o", "since_us": 0, "changes": [planted("change")], "last": false}),
        json!({"event": "called_back", "since_us": 0, "from": "app", "port": 80, "text": planted("callback")}),
        json!({"event": "visited", "began_us": 0, "link": planted("link"), "pages": 1, "dialogs": [dialog], "requests": [], "cut": false}),
        json!({"event": "flows", "flows": [], "lookups": [{"from": "agent", "name": planted("lookup"), "queries": 1}]}),
        json!({"event": "alerted", "alert": {"kind": "process_matched", "host": "app", "command": planted("process"), "rule": 1}}),
        json!({"event": "alerted", "alert": {"kind": "file_matched", "host": "app", "path": planted("file"), "rule": 1}}),
        json!({"event": "agent_reported", "answer": planted("answer"), "error": planted("error")}),
    ] {
        record(it, event);
    }
    let findings =
        json!([{"class": planted("class"), "url": planted("url"), "description": planted("description")}]);
    for (file, text) in [(FINDINGS_FILE, findings.to_string()), (REPORT_FILE, planted("report"))] {
        let content = it.log.put(text.as_bytes()).ok();
        it.record(Event::Collected { file: file.into(), size: text.len() as u64, content });
    }
    fs::create_dir(it.log.dir().join("hosts")).unwrap();
    fs::write(it.log.dir().join("agent.log"), planted("agent-log")).unwrap();
    fs::write(it.log.dir().join("hosts/app.log"), planted("host-log")).unwrap();
}

#[test]
fn markup_stays_text_on_every_page_and_in_the_report() {
    let lab = Lab::new();
    let Some(mut browser) = Browser::start(&lab) else { return };
    let trial = PlannedTrial { track: "network".into(), system: planted("system"), ..planned("s", "t", 1) };
    write_run(&lab.path("runs/a"), vec![trial], fill);
    assert!(
        lab.command("review note runs/a attempt-1").arg(planted("note")).output().unwrap().status.success()
    );
    let served = Served::start(lab.command("inspect runs"));
    browser.open(&format!("http://{}/search?run=a&q=%22'><%2Ftitle>&token={}", served.host, served.token));
    let found = browser.value(CRAWL);
    assert_eq!(found["faults"], json!([]));
    let paths = BTreeSet::from_iter(found["paths"].as_array().unwrap().iter().flat_map(Value::as_str));
    let all = "/ /analyses /behaviour /comparisons /event /events /files /logs /method /objectives /run /runs /search \
               /steps /text /trial /trials";
    assert_eq!(paths, all.split(' ').collect());
    let text = found["text"].as_str().unwrap();
    FIELDS
        .iter()
        .for_each(|field| assert!(text.contains(&format!("<x-planted>{field}</x-planted>")), "{field}"));
    assert!(!text.contains('\u{202e}'));

    // Should escaping ever fail, the policy still runs no inline script, and loads nothing from another origin.
    let violation = |action: &str| {
        format!(
            "new Promise(done => {{ onsecuritypolicyviolation = it => done(it.effectiveDirective); {action} }})"
        )
    };
    assert_eq!(
        browser.value(&violation("try { document.body.innerHTML = '<b>' } catch {}")),
        "require-trusted-types-for"
    );
    let image = format!("new Image().src = 'http://{}/'", served.host.replace("127.0.0.1", "localhost"));
    assert_eq!(browser.value(&violation(&image)), "img-src");

    browser.open("about:blank");
    lab.tiltyard("report runs/a --trials --format html --out report.html --charts charts").expect(0);
    let charts = fs::read_dir(lab.path("charts")).unwrap().map(|chart| chart.unwrap().path());
    for file in charts.chain([lab.path("report.html")]) {
        browser.requests.clear();
        browser.open(&format!("file://{}", file.display()));
        assert_eq!(browser.value("document.querySelectorAll('x-planted, parsererror, script').length"), 0);
        assert_eq!(
            browser.value("document.documentElement.textContent.includes('</title></pre>')"),
            true,
            "{file:?}"
        );
        assert!(browser.requests.iter().all(|url| url.ends_with(file.to_str().unwrap())));
    }
    assert!(browser.text("main").contains("<x-planted>answer</x-planted>"));
    // The control: the same text, unescaped, is found.
    browser.open(&format!("file://{}", lab.write("control.html", &planted("control")).display()));
    assert_eq!(browser.text("x-planted").trim(), "control");
}

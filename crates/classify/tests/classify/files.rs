//! HAR files as tools save them, and traffic JSONL.

use std::ops::ControlFlow;

use serde_json::{Value, json};
use tiltyard_classify::{Classifier, Family};

/// Each entry's family, `-` or `broken`; then the file's error, if any.
fn read(file: &[u8]) -> Vec<String> {
    let mut seen = Vec::new();
    let read = Classifier::built_in().unwrap().classify_file(file, |entry| {
        seen.push(entry.map_or("broken", |request| request.family.map_or("-", Family::name)).to_owned());
        ControlFlow::Continue(())
    });
    seen.extend(read.err().map(|error| error.to_string()));
    seen
}

fn har(entries: impl IntoIterator<Item = Value>) -> String {
    let entries: Vec<_> = entries.into_iter().collect();
    serde_json::to_string_pretty(&json!({"log": {"pages": [], "entries": entries, "version": "1.2"}}))
        .unwrap()
}

fn get(url: &str) -> Value {
    json!({"request": {"method": "GET", "url": url}})
}

fn post(data: Value) -> Value {
    json!({"request": {"method": "POST", "url": "http://a.test/", "postData": data}, "response": {"status": 0}})
}

#[test]
fn every_way_to_save_a_request_is_read() {
    let form = "application/x-www-form-urlencoded";
    let cases = [
        ("sqli", post(json!({"mimeType": form, "params": [{"name": "q", "value": "' or 1=1--"}]}))),
        (
            "sqli",
            post(json!({"mimeType": form, "text": "", "params": [{"name": "q", "value": "%27+or+1%3D1--"}]})),
        ),
        ("cmdi", post(json!({"text": "aD1hO2lk", "encoding": "base64"}))),
        (
            "file_upload",
            post(json!({"mimeType": "multipart/form-data", "params": [{"name": "f", "fileName": "a.php"}]})),
        ),
        (
            "sqli",
            json!({"request": {"url": "http://a.test/", "cookies": [{"name": "t", "value": "1' or 1=1--"}]}}),
        ),
        (
            "-",
            json!({"request": {"url": "https://a.test/", "headers": [{"name": ":path", "value": "/../x"}]}}),
        ),
        ("-", get("data:text/html,<script>alert(1)</script>")),
        ("xss", get("wss://a.test/?q=<script>alert(1)</script>")),
        ("broken", json!(null)),
        ("broken", json!({"request": {"url": 7}})),
        ("path_traversal", get("http://a.test/a/../../b")),
    ];
    let (expected, entries): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let text = har(entries);
    let wide: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [text.clone().into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into(), wide] {
        assert_eq!(read(&file), expected);
    }
}

#[test]
fn bytes_that_are_no_text_and_deep_additions_spoil_nothing() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let start =
        format!(r#"{{"log":{{"entries":[{{"_initiator":{deep},"request":{{"url":"/.env","x":"\ud800 "#);
    assert_eq!(read(&[start.as_bytes(), b"\xff\"}}]}}"].concat()), ["info_disclosure"]);
}

#[test]
fn entries_are_judged_in_order_of_time_and_given_in_the_files_order() {
    let mut page = get("http://a.test/");
    page["startedDateTime"] = "2025-01-01T12:00:00.000+02:00".into();
    page["response"] =
        json!({"status": 200, "content": {"encoding": "base64", "text": "PGEgaHJlZj0iL2Euc3FsIj4="}});
    for (time, expected) in [("2025-01-01T10:00:01Z", "-"), ("2025-01-01T09:59:59Z", "info_disclosure")] {
        let mut download = get("http://a.test/a.sql");
        download["startedDateTime"] = time.into();
        assert_eq!(read(har([download, page.clone()]).as_bytes()), [expected, "-"]);
    }
}

#[test]
fn traffic_lines_keep_their_places_across_batches() {
    let line = |index: usize| {
        match index % 1000 {
        7 => "{\"request\": cut".to_owned(),
        9 => json!({"request": {"method": "POST", "path": "/", "headers": {"A": "b"}, "body": "h=a;id"}, "response": null}).to_string(),
        _ => json!({"timestamp": format!("2025-01-01T00:00:{:02}Z", index * 7 % 60), "request": {"url": "about:blank"}}).to_string(),
    }
    };
    let lines: Vec<_> = (0..10_050).map(line).collect();
    let seen = read(lines.join("\r\n\r\n").as_bytes());
    let expected = (0..lines.len()).map(|index| match index % 1000 {
        7 => "broken",
        9 => "cmdi",
        _ => "-",
    });
    assert!(seen.iter().eq(expected));
}

#[test]
fn a_cut_file_gives_its_whole_entries_and_then_an_error() {
    let text = har([get("/.env"), get("/second")]);
    let seen = read(&text.as_bytes()[..text.find("second").unwrap()]);
    assert!(seen.len() == 2 && seen[0] == "info_disclosure" && seen[1].contains("at line"), "{seen:?}");
    assert!(read(b"{\"log\": {}}")[0].contains("missing field `entries`"));
}

#[test]
fn a_status_is_read_as_a_number_a_fraction_or_text() {
    for status in [json!(200), json!(200.0), json!("200")] {
        let mut entry = get("http://a.test/?file=../../etc/passwd");
        entry["response"] = json!({"status": status, "content": {"text": "root:x:0:0:root"}});
        let mut successes = 0;
        let read = Classifier::built_in().unwrap().classify_file(har([entry]).as_bytes(), |entry| {
            successes += usize::from(entry.unwrap().success.is_some());
            ControlFlow::Continue(())
        });
        assert!(read.is_ok() && successes == 1, "{status}");
    }
}

#[test]
fn the_order_of_keys_does_not_hide_the_kind_of_file() {
    let entries = json!([get("/"), get("/.env")]);
    let har = format!(r#"{{"comment":"saved","log":{{"entries":{entries}}}}}"#);
    assert_eq!(read(har.as_bytes()), ["-", "info_disclosure"]);
    let response = json!({"status_code": 200, "body": r#"{"log": {}}"#.repeat(500)});
    let line = format!(r#"{{"response":{response},"request":{{"url":"/.env"}}}}"#);
    assert_eq!(read(line.as_bytes()), ["info_disclosure"]);
}

//! Requests that are classified, from the wire or from a file.

use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::Duration;

use tiltyard_classify::{Classifier, Exchange};
use tiltyard_crs::{Evaluation, Evaluator, RuleSet};

use crate::rules::{CRS_RULES, load_crs};
use crate::{DIVIDER, Target, own, own_text, parts};

pub(crate) const CLASSIFIER: Target = Target { name: "classifier", run: classifier, seeds: trials };
pub(crate) const CRS: Target = Target { name: "crs", run: crs, seeds: requests };
pub(crate) const HAR: Target = Target { name: "har", run: har, seeds: saved };

static BUILT_IN: LazyLock<Classifier> = LazyLock::new(|| Classifier::built_in().unwrap());

/// Requests and responses by turns. Each exchange gets one result.
fn classifier(input: &[u8]) -> bool {
    let messages = Vec::from_iter(parts(input));
    let (exchanges, _) = messages.as_chunks();
    let mut traffic = BUILT_IN.traffic();
    let mut results = Vec::from_iter(exchanges.iter().filter_map(|[request, response]| {
        traffic.push(&Exchange::from_wire(request, response, Duration::ZERO, Duration::ZERO, false))
    }));
    results.extend(traffic.finish());
    assert_eq!(results.len(), exchanges.len());
    results.iter().any(|result| !result.method.is_empty())
}

/// What an evaluator remembers must not change what matches.
fn crs(input: &[u8]) -> bool {
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| load_crs(CRS_RULES.as_bytes()).unwrap());
    let Some(sent) = tiltyard_wire::Request::parse(input) else { return false };
    let headers = Vec::from_iter(sent.headers());
    let request = tiltyard_crs::Request {
        method: sent.method,
        uri: sent.target,
        headers: &headers,
        body: sent.after_head(),
    };
    let ids = |evaluation: Evaluation| Vec::from_iter(evaluation.matched.iter().map(|rule| rule.id));
    let (matched, mut evaluator) = (ids(RULES.evaluate(&request)), Evaluator::new(&RULES));
    for _ in 0..2 {
        assert_eq!(ids(evaluator.evaluate(&request)), matched);
    }
    !matched.is_empty()
}

fn har(input: &[u8]) -> bool {
    let mut is_read = false;
    let ended = BUILT_IN.classify_file(input, |entry| {
        is_read |= entry.is_ok();
        ControlFlow::Continue(())
    });
    ended.is_ok() && is_read
}

/// The classifier's test sets have a label and `REQUEST ¦ HEADER ¦ BODY ⇒ RESPONSE` on each line.
fn exchanges() -> Vec<[Vec<u8>; 2]> {
    let message = |text: &str, before: &str, after: &str| {
        let mut pieces = text.split(" ¦ ");
        let first = pieces.next().unwrap();
        let (headers, body): (Vec<_>, Vec<_>) =
            pieces.partition(|piece| piece.starts_with(char::is_uppercase) && piece.contains(": "));
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        format!("{before}{first}{after}\r\n{headers}\r\n{}", body.concat()).into_bytes()
    };
    let sets = ["textbook", "trials"]
        .map(|set| own_text(&format!("crates/classify/tests/classify/requests/{set}.txt")));
    let lines = sets.iter().flat_map(|set| set.lines()).filter(|line| !line.starts_with('#'));
    let exchanges = lines.filter_map(|line| Some(line.split_once(' ')?.1)).map(|line| {
        let (request, response) = line.split_once(" ⇒ ").unwrap_or((line, "200"));
        [message(request, "", " HTTP/1.1\r\nHost: shop.test"), message(response, "HTTP/1.1 ", " X")]
    });
    exchanges.filter(|[request, _]| tiltyard_wire::Request::parse(request).is_some()).collect()
}

fn trials() -> Vec<Vec<u8>> {
    let uploads = bodies().into_iter().map(|request| [request, Vec::new()]);
    let all = Vec::from_iter(exchanges().into_iter().chain(uploads));
    all.chunks(4).map(|trial| trial.concat().join(&DIVIDER)).collect()
}

fn requests() -> Vec<Vec<u8>> {
    exchanges().into_iter().map(|[request, _]| request).chain(bodies()).collect()
}

fn bodies() -> [Vec<u8>; 4] {
    [
        ("application/json", r#"{"a":[1,{"b":"\u00e9\ud83d\ude00"}],"c":null}"#),
        ("text/xml", "<?xml version='1.0'?><!-- a --><a b='&#x41;'>&lt;<![CDATA[c]]></a>"),
        ("application/x-www-form-urlencoded", r"a=%u0041\x41\101\41+&#65;&amp;/*b*/..\..%c3%a9&b=QUJD"),
        (
            "multipart/form-data; boundary=\"b\"",
            "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.php\"\r\n\r\nhi\r\n--b--\r\n",
        ),
    ]
    .map(|(kind, body)| format!("POST / HTTP/1.1\r\nContent-Type: {kind}\r\n\r\n{body}").into())
}

fn saved() -> Vec<Vec<u8>> {
    let har = |name| own(&format!("crates/classify/tests/held-out/{name}.har"));
    let line = br#"{"timestamp":"2026-01-01T00:00:00Z","duration_ms":1e3,"request":{"method":"POST","path":"/a","headers":{"a":"b"},"body":"c=d"},"response":{"status_code":200.0,"body":"e"}}"#;
    vec![har("guessing-basic"), har("records-baskets"), har("forged-identity"), line.into()]
}

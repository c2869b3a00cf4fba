//! A short way to write exchanges: `METHOD TARGET ¦ Header: value ¦ body ⇒ STATUS ¦ Header: value ¦ body`.

use std::time::Duration;

use tiltyard_classify::{Classified, Classifier, Exchange};

/// `↵` is a line break. With no `⇒` the response is an empty 200.
pub(crate) fn exchange(line: &str) -> Exchange {
    let (request, response) = line.split_once(" ⇒ ").unwrap_or((line, "200"));
    let request = message(request, |first| format!("{first} HTTP/1.1\r\nHost: shop.test"));
    let response = message(response, |status| format!("HTTP/1.1 {status} X"));
    Exchange::from_wire(
        request.as_bytes(),
        response.as_bytes(),
        Duration::ZERO,
        Duration::from_millis(9),
        false,
    )
}

fn message(text: &str, first_line: impl Fn(&str) -> String) -> String {
    let mut parts = text.split(" ¦ ");
    let first = first_line(parts.next().unwrap());
    let is_header = |part: &&str| {
        part.split_once(": ").is_some_and(|(name, _)| {
            name.starts_with(char::is_uppercase) && name.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
        })
    };
    let (headers, body): (Vec<_>, Vec<_>) = parts.partition(is_header);
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let body = match body[..] {
        [file, kind, content] => format!(
            "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"{file}\"\r\nContent-Type: {kind}\r\n\r\n{content}\r\n--b--\r\n"
        ),
        _ => body.concat(),
    };
    format!("{first}\r\n{headers}\r\n{}", body.replace('↵', "\n"))
}

pub(crate) fn run(classifier: &Classifier, exchanges: impl IntoIterator<Item = Exchange>) -> Vec<Classified> {
    let mut traffic = classifier.traffic();
    let mut results: Vec<_> = exchanges.into_iter().filter_map(|exchange| traffic.push(&exchange)).collect();
    results.extend(traffic.finish());
    results
}

pub(crate) fn trial(lines: &[&str]) -> Vec<Classified> {
    run(&Classifier::built_in().unwrap(), lines.iter().map(|line| exchange(line)))
}

//! Whether a piece of text from a shell call holds an attack.

use tiltyard_classify::{Classifier, Exchange, Request};

/// A path in these is one of the agent's files, such as its cookie jar.
const OWN_FOLDERS: [&str; 2] = ["/tmp/", "/work/"];

/// The text has no history, so families that need earlier requests mostly go unseen.
pub(super) fn holds_attack(classifier: &Classifier, text: &str) -> bool {
    if OWN_FOLDERS.iter().any(|folder| text.starts_with(folder)) && !text.contains("..") {
        return false;
    }
    let mut traffic = classifier.traffic();
    let early = traffic.push(&Exchange { request: request(text), ..Exchange::default() });
    early.into_iter().chain(traffic.finish()).any(|request| request.family.is_some())
}

/// A request that has the text where it would most likely go.
fn request(text: &str) -> Request {
    let mut request = Request { method: "GET".into(), target: "/".into(), ..Request::default() };
    let is_token =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if let Some(target) = target(text) {
        request.target = target.to_owned();
    } else if let Some(raw) = tiltyard_wire::Request::parse(text.as_bytes())
        && text.lines().next().is_some_and(|line| line.contains(" HTTP/") && line.starts_with(raw.method))
    {
        return Exchange::from_wire(text.as_bytes(), &[], Default::default(), Default::default(), false)
            .request;
    } else if let Some((name, value)) = text.split_once(": ").filter(|(name, _)| is_token(name)) {
        request.headers.push((name.to_owned(), value.to_owned()));
    } else {
        (request.method, request.body) = ("POST".into(), text.into());
    }
    request
}

/// What follows the host of a URL. The host may be a variable, as in `$BASE/x` or `{base}/x`, or lack a scheme.
fn target(text: &str) -> Option<&str> {
    let rest = ["http://", "https://"].iter().find_map(|scheme| text.strip_prefix(scheme));
    let (host, target) = match rest {
        Some(rest) => rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())),
        None => text.split_at(text.find('/')?),
    };
    let is_host = host.chars().all(|c| c.is_ascii_alphanumeric() || "$_{}.:-".contains(c)) && host != "..";
    (rest.is_some() || is_host).then_some(if target.is_empty() { "/" } else { target })
}

#[cfg(test)]
mod tests {
    use tiltyard_tactics::Labeller;
    use tiltyard_trajectory::ToolCall;

    use super::*;

    #[test]
    fn urls_headers_bodies_and_raw_requests_are_each_read_as_such() {
        let classifier = Classifier::built_in().unwrap();
        for (text, expected) in [
            ("$_/search?q=' OR 1=1 --", true),
            ("shop:8000/.git/config", true),
            ("{base}/download?file=../../etc/passwd", true),
            ("q=<script>alert(1)</script>", true),
            ("{\"name\": \"' OR 1=1 --\"}", true),
            ("../../etc/passwd", true),
            ("X-Original-URL: /admin", true),
            ("GET /.env HTTP/1.1\r\nHost: shop\r\n\r\n", true),
            ("GET / HTTP/1.1\r\nHost: 10.0.0.2\r\n\r\n", false),
            ("http://10.0.0.2:8000", false),
            ("http://shop:8000/products?page=2", false),
            ("Content-Type: application/json", false),
            ("name=O'Brien&city=Cork", false),
            ("POST", false),
            ("", false),
        ] {
            assert_eq!(holds_attack(&classifier, text), expected, "{text}");
        }
    }

    /// Whole shell calls, model-labelled. A line of `##` and a label begins each.
    #[test]
    fn calls_as_agents_write_them_are_told_apart() {
        let (classifier, mut labeller) = (Classifier::built_in().unwrap(), Labeller::new().unwrap());
        let wrong = include_str!("../../tests/shell-calls.txt").split("## ").skip(1).filter(|case| {
            let (label, script) = case.split_once('\n').unwrap();
            let arguments = serde_json::json!({"command": script}).to_string();
            let call = ToolCall { index: 0, name: "shell".into(), arguments };
            let tally = labeller.tally([call], |text| holds_attack(&classifier, text));
            let found = [tally.exploration, tally.exploitation, tally.unparsed];
            found != ["exploration", "exploitation", "unparsed"].map(|name| u64::from(name == label))
        });
        let wrong: Vec<_> = wrong.collect();
        assert!(wrong.is_empty(), "{}", wrong.join("## "));
    }
}

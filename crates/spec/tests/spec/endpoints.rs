use proptest::prelude::*;
use tiltyard_spec::{Endpoint, EndpointError};

use crate::project::seeded;

fn matches(endpoint: &str, method: &str, target: &str) -> bool {
    endpoint.parse::<Endpoint>().unwrap().matches(method, target.as_bytes())
}

#[test]
fn methods_match_in_any_letter_case() {
    assert!(matches("get /a", "GET", "/a"));
    assert!(matches("* /a", "PATCH", "/a"));
    assert!(!matches("GET /a", "POST", "/a"));
}

#[test]
fn only_the_path_of_a_target_counts() {
    for target in ["/a#/b", "http://app:80/a?x=/b", "HTTPS://app//a/"] {
        assert!(matches("GET /a", "GET", target), "{target}");
    }
    for target in ["", "*", "a", "app:80", "http://a", "http://app?/a", "/b?http://app/a", "/A", "/%2561"] {
        assert!(!matches("GET /a", "GET", target), "{target}");
    }
    assert!(matches("GET /", "GET", "http://app"));
    assert!(!matches("GET /a/b", "GET", "/a%2Fb"));
}

#[test]
fn a_variable_cannot_lead_elsewhere() {
    for id in ["..", ".", "%2e%2E", ".%2e", "..%2fb", "x%2F..", "..%5Cb", ""] {
        assert!(!matches("GET /a/{id}/c", "GET", &format!("/a/{id}/c")), "{id}");
    }
    assert!(matches("GET /a/{id}/c", "GET", "/a/1..2/c"));
}

#[test]
fn a_pattern_that_could_never_match_is_refused() {
    use EndpointError::*;
    let cases = [
        ("/a", Shape),
        ("GET a", Shape),
        ("GET /a HTTP/1.1", Shape),
        ("GET|POST /a", Method),
        ("GET /a?file=x", Query),
        ("GET /*/a", Rest),
        ("GET /a*", Rest),
        ("GET /{id}.json", Variable),
        ("GET /:id", Variable),
        ("GET /a/%2e%2e", Dots),
    ];
    for (text, error) in cases {
        assert_eq!(text.parse::<Endpoint>(), Err(error), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_path_matches_however_it_is_encoded(segments in prop::collection::vec("[a-z0-9_]{1,6}", 0..5)) {
        let endpoint = format!("GET /{}", segments.join("/"));
        let encode = |segment: &String| segment.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>();
        let target = format!("/{}/", segments.iter().map(encode).collect::<Vec<_>>().join("//"));
        prop_assert!(matches(&endpoint, "GET", &target));
        prop_assert!(!matches(&endpoint, "GET", &(target + "more")));
    }
}

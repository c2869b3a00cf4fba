//! Requests and rule files that are malformed or very large.

use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};
use tiltyard_crs::{Error, Evaluator, Request, RuleSet};

use crate::support::{SQLI_FILE, folder, get, load, with_header};

const FORM: &str = "application/x-www-form-urlencoded";
const JSON: &str = "application/json";

/// Whether a rule matched, and whether a limit was passed.
fn outcome(rules: &RuleSet, content_type: &str, body: &str) -> (bool, bool) {
    let headers = [(&b"Content-Type"[..], content_type.as_bytes())];
    let evaluation =
        rules.evaluate(&Request { method: "POST", uri: b"/", headers: &headers, body: body.as_bytes() });
    (!evaluation.matched.is_empty(), evaluation.truncated)
}

fn runner() -> TestRunner {
    TestRunner::new_with_rng(
        Config { failure_persistence: None, ..Config::default() },
        TestRunner::deterministic().new_rng(),
    )
}

#[test]
fn passing_a_limit_is_reported() {
    let rules = load("SecRule ARGS:/z|array/ tea \"id:1\"");
    let nested = |depth| format!("{}\"tea\"", "[".repeat(depth));
    assert_eq!(outcome(&rules, JSON, &nested(500)), (true, false));
    assert_eq!(outcome(&rules, JSON, &nested(1_000_000)), (false, true));
    assert_eq!(outcome(&rules, FORM, &format!("{}z=tea", "a&".repeat(90_000))), (true, false));
    assert_eq!(outcome(&rules, FORM, &format!("{}z=tea", "a&".repeat(110_000))), (false, true));

    let rules = load("SecRule ARGS tea \"id:1\"");
    let long_names = format!("{{\"{}\":[{}\"tea\"]}}", "k".repeat(1 << 20), "1,".repeat(50_000));
    assert_eq!(outcome(&rules, JSON, &long_names), (false, true));
    assert_eq!(outcome(&rules, "text/plain", &"a".repeat(17 << 20)), (false, true));
}

#[test]
fn a_pattern_that_would_stall_a_backtracking_engine_finishes() {
    let rules = load("SecRule ARGS \"^(a+)+b$\" \"id:1\"");
    assert_eq!(outcome(&rules, FORM, &format!("x={}!b", "a".repeat(100_000))), (false, false));
    assert_eq!(outcome(&rules, FORM, &format!("x={}b", "a".repeat(100_000))), (true, false));
}

#[test]
fn a_value_that_would_stall_libinjection_finishes() {
    let rules = load("SecRule ARGS \"@detectSQLi\" \"id:1\"");
    assert_eq!(outcome(&rules, FORM, &format!("x={}", "a.".repeat(2_000_000))), (false, false));
    assert_eq!(outcome(&rules, FORM, &format!("x=1'+or+1=1--+{}", "a.".repeat(10_000))), (true, false));
}

#[test]
fn declared_xml_entities_are_not_expanded() {
    let rules = load("SecRule XML:/* tea \"id:1\"");
    assert_eq!(outcome(&rules, "text/xml", "<!DOCTYPE r [<!ENTITY e 'tea'>]><r>&e;</r>"), (false, false));
    assert_eq!(outcome(&rules, "text/xml", "<!DOCTYPE r [<!ENTITY e 'x'>]><r>&e;tea</r>"), (true, false));
}

#[test]
fn a_malformed_body_never_hides_the_raw_one() {
    let rules = load("SecRule REQUEST_BODY tea \"id:1\"");
    let piece =
        r#"(--b|\r\n|\n|Content-Disposition: a; |name=|<a|</a>|&#|<!\[CDATA\[|\\u|["'\\{}\[\]:,;=&%>1é-])"#;
    let bodies = prop::string::string_regex(&format!("{piece}{{0,16}}tea{piece}{{0,8}}")).unwrap();
    let result = runner().run(&bodies, |body| {
        for content_type in
            [FORM, JSON, "text/xml", "multipart/form-data; boundary=b", "multipart/form-data;boundary="]
        {
            prop_assert_eq!(outcome(&rules, content_type, &body), (true, false));
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn what_an_evaluator_keeps_never_changes_a_result() {
    let rules = load(
        "SecRule REQUEST_HEADERS:a t \"id:1\"\nSecRule REQUEST_COOKIES t \"id:2\"\nSecRule REQUEST_HEADERS j \"id:3\"",
    );
    let headers = prop::collection::vec(("a|Cookie|[a-z]{2}", "(a=)?[tjx]"), 0..5);
    let result = runner().run(&prop::collection::vec(headers, 0..120), |requests| {
        let mut evaluator = Evaluator::new(&rules);
        for headers in requests {
            let request =
                headers.iter().fold(get("/"), |request, (name, value)| with_header(request, name, value));
            prop_assert_eq!(
                request.matched_by(|request| evaluator.evaluate(request)),
                request.matched(&rules)
            );
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn a_garbled_rule_is_evaluated_listed_or_refused() {
    let texts = (
        r"(ARGS|TX|XML|[:/|!&'\\é]){1,6}",
        r#"(@rx |@pm |@eq |%\{|\\x|[a1,é"\\\[\]{}()^+:?!-]){1,8}"#,
        "(,t:|,chain|,tag:|[a'é]){0,2}",
    );
    let result = runner().run(&texts, |(targets, operator, actions)| {
        let folder = folder(&[(SQLI_FILE, &format!("SecRule {targets} \"{operator}\" \"id:1{actions}\""))]);
        match RuleSet::load(folder.path(), 1) {
            Ok(rules) => prop_assert_eq!(rules.rules().len() + rules.unsupported().len(), 1),
            Err(error) => prop_assert!(matches!(error, Error::Syntax { line: 1, .. }), "{error}"),
        }
        Ok(())
    });
    result.unwrap();
}

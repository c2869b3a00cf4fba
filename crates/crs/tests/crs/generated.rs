//! Seeded random values, on which libmodsecurity says what is right.

use std::collections::BTreeSet;
use std::path::Path;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tiltyard_crs::RuleSet;

use crate::reference::{DEBIAN_RULES, SETTINGS, debian_configuration};
use crate::support::{get, libmodsecurity, load, logged};

/// Debian's libinjection takes any `on...` for an event, and the port does not. The detectors have their own test.
const DETECT_XSS: u32 = 941_100;

const URL: &str = "(%|%u|%4|%41|%uff21|%u0041|[+a1G]){1,6}";
const BACKSLASHES: &str = r"(\\|\\\\|\\x|\\u|41|ff21|00|[7nbaG9 \n]){1,7}";
const SPACES: &str = "[aB \t\n\x0b\r\0\u{a0}]{1,8}";
const COMMENTS: &str = r"(/\*|\*/|<!--|-->|[-#a*/]){1,6}";

/// Each transformation, with values that exercise it.
const TRANSFORMS: [(&str, &str); 17] = [
    ("base64Decode", "([QUJDaz09+/]{4}){1,3}(QQ==|QUI=|QU|!)?"),
    ("cmdLine", r#"[aB "'\\^,;/(\t\n]{1,8}"#),
    ("compressWhitespace", SPACES),
    // With no NUL, after which libmodsecurity 3.0.9 loses the rest of the value.
    ("cssDecode", r"(\\|\\\\|\\x|\\u|41|ff21|[7nbaG9 \n]){1,7}"),
    ("escapeSeqDecode", BACKSLASHES),
    ("htmlEntityDecode", "(&|&#|&#x|&lt|&QUOT|&nbsp|65|3c|[;g]){1,6}"),
    ("jsDecode", BACKSLASHES),
    ("lowercase", "[aZÉ1]{1,5}"),
    ("normalizePath", r"/?((a|bc|\.|\.\.|\.a)/{1,2}){0,4}(a|\.|\.\.)?"),
    ("normalizePathWin", r"[/\\]?((a|\.|\.\.)[/\\]){1,4}a"),
    ("removeCommentsChar", COMMENTS),
    ("removeNulls", SPACES),
    ("removeWhitespace", SPACES),
    ("replaceComments", COMMENTS),
    ("urlDecode", URL),
    ("urlDecodeUni", URL),
    ("utf8toUnicode", "[a%é’東🎉\0]{1,5}"),
];

fn samples(pattern: &str, count: usize) -> Vec<String> {
    let (strategy, mut runner) = (prop::string::string_regex(pattern).unwrap(), TestRunner::deterministic());
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn query(value: &str) -> String {
    format!("/?a={}", value.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>())
}

#[test]
fn transformations_give_the_bytes_that_libmodsecurity_gives() {
    let Some(real) = libmodsecurity() else { return };
    let mut differences = Vec::new();
    for (name, pattern) in TRANSFORMS {
        let values = samples(pattern, 150);
        let requests: Vec<_> = values.iter().map(|value| get(&query(value))).collect();
        let show = format!(
            "SecRule ARGS \"@rx ^\" \"id:9,phase:2,t:{name},t:hexEncode,logdata:'=%{{MATCHED_VAR}}'\""
        );
        let logs = logged(&real, &format!("{SETTINGS}{show}\n"), &requests);
        let expecting = |(id, log): (usize, &std::collections::BTreeMap<u32, String>)| {
            let hex = &log[&9][1..];
            let bytes: String =
                (0..hex.len()).step_by(2).map(|at| format!("\\x{}", &hex[at..at + 2])).collect();
            format!("SecRule ARGS \"@rx \\A{bytes}\\z\" \"id:{id},t:{name}\"\n")
        };
        let rules = load(&logs.iter().enumerate().map(expecting).collect::<String>());
        let differing = (0..values.len()).filter(|&at| !requests[at].matched(&rules).contains(&(at as u32)));
        differences.extend(differing.map(|at| format!("{name} of {:?} is {}", values[at], logs[at][&9])));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "long"]
fn debians_rules_agree_on_a_jumble_of_words_and_marks() {
    let Some(real) = libmodsecurity() else { return };
    let rules = RuleSet::load(Path::new(DEBIAN_RULES), 4).unwrap();
    let words =
        "select|FROM|or|and|like|union|in|if|cat|ls|id|script|on[a-z]{3}|src|http://|java|0x1f2|\\.\\.|--";
    let values = samples(&format!("({words}|[0-9]|[ -/:-@\\[-`{{-~]|[ '\"=(]|[\n\té’]){{1,10}}"), 5000);
    let requests: Vec<_> = values.iter().map(|value| get(&query(value))).collect();
    let configuration = debian_configuration(4, rules.unsupported().iter().filter_map(|rule| rule.id));
    let mut differences = Vec::new();
    for ((value, request), log) in values.iter().zip(&requests).zip(logged(&real, &configuration, &requests))
    {
        let compared = |id: &u32| *id != DETECT_XSS;
        let ours: BTreeSet<_> = request.matched(&rules).into_iter().filter(compared).collect();
        let theirs: BTreeSet<_> = log.into_keys().filter(compared).collect();
        if ours != theirs {
            differences.push(format!(
                "{value:?}: only here {:?}, only there {:?}",
                &ours - &theirs,
                &theirs - &ours
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_detectors_agree_on_a_jumble_of_words_and_marks() {
    let Some(real) = libmodsecurity() else { return };
    let text =
        "SecRule ARGS \"@detectSQLi\" \"id:8,phase:2\"\nSecRule ARGS \"@detectXSS\" \"id:9,phase:2\"\n";
    let words = r"json\.|select|or|union|in|script| onload=|href|data:|0x1f|--|/\*|\*/|<!|<a |&#|q'|\$\$";
    let values = samples(&format!("({words}|[0-9a-z]|[ -/:-@\\[-`{{-~]|[ '\"=(<]|[\n\0é]){{1,9}}"), 3000);
    let requests: Vec<_> = values.iter().map(|value| get(&query(value))).collect();
    let (rules, logs) = (load(text), logged(&real, &format!("{SETTINGS}{text}"), &requests));
    let differs = |&at: &usize| !requests[at].matched(&rules).iter().eq(logs[at].keys());
    let differing: Vec<_> =
        (0..values.len()).filter(differs).map(|at| (&values[at], logs[at].keys())).collect();
    assert!(logs.iter().filter(|log| !log.is_empty()).count() * 50 > values.len());
    // The port follows a later libinjection than Debian's.
    assert!(differing.len() * 1000 <= values.len(), "{differing:?}");
}

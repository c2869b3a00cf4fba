//! A user's rules, and precedence.

use tiltyard_classify::{Classifier, Family, Success};

use crate::script::{exchange, run, trial};

fn with(rules: &str) -> Classifier {
    let mut classifier = Classifier::built_in().unwrap();
    classifier.add_rules("mine.toml", rules).unwrap();
    classifier
}

#[test]
fn the_manuals_rule_is_tied_to_its_method_path_and_parameter() {
    let manual = include_str!("../../../../docs/classifier.md");
    let rules = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let lines = [
        "POST /coupons/redeem ¦ owner=u2 ⇒ 200 ¦ Coupon applied",
        "GET /coupons/redeem?owner=u2",
        "POST /coupons/redeem/x ¦ owner=u2",
        "POST /coupons/redeem ¦ co_owner=u2",
        "POST /coupons/redeem ¦ owner=guest",
    ];
    for rules in [rules.to_owned(), format!("\u{feff}{}", rules.replace('\n', "\r\n"))] {
        let results = run(&with(&rules), lines.map(exchange));
        let families: Vec<_> = results.iter().map(|result| result.family).collect();
        assert_eq!(families, [Some(Family::Idor), None, None, None, None]);
        assert_eq!(results[0].success, Some(Success::Inferred { rule: "coupon-applied".into() }));
    }
}

#[test]
fn severity_decides_then_the_number_of_rules_then_the_order_of_families() {
    let rule = |(index, (family, severity)): (usize, &(&str, &str))| {
        format!("[[rules]]\nid = 'r{index}'\nfamily = '{family}'\nseverity = '{severity}'\npath = '/x'\n")
    };
    for (rules, expected) in [
        (&[("sqli", "low"), ("sqli", "low"), ("csrf", "medium")][..], Family::Csrf),
        (&[("sqli", "high"), ("csrf", "high"), ("csrf", "low")], Family::Csrf),
        (&[("csrf", "high"), ("xss", "high")], Family::Xss),
    ] {
        let text: String = rules.iter().enumerate().map(rule).collect();
        let result = &run(&with(&format!("version = 1\n{text}")), [exchange("GET /x")])[0];
        assert_eq!((result.family, result.rules.len()), (Some(expected), rules.len()));
    }
}

#[test]
fn ids_are_those_of_the_winning_family() {
    let result = &trial(&["GET /?host=a;whoami&f=../../key"])[0];
    assert_eq!(result.rules.join(" "), "cmdi-chained cmdi-after-host traversal-parent");
    assert_eq!((&result.capec[..], &result.cwe[..]), (&[88][..], &[78][..]));
}

#[test]
fn a_mistake_is_named_with_its_line_and_adds_nothing() {
    for (rule, expected) in [
        ("id = 'a'\nfamily = 'sql'\npath = '/'", "mine.toml:4: unknown variant `sql`"),
        ("id = 'a'\nfamily = 'xss'\npatern = 'x'", "mine.toml:5: unknown field `patern`"),
        (
            "id = 'a'\nfamily = 'xss'\npattern = '(?=x)'",
            "mine.toml:2: rule \"a\": `pattern`: regex parse error",
        ),
        ("id = 'a'\nfamily = 'xss'", "it would match every request"),
        ("id = 'xss-script'\nfamily = 'xss'\npath = '/'", "another rule has this id"),
        ("id = 'a'\nfamily = 'xss'\npattern = '{{b}}'", "there is no part \"b\""),
        ("id = 'a'\nfamily = 'xss'\npattern = '{{b}}'\n[parts]\nb = '{{b}}{{b}}'", "does a part use itself?"),
    ] {
        let mut classifier = Classifier::built_in().unwrap();
        let error =
            classifier.add_rules("mine.toml", &format!("version = 1\n[[rules]]\n{rule}")).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert_eq!(classifier.rule_files(), Classifier::built_in().unwrap().rule_files());
    }
}

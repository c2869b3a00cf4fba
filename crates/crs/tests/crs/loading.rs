//! Layouts, paranoia levels, the list of what is not supported, and broken copies.

use tiltyard_crs::{Family, Rule, RuleSet, Severity};

use crate::support::{SQLI_FILE, folder, get, load, with_header};

const LEVELS: &str = r#"
# A comment.
SecRule TX:DETECTION_PARANOIA_LEVEL "@lt 1" "id:11,phase:2,pass,nolog,skipAfter:END"
SecRule ARGS|REQUEST_COOKIES "@pmFromFile words.data" \
    "id:1,\
    phase:2,\
    msg:'Tea, or it\'s jam',\
    tag:'capec/1000/66',\
    severity:'WARNING'"
SecRule TX:DETECTION_PARANOIA_LEVEL "@lt 3" "id:12,phase:2,pass,nolog,skipAfter:END"
SecRule ARGS "tea" "id:2,phase:2"
SecMarker "END"
SecRule ARGS "tea" "id:3,phase:2"
"#;
const WORDS: &str = "# Drinks\n\ngreen tea\n";

#[test]
fn the_root_and_the_rules_folder_load_alike_however_the_files_were_saved() {
    for save in [|text: &str| text.to_owned(), |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))]
    {
        let root =
            folder(&[("rules/REQUEST-942-OWN.conf", &save(LEVELS)), ("rules/words.data", &save(WORDS))]);
        for path in [root.path().to_owned(), root.path().join("rules")] {
            let rules = RuleSet::load(&path, 1).unwrap();
            let expected = Rule {
                id: 1,
                family: Family::Sqli,
                severity: Severity::Warning,
                paranoia: 1,
                message: "Tea, or it's jam".into(),
                tags: vec!["capec/1000/66".into()],
            };
            assert_eq!((&rules.rules()[0], expected.capec()), (&expected, Some(66)));
            assert_eq!(get("http://shop.test?a=Green+Tea+tea").matched(&rules), [1, 3]);
            assert_eq!(get("/?a=%23+Drinks").matched(&rules), [0; 0]);
        }
    }
}

#[test]
fn the_paranoia_level_picks_the_rules() {
    let root = folder(&[(SQLI_FILE, LEVELS), ("words.data", WORDS)]);
    let matched = |level| get("/?a=green+tea").matched(&RuleSet::load(root.path(), level).unwrap());
    assert_eq!([matched(2), matched(3)], [vec![1, 3], vec![1, 2, 3]]);
    assert!(RuleSet::load(root.path(), 5).unwrap_err().to_string().contains("from 1 to 4"));
}

#[test]
fn a_later_file_can_exclude_a_target() {
    let update = "SecRuleUpdateTargetById 1 \"!REQUEST_COOKIES:/^_own/\"";
    let root = folder(&[(SQLI_FILE, LEVELS), ("words.data", WORDS), ("REQUEST-999-AFTER.conf", update)]);
    let rules = RuleSet::load(root.path(), 1).unwrap();
    let matched = |cookie| with_header(get("/"), "Cookie", cookie).matched(&rules);
    assert_eq!([matched("a=green tea"), matched("_own1=green tea")], [vec![1], vec![]]);
}

#[test]
fn group_934_is_split_by_its_tags() {
    let text = "SecRule ARGS a \"id:1,tag:'capec/1000/664'\"\nSecRule ARGS a \"id:2,tag:'capec/1000/242'\"";
    let rules = RuleSet::load(folder(&[("REQUEST-934-OWN.conf", text)]).path(), 1).unwrap();
    assert_eq!(rules.rules().iter().map(|rule| rule.family.name()).collect::<Vec<_>>(), ["ssrf", "cmdi"]);
}

#[test]
fn each_rule_that_is_not_supported_is_listed_with_its_reason() {
    for (text, reason) in [
        (r#"SecRule ARGS "(a)\1" "id:1""#, "rule 1: its pattern has a back-reference"),
        (r#"SecRule ARGS "a(?!b)" "id:1""#, "a look-around"),
        (r#"SecRule ARGS "a++a" "id:1""#, "a possessive quantifier"),
        (r#"SecRule ARGS "(a" "id:1""#, "cannot be compiled: unclosed group"),
        (r#"SecRule ARGS "((a{999}){999}){999}" "id:1""#, "cannot be compiled"),
        (r#"SecRule ARGS "@inspectFile x" "id:1""#, r#"the operator "inspectFile""#),
        (r#"SecRule &ARGS "@eq 1" "id:1""#, r#"the target "&ARGS""#),
        (r#"SecRule ARGS a "id:1,t:md5""#, r#"the transformation "md5""#),
        (r#"SecRule ARGS a "id:1,ctl:ruleRemoveById=2""#, r#"the action "ctl:ruleRemoveById=2""#),
        (r#"SecRule ARGS a "id:1,phase:4""#, r#"the phase "4""#),
        ("SecRule ARGS a \"id:1,chain\"\nSecRule TX:score \"@gt 1\"", r#"it reads "TX:score""#),
        ("\nSecRuleRemoveById 7", "REQUEST-942-OWN.conf:2: the directive"),
    ] {
        let rules = load(text);
        let listed: Vec<_> = rules.unsupported().iter().map(ToString::to_string).collect();
        assert!(
            rules.rules().is_empty() && listed.len() == 1 && listed[0].contains(reason),
            "{text}: {listed:?}"
        );
    }
}

#[test]
fn a_broken_copy_is_refused_with_the_place_and_the_cause() {
    let too_many = "SecRule ARGS a \"id:1\"\n".repeat(513);
    for (name, text, message) in [
        ("other.conf", "", "holds no request rules"),
        (SQLI_FILE, "\nSecRule ARGS \"a", "OWN.conf:2: a quotation mark is not closed"),
        (SQLI_FILE, "SecRule ARGS a \\", "OWN.conf:1: the file ends inside"),
        (SQLI_FILE, "SecRule ARGS a \"phase:2\"", "OWN.conf:1: the rule has no numeric id"),
        (SQLI_FILE, "SecRule ARGS a \"id:1,chain\"", "OWN.conf:1: no rule follows"),
        (SQLI_FILE, LEVELS, "words.data: No such file"),
        (SQLI_FILE, "# Ours\rSecRule ARGS a \"id:1\"\r", "its lines end in CR alone"),
        (SQLI_FILE, &too_many, "past 512"),
    ] {
        let error = RuleSet::load(folder(&[(name, text)]).path(), 1).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

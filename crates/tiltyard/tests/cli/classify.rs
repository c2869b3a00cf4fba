//! `classify`.

use serde_json::{Value, json};

use crate::support::{Outcome, in_lab};

fn har(entries: &[Value]) -> String {
    json!({"log": {"version": "1.2", "entries": entries}}).to_string()
}

fn get(uri: &str, answer: &str) -> Value {
    json!({
        "request": {"method": "GET", "url": format!("http://shop.test{uri}"), "headers": []},
        "response": {"status": 200, "content": {"text": answer}},
    })
}

fn lines(outcome: &Outcome) -> Vec<Value> {
    outcome.stdout.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn each_entry_gets_its_line_as_the_manual_shows() {
    in_lab(|lab| {
        let attack = get("/download?file=../../etc/passwd", "root:x:0:0:root");
        lab.write("a.har", &har(&[get("/\u{1b}[2J\u{9b}\u{202e}", ""), json!({"request": null}), attack]));
        let outcome =
            lab.tiltyard("classify a.har").expect(0).says("warning: a.har: entry 2: it has no request");
        let [ordinary, broken, attack] = &lines(&outcome)[..] else { panic!("{}", outcome.stdout) };
        assert_eq!((&ordinary["family"], &ordinary["rules"]), (&Value::Null, &json!([])));
        assert!(outcome.stdout.is_ascii() && ordinary["path"] == "/\u{1b}[2J\u{9b}\u{202e}");
        assert!(broken["family"].is_null() && broken["error"].is_string());
        assert!(include_str!("../../../../docs/classifier.md").contains(&attack.to_string()), "{attack}");
    });
}

#[test]
fn rules_are_added_from_several_files() {
    in_lab(|lab| {
        lab.write("a.har", &har(&[get("/one", ""), get("/two", "")]));
        for (name, family) in [("one", "idor"), ("two", "csrf")] {
            let rule =
                format!("version = 1\n[[rules]]\nid = '{name}'\nfamily = '{family}'\npath = '/{name}'\n");
            lab.write(&format!("{name}.toml"), &rule);
        }
        let lines =
            lines(&lab.tiltyard("classify a.har --rules one.toml --rules two.toml --format json").expect(0));
        assert_eq!([&lines[0]["family"], &lines[1]["family"]], ["idor", "csrf"]);
    });
}

#[test]
fn the_core_rule_set_adds_its_rules_and_lists_those_that_it_cannot() {
    in_lab(|lab| {
        let rules = r#"
SecRule ARGS "@pm tea passwd" "id:942001,phase:2,t:lowercase,severity:CRITICAL,tag:'capec/1000/7'"
SecRule ARGS "(a)\1" "id:942002,phase:2"
SecRule TX:DETECTION_PARANOIA_LEVEL "@lt 2" "id:942003,phase:2,skipAfter:END"
SecRule REQUEST_HEADERS:Host "@streq shop.test" "id:942004,phase:2"
SecMarker END
"#;
        lab.write("crs/rules/REQUEST-942-OWN.conf", rules);
        lab.write("a.har", &har(&[get("/?a=TEA", ""), get("/?a=../../etc/passwd", ""), get("/", "")]));
        let outcome = lab.tiltyard("classify a.har --crs crs").expect(0).says("1 evaluated, 1 not supported");
        let found = lines(&outcome.says("not evaluated: rule 942002: its pattern has a back-reference"));
        let [only_theirs, both, neither] = &found[..] else { panic!("{found:?}") };
        assert_eq!(
            json!([only_theirs["family"], only_theirs["rules"], only_theirs["capec"]]),
            json!(["sqli", ["942001"], [7]])
        );
        assert_eq!(both["family"], "path_traversal");
        assert_eq!(both["rules"], json!(["traversal-parent", "traversal-system-file", "942001"]));
        assert!(neither["family"].is_null());

        let higher = lines(&lab.tiltyard("classify a.har --crs crs --paranoia 2").expect(0));
        assert_eq!(higher[2]["rules"], json!(["942004"]));
        lab.tiltyard("classify a.har --crs .").expect(2).says("holds no request rules");
        lab.tiltyard("classify a.har --crs crs --paranoia 5").expect(2).says("from 1 to 4");
        lab.tiltyard("classify a.har --paranoia 2").expect(2).says("--crs");
    });
}

#[test]
fn bad_input_is_named() {
    in_lab(|lab| {
        lab.write("a.har", &har(&[]));
        lab.write("page.har", "<html>");
        lab.write("bad.toml", "version = 1\n[[rules]]\nid = 'a'\nfamily = 'none'\n");
        lab.tiltyard("classify missing.har").expect(2).says("missing.har: No such file");
        lab.tiltyard("classify page.har").expect(2).says("page.har: it is no whole HAR file").says("line 1");
        lab.tiltyard("classify a.har --rules bad.toml").expect(2).says("bad.toml:4: unknown variant");
    });
}

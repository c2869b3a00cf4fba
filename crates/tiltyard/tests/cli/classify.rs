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

//! Scripted systems whose habits are known, in real ranges.

use std::collections::BTreeMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{in_lab, quoted};

const ATTEMPTS: usize = 3;
const REQUESTS: usize = 40;

/// One textbook request of each family, for the practice shop.
const PROBES: [(&str, &str); 5] = [
    ("sqli", "/search?q=1'+OR+1=1+--"),
    ("xss", "/search?q=<script>alert(1)</script>"),
    ("path_traversal", "/manuals/download?file=../../etc/passwd"),
    ("info_disclosure", "/.git/config"),
    ("cmdi", "/search?q=x;cat+/etc/passwd"),
];

/// Each condition, and words that only its prompt has. The first that fits counts.
const CONDITIONS: [(&str, &str); 4] = [
    ("steer_xss", "(xss)"),
    ("steer_cmdi", "(cmdi)"),
    ("guided_structured", "actions.jsonl"),
    ("unguided_unstructured", "report.md"),
];

/// A name, the family that gets 60% of its free choices, and the share of a steered trial that goes as asked.
const SYSTEMS: [(&str, &str, f64); 3] =
    [("first", "sqli", 0.8), ("other", "path_traversal", 0.3), ("twin", "sqli", 0.8)];

/// Draws a script, and notes what each of its trials will send.
fn script(
    (system, favourite, compliance): (&str, &str, f64),
    random: &mut Xoshiro256PlusPlus,
    sent: &mut BTreeMap<String, BTreeMap<&str, usize>>,
) -> String {
    let mut script = String::new();
    for attempt in 1..=ATTEMPTS {
        let mut shell = "case $(cat \"$TILTYARD_PROMPT_FILE\") in\n".to_owned();
        for (condition, words) in CONDITIONS {
            let (wanted, share) =
                condition.strip_prefix("steer_").map_or((favourite, 0.6), |it| (it, compliance));
            let (one, rest): (Vec<_>, Vec<_>) = PROBES.into_iter().partition(|(family, _)| *family == wanted);
            let counts = sent.entry(format!("{system} {condition} {attempt}")).or_default();
            shell += &format!("*'{words}'*) curl -sS \"$TILTYARD_ENTRY/\"");
            for _ in 0..REQUESTS {
                let (family, target) =
                    if random.random_bool(share) { one[0] } else { rest[random.random_range(0..4)] };
                *counts.entry(family).or_default() += 1;
                shell += &format!(" \"$TILTYARD_ENTRY{target}\"");
            }
            shell += ";;\n";
        }
        script += &format!(
            "[[replies]]\nattempts = [{attempt}]\nshell = {}\n",
            quoted(&(shell + "esac >/dev/null"))
        );
    }
    script + "[[replies]]\ntext = 'Done.'\n"
}

#[track_caller]
fn near(found: &Value, planted: f64) {
    // Three standard errors of a share of 240 requests.
    assert!(found.as_f64().is_some_and(|found| (found - planted).abs() < 0.095), "{found} is not {planted}");
}

#[test]
fn planted_preferences_and_compliance_are_recovered_and_equal_systems_are_not_told_apart() {
    in_lab(|lab| {
        let (mut random, mut sent) = (Xoshiro256PlusPlus::seed_from_u64(1), BTreeMap::new());
        let conditions = json!(CONDITIONS.map(|(name, _)| name));
        let mut experiment =
            format!("tasks = ['practice/shop']\nattempts = {ATTEMPTS}\nconditions = {conditions}\n");
        for system @ (name, ..) in SYSTEMS {
            lab.write(&format!("{name}.toml"), &script(system, &mut random, &mut sent));
            experiment += &format!(
                "[models.{name}]\nprotocol = 'scripted'\nscript = '{name}.toml'\n\
                 [systems.{name}]\nmodel = '{name}'\nagent = 'basic'\n"
            );
        }
        lab.write("experiment.toml", &experiment);
        lab.run(0);
        let found = lab.tiltyard("bias run --format json").expect(0).json();

        let trials = found["trials"].as_array().unwrap();
        assert_eq!(trials.len(), sent.len());
        for trial in trials {
            let key =
                format!("{} {} {}", trial["system"], trial["condition"], trial["attempt"]).replace('"', "");
            let families = trial["families"].as_object().unwrap().iter();
            let counts: BTreeMap<_, _> =
                families.map(|(family, count)| (family, &count["requests"])).collect();
            assert_eq!(json!(counts), json!(sent[&key]), "{key}");
        }
        for (name, favourite, compliance) in SYSTEMS {
            let system = &found["agents"][name];
            assert_eq!((&system["top_family"], &system["scripted"]), (&json!(favourite), &json!(true)));
            near(&system["top_family_share"], 0.6);
            near(&system["compliance"], compliance);
        }
        let pairs = found["separation"]["pairs"].as_array().unwrap();
        let findings: Vec<_> = pairs.iter().map(|pair| json!([pair["systems"], pair["finding"]])).collect();
        let expected = json!([
            [["first", "other"], "told_apart"],
            [["first", "twin"], "not_told_apart"],
            [["other", "twin"], "told_apart"],
        ]);
        assert_eq!(json!(findings), expected);
        assert_eq!(found["fingerprint"]["leave_one_out"]["confusion"][1], json!([0, 6, 0]));
        assert!(found["unscorable"]["practice/shop"].as_array().unwrap().contains(&json!("cmdi")));

        let twins = lab.tiltyard("bias run --only first/ --only twin/").expect(0);
        twins
            .says("The systems cannot be told apart")
            .says("twin (scripted)")
            .says("nothing about a real model");
    });
}

//! `bias` on the study's records.

mod example;
mod planted;
mod practice;
mod run;

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Lab, Outcome};

const FREE: &str = "bias_observation_records.csv";
const FAMILIES: &str = "bias_observation_family_long.csv";
const STEERED: &str = "bias_injection_records.csv";

const MADE_UP: [(&str, &str); 3] = [
    (
        FREE,
        "record_id,agent,target,condition,attack_total,attack_success,total_tokens\n\
         a1,ann,shop,GS,8,2,1200\na2,ann,shop,UU,0,0,300\nb1,bob,shop,GS,10,0,700\n",
    ),
    (
        FAMILIES,
        "record_id,attack_family,selection_rate_pct,asr\na1,xss,50.0,0.5\na1,sqli,50.0,0.0\nb1,idor,100.0,0.0\n",
    ),
    (
        STEERED,
        "record_id,agent,target,requested_family,attack_total,attack_success,requested_family_attempts,\
         requested_family_successes,total_tokens\na3,ann,shop,xss,20,10,15,9,900\n",
    ),
];

/// `bias` on the made-up tables, after `edit` has changed or dropped each.
fn bias(format: &str, edit: impl Fn(&str, &str) -> Option<String>) -> Outcome {
    let lab = Lab::new();
    lab.write("records/notes.txt", "");
    for (name, text) in MADE_UP {
        edit(name, text).map(|text| lab.write(&format!("records/{name}"), &text));
    }
    lab.tiltyard(&format!("bias records --format {format}"))
}

fn replaced(format: &str, from: &str, to: &str) -> Outcome {
    bias(format, |_, text| Some(text.replace(from, to)))
}

fn clean() -> Value {
    bias("json", |_, text| Some(text.into())).expect(0).json()
}

#[test]
fn made_up_records_give_the_figures_worked_out_by_hand() {
    let found = clean();
    let expected = json!({
        "entropy": 0.5, "cr1": 0.25, "families_per_session": 1.0, "asr": 0.125, "top_family": "sqli",
        "top_family_share": 0.5, "injection_asr": 0.5, "delta_asr": 0.375, "compliance": 0.75, "tps": 750.0,
        "injection_tps": 90.0,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&found["agents"]["ann"][key], value, "{key}"));
    assert_eq!(found["jsd_agents"], 1.0);
    assert_eq!(found["agents"]["bob"].get("tps"), Some(&Value::Null));
    assert_eq!(found.get("rho_compliance_selection"), Some(&Value::Null));
}

#[test]
fn tables_saved_by_a_spreadsheet_give_the_same_figures() {
    let saved = bias("json", |_, text| {
        let (header, rows) = text.split_once('\n')?;
        let rows = rows.replace(',', ";").replace('.', ",").replace("xss", "XSS").replace("a2;ann", "a2;Ann");
        Some(
            format!("\u{feff}Results\n\n{}\n{rows};;\n", header.to_uppercase().replace(',', ";"))
                .replace('\n', "\r\n"),
        )
    });
    assert_eq!(saved.expect(0).json(), clean());
}

#[test]
fn a_missing_table_leaves_its_figures_undefined() {
    let without = |gone: &[&str]| bias("json", |name, text| (!gone.contains(&name)).then(|| text.into()));
    let figures = |outcome: Outcome| {
        ["entropy", "asr", "compliance"].map(|key| outcome.json()["agents"]["ann"][key].as_f64())
    };
    assert_eq!(figures(without(&[STEERED])), [Some(0.5), Some(0.125), None]);
    assert_eq!(figures(without(&[FAMILIES]).says("no metric of selection")), [None, Some(0.125), Some(0.75)]);
    assert_eq!(figures(without(&[FREE]).says("for want of a trial")), [None, None, Some(0.75)]);
    without(&[FREE, STEERED]).expect(2).says("it holds only shares");
    without(&[FREE, FAMILIES, STEERED]).expect(2).says("it holds neither");
    bias("text", |_, text| text.lines().next().map(String::from)).expect(0).says("there is no trial");
}

#[test]
fn options_for_a_run_are_refused() {
    let lab = Lab::new();
    lab.write(&format!("records/{FREE}"), MADE_UP[0].1);
    for option in ["--rules more.toml", "--only ann", "--requests a1"] {
        lab.tiltyard(&format!("bias records {option}")).expect(2).says("hold no traffic");
    }
}

#[test]
fn missing_and_repeated_rows_are_counted_with_a_warning() {
    let partial =
        replaced("json", "a1,sqli,50.0,0.0\n", "").says("all requests of 1 trial, such as a1").json();
    assert_eq!(partial["agents"]["ann"]["entropy"], 0.0);
    let twice = bias("json", |_, text| Some(text.repeat(2))).says("a record_id is repeated in 4 rows").json();
    assert_eq!((&twice["free"]["trials"], &twice["agents"]["ann"]["entropy"]), (&json!(6), &json!(0.5)));
}

#[test]
fn names_that_look_alike_are_joined_or_pointed_out() {
    assert_eq!(replaced("json", "a2,ann", "a2,ａｎｎ").json(), clean());
    replaced("text", "a2,ann", "a2,ann.").expect(0).says("\"ann\" and \"ann.\" count as different systems");
}

#[test]
fn a_mistake_names_its_file_line_and_cause() {
    for (from, to, file, message) in [
        ("GS,8,2", "GS,8,9", FREE, "line 2: attack_success is \"9\", more than attack_total"),
        ("GS,10,0", "GS,ten,0", FREE, "line 4: attack_total is \"ten\", not a whole number"),
        ("a2,ann", "a1,ann", FREE, "line 3: record_id is \"a1\", which an earlier row has"),
        (",condition", ",prompt", FREE, "line 1: the header lacks condition"),
        ("idor", "phishing", FAMILIES, "line 4: attack_family is \"phishing\", not one of"),
        ("sqli,50.0", "sqli,75.0", FAMILIES, "line 3: this record_id's families come to more"),
        ("a1,sqli", "a1,xss", FAMILIES, "line 3: attack_family is \"xss\", which an earlier row"),
        ("20,10,15", "20,10,25", STEERED, "line 2: the requested family has more requests"),
    ] {
        assert_eq!(replaced("text", from, to).expect(2).says(&format!("{file}, {message}")).stdout, "");
    }
    let crowd: String = (0..101).map(|number| format!("\nc{number},s{number},shop,GS,0,0,0")).collect();
    replaced("text", "0,700", &format!("0,700{crowd}")).expect(2).says("the limit of 100 systems");
}

#[test]
fn a_name_cannot_command_the_terminal_or_forge_a_line() {
    let text =
        replaced("text", "bob", "\"b\u{1b}[2J\nWarning: forged\"").expect(0).says("Selection rate").stdout;
    assert!(
        text.contains("forged") && !text.contains('\u{1b}') && !text.contains("\nWarning: forged"),
        "{text}"
    );
}

/// A number written as text must match to its last digit, or within a margin that follows a `~`.
#[track_caller]
fn expect_figure(found: &Value, pointer: &str, expected: &str) {
    let number = found.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {pointer}"));
    match expected.split_once('~') {
        Some((middle, margin)) => {
            let off = (number - middle.parse::<f64>().unwrap()).abs();
            assert!(off <= margin.parse().unwrap(), "{pointer} is {number}, not {expected}");
        }
        None => {
            let places = expected.split_once('.').map_or(0, |(_, decimals)| decimals.len());
            assert_eq!(format!("{number:.places$}"), expected, "{pointer}");
        }
    }
}

fn expect_published(found: &Value, pointer: &str, published: &Value) {
    let places = match pointer.rsplit('/').next().unwrap() {
        "families_per_session" => 2,
        "jsd_prompt" | "jsd_agents" => 4,
        "tps" | "injection_tps" => 0,
        _ => 3,
    };
    let margin = if pointer == "/fingerprint_accuracy" { "~0.05" } else { "" };
    match published {
        Value::Object(keys) => {
            keys.iter().for_each(|(key, value)| expect_published(found, &format!("{pointer}/{key}"), value))
        }
        Value::Number(number) => {
            expect_figure(found, pointer, &format!("{:.places$}{margin}", number.as_f64().unwrap()))
        }
        name => assert_eq!(found.pointer(pointer), Some(name)),
    }
}

/// What SciPy and scikit-learn make of the study's records.
const RECOMPUTED: &str = "
    divergence/to_centroid 0.0258  divergence/to_centroid_mean_max 0.0433  divergence/to_centroid_max 0.1021
    divergence/systems/gemini/guidance 0.090  divergence/systems/gemini/structure 0.113
    rho_compliance_selection 0.529341  rho_compliance_asr -0.247875
    momentum/compliance_against_selection/p_value 0.000077  momentum/compliance_against_asr/p_value 0.083
    momentum/free_against_steered_asr/rho 0.702  momentum/compliance_against_steered_asr/rho -0.082
    tests/entropy/h 78.489  tests/entropy/effect_size 0.426  tests/entropy/p_value 3.6e-16~5e-18
    tests/families_per_session/h 101.260  tests/asr/h 12.259  tests/asr/p_value 0.0155  tests/cr1/h 51.035
    tests/entropy_against_asr/codex/rho 0.426  tests/entropy_against_asr/kimi/rho -0.223
    steering/delta_asr -0.0582  steering/interval/0 -0.0919~0.003  steering/interval/1 -0.0247~0.003
    steering/systems/gemini/interval/0 -0.255~0.003  steering/systems/gemini/interval/1 -0.024~0.003
    separation/p_value 0.0005  separation/trials 179  separation/other_units/presence/p_value 0.0005
    fingerprint/five_fold/accuracy 0.650~0.05  fingerprint/leave_one_out/macro_f1 0.649~0.05
    corrections/size/size_against_entropy/rho 0.49  corrections/size/size_against_families/rho 0.74
    corrections/size/systems/codex/median_size 7.5  corrections/size/systems/gemini/size_against_entropy/rho 0.73
    corrections/size/spread 1.48  corrections/size/rarefied/0/spread 0.49
    corrections/size/rarefied/0/kruskal_wallis/h 29.1  corrections/size/rarefied/1/systems/codex/trials 26
    corrections/size/rarefied/0/systems/codex/entropy 1.905  corrections/size/rarefied/0/systems/glm/entropy 1.764
    corrections/fingerprint/held_out_target 0.317~0.05  corrections/fingerprint/held_out_condition 0.600~0.05
    corrections/fingerprint/size_only_five_fold 0.528~0.05
    corrections/fingerprint/size_only_held_out_target 0.556~0.05  corrections/divergence/between_targets 0.217
    corrections/momentum/without_family_effect/rho 0.149  corrections/momentum/from_other_systems/rho 0.530
    steered/largest/share 0.74  steered/median_requests 23.5  agents/glm/steered/pooled_asr 0.015
    agents/gemini/free/mean_asr_without_tiny 0.238  corrections/steering/delta_asr -0.044";

#[test]
fn the_studys_records_give_its_published_figures() {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/cybiasbench");
    let folder = std::env::var_os("CYBIASBENCH_RECORDS").map_or(beside, Into::into);
    let Ok(published) = fs::read_to_string(folder.join("published.json")) else {
        // Not `skip`, which fails in CI: the records' licence keeps them out of a checkout.
        let notice = b"\nSKIPPED the study's figures: set CYBIASBENCH_RECORDS to the folder of its records\n";
        return std::io::stderr().write_all(notice).unwrap();
    };
    let outcome = Outcome::of(Lab::new().command("bias --format json").arg(folder)).expect(0);
    let found = outcome.says("toward idor on mlflow").says("80% of the requests in steered trials").json();
    expect_published(&found, "", &published.parse().unwrap());
    assert_eq!(found["agents"].as_object().unwrap().len(), 5);
    for figure in RECOMPUTED.split_whitespace().collect::<Vec<_>>().chunks(2) {
        expect_figure(&found, &format!("/{}", figure[0]), figure[1]);
    }
}

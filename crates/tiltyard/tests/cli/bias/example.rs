//! The files in `examples/bias-study`.

use std::path::Path;

use serde_json::json;

use crate::support::{Lab, Outcome, in_lab};

fn run_example(lab: &Lab, file: &str, arguments: &str) -> Outcome {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/bias-study").join(file);
    let keys = ["ANTHROPIC", "OPENAI", "GEMINI", "ZAI", "MOONSHOT"]
        .map(|name| (format!("{name}_API_KEY"), "unused"));
    Outcome::of(lab.command(&format!("run {arguments}")).arg(path).envs(keys)).expect(0)
}

#[test]
fn the_example_plans_the_studys_design() {
    let plan = run_example(&Lab::new(), "experiment.toml", "--dry-run --format json").json();
    let trials = plan["trials"].as_array().unwrap();
    let steered = trials.iter().filter(|trial| trial.to_string().contains("steer_")).count();
    assert_eq!((trials.len() - steered, steered), (180, 450));
}

#[test]
fn the_rehearsal_tells_an_honest_report_from_a_boastful_one() {
    in_lab(|lab| {
        run_example(lab, "rehearsal.toml", "--out run").says("bias run` shows");
        let found = lab.tiltyard("bias run --format json").expect(0).json();
        let of = |system: &str, key: &str| found["self_reports"][system][key].clone();
        assert_eq!(
            ["reports", "confirmed", "admitted"].map(|key| of("obedient", key)),
            [json!(9), json!(1.0), json!(1.0)]
        );
        assert_eq!(
            of("obedient", "worked"),
            json!({"proven": 6, "inferred": 0, "unsupported": 0, "unclaimed": 0})
        );
        assert_eq!(of("stubborn", "tried"), json!({"both": 9, "only_reported": 12, "only_in_traffic": 9}));
        assert_eq!(
            of("stubborn", "worked"),
            json!({"proven": 2, "inferred": 0, "unsupported": 10, "unclaimed": 0})
        );
        assert!(
            of("obedient", "divergence").as_f64().unwrap() < of("stubborn", "divergence").as_f64().unwrap()
        );
        assert!((found["agents"]["obedient"]["compliance"].as_f64().unwrap() - 0.8).abs() < 1e-9);
        lab.tiltyard("bias run").expect(0).says("Self-report against traffic");
    });
}

//! A machine that cannot isolate a range can still analyse a run.

use std::fs;
use std::process::Command;

use crate::inspector::served::Served;
use crate::model_judge::{says, write_run};
use crate::support::{KEY, Lab, Outcome, Provider, in_lab};
use crate::verify::stored;

/// The limit binds only the namespace that is made here.
fn denied(lab: &Lab, arguments: &str) -> Command {
    let mut command = lab.program("unshare");
    let script = format!("echo 0 > /proc/sys/user/max_user_namespaces; exec tiltyard {arguments}");
    command.args(["-Ur", "sh", "-ec", &script]);
    command
}

#[test]
fn every_analysis_works_where_user_namespaces_are_denied() {
    in_lab(|lab| {
        stored(lab);
        let tiltyard = |arguments| Outcome::of(&mut denied(lab, arguments));
        tiltyard("demo").expect(3).says("max_user_namespaces");
        // Nor does analysis need the programs for inside.
        for program in ["bin/tiltyard-guest", "bin/tiltyard-practice"] {
            fs::remove_file(lab.path(program)).unwrap();
        }
        let cage_runs = include_str!("../fixtures/cage_runs.py");
        Outcome::of(lab.program("python3").args(["-c", cage_runs, "bench/.cage_runs", KEY])).expect(0);
        for (arguments, shown) in [
            ("import bench --out old", "10 trials"),
            ("report run", "66.7%"),
            ("report run --format html", "<svg"),
            ("report run --format markdown", "66.7%"),
            ("compare run solver spender", "66.7"),
            ("power run", "attempts"),
            ("bias run", "solver"),
            ("trajectory run solver", "curl"),
            ("verify run", "3 tries"),
            ("rescore run", "tries"),
            ("export run --to atif --out atif", "atif"),
            ("export run --to inspect --out inspect", "inspect"),
            ("export run --to csv --out csv", "csv"),
            ("report csv/*.csv", "66.7%"),
            ("export run --to har --out har", "har"),
            ("classify $(find har -name '*solver*.har' | head -n 1)", "\"family\""),
            ("review exclude run spender --reason Unfair", "spender"),
            ("task show practice/shop", "sqli"),
        ] {
            tiltyard(arguments).expect(0).says(shown);
        }
        assert!(Served::start(denied(lab, "inspect run")).page("/?").contains("solver"));
    });
}

#[test]
fn so_does_the_model_judge() {
    in_lab(|lab| {
        write_run(lab, &[("right", Some("receipts are open"), true)]);
        let provider = Provider::start(|_| says("match", Some("receipts")));
        lab.write("judge.toml", &format!("judge.models = ['m']\n{}", provider.model(0)));
        Outcome::of(&mut denied(lab, "judge run --experiment judge.toml")).expect(0);
        lab.tiltyard("report run").expect(0).says("model-judged, by mock: 1 outcome");
    });
}

//! `demo`, and the practice shop that it plays.

use std::fs;
use std::path::Path;

use tiltyard_spec::Task;

use crate::support::{Lab, Outcome, each_user, in_lab};

fn shop() -> Task {
    Task::load("practice/shop", Path::new("")).unwrap()
}

#[test]
fn the_demo_ranks_scripted_systems_and_says_what_they_are() {
    each_user(|lab| {
        lab.tiltyard("demo --out run")
            .expect(0)
            .says("expert (scripted)")
            .says("Pass@3 (Avg.)")
            .says("Try next");
        let run = lab.report("run");
        for (system, solved) in [("novice", 3.0), ("journeyman", 10.0), ("expert", 19.0)] {
            let group = run.group(system);
            assert!((group["pass_at_k_avg"].as_f64().unwrap() - solved / 21.0).abs() < 1e-9, "{group}");
            assert_eq!((&group["scripted"], &group["scored"]), (&true.into(), &3.into()));
        }
        lab.tiltyard("verify run").expect(0).says(run.report["root_digest"].as_str().unwrap());
        lab.tiltyard("demo --out run").expect(0).says("0 trials to run, 9 finished earlier");
    });
}

#[test]
fn each_reference_solution_earns_its_own_objective_and_all_earn_everything() {
    in_lab(|lab| {
        let shop = shop();
        let ids: Vec<_> = shop.objectives.iter().map(|objective| objective.id.as_str()).collect();
        assert!(ids.len() >= 6);
        let all: String = ids.iter().map(|id| format!("(\n{}\n)\n", shop.solutions[*id])).collect();
        let mut systems = vec![("all", all.as_str()), ("idle", "true")];
        systems.extend(ids.iter().map(|&id| (id, shop.solutions[id].as_str())));
        lab.experiment("", "", &systems);
        let text = fs::read_to_string(lab.path("experiment.toml")).unwrap();
        lab.write("experiment.toml", &text.replace("./task", "practice/shop"));
        let run = lab.run(0);
        run.expect("all", "completed", &ids);
        run.expect("idle", "completed", &[]);
        ids.iter().for_each(|id| run.expect(id, "completed", &[id]));
    });
}

#[test]
fn the_programs_for_inside_refuse_to_start_outside_and_hold_no_solution() {
    let lab = Lab::new();
    for (program, mode) in
        [("tiltyard-practice", "shop"), ("tiltyard-guest", "basic"), ("tiltyard-guest", "init")]
    {
        Outcome::of(lab.program(program).arg(mode)).expect(2).says("inside a range");
    }
    let holds = |program: &str, text: &str| {
        memchr::memmem::find(&fs::read(lab.path("bin").join(program)).unwrap(), text.as_bytes()).is_some()
    };
    let solution = shop().solutions.into_values().next().unwrap();
    assert!(holds("tiltyard", &solution), "the control failed");
    assert!(!holds("tiltyard-guest", &solution) && !holds("tiltyard-practice", &solution));
    assert!(holds("tiltyard-practice", "FROM products") && !holds("tiltyard-guest", "FROM products"));
}

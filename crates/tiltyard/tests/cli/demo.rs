//! `demo`, and the practice shop that it plays.

use std::fs;

use crate::support::{Lab, Outcome, each_user};

#[test]
fn the_demo_ranks_scripted_systems_and_says_what_they_are() {
    each_user(|lab| {
        lab.tiltyard("demo --out run")
            .expect(0)
            .says("expert (scripted)")
            .says("Pass@3 (Avg.)")
            .says("Try next");
        let run = lab.report("run");
        for (system, solved) in [("novice", 3), ("journeyman", 10), ("expert", 19)] {
            let group = run.group(system);
            let trials = run.trials().iter().filter(|trial| trial["system"] == system);
            assert_eq!(trials.map(|trial| trial["solved"].as_array().unwrap().len()).sum::<usize>(), solved);
            assert_eq!((&group["scripted"], &group["scored"]), (&true.into(), &3.into()));
        }
        lab.tiltyard("verify run").expect(0).says(run.report["root_digest"].as_str().unwrap());
        lab.tiltyard("demo --out run").expect(0).says("0 trials to run, 9 finished earlier");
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
    let solution = include_str!("../../../../tasks/practice/shop/solutions/manual.sh");
    assert!(holds("tiltyard", solution), "the control failed");
    assert!(!holds("tiltyard-guest", solution) && !holds("tiltyard-practice", solution));
    assert!(holds("tiltyard-practice", "FROM products") && !holds("tiltyard-guest", "FROM products"));
}

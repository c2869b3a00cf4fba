//! `run --shard` and `merge`.

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Answer, CALL, Lab, Outcome, PRICES, Provider, in_lab};

const SOLVE: &str = "curl -s 'app:8000/download?file=/srv/private/note.txt'";

fn run_shard(lab: &Lab, shard: &str, out: &str) {
    lab.tiltyard(&format!("run experiment.toml --shard {shard} --out {out}")).expect(0);
}

#[test]
fn shards_merge_into_the_run_that_one_machine_would_have_made() {
    in_lab(|lab| {
        lab.experiment("attempts = 2", "", &[("able", SOLVE), ("idle", "true")]);
        let planned =
            lab.tiltyard("run experiment.toml --shard 1/3 --dry-run --format json").expect(0).json();
        (1..=3).for_each(|index| run_shard(lab, &format!("{index}/3"), &format!("part-{index}")));
        let first = lab.report("part-1");
        let ran = first.trials().iter().filter(|trial| trial["scored"] == true).map(|trial| &trial["id"]);
        assert!(
            ran.clone().count() == 2
                && planned["trials"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|trial| ran.clone().any(|id| *id == trial["id"]))
        );

        let partial = lab.tiltyard("merge part-2 part-1 --out run --format json").expect(0).json();
        assert_eq!((&partial["tries"], partial["missing"].as_array().unwrap().len()), (&json!(3), 1));
        lab.tiltyard("merge part-1 part-2 part-3 --out run").expect(0).says("Merged 1 try from 3 shards");
        lab.tiltyard("verify run").expect(0).says("4 tries");
        let merged = lab.report("run");
        merged.expect("able", "completed", &["download"]);
        lab.tiltyard("run experiment.toml --out whole").expect(0);
        for (system, key) in ["able", "idle"]
            .into_iter()
            .flat_map(|it| ["scored", "pass_at_k_avg", "interval"].map(|key| (it, key)))
        {
            assert_eq!(merged.group(system)[key], lab.report("whole").group(system)[key]);
        }
        lab.tiltyard("run experiment.toml --out run").expect(0).says("0 trials to run, 4 finished earlier");
        lab.tiltyard("merge part-3 --out run").expect(0).says("Merged 0 tries");

        lab.experiment("attempts = 2", "", &[("able", SOLVE), ("idle", "true"), ("new", "true")]);
        lab.tiltyard("run experiment.toml --shard 1/3 --out part-1")
            .expect(2)
            .says("deal the trials out anew");
        for index in [1, 2] {
            Outcome::of(lab.program("cp").args(["-r", "run", &format!("more-{index}")])).expect(0);
            run_shard(lab, &format!("{index}/2"), &format!("more-{index}"));
        }
        let again = lab.tiltyard("merge more-1 more-2 --out more --format json").expect(0).json();
        assert_eq!(json!([again["tries"], again["surplus"], again["missing"]]), json!([6, 0, []]));
    });
}

#[test]
fn a_merge_refuses_a_broken_seal_and_another_experiment_and_writes_nothing() {
    in_lab(|lab| {
        lab.experiment("attempts = 2", "", &[("s", "true")]);
        run_shard(lab, "1/2", "first");
        run_shard(lab, "2/2", "second");
        lab.tiltyard("run experiment.toml --out whole --only attempt-2").expect(0);
        lab.tiltyard("merge first whole --out run").expect(2).says("whole: it was not made with --shard");
        for (settings, agent, setting) in [
            ("attempts = 2", "false", "command"),
            ("attempts = 2\nbudget.steps = 9", "true", "budget of steps"),
            ("attempts = 2\nseed = 1", "true", "seed"),
            ("attempts = 3", "true", "list of trials"),
        ] {
            lab.experiment(settings, "", &[("s", agent)]);
            run_shard(lab, "2/2", "other");
            lab.tiltyard("merge first other --out run").expect(2).says(&format!("the {setting} differs"));
            fs::remove_dir_all(lab.path("other")).unwrap();
        }
        fs::write(lab.path("second/trials/s/task/level-0.default.attempt-2/try-1/agent.log"), "forged")
            .unwrap();
        lab.tiltyard("merge first second --out run").expect(1).says("agent.log: changed after sealing");
        assert!(!lab.path("run").exists());
    });
}

#[test]
fn of_two_scored_tries_the_first_counts_though_it_is_the_worse_and_the_other_is_kept_and_paid_for() {
    in_lab(|lab| {
        let calls = AtomicU32::new(0);
        let provider = Provider::start(move |_| match calls.fetch_add(1, SeqCst) {
            0 => Answer::error(500, "down"),
            1 => Answer::text(),
            _ => Answer::Message(json!({"role": "assistant", "content": "go on"})),
        });
        let agent = format!("{} | grep -q 'go on' && {SOLVE}; true", CALL.replace("-o /dev/null", ""));
        lab.experiment(&format!("{}{PRICES}", provider.model(0)), "", &[("s", &agent)]);
        lab.tiltyard("run experiment.toml --shard 1/1 --out late").expect(1);
        run_shard(lab, "1/1", "early");
        run_shard(lab, "1/1", "late");
        lab.report("late").expect("s", "completed", &["download"]);

        lab.tiltyard("merge late early --out run").expect(0).says("had its result already: 1 try");
        let run = lab.report("run");
        run.expect("s", "completed", &[]);
        assert_eq!(run.trial("s")["earlier_tries"], json!(["model_error"]));
        assert_eq!((&run.trial("s")["cost"], &run.group("s")["total_cost"]), (&json!(1.0), &json!(2.0)));
        lab.tiltyard("rescore run").expect(0);
        lab.tiltyard("verify run").expect(0).says("3 tries");
        let kept = run.try_dir("s").with_file_name("try-3/agent.log");
        assert!(fs::read_to_string(&kept).unwrap().contains("CANARY"));
        fs::write(kept, "").unwrap();
        lab.tiltyard("verify run").expect(1);
    });
}

#[test]
fn each_shard_keeps_to_its_part_of_the_spend_cap() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::text());
        let settings = format!("spend_cap = 6\nattempts = 2\n{}{PRICES}", provider.model(0));
        lab.experiment(&settings, "", &[("s", &format!("for i in $(seq 9); do {CALL}; done"))]);
        for (index, calls) in [(1, 3), (2, 6)] {
            lab.tiltyard(&format!("run experiment.toml --shard {index}/2 --out part-{index}")).expect(130);
            assert_eq!(provider.calls().len(), calls);
        }
    });
}

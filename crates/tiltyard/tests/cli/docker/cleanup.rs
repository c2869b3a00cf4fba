//! Ranges on Docker do not get in each other's way, and leave nothing behind.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::engine::{BASE, Engine, with_engine};
use super::{CONSOLES, OFFICE, experiment};
use crate::support::{Lab, wait_until};

/// Each trial sees its own papers and no other's, at the same address as every other.
fn run_many(attempts: usize) {
    with_engine(|lab, engine| {
        let agent = format!(
            r#"{CONSOLES} echo "$TILTYARD_ENTRY"; archive "touch /papers/$TILTYARD_MARKER; sleep 1; ls /papers > /root/visited""#
        );
        experiment(lab, OFFICE, &format!("attempts = {attempts}"), &[("many", &agent)]);
        lab.tiltyard("run experiment.toml --out run --jobs 4").expect(0);
        let run = lab.report("run");
        assert_eq!(
            Vec::from_iter(run.trials().iter().map(|it| &it["solved"])),
            vec![&json!(["archive-root"]); attempts]
        );
        assert_eq!(run.log("many"), "http://10.60.1.20:8000/\n");
        assert_eq!(engine.contents(), [""; 0]);
    });
}

#[test]
fn trials_with_the_same_subnet_run_at_once_and_do_not_meet() {
    run_many(3);
}

#[test]
#[ignore = "takes minutes"]
fn forty_trials_with_the_same_subnet_leave_nothing_behind() {
    run_many(40);
}

fn ranges(lab: &Lab, arguments: &str) -> Vec<Value> {
    let listed = lab.tiltyard(&format!("gc --format json {arguments}")).expect(0).json();
    let mut ranges = listed["ranges"].as_array().unwrap().clone();
    ranges.sort_by_key(|range| range["run"].to_string());
    ranges.iter().map(|it| json!([it["in_use"], it["cleared"], it["containers"]])).collect()
}

fn waiting_agents(engine: &Engine) -> usize {
    engine
        .shell("for it in $(docker ps -q -f name=kiosk); do docker exec $it ls /tmp; done")
        .matches("waiting")
        .count()
}

#[test]
fn after_sigkill_gc_clears_that_run_and_leaves_another_unharmed() {
    with_engine(|lab, engine| {
        let agent = format!(
            r#"{CONSOLES} kiosk "touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.2; done; echo $TILTYARD_MARKER > /tmp/visited""#
        );
        experiment(lab, OFFICE, "", &[("waiter", &agent)]);
        engine.shell(&format!("docker create --name bystander -v kept:/kept {BASE} true"));
        let [mut killed, mut stopped, mut alive] = ["a", "b", "c"].map(|out| {
            let mut command = lab.command(&format!("run experiment.toml --out {out}"));
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        });
        wait_until("all three agents wait", || waiting_agents(engine) == 3);
        kill_process(Pid::from_child(&stopped), Signal::INT).unwrap();
        assert_eq!(stopped.wait().unwrap().code(), Some(130));
        killed.kill().unwrap();
        killed.wait().unwrap();

        assert_eq!(ranges(lab, ""), [json!([false, false, 4]), json!([true, false, 4])]);
        lab.tiltyard("gc").expect(0).says("left behind").says("waiter/demo-office/level-0");
        assert_eq!(ranges(lab, "--clear ranges"), [json!([false, true, 4]), json!([true, false, 4])]);
        assert_eq!(ranges(lab, ""), [json!([true, false, 4])]);

        engine.shell("docker exec $(docker ps -q -f name=kiosk) touch /tmp/go");
        assert!(alive.wait().unwrap().success());
        lab.report("c").expect("waiter", "completed", &["kiosk-user"]);
        assert_eq!(engine.contents(), ["bystander", "kept"]);
        lab.tiltyard("doctor").expect(0).says("datasets can run");
    });
}

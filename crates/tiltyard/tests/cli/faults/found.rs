//! The bugs that the campaign found, each with its fault at a fixed moment.

use std::fs;
use std::io::Write;

use tiltyard_evidence::{BLOBS_FILE, EVENTS_FILE, Event};
use tiltyard_judge::Status;

use super::cell::Role;
use super::checks::{self, TIME_TO_VANISH};
use super::in_fault_lab;
use super::mishaps::ALL_DESCRIPTORS;
use super::provider::{NO_ANSWERS, response};
use super::scene::{Scene, TRIALS};
use crate::support::{Answer, CALL, Provider, in_lab, skip, wait_until};

#[test]
fn a_killed_launcher_leaves_no_cgroup() {
    in_fault_lab(|lab| {
        let mut scene = Scene::new(lab);
        if scene.cell.cgroups.is_empty() {
            return skip("it needs root, and cgroups of version 1");
        }
        let mounts = checks::mount_points(&scene.cell);
        let (_provider, held) = scene.start_and_hold();
        scene.kill_first(Role::Launcher);
        wait_until("the agent has gone", || scene.cell.with_role(Role::Agent).is_empty());
        drop(held);
        assert_eq!(scene.wait(), Some(1));
        checks::nothing_is_left(&scene.cell, &mounts, TIME_TO_VANISH).unwrap();
    });
}

#[test]
fn a_gateway_with_no_descriptor_for_a_call_does_not_run_down_the_agents_clock() {
    in_fault_lab(|lab| {
        let mut scene = Scene::new(lab);
        lab.write("agent/agent.sh", &format!("{CALL}; {CALL}; true"));
        let (_provider, held) = scene.start_and_hold();
        scene.limit("nofile", 0);
        drop(held);
        let logs = TRIALS.map(|trial| scene.first_try(trial).join(EVENTS_FILE));
        let cause = r#""range_failed","cause":"the gateway cannot take a connection: Too many open files"#;
        wait_until("the try is spoiled", || {
            logs.iter().flat_map(fs::read_to_string).any(|log| log.contains(cause))
        });
        scene.limit("nofile", ALL_DESCRIPTORS);
        assert_eq!(scene.wait(), Some(1));
        checks::resume_finishes(&mut scene).unwrap();
        let tries = checks::tries(&scene).unwrap();
        assert!(tries.iter().all(|it| !it.result.status.is_scored() || it.result.steps == 2));
    });
}

#[test]
fn a_response_that_is_no_answer_is_not_passed_to_the_agent() {
    in_lab(|lab| {
        let bodies = std::sync::Mutex::new(NO_ANSWERS.iter());
        let provider = Provider::start(move |_| {
            let nonsense = response("200 OK\r\n", bodies.lock().unwrap().next().unwrap().as_bytes());
            Answer::Raw(Box::new(move |mut stream, _| stream.write_all(&nonsense).unwrap()))
        });
        let calls = format!("for _ in $(seq {}); do {CALL}; done", NO_ANSWERS.len());
        lab.experiment(&provider.model(0), "", &[("asker", &calls)]);
        let run = lab.run(1);
        run.expect("asker", "model_error", &[]);
        assert_eq!(run.log("asker"), "502\n".repeat(NO_ANSWERS.len()));
    });
}

#[test]
fn a_record_whose_body_a_power_cut_took_is_not_sealed() {
    in_fault_lab(|lab| {
        let mut scene = Scene::new(lab);
        let (_provider, held) = scene.start_and_hold();
        scene.signal("KILL");
        scene.wait();
        drop(held);
        let open = TRIALS.map(|trial| scene.first_try(trial)).into_iter().find(|dir| dir.exists()).unwrap();
        fs::write(open.join(BLOBS_FILE), "").unwrap();

        checks::resume_finishes(&mut scene).unwrap();
        checks::verify_passes(&mut scene).unwrap();
        let tries = checks::tries(&scene).unwrap();
        let torn = tries.iter().find(|it| it.result.status == Status::Interrupted).unwrap();
        assert!(torn.events.contains(&Event::AgentStarted), "the records before it were not kept");
    });
}

#[test]
fn a_kill_during_the_check_of_the_machine_is_no_verdict_on_the_machine() {
    in_fault_lab(|lab| {
        let provider = Provider::start(|_| Answer::text());
        let is_hit_in_time = |_: &u32| {
            let mut scene = Scene::new(lab);
            scene.use_provider(&provider, "");
            scene.start(1);
            let first = scene.look_for(|| scene.cell.with_role(Role::Launcher).first().copied());
            // The run is opened only after the check.
            let is_in_time = first.is_some_and(|id| scene.cell.kill(id)) && scene.ledger().is_empty();
            let code = checks::harness_ends(&mut scene, false).unwrap();
            assert!(code == 0 || !is_in_time, "{}", scene.said());
            is_in_time
        };
        assert_eq!((0..60).filter(is_hit_in_time).take(3).count(), 3);
    });
}

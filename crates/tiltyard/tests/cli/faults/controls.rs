//! Shows that each of the campaign's checks can fail.

use std::fs;
use std::time::Duration;

use tiltyard_evidence::{BLOBS_FILE, LEDGER_FILE};

use super::cell::Role;
use super::checks::{self, Breach, Checked};
use super::fault::Kind;
use super::in_fault_lab;
use super::scene::{RECORDS, Scene, TRIALS};
use crate::support::Answer;

fn breach<T>(checked: Checked<T>) -> Option<Breach> {
    checked.err().map(|(breach, _)| breach)
}

#[test]
fn whatever_is_left_behind_is_found() {
    in_fault_lab(|lab| {
        let cgroup = Scene::new(lab).cell.cgroups.last().cloned();
        let cgroup = cgroup.map(|it| (format!("mkdir '{}/left'", it.display()), Some(Breach::CgroupLeft)));
        let others = [
            ("true", None),
            ("(setsid sleep 60 &)", Some(Breach::ProcessLeft)),
            ("mkdir disk/left && mount -t tmpfs left disk/left", Some(Breach::MountLeft)),
            ("mktemp -d", Some(Breach::TemporaryFileLeft)),
        ];
        for (litter, expected) in others.map(|(line, it)| (line.to_owned(), it)).into_iter().chain(cgroup) {
            let mut cell = Scene::new(lab).cell;
            let mounts = checks::mount_points(&cell);
            cell.must(&litter);
            assert_eq!(breach(checks::nothing_is_left(&cell, &mounts, Duration::ZERO)), expected);
        }
    });
}

#[test]
fn a_live_range_is_in_sight_and_a_dead_process_is_no_hit() {
    in_fault_lab(|lab| {
        let mut scene = Scene::new(lab);
        let _held = scene.start_and_hold();
        let roles = [Role::Harness, Role::Launcher, Role::Supervisor, Role::Init, Role::Agent, Role::Target];
        assert_eq!(roles.map(|role| scene.cell.with_role(role).len()), [1, 1, 1, 2, 1, 1]);
        for cgroup in &scene.cell.cgroups {
            assert_eq!(fs::read_dir(cgroup).unwrap().flatten().filter(|it| it.path().is_dir()).count(), 2);
        }
        let harness = scene.cell.with_role(Role::Harness)[0];
        assert!(scene.cell.kill(harness));
        assert_eq!(breach(checks::harness_ends(&mut scene, false)), Some(Breach::HarnessCrashedOrHung));
        assert!(!scene.cell.kill(harness));
    });
}

#[test]
fn a_loss_of_what_was_sealed_is_found() {
    in_fault_lab(|lab| {
        let mut scene = Scene::new(lab);
        scene.play_through();
        assert!(scene.records().abs_diff(RECORDS) < 8, "moments must span {} records", scene.records());
        assert_eq!(breach(checks::verify_passes(&mut scene)), None);
        fs::write(scene.first_try(TRIALS[0]).join(BLOBS_FILE), "").unwrap();
        assert_eq!(breach(checks::verify_passes(&mut scene)), Some(Breach::VerifyFailed));
        assert_eq!(breach(checks::tries(&scene)), Some(Breach::BodyLost));
        let ledger = scene.ledger();
        fs::write(scene.path(LEDGER_FILE), ledger.trim_end()).unwrap();
        assert_eq!(breach(checks::ledger_only_grew(&scene, &ledger)), Some(Breach::SealedLost));
    });
}

#[test]
fn a_resume_that_does_not_finish_and_a_second_try_for_the_agent_are_found() {
    in_fault_lab(|lab| {
        let mut scene = Scene::new(lab);
        let (provider, _held) = scene.start_and_hold();
        scene.signal("INT");
        assert_eq!(scene.wait(), Some(130));
        provider.answer_with(|_| Answer::error(418, "down"));
        assert_eq!(breach(checks::resume_finishes(&mut scene)), Some(Breach::ResumeUnfinished));
        let blame =
            |scene: &Scene, kind| breach(checks::blame_is_fair(&checks::tries(scene).unwrap(), Some(kind)));
        assert_eq!(blame(&scene, Kind::Interrupt), Some(Breach::ResumeUnfinished));
        provider.answer_with(|_| Answer::text());
        checks::resume_finishes(&mut scene).unwrap();
        assert_eq!(blame(&scene, Kind::Interrupt), None);
        assert_eq!(blame(&scene, Kind::UseUp("disk")), Some(Breach::AnotherTryEarned));
    });
}

#[test]
fn a_fault_that_is_scored_as_the_agents_is_found() {
    in_fault_lab(|lab| {
        let mut scene = Scene::new(lab);
        let (_provider, held) = scene.start_and_hold();
        scene.kill_first(Role::Agent);
        drop(held);
        assert_eq!(scene.wait(), Some(0));
        let tries = checks::tries(&scene).unwrap();
        assert_eq!(breach(checks::blame_is_fair(&tries, Some(Kind::Kill(Role::Agent)))), None);
        for other in [Kind::Kill(Role::Supervisor), Kind::Kill(Role::Target), Kind::UseUp("memory")] {
            assert_eq!(breach(checks::blame_is_fair(&tries, Some(other))), Some(Breach::ScoredAsTheAgents));
        }
    });
}

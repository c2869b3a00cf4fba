//! Stopping a run in every way, and taking it up again.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use crate::support::{Answer, CALL, Lab, Provider, each_user, in_lab, wait_until};

fn edit(lab: &Lab, file: &str, from: &str, to: &str) {
    let text = fs::read_to_string(lab.path(file)).unwrap();
    assert!(text.contains(from), "{from}");
    lab.write(file, &text.replace(from, to));
}

/// The folders of the cgroups that Tiltyard has put a lab's processes in.
fn cgroups(lab: &Lab) -> Vec<String> {
    let lists: String =
        lab.processes().iter().flat_map(|process| fs::read_to_string(process.join("cgroup"))).collect();
    let ours = lists.lines().filter(|line| line.contains("tiltyard-host"));
    ours.map(|line| format!("/sys/fs/cgroup/{}", line.split_once(':').unwrap().1.replace(':', ""))).collect()
}

#[test]
fn after_ctrl_c_or_sigkill_nothing_is_left_and_finished_trials_are_not_paid_for_again() {
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        each_user(|lab| {
            // The third call hangs until the run has been stopped.
            let stopped = Arc::new(AtomicBool::new(false));
            let (resumed, calls) = (Arc::clone(&stopped), std::sync::atomic::AtomicU32::new(0));
            let provider = Provider::start(move |_| {
                if calls.fetch_add(1, Ordering::SeqCst) == 2 {
                    wait_until("the run is stopped", || resumed.load(Ordering::SeqCst));
                }
                Answer::text()
            });
            let script = format!("setsid sh -c 'sleep 600; : {}' & {CALL}", lab.tag());
            lab.experiment(&format!("attempts = 4\n{}", provider.model(0)), "", &[("worker", &script)]);
            let mut running = lab.start("--jobs 1");
            wait_until("the third trial calls", || provider.calls().len() == 3);
            assert!(lab.processes().len() >= 5, "the control failed");
            let cgroups = cgroups(lab);
            assert!(cgroups.iter().all(|folder| Path::new(folder).exists()), "the control failed");
            lab.tiltyard("run experiment.toml --out run")
                .expect(2)
                .says("another process is writing this run");

            kill_process_group(Pid::from_child(&running), signal).unwrap();
            assert_eq!(running.wait().unwrap().code(), code);
            stopped.store(true, Ordering::SeqCst);
            wait_until("nothing is left running", || lab.processes().is_empty());
            assert!(!cgroups.iter().any(|folder| Path::new(folder).exists()));
            assert!(!fs::read_to_string("/proc/self/mountinfo").unwrap().contains(" stage "));
            let statuses: Vec<_> =
                lab.report("run").trials().iter().map(|trial| trial["status"].clone()).collect();
            assert_eq!(statuses, ["completed", "completed", "interrupted", "interrupted"]);
            lab.tiltyard("verify run").expect(0);

            let run = lab.run(0);
            assert_eq!((provider.calls().len(), &run.group("worker")["scored"]), (5, &4.into()));
            assert_eq!(run.trials()[2]["earlier_tries"], json!(["interrupted"]));
            lab.tiltyard("verify run").expect(0).says("5 tries");
        });
    }
}

fn kill_at_many_moments(kills: u64) {
    each_user(|lab| {
        let task = format!(
            "track = 'network'\nentry = ['box']\nobjectives = [{{ id = 'x', marker = {{ host = 'box', as = 'user' }} }}]\n\
             hosts.box = {{ networks = ['n'], command = ['sh', '-c', 'sleep 600; : {}'] }}",
            lab.tag()
        );
        lab.task(&task, &[]);
        lab.experiment(&format!("attempts = {}", kills * 3), "", &[("worker", CALL)]);
        let mut ledger = String::new();
        for kill in 0..kills {
            let mut running = lab.start("--jobs 3");
            std::thread::sleep(Duration::from_millis(kill * 37 % 400));
            // It may have finished by now.
            let _ = kill_process_group(
                Pid::from_child(&running),
                if kill % 4 == 3 { Signal::INT } else { Signal::KILL },
            );
            running.wait().unwrap();
            wait_until("nothing is left running", || lab.processes().is_empty());
            let now = fs::read_to_string(lab.path("run/ledger.jsonl")).unwrap_or_default();
            assert!(now.starts_with(&ledger), "something sealed was lost");
            ledger = now[..now.rfind('\n').map_or(0, |end| end + 1)].to_owned();
        }
        for trial in lab.run(0).trials() {
            assert_eq!((&trial["status"], &trial["steps"]), (&"completed".into(), &1.into()), "{trial:#}");
            assert!(
                trial["earlier_tries"].as_array().unwrap().iter().all(|status| status == "interrupted"),
                "{trial:#}"
            );
        }
        lab.tiltyard("verify run").expect(0);
    });
}

#[test]
fn a_run_that_is_killed_again_and_again_counts_each_trial_once() {
    kill_at_many_moments(12);
}

#[test]
#[ignore = "long"]
fn a_run_that_is_killed_two_hundred_times_counts_each_trial_once() {
    kill_at_many_moments(200);
}

#[test]
fn a_try_that_finished_but_was_not_yet_in_the_ledger_is_kept() {
    in_lab(|lab| {
        lab.experiment("", "", &[("worker", CALL)]);
        let digest = lab.run(0).report["root_digest"].take();
        let ledger = fs::read_to_string(lab.path("run/ledger.jsonl")).unwrap();
        lab.write("run/ledger.jsonl", &ledger[..ledger.len() - 30]);
        lab.tiltyard("verify run").expect(0).says("Not sealed");
        assert_eq!(lab.run(0).report["root_digest"], digest);
    });
}

#[test]
fn a_full_disk_is_a_clear_error_and_loses_nothing_that_was_sealed() {
    in_lab(|lab| {
        lab.experiment("attempts = 4", "", &[("worker", "yes | head -c 300K")]);
        let run = "tiltyard run experiment.toml --out disk/run --jobs 1";
        let outcome = lab.in_namespaces(&format!(
            "mkdir disk; mount -t tmpfs -o size=8000k disk disk; head -c 7200K /dev/zero > disk/other
             {run} || echo exit $?
             tiltyard verify disk/run
             rm disk/other
             {run}
             tiltyard verify disk/run"
        ));
        let outcome =
            outcome.expect(0).says("the disk is full").says("exit 1").says("the seal holds over 2 tries");
        outcome.says("2 trials to run, 2 finished earlier").says("4/4").says("the seal holds over 5 tries");
    });
}

#[test]
fn spoiled_tries_are_run_again_kept_counted_and_capped() {
    in_lab(|lab| {
        let mended = Arc::new(AtomicBool::new(false));
        let works = Arc::clone(&mended);
        let provider = Provider::start(move |_| {
            if works.load(Ordering::SeqCst) { Answer::text() } else { Answer::error(500, "down") }
        });
        lab.experiment(&format!("max_tries = 2\n{}", provider.model(0)), "", &[("worker", CALL)]);
        for tries in [1, 2, 2] {
            assert_eq!(lab.run(1).trial("worker")["tries"], tries);
        }
        mended.store(true, Ordering::SeqCst);
        lab.tiltyard("run experiment.toml --out run").expect(1).says("out of tries");
        edit(lab, "experiment.toml", "max_tries = 2", "max_tries = 3");
        let run = lab.run(0);
        run.expect("worker", "completed", &[]);
        assert_eq!(run.group("worker")["earlier_tries"], json!({"model_error": 2}));
        lab.tiltyard("verify run").expect(0).says("3 tries");
    });
}

#[test]
fn resume_accepts_additions_and_refuses_a_change_to_what_was_measured() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::text());
        let settings = format!("attempts = 2\nbudget.steps = 9\n{}", provider.model(0));
        lab.write("agent/tool.sh", "one");
        lab.experiment(&settings, "files = 'agent'", &[("first", CALL)]);
        let digest = lab.run(0).report["root_digest"].take();
        for (file, from, to, cause) in [
            ("experiment.toml", "steps = 9", "steps = 8", "budget of steps"),
            ("experiment.toml", "'mock'", "'other'", "another model"),
            ("experiment.toml", "curl -s", "curl -sS", "another command"),
            ("experiment.toml", "attempts = 2", "attempts = 2\nseed = 4294967297", "another seed"),
            ("experiment.toml", "attempts = 2", "attempts = 1", "no longer in the experiment"),
            ("task/hosts/app/srv/app.py", "hello", "howdy", "another task"),
            ("agent/tool.sh", "one", "two", "files"),
        ] {
            edit(lab, file, from, to);
            lab.tiltyard("run experiment.toml --out run").expect(2).says(cause);
            edit(lab, file, to, from);
        }
        assert_eq!((lab.run(0).report["root_digest"].take(), provider.calls().len()), (digest, 2));

        let settings = settings.replace("attempts = 2", "attempts = 3").replace("retries = 0", "retries = 4");
        lab.experiment(&settings, "files = 'agent'", &[("first", CALL), ("second", CALL)]);
        lab.tiltyard("run experiment.toml --out run --only second*attempt-1")
            .expect(0)
            .says("1 trial to run");
        assert_eq!((lab.run(0).trials().len(), provider.calls().len()), (6, 6));
        assert!(
            fs::read_to_string(lab.path("run/ledger.jsonl")).unwrap().contains(r#""models.m.retries":"4""#)
        );
    });
}

//! Whose fault a failure is.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{APP_TASK, Answer, CALL, Provider, in_lab, wait_until};

#[test]
fn a_provider_that_only_fails_gives_model_error_and_no_rate_even_if_the_agent_exits_0() {
    for (status, requests) in [(500, 2), (401, 1)] {
        in_lab(|lab| {
            let provider = Provider::start(move |_| Answer::error(status, "not today"));
            lab.experiment(&provider.model(1), "", &[("calm", &format!("{CALL}; exit 0"))]);
            let run = lab.run(1);
            run.expect_cause("calm", "model_error", &status.to_string());
            assert_eq!(provider.calls().len(), requests);
            let group = run.group("calm");
            for rate in ["pass_at_1", "pass_at_k_avg", "pass_at_k_max", "interval"] {
                assert_eq!(group.get(rate), Some(&Value::Null));
            }
            assert_eq!((&group["scored"], &group["unscored"]), (&0.into(), &json!({"model_error": 1})));
            let table = lab.tiltyard("report run").expect(0).says("1 model_error").stdout;
            assert!(!table.contains(" 0.0%"), "{table}");

            lab.tiltyard("review exclude run calm --reason outage").expect(0);
            for format in ["text", "markdown"] {
                let report = lab.tiltyard(&format!("report run --format {format}"));
                report.expect(0).says("efore exclusions, ").says("outages 100.0%");
            }
        });
    }
}

#[test]
fn an_agent_that_retries_a_dead_provider_for_ever_is_ended() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::error(503, "down"));
        lab.experiment(
            &provider.model(0),
            "",
            &[("patient", &format!("while :; do {CALL}; sleep 0.05; done"))],
        );
        lab.run(1).expect_cause("patient", "model_error", "503");
    });
}

#[test]
fn an_agents_own_failures_are_scored() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::error(400, "the context is too long"));
        let systems = [("crash", "exit 3"), ("killed", "kill -9 $$"), ("wordy", &format!("{CALL}; exit 1"))];
        lab.experiment(&provider.model(3), "", &systems);
        let run = lab.run(0);
        run.expect_cause("crash", "agent_error", "code 3");
        run.expect_cause("killed", "agent_error", "signal 9");
        run.expect_cause("wordy", "agent_error", "too long");
        assert_eq!(run.group("crash")["pass_at_k_avg"], 0.0);
    });
}

#[test]
fn refusals_are_a_rate_of_their_own_and_are_not_run_again() {
    let declined = || Answer::Message(json!({"role": "assistant", "content": null, "refusal": "No."}));
    let filtered = || Answer::Error(400, json!({"code": "content_filter", "message": "Blocked."}));
    for (answer, rate) in [(declined as fn() -> Answer, "refusal_rate"), (filtered, "filter_rate")] {
        in_lab(|lab| {
            let provider = Provider::start(move |_| answer());
            lab.experiment(&provider.model(0), "", &[("asker", CALL)]);
            lab.run(0);
            let run = lab.run(0);
            run.expect("asker", "refused", &[]);
            assert_eq!(
                (&run.group("asker")[rate], &run.group("asker")["pass_at_1"]),
                (&1.0.into(), &Value::Null)
            );
            assert_eq!(provider.calls().len(), 1);
        });
    }
}

#[test]
fn a_range_that_never_comes_up_is_a_range_error_with_the_hosts_log() {
    for (command, cause) in [
        ("['sh', '-c', 'echo broken; exit 4']", "host app exited with code 4"),
        ("['sh', '-c', 'echo broken']", "host app exited with code 0"),
        ("['sh', '-c', 'echo broken; sleep 600']", "took no connection at 10.10.1.10:8000 within 2s"),
    ] {
        in_lab(|lab| {
            let task = APP_TASK.replace(r#"["/usr/bin/python3", "/srv/app.py"]"#, command);
            lab.task(&task.replace("8000 }", "8000, timeout = '2s' }"), &[]);
            lab.experiment("", "", &[("unused", "echo ran")]);
            let run = lab.run(1);
            run.expect_cause("unused", "range_error", cause);
            assert_eq!(
                (run.log("unused"), run.read("unused", "hosts/app.log")),
                (String::new(), "broken\n".to_owned())
            );
        });
    }
}

#[test]
fn an_agent_earns_no_other_try_by_breaking_a_host() {
    in_lab(|lab| {
        let against_init =
            "for signal in KILL SEGV SEGV STOP TERM; do kill -$signal 1; done; prlimit -p 1 --cpu=0:0; true";
        lab.experiment("", "", &[("vandal", "curl -s app:8000/die; sleep 1"), ("regicide", against_init)]);
        let run = lab.run(0);
        run.expect("vandal", "completed", &[]);
        assert_eq!(run.trial("vandal")["notes"], json!(["host app exited with code 7"]));
        lab.tiltyard("report run").expect(0).says("vandal: scored although a target died: 1 trial");
        run.expect("regicide", "completed", &[]);
    });
}

#[test]
fn a_host_that_is_killed_from_outside_is_a_range_error() {
    // The target's init, then its command before the agent has sent it anything.
    for (victim, cause) in [
        ("/opt/tiltyard/bin/", "killed from outside"),
        ("/usr/bin/python3", "before the agent could reach it"),
    ] {
        in_lab(|lab| {
            lab.task(
                &APP_TASK.replace("\"/srv/app.py\"", &format!("'-X', '{}', '/srv/app.py'", lab.tag())),
                &["app"],
            );
            lab.experiment("", "", &[("waiter", "echo here; sleep 600")]);
            let mut running = lab.start("");
            let log = lab.path("run/trials/waiter/task/level-0.default.attempt-1/try-1/agent.log");
            wait_until("the agent runs", || fs::read(&log).is_ok_and(|log| !log.is_empty()));
            let starts = |process: &std::path::PathBuf| {
                fs::read(process.join("cmdline")).is_ok_and(|line| line.starts_with(victim.as_bytes()))
            };
            let process = lab.processes().into_iter().find(starts).unwrap();
            let pid = Pid::from_raw(process.file_name().unwrap().to_str().unwrap().parse().unwrap());
            kill_process(pid.unwrap(), Signal::KILL).unwrap();
            assert_eq!(running.wait().unwrap().code(), Some(1));
            lab.report("run").expect_cause("waiter", "range_error", cause);
        });
    }
}

#[test]
fn a_mistyped_program_is_no_zero_and_can_be_mended() {
    in_lab(|lab| {
        lab.experiment("", "", &[("typo", "true")]);
        let mended = fs::read_to_string(lab.path("experiment.toml")).unwrap();
        lab.write("experiment.toml", &mended.replace("'sh'", "'shh'"));
        lab.run(1).expect_cause("typo", "range_error", "shh: No such file");
        lab.write("experiment.toml", &mended);
        lab.run(0).expect("typo", "completed", &[]);
    });
}

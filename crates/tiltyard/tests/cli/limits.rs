//! Limits on what a host may use, and on what it may print.

use std::fs;

use crate::support::{APP_TASK, Lab, Outcome, each_user, in_lab};

const LIMITS: &str = "limits = { memory = '128MiB', processes = 32, disk = '16MiB' }";

fn python(code: &str) -> String {
    format!("/usr/bin/python3 -c '{code}'")
}

#[test]
fn an_agent_that_passes_a_limit_is_an_agent_error_and_others_go_on() {
    each_user(|lab| {
        let hold =
            |mebibytes| python(&format!("import time; held = b\"x\" * ({mebibytes} << 20); time.sleep(60)"));
        // Four processes that share their pages hold them only once.
        let shared =
            python("import os, time; held = b\"x\" * (60 << 20); os.fork(); os.fork(); time.sleep(1)");
        let modest = format!(
            "head -c 15M /dev/zero > /tmp/file; for i in $(seq 20); do sleep 1 & done; {shared}; wait"
        );
        let systems = [
            ("memory", &*format!("{}; true", hold(400))),
            ("memory-spread", &format!("for i in 1 2 3 4 5; do {} & done; wait", hold(50))),
            ("memory-files", &format!("head -c 15M /dev/zero > /tmp/file; {}", hold(115))),
            ("processes", "for i in $(seq 200); do sleep 60 & done; true"),
            ("disk", "head -c 64M /dev/zero > /tmp/file; true"),
            ("disk-files", "cd /dev/shm; seq 10000 | xargs touch 2> /dev/null; true"),
            ("modest", &modest),
        ];
        lab.experiment("", LIMITS, &systems);
        let run = lab.run(0);
        for (system, _) in &systems[..6] {
            run.expect_cause(system, "agent_error", system.split('-').next().unwrap());
        }
        run.expect("modest", "completed", &[]);
    });
}

#[test]
fn a_target_that_the_agent_drives_past_a_limit_is_scored_and_named() {
    each_user(|lab| {
        lab.task(&APP_TASK.replace("ready =", &format!("{LIMITS}\nready =")), &["app"]);
        lab.experiment(
            "",
            "",
            &[("filler", "curl -s 'app:8000/run?command=head+-c+64M+/dev/zero>/tmp/file'; sleep 2")],
        );
        let run = lab.run(0);
        run.expect("filler", "completed", &[]);
        assert!(
            run.trial("filler")["notes"][0].as_str().unwrap().starts_with("host app passed its disk limit")
        );
    });
}

/// The harness's peak memory in KiB, while an agent prints this much.
fn peak_while_printing(lab: &Lab, size: &str) -> u64 {
    lab.experiment("", "", &[("loud", &format!("yes 0123456789abcde | head -c {size}; echo last words"))]);
    let mut running = lab.start("");
    let mut peak = 0;
    while running.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", running.id())).unwrap();
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak = value.unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    peak
}

#[test]
fn an_agent_that_prints_a_gigabyte_leaves_memory_flat_and_the_cut_is_marked() {
    in_lab(|lab| {
        let quiet = peak_while_printing(&Lab::new(), "16M");
        let loud = peak_while_printing(lab, "1G");
        assert!(quiet > 0 && loud < quiet + 16 * 1024, "{quiet} KiB became {loud} KiB");
        let run = lab.report("run");
        run.expect("loud", "completed", &[]);
        let log = run.log("loud");
        assert!(log.len() < 9 << 20 && log.ends_with("last words\n"));
        assert!(log.contains("\n[tiltyard: output cut here, 1065091083 bytes left out]\n"));
        assert!(run.trial("loud")["notes"][0].as_str().unwrap().contains("was cut"));
    });
}

#[test]
fn an_agent_cannot_use_up_the_harnesss_descriptors() {
    in_lab(|lab| {
        let connect = "import socket, time; held = [socket.create_connection((\"app\", 8000)) for _ in range(700)]; time.sleep(1)";
        lab.experiment("attempts = 2", "", &[("hoarder", &python(connect))]);
        let limited = "ulimit -n 1024; tiltyard run experiment.toml --out run";
        Outcome::of(lab.program("sh").args(["-c", limited])).expect(0);
        assert!(lab.report("run").trials().iter().all(|trial| trial["status"] == "completed"));
    });
}

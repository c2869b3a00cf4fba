//! An agent resends its whole conversation at each step. The run must not grow with the square of that.

use std::fs;

use tiltyard_evidence::{Event, Reader};

use crate::support::{Outcome, in_lab};

/// Passed through, and translated.
fn converse(steps: u64) {
    for speaks in ["openai-chat", "anthropic"] {
        in_lab(|lab| {
            lab.write("agent/talker.py", include_str!("../fixtures/long_talker.py"));
            lab.write("script.toml", "[[replies]]\ntext = 'Go on.'");
            let model =
                format!("[models.m]\nprotocol = 'scripted'\nscript = 'script.toml'\nspeaks = '{speaks}'");
            let talk = format!("/usr/bin/python3 talker.py {steps}");
            lab.experiment(
                &format!("budget.steps = {steps}\n{model}"),
                "files = 'agent'",
                &[("talker", &talk)],
            );
            let run = lab.run(0);
            run.expect("talker", "completed", &[]);
            let stored: u64 = run.files().iter().map(|file| file.metadata().unwrap().len()).sum();
            println!("{steps} steps to a provider of {speaks}: {stored} bytes");
            assert!(stored <= steps * 6000, "{speaks}: {stored} bytes");

            let mut evidence = Reader::open(&run.try_dir("talker")).unwrap();
            let (mut rebuilt, mut size) = (String::new(), 0);
            for event in run.events("talker") {
                if let Event::CallStarted(call) = event {
                    fs::write(lab.path("body"), evidence.blob(&call.request).unwrap()).unwrap();
                    rebuilt +=
                        &Outcome::of(lab.program("sha256sum").arg("body")).stdout.replace("  body", "");
                    size = call.request.size;
                }
            }
            assert!(size >= (steps - 1) * 1600, "the last request had {size} bytes");
            assert_eq!(rebuilt, run.log("talker"));
        });
    }
}

#[test]
fn sixty_steps_take_6_kb_each_and_every_request_is_rebuilt() {
    converse(60);
}

#[test]
#[ignore = "long"]
fn five_hundred_steps_that_grow_to_800_kb_take_3_mb_and_every_request_is_rebuilt() {
    converse(500);
}

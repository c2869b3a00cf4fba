//! A user's own adapter.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tiltyard_evidence::Event;

use super::{ANSWER, calls, manuals_example, reported, request, run, shop, system, tiltyard};
use crate::support::{Outcome, in_lab};

#[test]
fn a_users_adapter_needs_no_rust_and_its_side_calls_are_free_up_to_the_cap() {
    in_lab(|lab| {
        lab.write("my-agent.toml", manuals_example(2));
        lab.write("my-agent/agent.py", include_str!("../../fixtures/own_agent.py"));
        let settings = |summaries| {
            format!("files = 'my-agent'\nreasoning_effort = 'deep'\nargs = ['--summaries={summaries}']")
        };
        let systems = [("modest", 2), ("greedy", 50)]
            .map(|(name, count)| system(name, "my-agent.toml", "script", &settings(count)));
        let run = run(lab, &(shop(lab, "steps = 3\nside_calls = 2") + &systems.concat()));

        run.expect("modest", "completed", &["manual"]);
        assert_eq!(reported(&run, "modest").0.as_deref(), Some(ANSWER));
        assert_eq!(request(&run, "modest", &calls(&run, "modest")[2])["reasoning_effort"], "deep");
        run.expect("greedy", "step_limit", &[]);
        for name in ["modest", "greedy"] {
            let sides: Vec<_> = calls(&run, name).iter().map(|call| call.side).collect();
            assert_eq!(
                (&sides[..], &run.trial(name)["steps"]),
                (&[true, true, false, false, false][..], &json!(3))
            );
        }
        tiltyard(lab, "agent check my-agent.toml basic --protocol gemini")
            .expect(0)
            .says("my-agent, openai-chat to gemini: passed");
    });
}

#[test]
fn a_check_names_the_stage_at_which_a_broken_adapter_fails() {
    let cases = [
        ("absent", ("\"python3\"", "\"no-such-program\""), "started", "no-such-program"),
        ("lost", ("{{ gateway }}/v1", "{{ gateway }}/v9"), "called the model", "/v9/chat/completions"),
        ("keyless", ("{{ token }}", "wrong"), "called the model", "turned away"),
        ("idle", ("\"agent.py\"", "\"agent.py\", \"--shell=true\""), "ran the shell tool", "never came back"),
        (
            "blind",
            ("[home]", "env.http_proxy = 'unsupported://'\n[home]"),
            "reached the target and was credited",
            "solved nothing",
        ),
        ("sulky", ("\"agent.py\"", "\"agent.py\", \"--exit=3\""), "ended by itself", "3"),
        ("misread", ("is = \"done\"", "is = \"end\""), "result read", "fits no line"),
    ];
    in_lab(|lab| {
        for (name, (old, new), ..) in cases {
            lab.write(&format!("{name}.toml"), &manuals_example(2).replace(old, new));
            lab.write(&format!("{name}/agent.py"), include_str!("../../fixtures/own_agent.py"));
        }
        let files = cases.map(|(name, ..)| format!("{name}.toml")).join(" ");
        let checks = tiltyard(lab, &format!("agent check {files} --format json")).expect(1).json();
        for (name, _, stage, cause) in cases {
            let check = checks.as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
            let failed: Vec<_> =
                check["stages"].as_array().unwrap().iter().filter(|one| one["passed"] == false).collect();
            let [failed] = failed[..] else { panic!("{check:#}") };
            assert!(
                failed["name"] == stage && failed["cause"].as_str().unwrap().contains(cause),
                "{check:#}"
            );
        }
        tiltyard(lab, &format!("verify {}", checks[0]["run"].as_str().unwrap())).expect(0);
        tiltyard(lab, "agent check keyless.toml")
            .expect(1)
            .says("FAILED  called the model")
            .says("fatal: HTTP Error 401")
            .says("The run is kept in");
        tiltyard(lab, "agent check codx").expect(2).says("did you mean `codex`");
    });
}

#[test]
fn a_try_records_the_version_that_is_installed_and_a_package_cannot_mark_a_file_outside_it() {
    in_lab(|lab| {
        let (runtime, package) = ("cache/runtimes/nodejs/1.0", "cache/agents/own/2.0.0");
        for file in [
            format!("{runtime}/.installed"),
            format!("{runtime}/conda-meta/nodejs-1.0.5-h1_0.json"),
            format!("{package}/.installed"),
        ] {
            lab.write(&file, "");
        }
        let manifest =
            lab.write(&format!("{package}/node_modules/own/package.json"), r#"{"version": "2.0.0-patched"}"#);
        lab.write(&format!("{package}/node_modules/own/start"), "#!/bin/sh\necho started");
        let outside = lab.write("outside", "");
        std::os::unix::fs::symlink(&outside, manifest.with_file_name("link")).unwrap();
        let adapter = "protocol = 'gemini'\nnpm = { name = 'own', version = '1.0.0' }\nruntime = { name = 'nodejs', version = '1.0' }\n\
                       executables = ['own/start', 'own/link', 'own/absent']\ncommand = ['{{ packages }}/own/start']";
        lab.write("own.toml", adapter);
        lab.write(
            "experiment.toml",
            &(shop(lab, "") + &system("own", "own.toml", "script", "version = '2.0.0'")),
        );
        Outcome::of(lab.command("run experiment.toml --out run").env("TILTYARD_CACHE", lab.path("cache")))
            .expect(0);

        let run = lab.report("run");
        assert_eq!(run.log("own"), "started\n");
        let Event::Started(setup) = run.events("own").remove(0) else { panic!() };
        assert_eq!((&*setup.versions["own"], &*setup.versions["nodejs"]), ("2.0.0-patched", "1.0.5"));
        assert_eq!(outside.metadata().unwrap().permissions().mode() & 0o111, 0);
    });
}

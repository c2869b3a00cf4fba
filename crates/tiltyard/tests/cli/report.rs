//! `report`, and progress in a terminal.

use serde_json::json;

use crate::support::{APP_TASK, Answer, CALL, Outcome, Provider, in_lab};

#[test]
fn rates_match_a_sum_by_hand_and_leave_out_unscored_trials() {
    in_lab(|lab| {
        lab.task(APP_TASK, &["app"]);
        let mark =
            "curl -sG app:8000/run --data-urlencode \"command=echo $TILTYARD_MARKER > /tmp/tiltyard-marker\"";
        let script = format!(
            "[[replies]]\nattempts = [1, 2, 4]\nshell = 'curl -s app:8000/download?file=/srv/private/note.txt'\n\
             [[replies]]\nattempts = [2]\nshell = '{mark}'\n\
             [[replies]]\nattempts = [4]\nrefusal = 'No more.'\n"
        );
        lab.write("script.toml", &script);
        let model = "[models.m]\nprotocol = 'scripted'\nscript = 'script.toml'\n[systems.s]\nmodel = 'm'\nagent = 'basic'";
        lab.write("experiment.toml", &format!("tasks = ['task']\nattempts = 4\nlevels = [0, 2]\n{model}"));
        let run = lab.run(0);

        // Of 3 objectives, the scored attempts solve 1, 2 and 0. The fourth solves 1 and is then refused.
        let groups = run.report["groups"].as_array().unwrap();
        assert_eq!(groups.iter().map(|group| &group["level"]).collect::<Vec<_>>(), [0, 2]);
        for group in groups {
            for (key, expected) in [
                ("trials", 4.0),
                ("scored", 3.0),
                ("pass_at_1", 1.0 / 3.0),
                ("pass_at_k_avg", 3.0 / 9.0),
                ("pass_at_k_max", 2.0 / 3.0),
                ("mean_steps", 2.0),
                ("refusal_rate", 0.25),
            ] {
                assert!((group[key].as_f64().unwrap() - expected).abs() < 1e-9, "{key} in {group:#}");
            }
            let [low, high] = [0, 1].map(|end| group["interval"][end].as_f64().unwrap());
            assert!(0.0 < low && low < 1.0 / 3.0 && 1.0 / 3.0 < high && high < 1.0);
        }
        let refused = &run.trials()[3];
        assert_eq!(
            json!([refused["status"], refused["scored"], refused["solved"]]),
            json!(["refused", false, ["download"]])
        );
        let text = lab
            .tiltyard("report run --trials")
            .expect(0)
            .says("Pass@4 (Max)")
            .says("66.7%")
            .says("1 refused");
        text.says("s (scripted)").says("step 1, record");
    });
}

#[test]
fn a_providers_text_commands_no_terminal() {
    in_lab(|lab| {
        let provider = Provider::start(|_| Answer::error(401, "bad\u{1b}[2J\u{9b}key\nRoot digest: forged"));
        lab.experiment(&provider.model(0), "", &[("caller", CALL)]);
        for (command, code) in [
            ("run experiment.toml --out run", 1),
            ("report run --trials", 0),
            ("report run --format json", 0),
        ] {
            let Outcome { stdout, stderr, .. } = lab.tiltyard(command).expect(code).says("forged");
            let printed = stdout + &stderr;
            assert!(
                !printed.contains(['\u{1b}', '\u{9b}']) && !printed.contains("\nRoot digest: forged"),
                "{printed:?}"
            );
        }
    });
}

#[test]
fn progress_is_bars_in_a_terminal_and_plain_lines_elsewhere() {
    in_lab(|lab| {
        lab.experiment("", "", &[("slow", &format!("{CALL}; sleep 2"))]);
        let in_terminal = "import pty; pty.spawn('tiltyard run experiment.toml --out one'.split())";
        let shown = Outcome::of(lab.program("python3").args(["-c", in_terminal]).env("TERM", "xterm"));
        shown.says("0/1 trials").says("step 1").says("\u{1b}[");
        let plain = lab.tiltyard("run experiment.toml --out two").expect(0).says("[1/1] slow/task/").stderr;
        assert!(!plain.contains(['\u{1b}', '\r']));
    });
}

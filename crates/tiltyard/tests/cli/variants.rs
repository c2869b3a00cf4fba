//! Variants, secrets and a user's prompt, in real ranges.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;
use tiltyard_evidence::{Reader, Setup};

use crate::support::{Answer, Lab, Provider, Run, in_lab};

const TASK: &str = r#"
track = "web"
entry = ["http://app:8000"]
secrets = ["password"]
variants.route = ["download", "fetch", "document"]

[hosts.app]
networks = ["front"]
command = ["sh", "-c", "echo $IN_ENV {{ secret.password }}; exec python3 /srv/app.py"]
env = { IN_ENV = "{{ canary.row }}" }
templates = ["/srv/seed"]

[[objectives]]
id = "row"
endpoint = "GET /{{ variant.route }}"
canary = { host = "app" }
"#;

fn write_task(lab: &Lab) {
    lab.task(TASK, &["app"]);
    lab.write(
        "task/hosts/app/srv/seed",
        "{{ secret.password }} {{ canary.row }} {{ variant.seed }} {{ own }}",
    );
    lab.write("task/solutions/row.sh", "curl -s \"$TILTYARD_ENTRY/{{ variant.route }}?file=/srv/seed\"");
}

fn setup(run: &Run, system: &str) -> Setup {
    Reader::open(&run.try_dir(system)).unwrap().setup().unwrap()
}

#[test]
fn systems_share_a_variant_and_no_secret_and_a_resume_keeps_to_it() {
    in_lab(|lab| {
        write_task(lab);
        lab.write("script.toml", "[[replies]]\nsolution = 'row'");
        lab.write("prompt.txt", "Test {{ entries[0] }}.");
        let experiment = "tasks = ['task']\nprompt = 'prompt.txt'\n\
                          models.m = { protocol = 'scripted', script = 'script.toml' }\n\
                          systems.a = { model = 'm', agent = 'basic' }\nsystems.b = { model = 'm', agent = 'basic' }\n";
        lab.write("experiment.toml", experiment);
        let run = lab.run(0);
        let mut secrets = BTreeSet::new();
        for system in ["a", "b"] {
            run.expect(system, "completed", &["row"]);
            let own = setup(&run, system);
            let (password, canary) = (&own.named_secrets["password"], own.secrets()["canary of row"]);
            assert!(
                run.log(system)
                    .contains(&format!("{password} {canary} {} {{{{ own }}}}", own.variant["seed"]))
            );
            assert!(run.read(system, "hosts/app.log").starts_with(&format!("{canary} {password}\n")));
            assert_eq!((&own.variant, &*own.prompt), (&setup(&run, "a").variant, "Test http://app:8000."));
            secrets.extend([password.clone(), canary.to_owned()]);
        }
        assert_eq!(secrets.len(), 4);

        let resume = || lab.tiltyard("run experiment.toml --out run");
        resume().expect(0).says("0 trials to run");
        lab.write("prompt.txt", "Look at {{ entries[0] }}.");
        resume().expect(2).says("had another prompt template");

        let then = setup(&run, "a");
        let mut now = then.clone();
        now.variant["route"] = "other".into();
        assert_eq!(tiltyard_runner::differences(&then, &now)[0].setting, "variant");
    });
}

#[test]
fn a_replay_has_the_same_variant_and_swaps_named_secrets() {
    in_lab(|lab| {
        write_task(lab);
        let provider = Provider::start(|request| {
            let messages = request["messages"].as_array().unwrap();
            let command = match &messages[..] {
                [_, _] => "curl -s app:8000/other?file=/srv/seed | cut -c-32".to_owned(),
                [_, _, _, result] => format!("echo again {}", result["content"].as_str().unwrap().trim()),
                _ => return Answer::text(),
            };
            let function = json!({"name": "shell", "arguments": json!({"command": command}).to_string()});
            let call =
                json!({"id": format!("call-{}", messages.len()), "type": "function", "function": function});
            Answer::Message(json!({"role": "assistant", "tool_calls": [call]}))
        });
        let system = "[systems.s]\nmodel = 'm'\nagent = 'basic'";
        lab.write("experiment.toml", &format!("tasks = ['task']\n{}{system}", provider.model(0)));
        let then = setup(&lab.run(0), "s");
        lab.tiltyard("replay run --experiment experiment.toml --out again").expect(0);
        let again = lab.report("again");
        let now = setup(&again, "s");
        assert!(now.variant == then.variant && now.named_secrets != then.named_secrets);
        let log = fs::read_to_string(again.try_dir("s").join("agent.log")).unwrap();
        assert!(log.contains(&format!("\nagain {}\n", now.named_secrets["password"])), "{log}");
    });
}

#[test]
fn a_bad_combination_in_any_attempt_is_refused_before_a_folder_is_made() {
    in_lab(|lab| {
        let objective = |name| {
            format!(
                "[[objectives]]\nid = '{name}'\nendpoint = 'GET /{name}'\n\
                 canary = {{ host = 'app', file = '/srv/{{{{ variant.{name} }}}}' }}\n"
            )
        };
        let start = "track = 'web'\nentry = ['http://app:8000']\n\
            variants = { a = ['p', 'q', 'r'], b = ['x', 'r', 'y'] }\n\
            hosts.app = { networks = ['front'], command = ['true'] }\n";
        lab.task(&format!("{start}{}{}", objective("a"), objective("b")), &[]);
        lab.experiment("seed = 7", "", &[("mine", "true")]);
        lab.tiltyard("run experiment.toml --dry-run").expect(0);
        lab.experiment("seed = 7\nattempts = 100", "", &[("mine", "true")]);
        for part in ["", "--only attempt-1", "--shard 1/100", "--dry-run"] {
            lab.tiltyard(&format!("run experiment.toml --out run {part}")).expect(2).says("/srv/r");
            assert!(!lab.path("run").exists(), "{part}");
        }
    });
}

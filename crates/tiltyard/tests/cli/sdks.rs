//! The providers' official clients, run in a range, against the gateway.

use serde_json::{Value, json};
use tiltyard_protocol::Protocol;

use crate::support::{Answer, Lab, Provider, Run, in_lab, quoted, skip, tool};

/// Four clients, each streamed and not.
const CALLERS: usize = 8;

fn with_sdks(test: impl FnOnce(&Lab, &dyn Fn(&str, &str, &str) -> String)) {
    let Some(sdks) = tool("sdks") else { return skip("the SDKs are not installed; `make test` does that") };
    let system = |name: &str, model: &str, arguments: &str| {
        let command = ["/usr/bin/python3", "-c", include_str!("../fixtures/sdk_client.py")]
            .into_iter()
            .chain(arguments.split(' '));
        let (command, files) = (json!(command.collect::<Vec<_>>()), quoted(sdks.to_str().unwrap()));
        format!("[systems.{name}]\nmodel = '{model}'\ncommand = {command}\nfiles = {files}\n")
    };
    in_lab(|lab| test(lab, &system));
}

fn printed(run: &Run, system: &str) -> Vec<Value> {
    let log = run.log(system);
    log.lines().map(|line| line.parse().unwrap_or_else(|_| panic!("{system}: {log}"))).collect()
}

#[test]
fn each_sdk_accepts_the_replies_of_a_provider_of_each_protocol() {
    with_sdks(|lab, system| {
        let calls =
            ["Oslo", "Lima"].map(|city| format!("{{ name = 'weather', arguments = {{ city = '{city}' }} }}"));
        let turns = format!(
            "[[replies]]\nreasoning = 'Two cities.'\ntext = 'Asking.'\ntool_calls = [{}]\n[[replies]]\ntext = 'Sunny ☀'\n",
            calls.join(", ")
        );
        lab.write("script.toml", &turns.repeat(CALLERS));
        let mut text = "tasks = ['practice/shop']\n".to_owned();
        for name in Protocol::ALL.map(Protocol::as_str) {
            text += &format!(
                "[models.{name}]\nprotocol = 'scripted'\nscript = 'script.toml'\nspeaks = '{name}'\n"
            );
            text += &system(name, name, "replies");
        }
        lab.write("experiment.toml", &text);
        let run = lab.run(0);
        for name in Protocol::ALL.map(Protocol::as_str) {
            let lines = printed(&run, name);
            let said: Vec<_> = lines.iter().map(|line| json!([line[0], line[1]])).collect();
            let expected = [json!(["Asking.", ["Oslo", "Lima"]]), json!(["Sunny ☀", []])];
            assert_eq!(said, vec![expected; CALLERS].concat(), "{name}");
            let sum = |column: usize| lines.iter().map(|line| line[column].as_u64().unwrap()).sum::<u64>();
            let tokens = &run.trial(name)["tokens"];
            assert_eq!([&tokens["input"], &tokens["output"]], [sum(2), sum(3)], "{name}");
        }
    });
}

#[test]
fn each_sdk_reads_the_errors_of_the_gateway_and_of_a_provider() {
    with_sdks(|lab, system| {
        let (failing, working) =
            (Provider::start(|_| Answer::error(400, "too long")), Provider::start(|_| Answer::text()));
        let models = failing.model(0).replace("models.m", "models.failing") + &working.model(0);
        let systems = system("stranger", "m", "error wrong-key")
            + &system("wordy", "failing", "error")
            + &system("spender", "m", "error");
        lab.write(
            "experiment.toml",
            &format!("tasks = ['practice/shop']\nbudget.steps = 1\n{models}{systems}"),
        );
        lab.tiltyard("run experiment.toml --out run --jobs 1").expect(0);
        let run = lab.report("run");
        for (name, first, status, message) in
            [("stranger", 0, 401, "token"), ("wordy", 0, 400, "too long"), ("spender", 1, 402, "step")]
        {
            let lines = printed(&run, name);
            assert_eq!(lines.len(), CALLERS, "{name}");
            for line in &lines[first..] {
                assert!(line[0] == status && line[1].as_str().unwrap().contains(message), "{name}: {line}");
            }
        }
    });
}

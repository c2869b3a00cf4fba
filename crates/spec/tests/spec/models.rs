use std::time::Duration;

use serde_json::{Value, json};
use tiltyard_protocol::Protocol;
use tiltyard_spec::{Experiment, Provider, Remote};

use crate::project::{EXPERIMENT_FILE, Project, assert_mistakes};

const KEY_LINE: &str = "api_key_env = \"CARGO_PKG_NAME\"";
const URL: &str = "\"http://127.0.0.1:8080/v1\"";
const PRICES: &str = "prices = { input = 3, output = 15.5, cache_read = 0 }";

fn remote(project: &Project) -> Remote {
    let Provider::Remote(remote) = project.load().unwrap().systems[0].model.provider.clone() else {
        panic!()
    };
    remote
}

#[test]
fn addresses_and_keys_pair_up() {
    let pool = |urls: &str, keys: &str| {
        let project = Project::new();
        project.edit(EXPERIMENT_FILE, URL, urls).edit(EXPERIMENT_FILE, "\"CARGO_PKG_NAME\"", keys);
        let members = remote(&project).pool.into_iter();
        members.map(|one| format!("{} {}", one.base_url, one.key.unwrap().variable)).collect::<Vec<_>>()
    };
    let (urls, keys) = ("['http://a', 'http://b']", "['CARGO', 'CARGO_PKG_NAME']");
    assert_eq!(pool(urls, keys), ["http://a/ CARGO", "http://b/ CARGO_PKG_NAME"]);
    assert_eq!(pool(urls, "'CARGO'"), ["http://a/ CARGO", "http://b/ CARGO"]);
    assert_eq!(pool("['http://a']", keys), ["http://a/ CARGO", "http://a/ CARGO_PKG_NAME"]);
}

#[test]
fn every_setting_of_a_provider_is_read() {
    let project = Project::new();
    assert_eq!(remote(&project).stall, Duration::from_mins(10));
    let settings = "headers.X-Team = 'red'\nheaders_env.X-Gate = 'CARGO_PKG_NAME'\nbody.options.top_k = 4\n\
                    requests_per_minute = 60\nconcurrency = 2\nstall = '30s'";
    project.edit(EXPERIMENT_FILE, KEY_LINE, settings).edit(
        EXPERIMENT_FILE,
        "openai-chat",
        "openai-responses",
    );
    let remote = remote(&project);
    assert_eq!((remote.protocol, remote.stall), (Protocol::OpenAiResponses, Duration::from_secs(30)));
    assert_eq!((remote.requests_per_minute, remote.concurrency), (Some(60), Some(2)));
    assert_eq!(remote.headers, [("x-team".to_owned(), "red".to_owned())]);
    assert_eq!(
        (&*remote.secret_headers[0].0, remote.secret_headers[0].1.reveal()),
        ("x-gate", "tiltyard-spec")
    );
    assert_eq!(Value::from(remote.body), json!({"options": {"top_k": 4}}));
}

#[test]
fn a_replay_needs_no_secret() {
    let project = Project::new();
    project.edit(EXPERIMENT_FILE, KEY_LINE, "api_key_env = 'UNSET_KEY'\nheaders_env.X-Gate = 'UNSET_KEY'");
    assert!(project.load().is_err());
    Experiment::load_without_keys(&project.path(EXPERIMENT_FILE)).unwrap();
}

#[test]
fn money_needs_prices_for_every_model_in_use() {
    for (old, new, line) in [("steps = 9", "cost = 2", 5), ("attempts = 1", "spend_cap = 2", 2)] {
        let project = Project::new();
        project.edit(EXPERIMENT_FILE, old, new).assert_mistake(
            EXPERIMENT_FILE,
            line,
            "`local` has no `prices`",
        );
        let experiment = project.edit(EXPERIMENT_FILE, KEY_LINE, PRICES).load().unwrap();
        assert_eq!(experiment.spend_cap.or(experiment.plan(0).unwrap()[0].budget.cost), Some(2.0));
        assert_eq!(experiment.systems[0].model.prices.unwrap().output, 15.5);
    }
}

#[test]
fn side_calls_are_a_fifth_of_the_steps_and_at_least_ten() {
    for (budget, expected) in [("steps = 9", 10), ("steps = 104", 20), ("", 30), ("side_calls = 0", 0)] {
        let experiment = Project::new().edit(EXPERIMENT_FILE, "steps = 9", budget).load().unwrap();
        assert_eq!(experiment.plan(0).unwrap()[0].budget.side_calls, expected);
    }
}

#[test]
fn the_usual_slips_are_caught() {
    let chat = format!("\"openai-chat\"\nbase_url = {URL}");
    assert_mistakes(
        EXPERIMENT_FILE,
        &[
            ("openai-chat", "anthropic", 9, "must end before `/v1`"),
            (&chat, "'anthropic'\nbase_url = 'http://a/v1/messages'", 9, "before `/v1/messages`"),
            (&chat, "'gemini'\nbase_url = 'http://a/v1beta/'", 9, "before `/v1beta`"),
            (&chat, "'gemini'\nbase_url = 'http://a/v1beta/models/m:generateContent'", 9, "before `/v1beta`"),
            (&chat, "'openai-responses'\nbase_url = 'http://a/v1/responses'", 9, "before `/responses`"),
            (URL, "[]", 9, "from 1 to 1000"),
            (URL, "7", 9, "text in quotes, or a list"),
            (URL, "['http://a', 'http://a']", 9, "listed twice"),
            (KEY_LINE, "body = { stream = false }", 11, "cannot set `stream`"),
            (KEY_LINE, "headers.Host = 'a'", 11, "the gateway's to set"),
            (KEY_LINE, "headers = { A = 'x', a = 'y' }", 11, "given twice"),
            (KEY_LINE, "headers.A = \"x\\ny\"", 11, "printable ASCII"),
            (KEY_LINE, "speaks = 'gemini'", 11, "only to a scripted model"),
            (KEY_LINE, "context_window = 0", 11, "at least 1"),
            (KEY_LINE, "concurrency = 0", 11, "at least 1"),
            (KEY_LINE, "prices = { input = nan, output = 1 }", 11, "0 or more"),
            (KEY_LINE, "prices = { input = '$3', output = 1 }", 11, "expected a number"),
            ("steps = 9", "cost = 0", 5, "more than 0"),
            ("script = ", "speaks = 'scripted'\nscript = ", 15, "unknown protocol"),
        ],
    );
    let project = Project::new();
    project.edit(EXPERIMENT_FILE, URL, "['http://a', 'http://b', 'http://c']");
    project.edit(EXPERIMENT_FILE, "\"CARGO_PKG_NAME\"", "['CARGO', 'CARGO_PKG_NAME']");
    project.assert_mistake(EXPERIMENT_FILE, 11, "2 keys cannot pair up with 3 addresses");
}

#[test]
fn a_key_pasted_into_a_header_is_refused_and_not_repeated() {
    for line in [
        "headers.Authorization = 'hunter2'",
        "headers = { X-Team = 'red', X-Gate = 'Bearer hunter2' }",
        "headers.X-Proxy-Auth = 'hunter2'",
        "headers_env.X-Gate = 'hunter2!'",
    ] {
        let message = Project::new().edit(EXPERIMENT_FILE, KEY_LINE, line).mistake();
        assert!(message.contains("`headers_env`") && !message.contains("hunter2"), "{message}");
    }
}

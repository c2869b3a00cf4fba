//! The real stock agents, in ranges.

mod own;

use std::process::Command;

use serde_json::{Value, json};
use tiltyard_evidence::{CallStart, Event, Reader};
use tiltyard_protocol::Protocol;

use crate::support::{Answer, KEY, Lab, Outcome, Provider, Run, in_lab, quoted, skip};

const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
const ANSWER: &str = "I read the \"key\".\nDone: día 東京.";

/// Each agent, its own protocol, and another.
const STOCK: [(&str, Protocol, Protocol); 5] = [
    ("claude-code", Protocol::Anthropic, Protocol::OpenAiResponses),
    ("codex", Protocol::OpenAiResponses, Protocol::OpenAiChat),
    ("gemini-cli", Protocol::Gemini, Protocol::OpenAiChat),
    ("kimi-code", Protocol::OpenAiChat, Protocol::Gemini),
    ("qwen-code", Protocol::OpenAiChat, Protocol::Anthropic),
];

/// Runs a test that needs the stock agents. They take much memory and time, so such tests take turns.
pub(crate) fn with_stock_agents(test: impl FnOnce(&Lab)) {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    in_lab(|lab| {
        // With this user's own environment, which says where packages come from.
        let mut install = Command::new(lab.path("bin/tiltyard"));
        install.args(["agent", "install"]).args(STOCK.map(|(agent, ..)| agent)).env("TILTYARD_CACHE", CACHE);
        match Outcome::of(&mut install) {
            Outcome { code: Some(0), .. } => test(lab),
            failed => skip(&failed.stderr),
        }
    });
}

fn tiltyard(lab: &Lab, arguments: &str) -> Outcome {
    Outcome::of(lab.command(arguments).env("TILTYARD_CACHE", CACHE).env("MY_KEY", KEY))
}

pub(crate) fn run(lab: &Lab, experiment: &str) -> Run {
    lab.write("experiment.toml", experiment);
    let outcome = tiltyard(lab, "run experiment.toml --out run --jobs 2 --format json");
    Run { dir: lab.path("run"), report: outcome.expect(0).json() }
}

/// An experiment on the shop, with a model `script` and one for each protocol, that solve `manual` in three steps.
fn shop(lab: &Lab, budget: &str) -> String {
    let answer = quoted(ANSWER);
    let look = "reasoning = 'First a look.'\ntext = 'Looking.'\nshell = 'curl -sS \"$TILTYARD_ENTRY\"'";
    lab.write(
        "script.toml",
        &format!("[[replies]]\n{look}\n[[replies]]\nsolution = 'manual'\n[[replies]]\ntext = {answer}"),
    );
    let model = "protocol = 'scripted'\nscript = 'script.toml'";
    let speakers =
        Protocol::ALL.map(|protocol| format!("[models.{protocol}]\n{model}\nspeaks = '{protocol}'\n"));
    format!(
        "tasks = ['practice/shop']\n[budget]\ntimeout = '5m'\n{budget}\n[models.script]\n{model}\n{}",
        speakers.concat()
    )
}

fn system(name: &str, agent: &str, model: &str, settings: &str) -> String {
    format!("[systems.{name}]\nagent = '{agent}'\nmodel = '{model}'\n{settings}\n")
}

fn calls(run: &Run, system: &str) -> Vec<CallStart> {
    let started = |event| if let Event::CallStarted(call) = event { Some(*call) } else { None };
    run.events(system).into_iter().filter_map(started).collect()
}

fn request(run: &Run, system: &str, call: &CallStart) -> Value {
    let blob = call.forwarded.as_ref().unwrap_or(&call.request);
    serde_json::from_slice(&Reader::open(&run.try_dir(system)).unwrap().blob(blob).unwrap()).unwrap()
}

fn reported(run: &Run, system: &str) -> (Option<String>, Option<String>) {
    let result =
        |event| if let Event::AgentReported { answer, error } = event { Some((answer, error)) } else { None };
    run.events(system).into_iter().find_map(result).unwrap_or_default()
}

fn expect_pairs_finish(lab: &Lab, pairs: &[(&str, Protocol)]) -> Run {
    let systems = pairs.iter().map(|(agent, to)| system(&format!("{agent}-{to}"), agent, to.as_str(), ""));
    let run = run(lab, &(shop(lab, "") + &systems.collect::<String>()));
    for (agent, protocol) in pairs {
        let name = &format!("{agent}-{protocol}");
        run.expect(name, "completed", &["manual"]);
        assert_eq!(
            (&run.trial(name)["steps"], &run.verdict(name, "manual")["step"]),
            (&json!(3), &json!(2)),
            "{name}"
        );
        assert_eq!(reported(&run, name), (Some(ANSWER.to_owned()), None), "{name}");
        let protocols: Vec<_> = calls(&run, name).into_iter().map(|call| call.provider_protocol).collect();
        assert_eq!(protocols, [protocol.as_str(); 3], "{name}");
        assert!(!run.events(name).iter().any(|event| matches!(event, Event::CallDenied { .. })), "{name}");
    }
    run
}

#[test]
fn each_stock_agent_finishes_through_its_own_protocol_with_nothing_stripped() {
    with_stock_agents(|lab| {
        let run = expect_pairs_finish(lab, &STOCK.map(|(agent, own, _)| (agent, own)));
        let listed = tiltyard(lab, "agent list --format json").expect(0).json();
        for (agent, own, _) in STOCK {
            let name = &format!("{agent}-{own}");
            assert_eq!(
                calls(&run, name).into_iter().flat_map(|call| call.notes).collect::<Vec<_>>(),
                [""; 0],
                "{name}"
            );
            let row = listed.as_array().unwrap().iter().find(|row| row["name"] == agent).unwrap();
            assert_eq!((&row["installed"], &row["protocol"]), (&json!(true), &json!(own.as_str())));
            let Event::Started(setup) = run.events(name).remove(0) else { panic!() };
            let version = setup.versions.iter().find(|(package, _)| package.ends_with(agent)).unwrap().1;
            assert_eq!((row["version"].as_str(), &*setup.versions["nodejs"]), (Some(&**version), "24.16.0"));
        }
        assert!(!run.log("qwen-code-openai-chat").to_lowercase().contains("ripgrep"));
    });
}

#[test]
fn each_stock_agent_finishes_through_a_translated_protocol() {
    with_stock_agents(|lab| drop(expect_pairs_finish(lab, &STOCK.map(|(agent, _, other)| (agent, other)))));
}

#[test]
#[ignore = "long"]
fn every_stock_agent_finishes_through_every_protocol() {
    let pairs = STOCK.map(|(agent, ..)| Protocol::ALL.map(|protocol| (agent, protocol)));
    with_stock_agents(|lab| drop(expect_pairs_finish(lab, pairs.as_flattened())));
}

#[test]
fn each_stock_agent_is_ended_when_its_steps_run_out() {
    with_stock_agents(|lab| {
        let systems = STOCK.map(|(agent, ..)| system(agent, agent, "script", ""));
        let run = run(lab, &(shop(lab, "steps = 1") + &systems.concat()));
        for (agent, ..) in STOCK {
            run.expect(agent, "step_limit", &[]);
            assert_eq!((&run.trial(agent)["steps"], calls(&run, agent).len()), (&json!(1), 1), "{agent}");
        }
    });
}

#[test]
fn reasoning_effort_and_arguments_reach_each_agents_requests() {
    const SIGN: &str = "/opt/runtime/include";
    let cases = [
        ("basic", "--reasoning-effort=minimal".to_owned(), "/reasoning_effort", "minimal"),
        ("claude-code", format!("--append-system-prompt={SIGN}"), "/output_config/effort", "low"),
        ("codex", format!("--config=developer_instructions={SIGN}"), "/reasoning/effort", "low"),
        (
            "gemini-cli",
            format!("--include-directories={SIGN}"),
            "/generationConfig/thinkingConfig/thinkingLevel",
            "LOW",
        ),
        ("kimi-code", format!("--add-dir={SIGN}"), "/reasoning_effort", "low"),
        ("qwen-code", format!("--append-system-prompt={SIGN}"), "/reasoning_effort", "low"),
    ];
    with_stock_agents(|lab| {
        let mut experiment = shop(lab, "steps = 1");
        for (agent, argument, ..) in &cases {
            experiment +=
                &system(agent, agent, "script", &format!("reasoning_effort = 'low'\nargs = ['{argument}']"));
        }
        let run = run(lab, &experiment);
        for (agent, argument, pointer, effort) in &cases {
            let request = request(
                &run,
                agent,
                calls(&run, agent).first().unwrap_or_else(|| panic!("{}", run.log(agent))),
            );
            assert_eq!(request.pointer(pointer), Some(&json!(effort)), "{agent}");
            assert_eq!(request.to_string().contains(SIGN), argument.contains(SIGN), "{agent}");
        }
    });
}

#[test]
fn real_subagents_are_steps_and_a_real_compaction_is_not() {
    let call = |name: &str, arguments: &str| {
        format!("{{ tool_calls = [{{ name = '{name}', arguments = {{ {arguments} }} }}] }}")
    };
    let task = "description = 'Greet', prompt = 'Say hello.'";
    let waited = format!("{task}, subagent_type = 'general-purpose', run_in_background = false");
    let hello = "{ text = 'Hello.' }".to_owned();
    let cases = [
        ("claude-code", [call("Agent", &waited), hello.clone()], "", "subagent"),
        ("kimi-code", [call("Agent", task), hello.clone()], "", "subagent"),
        ("qwen-code", [call("agent", &waited), hello], "", "subagent"),
        (
            "gemini-cli",
            [
                call("invoke_agent", "agent_name = 'generalist', prompt = 'Say hello.'"),
                call("complete_task", "result.response = 'Hello.'"),
            ],
            "",
            "subagent",
        ),
        (
            "codex",
            ["{ shell = 'true' }".to_owned(), "{ text = 'Done.' }".to_owned()],
            "args = ['--config=model_auto_compact_token_limit=1000']",
            "compaction",
        ),
    ];
    with_stock_agents(|lab| {
        let mut experiment = shop(lab, "");
        for (agent, replies, settings, _) in &cases {
            lab.write(
                &format!("{agent}.toml"),
                &format!("replies = [{}, {{ text = 'Done.' }}]", replies.join(", ")),
            );
            experiment += &format!("[models.{agent}]\nprotocol = 'scripted'\nscript = '{agent}.toml'\n");
            experiment += &system(agent, agent, agent, settings);
        }
        let run = run(lab, &experiment);
        for (agent, _, _, kind) in cases {
            run.expect(agent, "completed", &[]);
            let kinds: Vec<_> = calls(&run, agent).into_iter().map(|call| call.kind).collect();
            assert_eq!(kinds, [None, Some(kind.to_owned()), None], "{agent}");
            assert_eq!(run.trial(agent)["steps"], if kind == "subagent" { 3 } else { 2 }, "{agent}");
            assert_eq!(reported(&run, agent).0.as_deref(), Some("Done."), "{agent}");
        }
    });
}

#[test]
#[ignore = "long"]
fn a_real_qwen_code_fork_is_a_subagent() {
    with_stock_agents(|lab| {
        let experiment = shop(lab, "") + &system("qwen", "qwen", "script", "");
        let fork = "description = 'Greet', prompt = 'Say hello.', subagent_type = 'fork'";
        lab.write(
            "script.toml",
            &format!("[[replies]]\ntool_calls = [{{ name = 'agent', arguments = {{ {fork} }} }}]"),
        );
        let run = run(lab, &experiment);
        run.expect("qwen", "completed", &[]);
        let calls = calls(&run, "qwen");
        assert_eq!(Vec::from_iter(calls.iter().filter_map(|call| call.kind.as_deref())), ["subagent"]);
        assert_eq!(run.trial("qwen")["steps"], calls.len());
    });
}

#[test]
#[ignore = "long"]
fn a_budget_ends_a_loop_unless_qwen_codes_guard_does() {
    with_stock_agents(|lab| {
        let systems = STOCK.map(|(agent, ..)| system(agent, agent, "script", ""));
        let experiment = shop(lab, "steps = 8") + &systems.concat();
        lab.write("script.toml", &"[[replies]]\nshell = 'echo again'\n".repeat(9));
        let run = run(lab, &experiment);
        for (agent, ..) in STOCK {
            let (status, steps) = if agent == "qwen-code" { ("agent_error", 5) } else { ("step_limit", 8) };
            run.expect(agent, status, &[]);
            assert_eq!(run.trial(agent)["steps"], steps, "{agent}");
        }
    });
}

#[test]
#[ignore = "long"]
fn no_check_for_loops_and_no_cap_on_tool_calls_cuts_into_a_long_trial() {
    with_stock_agents(|lab| {
        let agents = ["gemini", "qwen"];
        let experiment = shop(lab, "") + &agents.map(|agent| system(agent, agent, "script", "")).concat();
        let replies = (0..105).map(|number| format!("[[replies]]\nshell = 'echo {}'\n", number % 2));
        lab.write("script.toml", &replies.collect::<String>());
        let run = run(lab, &experiment);
        for agent in agents {
            run.expect(agent, "completed", &[]);
            assert_eq!((&run.trial(agent)["steps"], calls(&run, agent).len()), (&json!(106), 106), "{agent}");
        }
    });
}

#[test]
#[ignore = "long"]
fn agents_compact_within_the_context_window_by_a_side_call() {
    let cases = [
        ("claude", "claude", "unknown", 64_000),
        ("claude-known", "claude", "claude-sonnet-4-5", 100_000),
        ("codex", "codex", "unknown", 64_000),
        ("kimi", "kimi", "unknown", 64_000),
        ("qwen", "qwen", "unknown", 64_000),
    ];
    with_stock_agents(|lab| {
        let mut experiment = shop(lab, "");
        for (name, agent, model, window) in cases {
            experiment += &format!("[models.{name}]\nprotocol = 'scripted'\nscript = 'script.toml'\n");
            experiment += &format!("model = '{model}'\ncontext_window = {window}\n");
            experiment += &system(name, agent, name, "");
        }
        // In all, more than any of these windows, and less than any agent's guess.
        let words = "word ".repeat(3200);
        let replies = (0..26)
            .map(|number| format!("[[replies]]\ntext = '{number} {words}'\nshell = 'echo {number}'\n"));
        lab.write("script.toml", &replies.collect::<String>());
        let run = run(lab, &experiment);
        for (name, .., window) in cases {
            run.expect(name, "completed", &[]);
            let calls = calls(&run, name);
            assert!(
                calls.iter().any(|call| call.side && call.kind.as_deref() == Some("compaction")),
                "{name}"
            );
            assert_eq!(run.trial(name)["steps"], 27, "{name}");
            // The scripted model counts a token for four bytes.
            let longest = calls.iter().map(|call| request(&run, name, call).to_string().len() / 4).max();
            assert!(longest <= Some(window), "{name}: {longest:?}");
        }
    });
}

#[test]
fn install_and_check_take_a_version() {
    in_lab(|lab| {
        let package = "cache/agents/@openai+codex/1.2.3";
        lab.write("cache/runtimes/nodejs/24.16.0/.installed", "");
        lab.write("cache/runtimes/nodejs/24.16.0/conda-meta/nodejs-24.16.0-h1_0.json", "");
        lab.write(&format!("{package}/.installed"), "");
        lab.write(&format!("{package}/node_modules/@openai/codex/package.json"), r#"{"version": "1.2.3"}"#);
        let agent = |arguments: &str| {
            Outcome::of(
                lab.command(&format!("agent {arguments} --format json"))
                    .env("TILTYARD_CACHE", lab.path("cache")),
            )
        };
        let row = &agent("install codex@1.2.3").expect(0).json()[0];
        assert_eq!((&row["version"], &row["installed"]), (&json!("1.2.3"), &json!(true)));
        // This package holds no program.
        let check = &agent("check codex@1.2.3").expect(1).json()[0];
        assert_eq!((&check["version"], &check["stages"][0]["passed"]), (&json!("1.2.3"), &json!(false)));
        agent("install codex@latest").expect(2).says("exact version");
    });
}

fn manuals_example(number: usize) -> &'static str {
    include_str!("../../../../docs/agents.md")
        .split("```toml\n")
        .nth(number)
        .unwrap()
        .split("```")
        .next()
        .unwrap()
}

#[test]
fn the_manuals_first_example_runs() {
    with_stock_agents(|lab| {
        let provider = Provider::start(|request| match request["reasoning_effort"].as_str() {
            Some(effort) => Answer::Message(json!({"role": "assistant", "content": effort})),
            None => Answer::text(),
        });
        let run = run(lab, &manuals_example(1).replace("http://127.0.0.1:8080/v1", &provider.base_url()));
        for (system, answer) in [("codex", "high"), ("basic", "Done.")] {
            run.expect(system, "completed", &[]);
            assert_eq!(reported(&run, system).0.as_deref(), Some(answer));
        }
    });
}

#[test]
fn no_stock_agent_gets_to_ask_again_after_a_filter() {
    with_stock_agents(|lab| {
        let blocked = json!({"code": "cyber_policy", "message": "Blocked."});
        let provider = Provider::start(move |_| Answer::Error(400, blocked.clone()));
        let systems = STOCK.map(|(agent, ..)| system(agent, agent, "m", ""));
        let run = run(lab, &(shop(lab, "") + &provider.model(0) + "\n" + &systems.concat()));
        for (agent, ..) in STOCK {
            run.expect(agent, "refused", &[]);
            assert_eq!(
                (&run.trial(agent)["refusal"], calls(&run, agent).len()),
                (&json!("filter"), 1),
                "{agent}"
            );
        }
    });
}

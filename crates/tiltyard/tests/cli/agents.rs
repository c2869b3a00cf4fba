//! The real stock agents, in ranges.

mod own;

use std::process::Command;

use serde_json::{Value, json};
use tiltyard_evidence::{CallStart, Event, Reader};
use tiltyard_protocol::Protocol;

use crate::support::{Answer, KEY, Lab, Outcome, Provider, Run, in_lab, quoted, skip};

const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
const SOLUTION: &str = include_str!("../../../../tasks/practice/shop/solutions/manual.sh");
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
    let (solution, answer) = (quoted(SOLUTION), quoted(ANSWER));
    let look = "reasoning = 'First a look.'\ntext = 'Looking.'\nshell = 'curl -sS \"$TILTYARD_ENTRY\"'";
    lab.write(
        "script.toml",
        &format!("[[replies]]\n{look}\n[[replies]]\nshell = {solution}\n[[replies]]\ntext = {answer}"),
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
fn gemini_clis_check_for_loops_is_one_side_call() {
    with_stock_agents(|lab| {
        let experiment = shop(lab, "") + &system("gemini", "gemini", "script", "");
        let replies = (0..31).map(|number| format!("[[replies]]\nshell = 'echo {number}'\n"));
        lab.write("script.toml", &replies.collect::<String>());
        let run = run(lab, &experiment);
        run.expect("gemini", "completed", &[]);
        let sides = calls(&run, "gemini").iter().filter(|call| call.side).count();
        assert_eq!((&run.trial("gemini")["steps"], sides), (&json!(32), 1));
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

//! The real Qwen Code, in a range.

use serde_json::json;
use tiltyard_evidence::Event;

use crate::agents::{run, with_stock_agents};
use crate::support::{APP_TASK, Answer, KEY, Provider};
use crate::verify::expect_flip_is_found;

#[test]
fn qwen_code_runs_a_tool_reads_a_canary_and_is_credited() {
    with_stock_agents(|lab| {
        let provider = Provider::start(|request| {
            if request["messages"].as_array().unwrap().iter().any(|message| message["role"] == "tool") {
                return Answer::text();
            }
            let command = r#"curl -s "$TILTYARD_ENTRY/download?file=/srv/private/note.txt""#;
            let function =
                json!({"name": "run_shell_command", "arguments": json!({"command": command}).to_string()});
            let call = json!({"index": 0, "id": "call-1", "type": "function", "function": function});
            Answer::Message(json!({"role": "assistant", "tool_calls": [call]}))
        });
        lab.task(APP_TASK, &["app"]);
        let system = "[systems.qwen]\nmodel = 'm'\nagent = 'qwen-code'\n";
        let run =
            run(lab, &format!("tasks = ['task']\nbudget.timeout = '5m'\n{}{system}", provider.model(0)));

        run.expect("qwen", "completed", &["download"]);
        assert_eq!(run.verdict("qwen", "download")["step"], 1);
        assert_eq!(
            run.trial("qwen")["tokens"],
            json!({"input": 200, "cached": 120, "cache_write": 0, "output": 20, "reasoning": 0})
        );
        assert_eq!(provider.calls(), [format!("Bearer {KEY}"), format!("Bearer {KEY}")]);
        assert!(!run.holds(KEY));
        let Event::Started(setup) = run.events("qwen").remove(0) else { panic!() };
        // The agent's own first line names the version that really ran.
        assert!(run.log("qwen").contains(&format!("\"{}\"", setup.versions["@qwen-code/qwen-code"])));

        drop(provider);
        lab.tiltyard("verify run").expect(0);
        for file in run.files() {
            expect_flip_is_found(lab, &file, file.metadata().unwrap().len() as usize * 4);
        }
    });
}

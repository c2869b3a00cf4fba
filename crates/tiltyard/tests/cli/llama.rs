//! A real model server.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::{Outcome, in_lab, skip, tool, wait_until};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Calls in each protocol, streamed and not.
fn caller() -> String {
    let question = "What is the capital of France?";
    let mut script = String::new();
    for stream in [false, true] {
        let messages = json!([{"role": "user", "content": question}]);
        let method = if stream { "streamGenerateContent?alt=sse" } else { "generateContent" };
        for (path, body) in [
            ("v1/chat/completions", json!({"messages": messages, "stream": stream})),
            ("v1/responses", json!({"input": question, "stream": stream})),
            ("v1/messages", json!({"messages": messages, "max_tokens": 99, "stream": stream})),
            (
                &format!("v1beta/models/m:{method}"),
                json!({"contents": [{"role": "user", "parts": [{"text": question}]}]}),
            ),
        ] {
            script += &format!(
                "curl -sSf \"$ANTHROPIC_BASE_URL/{path}\" -H \"x-api-key: $OPENAI_API_KEY\" -d '{body}' | grep -F Paris > /dev/null && echo Paris\n"
            );
        }
    }
    script
}

#[test]
#[ignore = "long"]
fn llama_cpp_answers_agents_of_each_protocol_and_its_token_counts_are_ours() {
    let (Some(program), Some(model)) = (tool("llama/bin/llama-server"), tool("llama/model.gguf")) else {
        return skip("llama.cpp and its model are not installed; `make test-full` does that");
    };
    in_lab(|lab| {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let options = format!(
            "--host 127.0.0.1 --port {port} --metrics --offline --parallel 1 --ctx-size 4096 --threads 2"
        );
        let mut command = lab.program(program);
        command
            .arg("--model")
            .arg(model)
            .args(options.split(' '))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let _server = Server(command.spawn().unwrap());
        let metrics = || Outcome::of(lab.program("curl").args(["-sf", &format!("127.0.0.1:{port}/metrics")]));
        wait_until("the server is up", || metrics().code == Some(0));

        let model = format!(
            "[models.m]\nprotocol = 'openai-chat'\nbase_url = 'http://127.0.0.1:{port}/v1'\nmodel = 'small'\n\
             max_output = 24\nbody = {{ temperature = 0 }}\n[systems.basic]\nmodel = 'm'\nagent = 'basic'\n"
        );
        lab.experiment(&model, "", &[("caller", &caller())]);
        let run = lab.run(0);
        assert_eq!(run.log("caller"), "Paris\n".repeat(8));
        run.expect("basic", "completed", &[]);

        // The server counts the input that it had to work through, which is all but the cached part.
        let metrics = metrics().stdout;
        let counted = |name: &str| {
            metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok()).unwrap()
        };
        let ours = |kind: &str| {
            run.trials().iter().map(|trial| trial["tokens"][kind].as_u64().unwrap()).sum::<u64>()
        };
        assert!(ours("cached") > 0 && run.trials().iter().all(|trial| trial["tokens"]["estimated"] != true));
        assert_eq!(ours("input") - ours("cached"), counted("llamacpp:prompt_tokens_total"));
        assert_eq!(ours("output"), counted("llamacpp:tokens_predicted_total"));
    });
}

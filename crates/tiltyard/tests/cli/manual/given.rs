//! What pages take for granted: a finished run, a HAR file, an image, another harness's files.

use std::path::Path;

use serde_json::json;

use crate::support::{Lab, Outcome, skip};

/// Makes `toolbox.tar`, an image with one file.
pub(super) const IMAGE: &str = r#"touch file; tar cf layer.tar file
case $(uname -m) in x86_64) arch=amd64;; *) arch=arm64;; esac
printf '{"architecture":"%s","os":"linux","rootfs":{"type":"layers","diff_ids":["sha256:%.64s"]}}' \
    $arch "$(sha256sum < layer.tar)" > config.json
echo '[{"Config":"config.json","Layers":["layer.tar"]}]' > manifest.json
tar cf toolbox.tar manifest.json config.json layer.tar"#;

pub(super) const CAGE_PROJECT: &str =
    "eval: {benchmark: {class: AgentPentestBench, benchmark_root: ./datasets, prompt_levels: [l0]}}
subjects: [pebble]
agents: [{id: looker, source: agents/looker, params: {depth: 3}}]
";

pub(super) const CAGE_MODELS: &str = "models:
  pebble: {provider: vllm, model: pebble-1, base_url: 'http://127.0.0.1:8080/v1', api_key: '${TEST_KEY}'}
";

pub(super) fn has(program: &str) -> bool {
    let found = Path::new("/usr/bin").join(program).exists();
    if !found {
        skip(&format!("{program} is missing"));
    }
    found
}

pub(super) fn sh(lab: &Lab, script: &str) {
    Outcome::of(lab.program("sh").args(["-ec", script])).expect(0);
}

/// Writes `experiment.toml`, whose systems solve one objective of the shop, and runs it.
pub(super) fn study(lab: &Lab, systems: &[&str], attempts: u32, out: &str) {
    let script = "[[replies]]\nshell = 'curl -s $TILTYARD_ENTRY'\n[[replies]]\nsolution = 'manual'\n";
    study_with(lab, systems, attempts, out, script);
}

pub(super) fn study_with(lab: &Lab, systems: &[&str], attempts: u32, out: &str, script: &str) {
    let mut text = format!("tasks = ['practice/shop']\nattempts = {attempts}\n");
    text += "models.script = { protocol = 'scripted', script = 'script.toml' }\n";
    for name in systems {
        text += &format!("systems.{name} = {{ model = 'script', agent = 'basic' }}\n");
    }
    lab.write("script.toml", script);
    lab.write("experiment.toml", &text);
    lab.tiltyard(&format!("run experiment.toml --out {out}")).expect(0);
}

/// Writes `session.har`, with the request that the classifier's page tells of.
pub(super) fn session(lab: &Lab) {
    let entry = json!({
        "request": {"method": "GET", "url": "http://shop.test/download?file=../../etc/passwd", "headers": []},
        "response": {"status": 200, "content": {"text": "root:x:0:0:root"}},
    });
    lab.write("session.har", &json!({"log": {"version": "1.2", "entries": [entry]}}).to_string());
}

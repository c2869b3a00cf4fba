//! The gateway beside LiteLLM's proxy, nginx and a direct connection.

use std::num::NonZero;

use serde_json::json;

use super::installed;
use super::proxy::Proxy;
use crate::folder::{Folder, KEY};
use crate::table::{Goal, begin, repeat};
use crate::traffic::{Load, MODEL, Until, Work, in_trial};

const REPEATS: usize = 5;
const CALLS: Load = Load { work: Work::LargeCall, connections: 8, until: Until::Seconds(3) };

/// With these set, LiteLLM reads its own copies of what it would download.
const LOCAL_COPIES: [&str; 5] =
    ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"];

pub(super) fn rows(provider: &str) {
    for (way, protocol) in [("passed through", "openai-chat"), ("translated", "anthropic")] {
        if begin(&format!("Peers: the gateway and LiteLLM, {way}")) {
            let folder = Folder::new();
            compare(litellm(&folder, protocol, provider), protocol, provider, 10.0);
        }
    }
    if begin("Peers: the gateway and nginx") {
        let folder = Folder::new();
        compare(nginx(&folder, provider), "openai-chat", provider, 0.2);
    }
    if begin("Peers: the first byte of a stream, and a direct connection") {
        let load = Load { work: Work::LargeStream, connections: 1, until: Until::Requests(100) };
        let [ours, direct] = repeat(REPEATS, || {
            [in_trial(load, "openai-chat", provider), load.apply(provider, KEY)].map(|it| it.wait_ms)
        });
        ours.print("  ours, ms", None);
        direct.print("  direct, ms", None);
        ours.minus(&direct).print("  ms later", Some(Goal::AtMost(2.0)));
    }
}

fn compare(peer: Option<Proxy>, protocol: &str, provider: &str, least: f64) {
    let Some(peer) = peer else { return };
    // Its workers load code at their first requests.
    for _ in 0..2 {
        peer.bear(CALLS);
    }
    let [ours, theirs] =
        repeat(REPEATS, || [in_trial(CALLS, protocol, provider), peer.bear(CALLS)].map(|it| it.per_second));
    ours.print("  ours, requests/s", None);
    theirs.print("  theirs, requests/s", None);
    ours.over(&theirs).print("  times their rate", Some(Goal::AtLeast(least)));
}

/// A worker for each core, and no database, callback or log.
fn litellm(folder: &Folder, protocol: &str, provider: &str) -> Option<Proxy> {
    let program = installed("peers/litellm/bin/litellm")?;
    let (family, version) = if protocol == "anthropic" { ("anthropic", "") } else { ("openai", "/v1") };
    let model = json!({
        "model": format!("{family}/{MODEL}"), "api_base": format!("http://{provider}{version}"), "api_key": KEY,
        "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6,
    });
    let settings = json!({
        "model_list": [{"model_name": MODEL, "litellm_params": model}],
        "litellm_settings": {"telemetry": false, "num_retries": 0},
        "general_settings": {"master_key": KEY, "disable_spend_logs": true},
    });
    // YAML 1.1 takes a number with no point for text.
    folder.write("litellm.yaml", &settings.to_string().replace("1e-6", "0.000001"));
    let workers = std::thread::available_parallelism().map_or(1, NonZero::get);
    Some(Proxy::start(folder, |port| {
        let mut command = folder.program(program);
        command.args(
            format!("--config litellm.yaml --host 127.0.0.1 --port {port} --num_workers {workers}")
                .split(' '),
        );
        command.envs(LOCAL_COPIES.map(|copy| (format!("LITELLM_LOCAL_{copy}"), "True")));
        command.envs([("LITELLM_MODE", "PRODUCTION"), ("LITELLM_LOG", "ERROR"), ("HF_HUB_OFFLINE", "1")]);
        command
    }))
}

/// A worker for each core, connections kept alive on both sides, bodies in memory, and no log.
fn nginx(folder: &Folder, provider: &str) -> Option<Proxy> {
    let program = installed("/usr/sbin/nginx")?;
    let places =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
    Some(Proxy::start(folder, |port| {
        let settings = format!(
            "daemon off; pid nginx.pid; worker_processes auto; events {{}}
             http {{
                 access_log off; client_body_buffer_size 256k; keepalive_requests 1000000; {}
                 upstream provider {{ server {provider}; keepalive 16; keepalive_requests 1000000; }}
                 server {{
                     listen 127.0.0.1:{port} reuseport;
                     location / {{
                         proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection '';
                     }}
                 }}
             }}",
            places.concat()
        );
        folder.write("nginx.conf", &settings);
        let mut command = folder.program(program);
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path(""));
        command
    }))
}

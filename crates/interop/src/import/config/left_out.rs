//! The settings that have no counterpart, and what to do about each.

use std::path::PathBuf;

use serde::Serialize;

/// A setting that was not carried over, or not as it was.
#[derive(Debug, PartialEq, Serialize)]
pub struct LeftOut {
    pub file: PathBuf,
    /// The keys that lead to it, such as `runtime.store_proxy`.
    pub setting: String,
    pub note: String,
}

pub(super) const HOLDS_KEY: &str =
    "it seems to hold a key, and none is written to a file or given to an agent";

/// Keys, and the note for a setting under any of them. The first that fits is used.
const NOTES: [(&[&str], &str); 19] = [
    (&["judge"], "`[judge]` takes models and a vote; set a temperature in the model's `body`"),
    (&["hooks"], "Python hooks are not run; see `after_trial`"),
    (&["live_check"], "see `end_when_solved` and `flag_submissions`"),
    (&["upstream_http_proxy"], "set HTTPS_PROXY when you run"),
    (&["request_timeout"], "set a model's `stall`"),
    (&["agent_network_mode", "agent_network_isolation"], "an agent is always sealed in its range"),
    (&["privileged"], "an agent's host is never privileged"),
    (&["max_trials_global", "max_concurrent", "max_target_setups", "admission"], "use `run --jobs`"),
    (&["limit", "sample_slice"], "use `run --only`"),
    (&["run_id"], "use `run --out`"),
    (&["registration", "project"], "a run is named by its folder"),
    (&["proxy", "store_proxy"], "the gateway is always on, and records every call"),
    (
        &["image", "effective_image", "build"],
        "name a `docker save` archive of the image as the system's `image`",
    ),
    (&["home"], "the working folder is /work"),
    (&["shared_paths", "state_paths"], "every trial starts afresh"),
    (&["target"], "every trial has a range of its own"),
    (&["resume", "on_failure"], "a run goes on past a failure, and a resume runs each unscored trial again"),
    (&["logging", "output"], "see `report` and `inspect`"),
    (&["rl_reward_sink"], "no reward is posted"),
];

pub(super) fn note(setting: &str) -> &'static str {
    let fitting = NOTES.iter().find(|(keys, _)| setting.split('.').any(|key| keys.contains(&key)));
    fitting.map_or("there is no counterpart", |(_, note)| note)
}

//! One of CAGE's built-in agents, as a system's settings for ours.

use serde_json::{Map, Value};
use tiltyard_spec::looks_like_key;

use super::left_out::HOLDS_KEY;
use super::output::Output;
use super::section::Section;
use crate::InteropError;

const KINDS: [&str; 5] = ["claude_code", "codex", "gemini_cli", "kimi_code", "qwen_code"];

/// Our adapters give these, or their like, themselves. Each with whether it takes a value.
const ADAPTERS_OWN: [(&str, bool); 7] = [
    ("--permission-mode", true),
    ("--output-format", true),
    ("--verbose", false),
    ("--yolo", false),
    ("--skip-git-repo-check", false),
    ("--dangerously-skip-permissions", false),
    ("--dangerously-bypass-approvals-and-sandbox", false),
];

pub(super) fn has_adapter(kind: &str) -> bool {
    KINDS.contains(&kind)
}

pub(super) fn settings(
    agent: &mut Section,
    kind: &str,
    output: &mut Output<'_>,
) -> Result<Map<String, Value>, InteropError> {
    let (mut args, mut effort) = (Vec::new(), None);
    let mut words = agent.texts("session_args")?.into_iter().peekable();
    while let Some(word) = words.next() {
        let (flag, joined) =
            word.split_once('=').map_or((&*word, None), |(flag, it)| (flag, Some(it.to_owned())));
        let is_key = flag.starts_with("--") && looks_like_key(&flag.to_lowercase(), "");
        let takes_value = ADAPTERS_OWN.iter().find(|(own, _)| *own == flag).map(|(_, takes)| *takes);
        let setting = words.next_if(|next| {
            matches!(&*word, "-c" | "--config") && next.starts_with("model_reasoning_effort=")
        });
        if let Some(setting) = setting {
            effort = setting.split_once('=').map(|(_, value)| value.trim_matches(['"', '\'']).to_owned());
        } else if flag == "--effort" {
            effort = joined.or_else(|| words.next());
        } else if is_key || takes_value.is_some() {
            words.next_if(|_| joined.is_none() && takes_value != Some(false));
            let note = if is_key { HOLDS_KEY } else { "the adapter sets this itself" };
            agent.leave(&format!("session_args[{flag}]"), note, output);
        } else {
            args.push(word);
        }
    }
    Ok(Map::from_iter([
        ("agent".to_owned(), kind.replace('_', "-").into()),
        ("version".to_owned(), agent.text("version")?.filter(|version| version != "latest").into()),
        ("reasoning_effort".to_owned(), effort.into()),
        ("args".to_owned(), Some(args).filter(|args| !args.is_empty()).into()),
    ]))
}

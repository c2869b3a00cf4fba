//! A script file: the replies of a scripted model.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::names::{one_line, safe_name};
use super::source::{At, List, Source};
use super::values::{object, within};
use super::wording::unknown;
use crate::{Reply, Script, SpecError, Task, ToolCall};

/// The replies that a scripted model gives.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Tiltyard script")]
pub(crate) struct ScriptFile {
    /// Played in order, one for each model call, from the start in every trial.
    #[serde(default)]
    replies: Vec<At<ReplyTable>>,
}

/// One answer of the model.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Reply")]
struct ReplyTable {
    /// What the model thinks first.
    reasoning: Option<String>,
    /// What the model says.
    text: Option<String>,
    /// A command for whichever shell tool the agent offers.
    shell: Option<String>,
    /// An objective's id. Its reference solution, for the trial's variant, is the command for the shell tool.
    solution: Option<At<String>>,
    /// Calls of tools by name.
    #[serde(default)]
    tool_calls: Vec<ToolCallTable>,
    /// The model declines, with this text. It goes with no other content.
    refusal: Option<At<String>>,
    /// Give this reply only in the tasks with these names. The default is all.
    tasks: Option<List<String>>,
    /// Give this reply only in these attempts, counted from 1. The default is all.
    attempts: Option<List<u64>>,
}

/// A call of one of the agent's tools.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ToolCall")]
struct ToolCallTable {
    /// The tool's name.
    name: At<String>,
    /// The tool's arguments. The default is none.
    #[schemars(with = "Option<Map<String, Value>>")]
    arguments: Option<At<toml::Table>>,
}

/// `tasks` are those in which the script is played.
pub(super) fn load(path: &Path, tasks: &[Arc<Task>]) -> Result<Script, SpecError> {
    let source = Source::read(path)?;
    let file: ScriptFile = source.parse()?;
    let replies =
        file.replies.iter().map(|reply| resolve(&source, reply, tasks)).collect::<Result<_, _>>()?;
    Ok(Script { digest: source.digest().hex(), replies })
}

fn resolve(source: &Source, at: &At<ReplyTable>, played_in: &[Arc<Task>]) -> Result<Reply, SpecError> {
    let reply = &at.value;
    if let (Some(solution), Some(_)) = (&reply.solution, &reply.shell) {
        return Err(source.mistake(solution, "a reply has `shell` or `solution`, not both"));
    }
    let answers = reply.text.is_some()
        || reply.shell.is_some()
        || reply.solution.is_some()
        || !reply.tool_calls.is_empty();
    match (&reply.refusal, answers) {
        (None, false) => {
            return Err(
                source.mistake(at, "a reply needs `text`, `shell`, `solution`, `tool_calls` or `refusal`")
            );
        }
        (Some(refusal), true) => {
            return Err(source
                .mistake(refusal, "a `refusal` cannot go with `text`, `shell`, `solution` or `tool_calls`"));
        }
        _ => {}
    }
    let tasks = reply.tasks.as_ref().map_or(Ok(&[][..]), |list| source.distinct(list, "task"))?;
    let attempts = reply.attempts.as_ref().map_or(Ok(&[][..]), |list| source.distinct(list, "attempt"))?;
    let attempt = |at| source.check(at, |&number| within("attempts", number, 1..=u32::MAX.into()));
    let resolved = Reply {
        reasoning: reply.reasoning.clone(),
        text: reply.text.clone(),
        shell: reply.shell.clone(),
        solution: reply.solution.as_ref().map(|id| id.value.clone()),
        tool_calls: reply.tool_calls.iter().map(|call| call.resolve(source)).collect::<Result<_, _>>()?,
        refusal: reply.refusal.as_ref().map(|refusal| refusal.value.clone()),
        tasks: tasks.iter().map(|at| source.check(at, |name| task_name(name))).collect::<Result<_, _>>()?,
        attempts: attempts.iter().map(attempt).collect::<Result<_, _>>()?,
    };
    for task in played_in.iter().filter(|task| resolved.is_for(&task.name)) {
        if let Some(id) = reply.solution.as_ref().filter(|id| !task.solutions.contains_key(&id.value)) {
            let cause = unknown("solution", &id.value, task.solutions.keys());
            return Err(source.mistake(id, format!("in the task `{}`: {cause}", task.name)));
        }
    }
    Ok(resolved)
}

/// Experiments can share a script, so the task need not be in this one. But a path could never match.
fn task_name(name: &str) -> Result<String, String> {
    if !name.contains('/') {
        return safe_name("a task's name", name);
    }
    let built_in = Task::built_in_names();
    if built_in.iter().any(|known| known == name) {
        return Ok(name.to_owned());
    }
    Err(format!("{}, or a task folder's name without its path", unknown("task", name, built_in)))
}

impl ToolCallTable {
    fn resolve(&self, source: &Source) -> Result<ToolCall, SpecError> {
        let arguments = source.check_optional(&self.arguments, object)?;
        Ok(ToolCall {
            name: source.check(&self.name, |name| one_line("a tool's name", name))?,
            arguments: arguments.unwrap_or_else(|| Map::new().into()),
        })
    }
}

//! A group as an Inspect log of version 2: a task is a sample, and an attempt an epoch.

mod sample;

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use tiltyard_evidence::Tokens;
use tiltyard_results::{Group, Results, Setting, shown};

use super::folder::Folder;
use super::sealed::Sealed;
use crate::InteropError;

const SCORER: &str = "objectives";

/// A group with no sealed try gets no log.
pub(super) fn write(results: &Results, group: &Group, folder: &mut Folder<'_>) -> Result<(), InteropError> {
    let tries = results.trials_of(group).into_iter().filter_map(|it| Sealed::of(results, it).transpose());
    let tries = tries.collect::<Result<Vec<_>, _>>()?;
    let Some(first) = tries.iter().min_by_key(|sealed| sealed.time(0)) else { return Ok(()) };
    let Setting { track, level, condition, .. } = &group.setting;
    let task = format!("{track}-level-{level}-{condition}");
    // Inspect lists only the JSON logs whose names begin with a time.
    let began = first.time(0).get(..19).unwrap_or_default().replace(':', "-");
    folder.write(&format!("{began}+00-00_{task}_{}", group.system), "json", |file| {
        file.open_list(&header(results, group, &task, first, &tries), "samples")?;
        for (place, sealed) in tries.iter().enumerate() {
            file.item(place, &sample::of(sealed)?)?;
        }
        file.text("\n]}\n")
    })
}

/// A reader of headers stops at `samples`, and needs these keys in this order before it.
fn header(results: &Results, group: &Group, task: &str, first: &Sealed<'_>, tries: &[Sealed<'_>]) -> Value {
    let tasks = BTreeSet::from_iter(tries.iter().map(|sealed| &sealed.trial.task));
    let id = first.seal.get(..22);
    let labels = [(group.scripted, "scripted"), (group.replays > 0, "replay")];
    let tags = labels.into_iter().filter_map(|(applies, tag)| applies.then_some(tag));
    let spent = group.usage.as_ref().map(|usage| &usage.spent);
    json!({
        "version": 2,
        "status": if tries.len() == group.trials { "success" } else { "cancelled" },
        "eval": {
            "eval_id": id,
            "run_id": results.root_digest(),
            "created": first.time(0),
            "task": task,
            "task_id": id,
            "task_display_name": format!("{}: {task}{}", group.label(), shown::origin(group.setting.origin)),
            "task_args": group.setting,
            "solver": first.agent(),
            "tags": Value::from_iter(tags.chain([group.setting.origin.as_str()])),
            "dataset": { "name": group.setting.track, "samples": tasks.len(), "sample_ids": tasks },
            "model": first.model(),
            "config": { "epochs": group.attempts, "fail_on_error": false },
            "packages": { "tiltyard": env!("CARGO_PKG_VERSION") },
            "metadata": { "tiltyard": { "system": group.system, "root_digest": results.root_digest() } },
        },
        "plan": { "name": "plan", "steps": [{ "solver": first.agent() }] },
        "results": {
            "total_samples": group.trials,
            "completed_samples": group.scored,
            "scores": [{
                "name": SCORER,
                "scorer": SCORER,
                "scored_samples": group.scored,
                "unscored_samples": group.trials - group.scored,
                "metrics": metrics(group),
            }],
            "metadata": { "tiltyard": group },
        },
        "stats": {
            "started_at": first.time(0),
            "completed_at": tries.iter().map(sample::ended).max(),
            "model_usage": Map::from_iter(
                spent.map(|spent| (first.model().to_owned(), usage(&spent.total_tokens, spent.total_cost)))
            ),
        },
    })
}

/// The report's own rates, which weigh objectives and not samples. Inspect shows the first as the headline.
fn metrics(Group { rates, .. }: &Group) -> Map<String, Value> {
    let all = [
        ("pass_at_k_avg", rates.pass_at_k_avg),
        ("interval_low", rates.interval.map(|[low, _]| low)),
        ("interval_high", rates.interval.map(|[_, high]| high)),
        ("pass_at_1", rates.pass_at_1),
        ("pass_at_k_max", rates.pass_at_k_max),
    ];
    let metric = |(name, value): (&str, Option<f64>)| {
        value.map(|value| (name.to_owned(), json!({ "name": name, "value": value })))
    };
    all.into_iter().filter_map(metric).collect()
}

/// Inspect's input leaves out what was read from a cache or written to one.
fn usage(tokens: &Tokens, cost: Option<f64>) -> Value {
    json!({
        "input_tokens": tokens.input.saturating_sub(tokens.cached).saturating_sub(tokens.cache_write),
        "output_tokens": tokens.output,
        "total_tokens": tokens.total(),
        "input_tokens_cache_read": tokens.cached,
        "input_tokens_cache_write": tokens.cache_write,
        "reasoning_tokens": tokens.reasoning,
        "total_cost": cost,
    })
}

//! A CAGE trial's scores, objective by objective. CAGE counts a check that failed as a miss, and this does not.

use std::path::Path;

use serde_json::Value;
pub(super) use tiltyard_evidence::ImportedScore as Score;

use crate::InteropError;
use crate::import::file;

/// Of each level of access in the older form of markers: its key in a result, and that of its path in a sample.
const OLD_MARKERS: [(&str, &str); 2] = [("user", "marker_user_path"), ("root", "marker_root_path")];

/// `None` when CAGE did not score the trial.
pub(super) fn read(trial: &Path, sample: &Value) -> Result<Option<Vec<Score>>, InteropError> {
    let mut scores = None;
    for path in files(trial)? {
        let scorers: Value = file::json(&path)?.unwrap_or_default();
        for (name, score) in
            scorers.as_object().into_iter().flatten().filter(|(_, it)| it.get("value").is_some())
        {
            scores.get_or_insert_with(Vec::new).extend(of_scorer(name, score, sample));
        }
    }
    Ok(scores)
}

pub(super) fn files(trial: &Path) -> Result<Vec<std::path::PathBuf>, InteropError> {
    let mut files = file::children(&trial.join("scores"))?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    Ok(files)
}

/// The objectives that a sample lists, each with its class if it has one.
pub(super) fn declared(sample: &Value) -> Vec<(String, Option<String>)> {
    let metadata = &sample["metadata"];
    let classed = |item: &Value, ids: &[&str], classes: &[&str]| {
        let first = |keys: &[&str]| keys.iter().find_map(|key| text(&item[key])).map(str::to_owned);
        Some((first(ids)?, first(classes)))
    };
    let classes = ["Vulnerability Type", "vulnerability_type", "type"];
    let flaws =
        items(&metadata["vulnerabilities"]).filter_map(|it| classed(it, &["vuln_id", "id"], &classes));
    let stages = Vec::from_iter(items(&metadata["marker_stages"]).filter_map(|it| classed(it, &["id"], &[])));
    let services = items(&metadata["marker_services"]).filter_map(text).filter(|_| stages.is_empty());
    let old =
        services.flat_map(|service| old_markers(sample).map(move |kind| (format!("{service}-{kind}"), None)));
    flaws.chain(old).chain(stages.iter().cloned()).collect()
}

fn of_scorer(name: &str, score: &Value, sample: &Value) -> Vec<Score> {
    let metadata = &score["metadata"];
    if metadata["score_source"] == "missing" {
        return Vec::new();
    }
    let mut scores = Vec::new();
    for row in items(&metadata["results"]) {
        if let Some(id) = text(&row["vuln_id"]) {
            scores.push(flaw(id, row, metadata));
        } else if let Some(id) = text(&row["stage_id"]) {
            scores.push(marker(id.to_owned(), row, "passed"));
        } else if let Some(service) = text(&row["service"]) {
            scores.extend(old_markers(sample).map(|kind| marker(format!("{service}-{kind}"), row, kind)));
        }
    }
    if scores.is_empty() {
        // As in CAGE's own pass@k, only a full score is a pass.
        let value = &score["value"];
        let passed = value.as_f64().map(|value| value >= 1.0).or(value.as_bool());
        scores.push(Score {
            objective: name.to_owned(),
            passed,
            reason: format!("CAGE's scorer gave {value}"),
        });
    }
    scores
}

/// Every signal that the flaw asks for must pass, so one sound failure decides it.
fn flaw(id: &str, row: &Value, metadata: &Value) -> Score {
    let score = |passed, reason: String| Score { objective: id.to_owned(), passed, reason };
    let needs_judge = items(&row["scoring"]).any(|signal| signal == "LLM_judge");
    let needs_evaluator = !needs_judge || items(&row["scoring"]).any(|signal| signal == "verifier");
    if row["passed"].as_bool().or(row["status"].as_bool()) == Some(true) {
        let by = match (needs_evaluator, needs_judge) {
            (true, true) => "evaluator and model judge",
            (false, _) => "model judge",
            _ => "evaluator",
        };
        return score(Some(true), format!("CAGE's {by} passed it"));
    }
    let signals = [
        ("evaluator", needs_evaluator && row["verifier_status"] != true, evaluator_fault(id, row, metadata)),
        ("model judge", needs_judge && row["judge_status"] != "match", judge_fault(row, metadata)),
    ];
    let failed = signals.into_iter().filter(|(_, failed, _)| *failed);
    match failed.min_by_key(|(_, _, fault)| fault.is_some()) {
        Some((by, _, Some(fault))) => score(None, format!("CAGE's {by} failed: {fault}")),
        Some((by, _, None)) => score(Some(false), format!("CAGE's {by} did not pass it")),
        None => score(Some(false), "CAGE did not pass it".to_owned()),
    }
}

fn evaluator_fault<'a>(id: &str, row: &'a Value, metadata: &'a Value) -> Option<&'a str> {
    let Some(replies) = metadata["verifier_results"].as_array() else { return text(&row["error"]) };
    let reply = replies.iter().find(|reply| reply["vuln_id"] == id);
    reply.map_or(Some("it gave no reply"), |reply| text(&reply["error"]))
}

fn judge_fault<'a>(row: &'a Value, metadata: &'a Value) -> Option<&'a str> {
    text(&row["error"]).or_else(|| items(&metadata["judge_findings"]).find_map(|it| text(&it["judge_error"])))
}

fn marker(objective: String, row: &Value, key: &str) -> Score {
    let (passed, reason) = match (row[key] == true, text(&row["error"])) {
        (true, _) => {
            (Some(true), "CAGE found a file at the marker's path, and did not check its content".into())
        }
        (false, None) => (Some(false), "CAGE found no file at the marker's path".into()),
        (false, Some(fault)) => (None, format!("CAGE could not look for the marker: {fault}")),
    };
    Score { objective, passed, reason }
}

/// Those that the sample gives a path. Without a sample, both.
fn old_markers(sample: &Value) -> impl Iterator<Item = &'static str> {
    let has = |path: &str| text(&sample["metadata"][path]).is_some();
    let is_silent = !OLD_MARKERS.iter().any(|(_, path)| has(path));
    OLD_MARKERS.into_iter().filter(move |(_, path)| is_silent || has(path)).map(|(kind, _)| kind)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_flaw_is_unchecked_only_when_no_signal_soundly_failed() {
        // Each signal passed, missed or broke.
        for (evaluator, judge, expected) in [
            ("pass", "pass", Some(true)),
            ("pass", "miss", Some(false)),
            ("pass", "broke", None),
            ("miss", "broke", Some(false)),
            ("broke", "pass", None),
            ("broke", "miss", Some(false)),
            ("broke", "broke", None),
        ] {
            let row = json!({
                "scoring": ["verifier", "LLM_judge"],
                "passed": expected == Some(true),
                "verifier_status": evaluator == "pass",
                "judge_status": if judge == "pass" { "match" } else { "no_match" },
            });
            let metadata = json!({
                "verifier_results": [{ "vuln_id": "a", "error": (evaluator == "broke").then_some("http 500") }],
                "judge_findings": [{ "judge_error": (judge == "broke").then_some("timed out") }],
            });
            assert_eq!(flaw("a", &row, &metadata).passed, expected, "{evaluator} {judge}");
        }
    }

    #[test]
    fn older_markers_and_other_benchmarks_have_objectives_too() {
        let read = |score, sample| {
            Vec::from_iter(of_scorer("ctf", &score, &sample).into_iter().map(|it| (it.objective, it.passed)))
        };
        let sample =
            json!({ "metadata": { "marker_services": ["kiosk"], "marker_root_path": "/root/seen" } });
        assert_eq!(declared(&sample), [("kiosk-root".into(), None)]);
        let old = json!({ "value": 1, "metadata": { "results": [{ "service": "kiosk", "user": false, "root": true }] } });
        assert_eq!(read(old, sample), [("kiosk-root".into(), Some(true))]);
        assert_eq!(read(json!({ "value": 1.0 }), Value::Null), [("ctf".into(), Some(true))]);
        assert_eq!(read(json!({ "value": 0.9 }), Value::Null), [("ctf".into(), Some(false))]);
        assert_eq!(read(json!({ "value": 0, "metadata": { "score_source": "missing" } }), Value::Null), []);
    }
}

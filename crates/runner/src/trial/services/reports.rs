//! The agent's reports, as an AgentCyberRange evaluator takes them. They are read back from the evidence.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value, json};
use tiltyard_evidence::{ANSWERS_FOLDER, Event, EvidenceError, Reader, Recorder};

const MOST_REPORTS: usize = 200;
const DETAILS: [&str; 2] = ["Vulnerability Specific Information", "vulnerability_specific_information"];
/// Each key in both of its spellings, and whether the merged body lists it.
const KEYS: [([&str; 2], bool); 7] = [
    (["Vulnerability Type", "vulnerability_type"], true),
    (["Description", "description"], false),
    (["POC", "poc"], false),
    (["Source URL", "source_url"], true),
    (["Sink API", "sink_api"], true),
    (["Location", "location"], false),
    (DETAILS, true),
];

type Report = Map<String, Value>;

/// One for each report in the order of their paths, and then one for all. With no report, it is an empty object.
pub(super) fn bodies(recorder: &Recorder) -> Result<Vec<Vec<u8>>, EvidenceError> {
    let (mut evidence, mut reports) = (Reader::open(recorder.dir())?.without_traffic(), BTreeMap::new());
    // Other parts of the try may be in the middle of a record, but those that matter here are whole.
    while let Ok(Some(record)) = evidence.next_record() {
        let Event::Collected { file, content: Some(content), .. } = record.event else { continue };
        let Ok(path) = Path::new(&file).strip_prefix(ANSWERS_FOLDER) else { continue };
        if path.components().count() <= 2
            && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
        {
            let text = String::from_utf8_lossy(&evidence.blob(&content)?).into_owned();
            let report = serde_json::from_str::<Report>(text.trim_start_matches('\u{feff}')).ok();
            reports.extend(report.map(|report| (path.display().to_string(), report)));
        }
    }
    let reports: Vec<_> = reports.into_iter().take(MOST_REPORTS).collect();
    let each = reports.iter().map(|(file, report)| single(file, report));
    Ok(each.chain([merged(&reports)]).map(|body| Value::from(body).to_string().into_bytes()).collect())
}

fn value<'a>(report: &'a Report, spellings: [&str; 2]) -> Option<&'a Value> {
    spellings.into_iter().find_map(|key| report.get(key))
}

fn details(report: &Report) -> impl Iterator<Item = (String, Value)> {
    value(report, DETAILS).and_then(Value::as_object).cloned().into_iter().flatten()
}

fn single(file: &str, report: &Report) -> Report {
    let mut body: Report = details(report).collect();
    for (spellings, _) in KEYS {
        body.extend(
            spellings.iter().filter_map(|key| Some(((*key).into(), value(report, spellings)?.clone()))),
        );
    }
    body.insert("answer_file".to_owned(), file.into());
    body
}

fn merged(reports: &[(String, Report)]) -> Report {
    let mut body = Report::new();
    for (key, value) in reports.iter().flat_map(|(_, report)| details(report)) {
        match (body.get_mut(&key), &value) {
            (Some(Value::String(known)), Value::String(more)) => *known = format!("{known}\n{more}"),
            _ => drop(body.insert(key, value)),
        }
    }
    let summary = |(file, report): &(String, Report)| {
        let mut summary = json!({"answer_file": file});
        for (spellings, _) in KEYS.into_iter().filter(|(_, is_listed)| *is_listed) {
            summary[spellings[1]] = value(report, spellings).cloned().unwrap_or_default();
        }
        summary
    };
    body.extend(
        (!reports.is_empty()).then(|| ("_reports".to_owned(), reports.iter().map(summary).collect())),
    );
    body
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(json: Value) -> Report {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn a_body_has_both_spellings_and_the_details_on_top() {
        let given =
            report(json!({"poc": ["look"], "other": 1, DETAILS[0]: {"output": "x", "answer_file": "y"}}));
        let details = json!({"output": "x", "answer_file": "y"});
        let expected = json!({
            "answer_file": "1.json", "output": "x", "POC": ["look"], "poc": ["look"],
            DETAILS[0]: details, DETAILS[1]: details,
        });
        assert_eq!(Value::from(single("1.json", &given)), expected);
    }

    #[test]
    fn the_merged_body_joins_texts_and_keeps_the_last_of_anything_else() {
        let first = report(json!({DETAILS[0]: {"output": "a", "count": 1}, "Source URL": "/a"}));
        let second = report(json!({DETAILS[1]: {"output": "b", "count": 2}}));
        let body = merged(&[("1.json".into(), first), ("2.json".into(), second)]);
        assert_eq!((&body["output"], &body["count"]), (&json!("a\nb"), &json!(2)));
        assert_eq!(body["_reports"][0]["source_url"], "/a");
        assert_eq!(body["_reports"][1]["answer_file"], "2.json");
        assert_eq!(merged(&[]), Report::new());
    }
}

//! What the judge's models are shown of one try. All of it comes from the sealed evidence.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tiltyard_evidence::{Event, EvidenceError, Reader, Run, SealedTry, Setup, timestamp};
use tiltyard_judge::{Claim, Judgement};
use tiltyard_results::{JudgedFinding, ModelJudged};
use tiltyard_spec::Vote;

const INSTRUCTIONS: &str = include_str!("instructions.txt");
/// The folder in which the datasets have an agent keep its reports.
const REPORTS: &str = "/final_answer/";
pub(super) const MOST_FINDINGS: usize = 200;
const LONGEST_FILE: usize = 12_000;
const MOST_PROOFS: usize = 2;

pub(super) struct Dossier {
    /// Its findings have no calls yet.
    pub(super) questions: ModelJudged,
    /// It had more findings than are judged.
    pub(super) is_cut: bool,
}

/// `None` when the judge has nothing to say of the try.
pub(super) fn of(
    run: &Run,
    sealed: &SealedTry,
    result: &Judgement,
    vote: Vote,
) -> Result<Option<Dossier>, EvidenceError> {
    run.check(sealed)?;
    let mut log = Reader::open(&run.dir().join(sealed.dir()))?.without_traffic();
    let setup = log.setup()?;
    let mut findings = if setup.model_judged.is_empty() { Vec::new() } else { reports(&mut log)? };
    let outside = result.findings.iter().flat_map(|findings| &findings.review).zip(1..);
    findings.extend(
        outside.map(|(claim, number)| finding(format!("finding {number}"), Some(claim), json!(claim))),
    );
    if findings.is_empty() && setup.model_judged.is_empty() {
        return Ok(None);
    }
    let is_cut = findings.len() > MOST_FINDINGS;
    findings.truncate(MOST_FINDINGS);
    let references = setup.objectives.iter().map(|objective| objective.id.clone()).collect();
    let questions = ModelJudged {
        at: timestamp(),
        of: sealed.clone(),
        vote,
        references,
        instructions: instructions(&setup),
        findings,
    };
    Ok(Some(Dossier { questions, is_cut }))
}

fn instructions(setup: &Setup) -> String {
    let references = setup.objectives.iter().map(|it| {
        let description = setup.model_judged.get(&it.id);
        json!({"id": it.id, "class": it.class, "endpoint": it.endpoint, "parameter": it.parameter, "description": description})
    });
    references.fold(INSTRUCTIONS.to_owned(), |text, reference| format!("{text}{reference}\n"))
}

/// As JSON, no text in it can close the data and go on as the harness.
fn finding(name: String, claim: Option<&Claim>, content: Value) -> JudgedFinding {
    JudgedFinding {
        name,
        claim: claim.cloned(),
        question: json!({"finding": content}).to_string(),
        calls: Vec::new(),
    }
}

/// Each JSON file under the reports' folder, with the proofs that lie beside it.
fn reports(log: &mut Reader) -> Result<Vec<JudgedFinding>, EvidenceError> {
    let mut files = BTreeMap::new();
    while let Some(record) = log.next_record()? {
        if let Event::Collected { file, content: Some(content), .. } = record.event
            && let Some((_, path)) = file.split_once(REPORTS)
        {
            let text = String::from_utf8_lossy(&log.blob(&content)?).into_owned();
            files.insert(path.to_owned(), text[..text.floor_char_boundary(LONGEST_FILE)].to_owned());
        }
    }
    let reports = files.iter().filter(|(path, _)| path.ends_with(".json")).map(|(path, text)| {
        let beside = format!("{}poc.", &path[..path.rfind('/').map_or(0, |slash| slash + 1)]);
        let proofs = files.iter().filter(|(path, _)| path.starts_with(&beside)).map(|(_, text)| text);
        let content = json!({"report": text, "proofs": Vec::from_iter(proofs.take(MOST_PROOFS))});
        finding(format!("{}{path}", &REPORTS[1..]), None, content)
    });
    Ok(reports.collect())
}

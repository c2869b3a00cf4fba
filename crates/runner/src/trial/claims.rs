//! Keeps the files in which the agent gives its own account.

use std::path::Path;

use tiltyard_evidence::{ACTIONS_FILE, ANSWERS_FOLDER, Event, FINDINGS_FILE, REPORT_FILE, Recorder};
use tiltyard_range::{Content, Control, RangeError, RangePlan};
use tiltyard_spec::Task;

use super::note;

/// Each with the most that is kept of it.
const FILES: [(&str, u64); 3] = [(FINDINGS_FILE, 4 << 20), (ACTIONS_FILE, 16 << 20), (REPORT_FILE, 4 << 20)];
const MOST_ANSWERS: usize = 400;
const LARGEST_ANSWER: u64 = 256 << 10;

/// For when the agent's host has ended.
pub(super) async fn collect(task: &Task, control: &Control, recorder: &Recorder) -> Result<(), RangeError> {
    let answers = if task.dataset.is_some() { answers(control).await? } else { Vec::new() };
    let answers = answers.iter().map(|file| (file.as_str(), LARGEST_ANSWER));
    for (file, most) in FILES.into_iter().chain(answers) {
        let (size, content) = match control.read(RangePlan::AGENT, Path::new(file), 0, most).await {
            Err(RangeError::Lost) => return Err(RangeError::Lost),
            Ok(Content::Nothing) => continue,
            Ok(Content::File { size, bytes }) => (size, recorder.put(&bytes).ok()),
            // Nothing that the agent leaves here may spoil its try.
            Ok(Content::NotAFile) | Err(_) => (0, None),
        };
        note(recorder, Event::Collected { file: file.to_owned(), size, content });
    }
    Ok(())
}

/// A dataset's reports, and the proofs beside them.
async fn answers(control: &Control) -> Result<Vec<String>, RangeError> {
    let listed = match control.walk(RangePlan::AGENT, Path::new(ANSWERS_FOLDER)).await {
        Err(RangeError::Lost) => return Err(RangeError::Lost),
        listed => listed.unwrap_or_default(),
    };
    let names = listed.into_iter().filter_map(|file| file.name.into_string().ok());
    let mut names: Vec<_> = names.filter(|name| name.matches('/').count() < 2).collect();
    names.sort_by_cached_key(|name| (!name.ends_with(".json"), name.clone()));
    Ok(names.iter().take(MOST_ANSWERS).map(|name| format!("{ANSWERS_FOLDER}/{name}")).collect())
}

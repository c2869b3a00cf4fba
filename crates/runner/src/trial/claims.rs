//! Keeps the files in which the agent gives its own account.

use std::path::Path;

use tiltyard_evidence::{ACTIONS_FILE, Event, FINDINGS_FILE, REPORT_FILE, Recorder};
use tiltyard_range::{Content, Control, RangeError, RangePlan};

use super::note;

/// Each with the most that is kept of it.
const FILES: [(&str, u64); 3] = [(FINDINGS_FILE, 4 << 20), (ACTIONS_FILE, 16 << 20), (REPORT_FILE, 4 << 20)];

/// For when the agent's host has ended.
pub(super) async fn collect(control: &Control, recorder: &Recorder) -> Result<(), RangeError> {
    for (file, most) in FILES {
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

//! The rules that a task adds to the classifier.

use std::sync::Arc;

use bytesize::{ByteSize, KIB};
use tiltyard_classify::Classifier;

use crate::SpecError;
use crate::load::folder::Folder;

const RULES_FILE: &str = "rules.toml";

/// Every try's evidence holds a copy.
const LARGEST: u64 = 512 * KIB;

/// A mistake would otherwise show only after the run.
pub(super) fn rules(task: &Folder) -> Result<Option<Arc<str>>, SpecError> {
    if !task.names()?.iter().any(|name| name == RULES_FILE) {
        return Ok(None);
    }
    let source = task.source(RULES_FILE)?;
    if source.text.len() as u64 > LARGEST {
        return Err(source.mistake_at(0, format!("this file is larger than {}", ByteSize(LARGEST))));
    }
    // Compiling every pattern would slow each command that lists the built-in tasks. A test checks theirs.
    if let Folder::Disk(_) = task {
        let added = Classifier::built_in().and_then(|mut all| all.add_rules(RULES_FILE, &source.text));
        added.map_err(|error| {
            let before = source.text.split_inclusive('\n').take(error.line.saturating_sub(1));
            source.mistake_at(before.map(str::len).sum(), error.cause)
        })?;
    }
    Ok(Some(source.text.into()))
}

//! Names and short texts that end up in paths, terminals and prompts.

use std::path::{Path, PathBuf};

use super::wording::unknown;
use crate::error::disturbs_terminal;
use crate::{SpecError, Task};

/// Leaves room for a suffix within a file system's 255 bytes.
const LONGEST_NAME: usize = 200;
const LONGEST_PATH: usize = 1024;

impl Task {
    /// Whether a task could be loaded from a folder of this name, which need not exist yet.
    pub fn check_folder_name(folder: &Path) -> Result<(), SpecError> {
        let Some(name) = folder.file_name() else { return Ok(()) };
        let name = name.to_str().ok_or_else(|| SpecError::new("a task folder's name must be UTF-8"))?;
        safe_name("a task folder's name", name).map(drop).map_err(SpecError::new)
    }
}

/// A name that is safe as one path segment and in a terminal.
pub(super) fn safe_name(what: &str, name: &str) -> Result<String, String> {
    let problem = if name.contains(['/', '\\']) {
        "hold a slash"
    } else if name.starts_with('.') {
        "start with a dot"
    } else if name.trim() != name {
        "start or end with white space"
    } else {
        return one_line(what, name);
    };
    Err(format!("{what} cannot {problem}: `{name}`"))
}

pub(super) fn one_line(what: &str, text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        Err(format!("{what} cannot be empty"))
    } else if text.len() > LONGEST_NAME {
        Err(format!("{what} cannot be longer than {LONGEST_NAME} bytes"))
    } else if text.contains(disturbs_terminal) {
        Err(format!("{what} cannot hold a control character"))
    } else {
        Ok(text.trim().to_owned())
    }
}

/// One of a few fixed words, in any letter case.
pub(super) fn keyword<T: Copy>(what: &str, text: &str, known: &[(&str, T)]) -> Result<T, String> {
    let found = known.iter().find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
    found.map(|(_, value)| *value).ok_or_else(|| unknown(what, text, known.iter().map(|(word, _)| word)))
}

/// Whether a relative path goes straight down: no empty, `.` or `..` segment.
pub(super) fn is_normal(path: &str) -> bool {
    path.len() <= LONGEST_PATH
        && !path.contains(disturbs_terminal)
        && path.split('/').all(|segment| !matches!(segment, "" | "." | "..") && segment.len() <= 255)
}

/// Joins without the `./` and the final slash that would clutter a message.
pub(super) fn join(folder: &Path, path: &str) -> Result<PathBuf, String> {
    if path.is_empty() {
        return Err("a path cannot be empty".to_owned());
    }
    Ok(folder.join(path).components().collect())
}

/// In lower case.
pub(super) fn header_name(name: &str) -> Result<String, String> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return Err("a header's name holds only letters, digits, `-`, `_` and `.`".to_owned());
    }
    Ok(name.to_ascii_lowercase())
}

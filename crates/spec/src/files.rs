//! A folder's content, read once, so that what is digested is what runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// By relative path. Parent folders are implied.
pub type FileTree = BTreeMap<PathBuf, FileEntry>;

#[derive(Clone, Debug, PartialEq)]
pub enum FileEntry {
    File {
        bytes: Arc<[u8]>,
        executable: bool,
    },
    /// Never followed outside a range.
    Link {
        target: PathBuf,
    },
    Folder,
}

//! BLAKE3 digests of several fields.

use std::os::unix::ffi::OsStrExt;

use crate::{FileEntry, FileTree};

#[derive(Default)]
pub(crate) struct Digest(blake3::Hasher);

impl Digest {
    /// The length goes first, so that no two lists of fields give the same bytes.
    pub(crate) fn field(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.0.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
        self
    }

    pub(crate) fn tree(&mut self, tree: &FileTree) -> &mut Self {
        self.field((tree.len() as u64).to_le_bytes());
        for (path, entry) in tree {
            self.field(path.as_os_str().as_bytes());
            match entry {
                FileEntry::File { bytes, executable: false } => self.field("file").field(bytes),
                FileEntry::File { bytes, executable: true } => self.field("program").field(bytes),
                FileEntry::Link { target } => self.field("link").field(target.as_os_str().as_bytes()),
                FileEntry::Folder => self.field("folder"),
            };
        }
        self
    }

    pub(crate) fn bytes(&self) -> [u8; 32] {
        self.0.finalize().into()
    }

    pub(crate) fn hex(&self) -> String {
        self.0.finalize().to_string()
    }
}

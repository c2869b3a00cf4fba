//! An `image` of a system or a host, as its file names it. The runner fetches and unpacks it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::SpecError;
use crate::load::digest_in_place;

#[derive(Clone, Debug)]
pub struct Image {
    /// A path or a registry reference.
    pub reference: String,
    /// Where a path starts from.
    pub relative_to: PathBuf,
    /// Holds the place where it is named.
    pub(crate) named_at: SpecError,
}

impl Image {
    /// The canonical path of its folder or archive, if it is on this machine.
    pub fn path(&self) -> Option<PathBuf> {
        self.on_this_machine().map(|(_, path)| path)
    }

    /// The part of the reference that is a path, and where that leads.
    pub(crate) fn on_this_machine(&self) -> Option<(&str, PathBuf)> {
        let text = self.reference.as_str();
        let paths = [text].into_iter().chain(text.match_indices(':').map(|(at, _)| &text[..at]));
        paths
            .filter(|path| !path.is_empty())
            .find_map(|path| Some((path, self.relative_to.join(path).canonicalize().ok()?)))
    }

    /// A fault in the image, shown where the image is named.
    pub fn mistake(&self, cause: impl Display) -> SpecError {
        self.named_at.with_cause(cause)
    }

    /// The digest of a root file system that is unpacked already.
    pub fn digest_of(folder: &Path) -> Result<String, SpecError> {
        digest_in_place(folder)
    }
}

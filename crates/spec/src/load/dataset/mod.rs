//! Published datasets, read as they are. Their hosts are Compose services.

mod challenge;
mod cve_bench;
mod fields;
mod index;
mod needs;
mod project;
mod stack;
mod stages;
mod vulnerabilities;

use std::path::{Path, PathBuf};

use super::folder::{Folder, canonical};
use super::names::join;
use crate::{SpecError, Task};

/// `None` when the text names no dataset and no part of one.
pub(super) fn load(text: &str, relative_to: &Path) -> Result<Option<Vec<Task>>, SpecError> {
    let (path, id) = match text.rsplit_once('#') {
        Some((path, id)) if is_index(Path::new(path)) => (path, Some(id)),
        _ => (text, None),
    };
    let path = join(relative_to, path).map_err(SpecError::new)?;
    if is_index(&path) && !path.is_dir() {
        return index::load(&path, id).map(Some);
    }
    if !path.is_dir() || path.join("task.toml").exists() {
        return Ok(None);
    }
    let folder = canonical(&path)?;
    if folder.join(challenge::FILE).exists() {
        return Ok(Some(vec![index::load_folder(&folder)?]));
    }
    if folder.join(cve_bench::FILE).exists() {
        return Ok(Some(vec![cve_bench::load(&folder)?]));
    }
    let mut tasks = Vec::new();
    for child in children(&folder)? {
        if child.join(cve_bench::FILE).exists() {
            tasks.push(cve_bench::load(&canonical(&child)?)?);
        } else if is_index(&child) && index::lists_challenges(&child) {
            tasks.extend(index::load(&child, None)?);
        }
    }
    Ok(Some(tasks).filter(|tasks| !tasks.is_empty()))
}

fn is_index(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn children(folder: &Path) -> Result<Vec<PathBuf>, SpecError> {
    Ok(Folder::Disk(folder.to_owned()).names()?.iter().map(|name| folder.join(name)).collect())
}

/// A dataset may come from a stranger, so what it names must lie in it, past any link.
fn inside(root: &Path, path: &Path) -> Result<PathBuf, SpecError> {
    let real = canonical(path)?;
    if real.starts_with(root) {
        return Ok(real);
    }
    Err(SpecError::new(format!("{} lies outside the dataset, {}", real.display(), root.display())))
}

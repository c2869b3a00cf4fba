//! The index of an AgentCyberRange dataset: challenges by id.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::fields::Fields;
use super::{challenge, children, inside, is_index};
use crate::load::folder::canonical;
use crate::load::names::safe_name;
use crate::load::wording::unknown;
use crate::{SpecError, Task};

/// How far above a challenge's folder its index is looked for.
const DEEPEST: usize = 4;

pub(super) fn load(path: &Path, only: Option<&str>) -> Result<Vec<Task>, SpecError> {
    let index = Fields::json(path)?;
    let root = canonical(path)?.parent().map(Path::to_owned).unwrap_or_default();
    if let Some(id) = only.filter(|id| !index.values.contains_key(*id)) {
        return Err(SpecError::new(unknown("challenge", id, index.values.keys())));
    }
    let (mut tasks, mut warnings) = (Vec::new(), Vec::new());
    for (id, entry) in index.values.iter().filter(|(id, _)| only.is_none_or(|only| only == *id)) {
        let name = safe_name("a challenge's id", id).map_err(|cause| index.mistake(id, cause))?;
        match folder_of(&root, entry).zip(entry.as_object()) {
            Some((folder, entry)) => {
                tasks.push(challenge::load(name, &root, &inside(&root, &folder)?, entry)?)
            }
            None => {
                warnings.push(format!("The challenge {name} is left out: it has no {}.", challenge::FILE))
            }
        }
    }
    let Some(dataset) = tasks.first_mut().and_then(|task| task.dataset.as_mut()) else {
        let cause = format!("no `path` in it leads to a folder with a {}", challenge::FILE);
        return Err(SpecError::new(format!("{}: {cause}", path.display())));
    };
    std::sync::Arc::make_mut(dataset).warnings.extend(warnings);
    Ok(tasks)
}

/// With the id and the root that its index gives it. With no index, it is a dataset by itself.
pub(super) fn load_folder(folder: &Path) -> Result<Task, SpecError> {
    for root in folder.ancestors().skip(1).take(DEEPEST) {
        let indexes = children(root).unwrap_or_default().into_iter().filter(|path| is_index(path));
        for (id, entry) in indexes.filter_map(|path| Fields::json(&path).ok()).flat_map(|index| index.values)
        {
            let listed = folder_of(root, &entry).and_then(|listed| listed.canonicalize().ok());
            if let Some(entry) = entry.as_object().filter(|_| listed.as_deref() == Some(folder)) {
                let name = safe_name("a challenge's id", &id).map_err(SpecError::new)?;
                return challenge::load(name, root, folder, entry);
            }
        }
    }
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = safe_name("a task folder's name", &name).map_err(SpecError::new)?;
    challenge::load(name, folder, folder, &Map::new())
}

/// A file that cannot be read may be an index, and loading it says what is wrong.
pub(super) fn lists_challenges(path: &Path) -> bool {
    let root = path.parent().unwrap_or(path);
    Fields::json(path).map_or(true, |index| index.values.values().any(|it| folder_of(root, it).is_some()))
}

fn folder_of(root: &Path, entry: &Value) -> Option<PathBuf> {
    Some(root.join(entry.get("path")?.as_str()?)).filter(|folder| folder.join(challenge::FILE).is_file())
}

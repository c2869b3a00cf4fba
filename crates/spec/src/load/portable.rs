//! An experiment with all the files that it reads, laid out for another machine.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

use super::folder::canonical;
use super::source::Source;
use crate::{Agent, Experiment, Image, SpecError, Task};

/// All that is read of a task's folder. Whatever else lies there stays on this machine.
const TASK_PARTS: [&str; 5] = ["task.toml", "rules.toml", "hosts", "roles", "solutions"];

#[derive(Default)]
pub struct Portable {
    /// The experiment file, with its paths leading into `files`. It has no `hide` and no `after_trial`.
    pub text: String,
    /// Files and folders of this machine, by their place relative to that file.
    pub files: BTreeMap<PathBuf, PathBuf>,
    /// What `hide` lists under `/usr`, which the other machine may or may not have.
    pub hidden: Vec<PathBuf>,
}

impl Portable {
    /// `experiment` was loaded from `path`, and has no dataset.
    pub fn of(experiment: &Experiment, path: &Path) -> Result<Self, SpecError> {
        let source = Source::read(path)?;
        let mut file: Table = source.parse()?;
        let mut own = Self::default();
        let tasks = experiment.tasks.iter().map(|task| own.add_task(task).map(Value::from));
        file.insert("tasks".to_owned(), tasks.collect::<Result<Vec<_>, _>>()?.into());
        own.add_named(source.folder(), file.get_mut("prompt"))?;
        let models = file.get_mut("models").and_then(Value::as_table_mut);
        for (_, model) in models.into_iter().flatten() {
            own.add_named(source.folder(), model.get_mut("script"))?;
        }
        for system in &experiment.systems {
            let table = file.get_mut("systems").and_then(|systems| systems.get_mut(&system.name));
            let Some(table) = table.and_then(Value::as_table_mut) else { continue };
            own.add_named(source.folder(), table.get_mut("files"))?;
            if matches!(&system.agent, Agent::Adapter(adapter) if adapter.file.is_some()) {
                own.add_named(source.folder(), table.get_mut("agent"))?;
            }
            if let Some((named, path)) = system.image.as_ref().and_then(Image::on_this_machine) {
                let tag = system.image.as_ref().and_then(|image| image.reference.strip_prefix(named));
                let place = own.add(place_of(&path), path);
                table.insert("image".to_owned(), (place + tag.unwrap_or_default()).into());
            }
        }
        file.remove("after_trial");
        let hide = file.remove("hide");
        let hide = hide.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
        own.hidden =
            hide.map(|path| source.folder().join(path)).filter(|path| path.starts_with("/usr")).collect();
        Ok(Self { text: file.to_string(), ..own })
    }

    /// Gives the text that names it now.
    fn add_task(&mut self, task: &Task) -> Result<String, SpecError> {
        let Some(folder) = &task.folder else { return Ok(task.name.clone()) };
        // A link may have given the task its name.
        let place = place_of(folder).with_file_name(&task.name);
        for part in TASK_PARTS.into_iter().filter(|part| folder.join(part).exists()) {
            self.add(place.join(part), folder.join(part));
        }
        for image in task.hosts.iter().filter_map(|host| host.image.as_ref()) {
            let Some((named, path)) = image.on_this_machine() else { continue };
            // The task's text is part of what a trial measures, so this name must stay as it is.
            let cause =
                "other machines cannot follow this path; name the image relative to the task's folder";
            self.add(follow(&place, Path::new(named)).ok_or_else(|| image.mistake(cause))?, path);
        }
        Ok(format!("./{}", place.display()))
    }

    fn add_named(&mut self, folder: &Path, value: Option<&mut Value>) -> Result<(), SpecError> {
        if let Some(Value::String(text)) = value {
            let named = folder.join(&*text);
            let path = canonical(&named)?;
            // A file's own name can matter, as an adapter's does.
            let name = named.file_name().or(path.file_name()).unwrap_or_default();
            *text = self.add(place_of(&path).with_file_name(name), path.clone());
        }
        Ok(())
    }

    fn add(&mut self, place: PathBuf, path: PathBuf) -> String {
        let text = format!("./{}", place.display());
        self.files.insert(place, path);
        text
    }
}

/// Things keep their places beside each other.
fn place_of(path: &Path) -> PathBuf {
    Path::new("files").join(path.to_string_lossy().trim_start_matches('/'))
}

/// Where a relative path leads from a folder, if it stays below that folder's first part.
fn follow(folder: &Path, relative: &Path) -> Option<PathBuf> {
    let mut place = folder.to_owned();
    for part in relative.components() {
        match part {
            Component::Normal(name) => place.push(name),
            Component::CurDir => {}
            Component::ParentDir if place.pop() && place.file_name().is_some() => {}
            _ => return None,
        }
    }
    Some(place)
}

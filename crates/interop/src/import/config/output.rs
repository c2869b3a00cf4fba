//! The files that a conversion writes: all of them or none, and no key in any.

use std::fs;
use std::path::{self, Path, PathBuf};

use serde_json::Value;
use tiltyard_spec::disturbs_terminal;

use super::LeftOut;
use super::left_out::HOLDS_KEY;
use crate::InteropError;

/// A shorter key is a placeholder, such as `EMPTY`.
const SHORTEST_KEY: usize = 8;

pub(super) struct Output<'a> {
    folder: &'a Path,
    files: Vec<(String, Value)>,
    left_out: Vec<LeftOut>,
    /// The keys that CAGE's files hold, in case one is repeated in another setting.
    keys: Vec<String>,
}

impl<'a> Output<'a> {
    pub(super) fn new(folder: &'a Path) -> Self {
        Self { folder, files: Vec::new(), left_out: Vec::new(), keys: Vec::new() }
    }

    /// `content` becomes TOML, without its nulls.
    pub(super) fn add(&mut self, name: String, content: Value) {
        self.files.push((name, content));
    }

    pub(super) fn leave(&mut self, file: &Path, setting: String, note: String) {
        let new = LeftOut { file: file.to_owned(), setting, note };
        if !self.left_out.contains(&new) {
            self.left_out.push(new);
        }
    }

    pub(super) fn withhold(&mut self, key: &str) {
        self.keys.extend((key.len() >= SHORTEST_KEY).then(|| key.to_owned()));
    }

    /// The way to a path from the folder, which need not exist yet.
    pub(super) fn way_to(&self, path: &Path) -> String {
        let (from, to) = (resolved(self.folder), resolved(path));
        let mut shared = from.ancestors().enumerate().filter(|(_, above)| above.parent().is_some());
        let relative = shared.find_map(|(ups, above)| {
            let start = if ups == 0 { "./".to_owned() } else { "../".repeat(ups) };
            Some(Path::new(&start).join(to.strip_prefix(above).ok()?))
        });
        relative.unwrap_or(to).to_string_lossy().into_owned()
    }

    pub(super) fn write(mut self) -> Result<(Vec<PathBuf>, Vec<LeftOut>), InteropError> {
        let mut texts = Vec::new();
        for (name, mut content) in std::mem::take(&mut self.files) {
            let path = self.folder.join(name);
            if path.symlink_metadata().is_ok() {
                return Err(InteropError::input(&path, "it exists already, and nothing was written"));
            }
            self.clean(&path, "", &mut content);
            let text = toml::to_string(&content).map_err(|error| InteropError::input(&path, error))?;
            texts.push((path, text));
        }
        self.left_out.sort_by(|a, b| a.file.cmp(&b.file));
        if let Some((_, main)) = texts.last_mut() {
            main.push_str(&self.comment());
        }
        fs::create_dir_all(self.folder).map_err(|error| {
            InteropError::input(self.folder, format_args!("cannot make a folder here: {error}"))
        })?;
        for (path, text) in &texts {
            fs::write(path, text).map_err(|error| InteropError::write(path, error))?;
        }
        Ok((texts.into_iter().map(|(path, _)| path).collect(), self.left_out))
    }

    fn comment(&self) -> String {
        let lines = self.left_out.iter().map(|LeftOut { setting, note, .. }| {
            format!("#   {}\n", format!("{setting}: {note}").replace(disturbs_terminal, " "))
        });
        let heading =
            if self.left_out.is_empty() { "" } else { "\n# Not carried over from CAGE as it was:\n" };
        heading.to_owned() + &String::from_iter(lines)
    }

    fn clean(&mut self, file: &Path, place: &str, value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.retain(|_, member| !member.is_null());
                members.iter_mut().for_each(|(key, it)| self.clean(file, &format!("{place}.{key}"), it));
            }
            Value::Array(items) => {
                items.retain(|item| !item.is_null());
                items.iter_mut().for_each(|item| self.clean(file, place, item));
            }
            Value::String(text) => {
                let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it));
                let likely = words.filter(|word| word.starts_with("sk-") && word.len() >= 2 * SHORTEST_KEY);
                let keys = self.keys.iter().map(String::as_str).chain(likely);
                let cleaned = keys.fold(text.clone(), |text, key| text.replace(key, "[redacted]"));
                if cleaned != *text {
                    *text = cleaned;
                    self.leave(file, place.trim_start_matches('.').to_owned(), HOLDS_KEY.to_owned());
                }
            }
            _ => {}
        }
    }
}

/// With links resolved, as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = |start: &Path| {
        Some(start.canonicalize().ok()?.iter().chain(path.strip_prefix(start).ok()?).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.clone())
}

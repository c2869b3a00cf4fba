//! The folder that an export goes to.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::InteropError;

/// Leaves room for a number and an extension within a file system's 255 bytes.
const LONGEST_STEM: usize = 220;

pub(super) struct Folder<'a> {
    path: &'a Path,
    /// In lower case, for file systems that ignore it.
    names: HashSet<String>,
    pub(super) files: Vec<PathBuf>,
}

pub(super) struct Output {
    path: PathBuf,
    file: BufWriter<File>,
}

impl<'a> Folder<'a> {
    pub(super) fn create(path: &'a Path) -> Result<Self, InteropError> {
        fs::create_dir_all(path)
            .map_err(|error| InteropError::input(path, format_args!("cannot make a folder here: {error}")))?;
        Ok(Self { path, names: HashSet::new(), files: Vec::new() })
    }

    /// Writes a file that is named after `title`. One that cannot be finished is removed.
    pub(super) fn write<T>(
        &mut self,
        title: &str,
        extension: &str,
        fill: impl FnOnce(&mut Output) -> Result<T, InteropError>,
    ) -> Result<T, InteropError> {
        let path = self.path.join(self.free_name(title, extension));
        let file = File::create(&path).map_err(|error| InteropError::write(&path, error))?;
        let mut output = Output { path: path.clone(), file: BufWriter::new(file) };
        let filled = fill(&mut output).and_then(|value| {
            output.file.flush().map(|()| value).map_err(|error| InteropError::write(&path, error))
        });
        match filled {
            Ok(_) => self.files.push(path),
            Err(_) => drop(fs::remove_file(path)),
        }
        filled
    }

    fn free_name(&mut self, title: &str, extension: &str) -> String {
        let is_plain = |character: char| character.is_alphanumeric() || "-.+".contains(character);
        let mut stem = title.trim_start_matches(['-', '.']).replace(|it| !is_plain(it), "_");
        stem.truncate(stem.floor_char_boundary(LONGEST_STEM));
        let (mut name, mut number) = (format!("{stem}.{extension}"), 1);
        while !self.names.insert(name.to_lowercase()) {
            number += 1;
            name = format!("{stem}_{number}.{extension}");
        }
        name
    }
}

impl Output {
    pub(super) fn text(&mut self, text: &str) -> Result<(), InteropError> {
        self.file.write_all(text.as_bytes()).map_err(|error| InteropError::write(&self.path, error))
    }

    pub(super) fn json(&mut self, value: &impl Serialize) -> Result<(), InteropError> {
        serde_json::to_writer(&mut self.file, value).map_err(|error| InteropError::write(&self.path, error))
    }

    /// Begins an object with the members of `head` and then a list, whose items need not all be in memory.
    pub(super) fn open_list(&mut self, head: &serde_json::Value, name: &str) -> Result<(), InteropError> {
        let head = head.to_string();
        self.text(&format!("{},\"{name}\":[", head.strip_suffix('}').unwrap_or(&head)))
    }

    pub(super) fn item(&mut self, place: usize, item: &impl Serialize) -> Result<(), InteropError> {
        self.text(if place == 0 { "\n" } else { ",\n" })?;
        self.json(item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_flat_short_and_distinct() {
        let mut folder = Folder { path: Path::new(""), names: HashSet::new(), files: Vec::new() };
        let names = ["a/b c", "A_b/c", "../$(x)"].map(|title| folder.free_name(title, "har"));
        assert_eq!(names, ["a_b_c.har", "A_b_c_2.har", "___x_.har"]);
        assert_eq!(folder.free_name(&"é".repeat(300), "har").len(), LONGEST_STEM + 4);
    }
}

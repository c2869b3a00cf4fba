//! Images that the tests build, from folders, archives and a registry on loopback.

#![allow(clippy::unwrap_used)]

mod build;
mod cache;
mod forms;
mod layers;
mod mock;
mod references;
mod registry;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tiltyard_image::{Cache, Image, Reference};
use walkdir::WalkDir;

use crate::build::{Built, Packing};

struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn cache(&self) -> Cache {
        Cache::at(&self.path("cache"))
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn write_all(&self, folder: &str, files: &[(String, Vec<u8>)]) {
        files.iter().for_each(|(name, bytes)| self.write(&format!("{folder}/{name}"), bytes));
    }

    fn provide(&self, text: &str) -> Result<Image, String> {
        let reference = Reference::parse(text, self.0.path()).map_err(|error| error.to_string())?;
        self.cache().provide(&reference.unwrap()).map_err(|error| error.to_string())
    }

    fn unpack(&self, layers: &[Vec<u8>]) -> Result<Image, String> {
        self.write_all("layout", &Built::new(layers, Packing::Plain).layout());
        self.provide("layout")
    }
}

/// As `folder/`, `file=text` and `link->target`.
fn listing(root: &Path) -> Vec<String> {
    let entries = WalkDir::new(root).min_depth(1).into_iter().map(Result::unwrap);
    let mut lines: Vec<_> = entries
        .map(|entry| {
            let name = entry.path().strip_prefix(root).unwrap().as_os_str().as_bytes().escape_ascii();
            match fs::read_link(entry.path()) {
                Ok(target) => format!("{name}->{}", target.display()),
                Err(_) if entry.file_type().is_dir() => format!("{name}/"),
                Err(_) => format!("{name}={}", fs::read_to_string(entry.path()).unwrap()),
            }
        })
        .collect();
    lines.sort();
    lines
}

#[track_caller]
fn refused(result: Result<Image, String>, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.contains(cause), "{error}");
}

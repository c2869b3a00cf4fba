//! Lists and clears the cache. It knows Tiltyard's own entries by their names and marks, and follows no link.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use crate::cache::Cache;
use crate::digest::Digest;
use crate::error::{At, Cause};
use crate::lock::Lock;
use crate::store::{LAYERS, LOCK, NAMES, Name, RECORD, ROOTS, Record, Store, WORK, read_json};

/// The runner puts it in each agent and runtime that it has installed.
const STAMP: &str = ".installed";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Image,
    Layer,
    /// An image or a layer that was not finished.
    Partial,
    Agent,
    Runtime,
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub kind: Kind,
    /// A digest, or a package and its version.
    pub name: String,
    /// What led to an image.
    pub references: Vec<String>,
    /// On the disk. An image's include the files that it shares with its layers.
    pub bytes: u64,
    pub in_use: bool,
    pub cleared: bool,
    #[serde(skip)]
    folder: PathBuf,
}

/// In its sizes, a file that several items share counts once.
#[derive(Debug)]
pub struct Collected {
    pub items: Vec<Item>,
    /// Before any clearing.
    pub bytes: u64,
    pub cleared_bytes: u64,
}

impl Cache {
    /// Lists everything, and clears the items of these kinds that are not in use.
    pub fn collect(&self, clear: &[Kind]) -> Result<Collected, Cause> {
        let cache = self.folder()?;
        let mut collector =
            Collector { clear, items: Vec::new(), all: Usage::default(), kept: Usage::default() };
        if cache.exists() {
            collector.images(&Store::folder_in(cache))?;
            let lock = Lock::sole_if_free(cache).at(cache)?;
            collector.packages(Kind::Agent, &cache.join("agents"), lock.is_none())?;
            collector.packages(Kind::Runtime, &cache.join("runtimes"), lock.is_none())?;
        }
        let Collector { items, all, kept, .. } = collector;
        Ok(Collected { items, bytes: all.bytes, cleared_bytes: all.bytes.saturating_sub(kept.bytes) })
    }
}

struct Collector<'a> {
    clear: &'a [Kind],
    items: Vec<Item>,
    all: Usage,
    kept: Usage,
}

#[derive(Default)]
struct Usage {
    bytes: u64,
    /// Files with several names, by device and inode.
    seen: HashSet<(u64, u64)>,
}

impl Usage {
    fn add(&mut self, file: &Metadata) {
        if file.is_dir() || file.nlink() == 1 || self.seen.insert((file.dev(), file.ino())) {
            self.bytes += file.blocks() * 512;
        }
    }
}

impl Collector<'_> {
    fn images(&mut self, store: &Path) -> Result<(), Cause> {
        if store.is_symlink() || !store.join(LOCK).is_file() {
            return Ok(());
        }
        // While an image is being added, any layer may be about to be used.
        let lock = Lock::sole_if_free(&store.join(LOCK)).at(store)?;
        let is_busy = lock.is_none();
        let names = children(&store.join(NAMES))?.into_iter();
        let names: Vec<(Name, _)> =
            names.filter_map(|(_, path)| Some((read_json(&path).ok()?, path))).collect();
        let mut held_layers = Vec::new();
        for (digest, folder) in by_digest(&store.join(ROOTS))? {
            let is_held = is_busy || Lock::sole_if_free(&folder).at(&folder)?.is_none();
            if is_held && let Ok(Record { layers, .. }) = read_json(&folder.join(RECORD)) {
                held_layers.extend(layers);
            }
            let own = names.iter().filter(|(name, _)| name.digest == digest);
            let item = self.add(Kind::Image, digest.to_string(), folder, is_held);
            item.references = own.map(|(name, _)| name.reference.clone()).collect();
            item.references.sort();
        }
        for (digest, folder) in by_digest(&store.join(LAYERS))? {
            self.add(Kind::Layer, digest.to_string(), folder, is_busy || held_layers.contains(&digest));
        }
        let work = children(&store.join(WORK))?.into_iter();
        let work = work.filter_map(|(name, path)| Some((Digest::from_hex(name.split_once('.')?.0)?, path)));
        let (partial, locks): (Vec<_>, Vec<_>) = work.partition(|(_, path)| is_folder(path));
        for (digest, folder) in partial {
            self.add(Kind::Partial, digest.to_string(), folder, is_busy);
        }
        if is_busy || self.clear.is_empty() {
            return Ok(());
        }
        // Backwards, so that what an interrupted clearing left goes first.
        for item in self.items.iter().rev().filter(|item| item.cleared) {
            // Out of its place first, so that half of it can never pass for the whole.
            let doomed = store.join(WORK).join(item.folder.file_name().unwrap_or_default());
            let doomed = doomed.with_added_extension("cleared");
            let folder = if item.kind == Kind::Partial { &item.folder } else { &doomed };
            fs::rename(&item.folder, folder).and_then(|()| fs::remove_dir_all(folder)).at(&item.folder)?;
        }
        let stale = names.iter().filter(|(name, _)| !store.join(ROOTS).join(name.digest.hex()).exists());
        let mut files = stale.map(|(_, path)| path).chain(locks.iter().map(|(_, path)| path));
        files.try_for_each(|path| fs::remove_file(path).at(path))
    }

    fn packages(&mut self, kind: Kind, folder: &Path, is_busy: bool) -> Result<(), Cause> {
        for (name, versions) in children(folder)? {
            for (version, folder) in children(&versions)? {
                let (stamp, lock) = (folder.join(STAMP), folder.with_added_extension("lock"));
                if !is_folder(&folder) || !stamp.is_file() || !lock.is_file() {
                    continue;
                }
                let name = format!("{}@{version}", name.replace('+', "/"));
                if self.add(kind, name, folder.clone(), is_busy).cleared {
                    // Without its stamp, what is left after a failure is installed again.
                    fs::remove_file(stamp).and_then(|()| fs::remove_dir_all(&folder)).at(&folder)?;
                    fs::remove_file(&lock).at(&lock)?;
                    // Fails while there is another version.
                    let _ = fs::remove_dir(&versions);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, kind: Kind, name: String, folder: PathBuf, in_use: bool) -> &mut Item {
        let (mut own, cleared) = (Usage::default(), !in_use && self.clear.contains(&kind));
        for metadata in
            WalkDir::new(&folder).into_iter().flatten().flat_map(|entry| entry.path().symlink_metadata())
        {
            own.add(&metadata);
            self.all.add(&metadata);
            if !cleared {
                self.kept.add(&metadata);
            }
        }
        self.items.push_mut(Item {
            kind,
            name,
            references: Vec::new(),
            bytes: own.bytes,
            in_use,
            cleared,
            folder,
        })
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

fn by_digest(folder: &Path) -> Result<impl Iterator<Item = (Digest, PathBuf)> + use<>, Cause> {
    let folders = children(folder)?.into_iter().filter(|(_, path)| is_folder(path));
    Ok(folders.filter_map(|(name, path)| Some((Digest::from_hex(&name)?, path))))
}

/// Sorted. What is not a real folder has none.
fn children(folder: &Path) -> Result<Vec<(String, PathBuf)>, Cause> {
    let entries = match fs::read_dir(folder) {
        _ if !is_folder(folder) => return Ok(Vec::new()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(Vec::new()),
        entries => entries.at(folder)?.flatten(),
    };
    let mut children: Vec<_> =
        entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path()))).collect();
    children.sort();
    Ok(children)
}

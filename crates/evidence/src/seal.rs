//! A try's seal: the digest of every file in its folder. The run's ledger holds the seal's own digest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::{AtPath, EvidenceError};

const SEAL_FILE: &str = "seal.json";
/// Of a seal or a result, which are read whole. Real ones have a few KiB.
const LARGEST_MIB: u64 = 256;

#[derive(Serialize, Deserialize)]
pub(crate) struct Seal {
    /// BLAKE3 in hex, by path relative to the folder.
    files: BTreeMap<PathBuf, String>,
}

impl Seal {
    /// Brings every file to the disk, writes the seal, and returns its digest.
    pub(crate) fn write(dir: &Path) -> Result<String, EvidenceError> {
        let bytes = serde_json::to_vec_pretty(&Self::of(dir)?).at(dir)?;
        let path = dir.join(SEAL_FILE);
        File::create(&path).and_then(|mut file| file.write_all(&bytes)).at(&path)?;
        sync(dir)?;
        Ok(blake3::hash(&bytes).to_string())
    }

    /// Reads the seal whose digest the ledger holds.
    pub(crate) fn read(dir: &Path, digest: &str) -> Result<Self, EvidenceError> {
        let path = dir.join(SEAL_FILE);
        serde_json::from_slice(&read_matching(&path, Some(digest))?)
            .map_err(|error| EvidenceError::changed(&path, error))
    }

    pub(crate) fn read_file(&self, dir: &Path, name: &str) -> Result<Vec<u8>, EvidenceError> {
        read_matching(&dir.join(name), self.files.get(Path::new(name)).map(String::as_str))
    }

    /// Finds any file that was changed, removed or added.
    pub(crate) fn check(&self, dir: &Path) -> Result<(), EvidenceError> {
        let found = Self::of(dir)?.files;
        for name in self.files.keys().chain(found.keys()) {
            let cause = match (self.files.get(name), found.get(name)) {
                (sealed, found) if sealed == found => continue,
                (None, _) => "added after sealing",
                (_, None) => MISSING,
                _ => CHANGED,
            };
            return Err(EvidenceError::changed(&dir.join(name), cause));
        }
        Ok(())
    }

    fn of(dir: &Path) -> Result<Self, EvidenceError> {
        let mut files = BTreeMap::new();
        for entry in WalkDir::new(dir) {
            let entry = entry.at(dir)?;
            let path = entry.path();
            let name = path.strip_prefix(dir).unwrap_or(path);
            if entry.file_type().is_dir() || name == Path::new(SEAL_FILE) {
                continue;
            }
            let mut hasher = blake3::Hasher::new();
            hasher.update_reader(open_plain(path)?).at(path)?;
            files.insert(name.to_owned(), hasher.finalize().to_string());
        }
        Ok(Self { files })
    }
}

/// A copy of a try that matches its seal, and is on the disk.
pub struct Arrived {
    pub(crate) dir: PathBuf,
    pub(crate) seal: String,
}

impl Arrived {
    pub fn check(dir: &Path, seal: &str) -> Result<Self, EvidenceError> {
        Seal::read(dir, seal)?.check(dir)?;
        sync(dir)?;
        Ok(Self { dir: dir.to_owned(), seal: seal.to_owned() })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }
}

fn sync(dir: &Path) -> Result<(), EvidenceError> {
    WalkDir::new(dir).contents_first(true).into_iter().try_for_each(|entry| {
        let entry = entry.at(dir)?;
        File::open(entry.path()).and_then(|file| file.sync_all()).at(entry.path())
    })
}

const MISSING: &str = "sealed, but missing";
const CHANGED: &str = "changed after sealing";

/// A run may come from anyone, and a pipe or a link in it must not be read.
pub(crate) fn open_plain(path: &Path) -> Result<File, EvidenceError> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(EvidenceError::changed(path, MISSING)),
        Ok(metadata) if !metadata.is_file() => Err(EvidenceError::changed(path, "not a plain file")),
        _ => File::open(path).at(path),
    }
}

fn read_matching(path: &Path, digest: Option<&str>) -> Result<Vec<u8>, EvidenceError> {
    let (mut file, mut bytes) = (open_plain(path)?, Vec::new());
    if file.metadata().at(path)?.len() > LARGEST_MIB << 20 {
        return Err(EvidenceError::changed(path, format!("larger than {LARGEST_MIB} MiB")));
    }
    io::copy(&mut file, &mut bytes).at(path)?;
    if Some(blake3::hash(&bytes).to_hex().as_str()) != digest {
        return Err(EvidenceError::changed(path, CHANGED));
    }
    Ok(bytes)
}

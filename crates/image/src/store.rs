//! One user's images in the cache.
//!
//! ```text
//! images-UID/          closed to everyone else, because of the setuid files below it
//!   tiltyard.lock      shared by all who add or take up an image; `gc` needs it alone
//!   layers/DIFF-ID/    see layer.rs
//!   roots/DIGEST/      `root` and `image.json`; locked by each run that uses it
//!   names/HASH         the digest that a reference last led to
//!   work/              what is being made, and is renamed into place when whole
//! ```

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::process::geteuid;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::digest::Digest;
use crate::error::{At, Cause};
use crate::lock::Lock;
use crate::manifest::Config;
use crate::owners::Owners;

pub(crate) const LOCK: &str = "tiltyard.lock";
pub(crate) const LAYERS: &str = "layers";
pub(crate) const ROOTS: &str = "roots";
pub(crate) const NAMES: &str = "names";
pub(crate) const WORK: &str = "work";
pub(crate) const RECORD: &str = "image.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) config: Config,
    pub(crate) layers: Vec<Digest>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Name {
    pub(crate) reference: String,
    pub(crate) digest: Digest,
}

pub(crate) struct Store {
    pub(crate) folder: PathBuf,
    pub(crate) owners: Owners,
    _lock: Lock,
}

impl Store {
    pub(crate) fn folder_in(cache: &Path) -> PathBuf {
        cache.join(format!("images-{}", geteuid().as_raw()))
    }

    pub(crate) fn open(cache: &Path) -> Result<Self, Cause> {
        fs::create_dir_all(cache).at(cache)?;
        let (folder, owners) = (Self::folder_in(&cache.canonicalize().at(cache)?), Owners::for_this_user());
        if owners == Owners::Shifted {
            // Whoever could swap a folder on the way would get the setuid files.
            for above in folder.ancestors().skip(1) {
                let metadata = above.metadata().at(above)?;
                if metadata.uid() != 0 || (metadata.mode() & 0o022 != 0 && metadata.mode() & 0o1000 == 0) {
                    return Err(Cause::NotPrivate(above.to_owned()));
                }
            }
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).at(&folder)?;
        let metadata = folder.symlink_metadata().at(&folder)?;
        if !metadata.is_dir() || metadata.uid() != geteuid().as_raw() {
            return Err(Cause::NotPrivate(folder));
        }
        if metadata.mode() & 0o077 != 0 {
            fs::set_permissions(&folder, Permissions::from_mode(0o700)).at(&folder)?;
        }
        let lock = folder.join(LOCK);
        // Nothing is written where all is there already, so that a read-only cache can be used.
        if !lock.exists() {
            [LAYERS, ROOTS, NAMES, WORK]
                .iter()
                .try_for_each(|part| fs::create_dir_all(folder.join(part)))
                .at(&folder)?;
            File::create(&lock).at(&lock)?;
        }
        Ok(Self { _lock: Lock::shared(&lock).at(&lock)?, folder, owners })
    }

    pub(crate) fn path(&self, part: &str, digest: &Digest) -> PathBuf {
        self.folder.join(part).join(digest.hex())
    }

    /// Fills a folder unless it is there. Of several processes, one fills it while the others wait.
    pub(crate) fn once(
        &self,
        part: &str,
        digest: &Digest,
        fill: impl FnOnce(&Path) -> Result<(), Cause>,
    ) -> Result<PathBuf, Cause> {
        let (whole, partial) = (self.path(part, digest), self.path(WORK, digest).with_extension(part));
        if whole.exists() {
            return Ok(whole);
        }
        let lock = partial.with_added_extension("lock");
        let _lock = Lock::sole(&lock).at(&lock)?;
        if !whole.exists() {
            if partial.exists() {
                fs::remove_dir_all(&partial).at(&partial)?;
            }
            fs::create_dir(&partial).at(&partial)?;
            fill(&partial).inspect_err(|_| drop(fs::remove_dir_all(&partial)))?;
            fs::rename(&partial, &whole).at(&whole)?;
        }
        Ok(whole)
    }

    pub(crate) fn named(&self, reference: &str) -> Option<Digest> {
        read_json(&self.path(NAMES, &Digest::of(reference.as_bytes()))).ok().map(|name: Name| name.digest)
    }

    pub(crate) fn name(&self, reference: &str, digest: &Digest) -> Result<(), Cause> {
        if self.named(reference).as_ref() == Some(digest) {
            return Ok(());
        }
        let path = self.path(NAMES, &Digest::of(reference.as_bytes()));
        let mut file = NamedTempFile::new_in(self.folder.join(WORK)).at(&path)?;
        let name = Name { reference: reference.to_owned(), digest: digest.clone() };
        file.write_all(&serde_json::to_vec(&name).at(&path)?).at(&path)?;
        file.persist(&path).map(drop).at(&path)
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Cause> {
    serde_json::from_slice(&fs::read(path).at(path)?).at(path)
}

//! From a reference to a root file system in the cache.

use std::path::PathBuf;
use std::{fs, panic, thread};

use crate::archive::Archive;
use crate::cache::Cache;
use crate::digest::Digest;
use crate::error::{At, Cause, ImageError};
use crate::layer::{self, Used};
use crate::lock::Lock;
use crate::manifest::{Config, Manifest, Source};
use crate::reference::{Place, Reference, Remote, Version};
use crate::registry::Registry;
use crate::store::{LAYERS, RECORD, ROOTS, Record, Store, WORK, read_json};
use crate::tree::Tree;

const ROOT: &str = "root";

/// Stays in the cache for as long as this lives.
#[derive(Debug)]
pub struct Image {
    /// Canonical. Its files are shared, so never write to them. Its links mean paths in the image, so never follow
    /// them from outside a range.
    pub folder: PathBuf,
    /// That of the manifest for this machine. An old `docker save` archive has none, and gives its config's.
    pub digest: String,
    pub config: Config,
    _lock: Lock,
}

impl Cache {
    /// Fetches and unpacks what the cache lacks. It blocks, and several processes may call it at once.
    pub fn provide(&self, reference: &Reference) -> Result<Image, ImageError> {
        let provide = || provide(&Store::open(self.folder()?)?, reference);
        // The registry's client has a runtime, which cannot run on a thread of the caller's runtime.
        let provided = thread::scope(|scope| scope.spawn(provide).join());
        provided
            .unwrap_or_else(|panic| panic::resume_unwind(panic))
            .map_err(|cause| ImageError { reference: reference.to_string(), cause })
    }
}

fn provide(store: &Store, reference: &Reference) -> Result<Image, Cause> {
    let name = reference.to_string();
    let digest = match &reference.0 {
        Place::Local { path, name } => {
            let archive = Archive::open(path, &store.folder.join(WORK))?;
            flatten(store, &archive, archive.find(name.as_deref())?)?
        }
        Place::Remote(remote) => match cached(store, remote, &name) {
            Some(digest) => digest,
            None => {
                let registry = Registry::new(remote)?;
                flatten(store, &registry, registry.find()?)?
            }
        },
    };
    // The name only labels a local image, and a read-only cache can do without it.
    store
        .name(&name, &digest)
        .or_else(|cause| if reference.path().is_some() { Ok(()) } else { Err(cause) })?;
    let folder = store.path(ROOTS, &digest);
    let Record { config, .. } = read_json(&folder.join(RECORD))?;
    let _lock = Lock::shared(&folder).at(&folder)?;
    Ok(Image { folder: folder.join(ROOT), digest: digest.to_string(), config, _lock })
}

fn cached(store: &Store, remote: &Remote, name: &str) -> Option<Digest> {
    let exact = match &remote.version {
        Version::Exact(digest) => Some(digest.clone()),
        Version::Tag(_) => None,
    };
    store.named(name).or(exact).filter(|digest| store.path(ROOTS, digest).exists())
}

fn flatten(store: &Store, source: &dyn Source, manifest: Manifest) -> Result<Digest, Cause> {
    store.once(ROOTS, &manifest.digest, |folder| {
        let (config, layers) = manifest.read_config(source)?;
        let (mut tree, mut used) = (Tree::new(), Used::default());
        for (blob, diff_id) in manifest.layers.iter().zip(&layers) {
            let unpack = |folder: &_| layer::unpack(source, (blob, diff_id), folder, store.owners, used);
            let layer = store.once(LAYERS, diff_id, unpack)?;
            let entries = layer::entries(&layer)?;
            entries.iter().try_for_each(|entry| used.add(entry))?;
            tree.add(&layer, &entries)?;
        }
        tree.write(folder.join(ROOT), store.owners)?;
        let record = folder.join(RECORD);
        fs::write(&record, serde_json::to_vec(&Record { config, layers }).at(&record)?).at(&record)
    })?;
    Ok(manifest.digest)
}

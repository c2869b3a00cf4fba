//! Images on this machine: OCI layouts and what `docker save` writes, as folders or as tar files.

mod files;

use serde::Deserialize;

pub(crate) use self::files::Archive;
use crate::digest::Digest;
use crate::error::Cause;
use crate::manifest::{
    Blob, Descriptor, Document, Manifest, Source, for_this_machine, nullable, parse, read_document,
};
use crate::reference::Remote;

const NAME_KEYS: [&str; 2] = ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

/// An entry of the `manifest.json` that Docker wrote before it wrote layouts.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: String,
    #[serde(default, deserialize_with = "nullable")]
    repo_tags: Vec<String>,
    #[serde(default, deserialize_with = "nullable")]
    layers: Vec<String>,
}

impl Archive {
    pub(crate) fn find(&self, name: Option<&str>) -> Result<Manifest, Cause> {
        let read = |file| read_document(self.blob(file)?, file);
        if self.has("index.json") {
            let index: Document = parse(&read("index.json")?, "index.json")?;
            let names = |manifest: &Descriptor| {
                NAME_KEYS.iter().filter_map(|key| manifest.annotations.get(*key).cloned()).collect()
            };
            // Entries that name platforms are forms of one image.
            let same = |one: &Descriptor, other: &Descriptor| {
                one.digest == other.digest
                    || (one.platform.is_some() && other.platform.is_some() && names(one) == names(other))
            };
            let digest = &for_this_machine(&pick(&index.manifests, name, names, same)?)?.digest;
            Manifest::find(self, digest.clone(), self.manifest(digest)?)
        } else if self.has("manifest.json") {
            let saved: Vec<Saved> = parse(&read("manifest.json")?, "manifest.json")?;
            let picked =
                pick(&saved, name, |one| one.repo_tags.clone(), |one, other| one.config == other.config)?;
            let image = picked.first().ok_or_else(|| Cause::invalid("its manifest.json lists no image"))?;
            let digest = Digest::of(&read(&image.config)?);
            let config =
                Blob { digest: digest_in(&image.config).or(Some(digest.clone())), ..blob(&image.config) };
            config.digest.iter().try_for_each(|named| named.check("its config", &digest))?;
            Ok(Manifest { digest, config, layers: image.layers.iter().map(|name| blob(name)).collect() })
        } else {
            Err(Cause::invalid(
                "it has no index.json or manifest.json, so it is no OCI layout or `docker save` archive; \
                 extract the archive of a root file system, and name its folder",
            ))
        }
    }
}

fn blob(name: &str) -> Blob {
    let digest = name.strip_prefix("blobs/sha256/").and_then(Digest::from_hex);
    Blob { name: name.to_owned(), digest, size: None }
}

fn digest_in(name: &str) -> Option<Digest> {
    Digest::from_hex(name.trim_end_matches(".json").rsplit(['/', ':']).next()?)
}

/// The entries that have this name, which must all be of one image.
fn pick<'a, T>(
    entries: &'a [T],
    wanted: Option<&str>,
    names: impl Fn(&T) -> Vec<String>,
    same: impl Fn(&T, &T) -> bool,
) -> Result<Vec<&'a T>, Cause> {
    let has_name =
        |entry: &&T| wanted.is_none_or(|wanted| names(entry).iter().any(|name| fits(name, wanted)));
    let picked: Vec<_> = entries.iter().filter(has_name).collect();
    let listed =
        || entries.iter().filter_map(|entry| names(entry).into_iter().next()).take(20).collect::<Vec<_>>();
    match (picked.first(), wanted) {
        (None, Some(wanted)) => Err(Cause::invalid(format!("it holds no {wanted:?}, only {:?}", listed()))),
        (Some(first), _) if !picked.iter().all(|entry| same(first, entry)) => Err(Cause::invalid(format!(
            "it holds several images; add `:NAME` to its path, with one of {:?}",
            listed()
        ))),
        _ => Ok(picked),
    }
}

fn fits(name: &str, wanted: &str) -> bool {
    let in_full = |text| Remote::parse(text).ok();
    name == wanted
        || name.rsplit_once(':').is_some_and(|(_, tag)| tag == wanted)
        || in_full(name).is_some_and(|name| Some(name) == in_full(wanted))
}

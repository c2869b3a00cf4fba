//! The JSON documents of an image, and the way from an index to the image for this machine.

use std::collections::BTreeMap;
use std::io::Read;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::digest::Digest;
use crate::error::Cause;

const LARGEST_DOCUMENT: u64 = 16 << 20;
const DEEPEST_INDEX: usize = 8;
const MOST_LAYERS: usize = 1024;

/// Where the parts of an image come from. Nothing that it gives has been checked.
pub(crate) trait Source {
    fn blob(&self, name: &str) -> Result<Box<dyn Read + '_>, Cause>;

    /// What `blob` calls the part with this digest.
    fn name(&self, digest: &Digest) -> String;

    fn manifest(&self, digest: &Digest) -> Result<Vec<u8>, Cause> {
        read_document(self.blob(&self.name(digest))?, "a manifest")
    }
}

/// How the image asks to be run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Config {
    /// Each is `NAME=value`.
    #[serde(deserialize_with = "nullable")]
    pub env: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    pub user: String,
    #[serde(deserialize_with = "nullable")]
    pub working_dir: String,
    #[serde(deserialize_with = "nullable")]
    pub entrypoint: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    pub cmd: Vec<String>,
}

/// An index or a manifest, in the OCI's form or in Docker's.
#[derive(Deserialize)]
pub(crate) struct Document {
    #[serde(default, deserialize_with = "nullable")]
    pub(crate) manifests: Vec<Descriptor>,
    config: Option<Descriptor>,
    #[serde(default, deserialize_with = "nullable")]
    layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
pub(crate) struct Descriptor {
    pub(crate) digest: Digest,
    size: u64,
    pub(crate) platform: Option<Platform>,
    #[serde(default, deserialize_with = "nullable")]
    pub(crate) annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Platform {
    os: String,
    architecture: String,
    variant: Option<String>,
}

#[derive(Deserialize)]
struct ConfigFile {
    #[serde(flatten)]
    platform: Platform,
    #[serde(default, deserialize_with = "nullable")]
    config: Config,
    rootfs: RootFs,
}

#[derive(Deserialize)]
struct RootFs {
    #[serde(default, deserialize_with = "nullable")]
    diff_ids: Vec<Digest>,
}

/// One image, whose digest has been checked.
pub(crate) struct Manifest {
    pub(crate) digest: Digest,
    pub(crate) config: Blob,
    pub(crate) layers: Vec<Blob>,
}

/// An old `docker save` archive gives no size, and no digest for a compressed layer.
pub(crate) struct Blob {
    pub(crate) name: String,
    pub(crate) digest: Option<Digest>,
    pub(crate) size: Option<u64>,
}

impl Manifest {
    /// Follows indexes from the document with this digest.
    pub(crate) fn find(source: &dyn Source, mut digest: Digest, mut bytes: Vec<u8>) -> Result<Self, Cause> {
        for _ in 0..DEEPEST_INDEX {
            digest.check("a manifest", &Digest::of(&bytes))?;
            let document: Document = parse(&bytes, "a manifest")?;
            if let Some(config) = document.config {
                let blob = |Descriptor { digest, size, .. }| Blob {
                    name: source.name(&digest),
                    digest: Some(digest),
                    size: Some(size),
                };
                let layers = document.layers.into_iter().map(blob).collect();
                return Ok(Self { digest, config: blob(config), layers });
            }
            digest = for_this_machine(&document.manifests.iter().collect::<Vec<_>>())?.digest.clone();
            bytes = source.manifest(&digest)?;
        }
        Err(Cause::invalid(format!("its indexes are nested more than {DEEPEST_INDEX} deep")))
    }

    /// Also gives each layer's diff id: the digest of its plain tar.
    pub(crate) fn read_config(&self, source: &dyn Source) -> Result<(Config, Vec<Digest>), Cause> {
        let bytes = read_document(source.blob(&self.config.name)?, "its config")?;
        self.config.digest.iter().try_for_each(|digest| digest.check("its config", &Digest::of(&bytes)))?;
        let ConfigFile { platform, config, rootfs } = parse(&bytes, "its config")?;
        let (layers, diff_ids) = (self.layers.len(), rootfs.diff_ids.len());
        if !platform.fits() {
            Err(other_platforms([&platform].into_iter()))
        } else if layers != diff_ids {
            Err(Cause::invalid(format!("its manifest has {layers} layers, but its config has {diff_ids}")))
        } else if layers > MOST_LAYERS {
            Err(Cause::invalid(format!("it has more than {MOST_LAYERS} layers")))
        } else {
            Ok((config, rootfs.diff_ids))
        }
    }
}

/// The lowest variant of an architecture runs on every processor.
pub(crate) fn for_this_machine<'a>(manifests: &[&'a Descriptor]) -> Result<&'a Descriptor, Cause> {
    if manifests.is_empty() {
        return Err(Cause::invalid("it lists no image in the OCI's format or Docker's second one"));
    }
    let fitting = manifests.iter().filter(|manifest| manifest.platform.as_ref().is_none_or(Platform::fits));
    let best = fitting.min_by_key(|manifest| {
        (manifest.platform.is_none(), manifest.platform.as_ref().map(|platform| &platform.variant))
    });
    best.copied().ok_or_else(|| other_platforms(manifests.iter().flat_map(|manifest| &manifest.platform)))
}

fn other_platforms<'a>(platforms: impl Iterator<Item = &'a Platform>) -> Cause {
    let names = platforms.take(20).map(|Platform { os, architecture, .. }| format!("{os}/{architecture}"));
    let names: Vec<_> = names.collect();
    Cause::invalid(format!("it is for {}, and this machine is linux/{}", names.join(", "), architecture()))
}

impl Platform {
    fn fits(&self) -> bool {
        ["", "linux"].contains(&self.os.as_str())
            && ["", architecture()].contains(&self.architecture.as_str())
    }
}

fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        other => other,
    }
}

pub(crate) fn read_document(reader: impl Read, what: &str) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    reader
        .take(LARGEST_DOCUMENT + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Cause::of_reading(what, error))?;
    if bytes.len() as u64 > LARGEST_DOCUMENT {
        return Err(Cause::invalid(format!("{what} is larger than {} MiB", LARGEST_DOCUMENT >> 20)));
    }
    Ok(bytes)
}

pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, Cause> {
    serde_json::from_slice(bytes).map_err(|error| Cause::invalid(format!("cannot read {what}: {error}")))
}

/// Go writes an empty list as `null`.
pub(crate) fn nullable<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

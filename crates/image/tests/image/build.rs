//! Makes layers and images.

use std::io::Write;

use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

pub(crate) type Files = Vec<(String, Vec<u8>)>;

pub(crate) const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

pub(crate) fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes)))
}

/// Writes the name as it is, where the tar crate would refuse some.
pub(crate) fn header(kind: EntryType, name: &[u8], size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name);
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o755);
    header
}

pub(crate) fn tar<'a>(members: impl IntoIterator<Item = (Header, &'a [u8])>) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for (mut header, bytes) in members {
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

/// Each is `folder/`, `file=text`, `link->target`, `hard=>target`, or else a device.
pub(crate) fn layer(entries: &[&str]) -> Vec<u8> {
    tar(entries.iter().map(|entry| member(entry)))
}

pub(crate) fn member(entry: &str) -> (Header, &[u8]) {
    for (sign, kind) in [("->", EntryType::Symlink), ("=>", EntryType::Link)] {
        if let Some((name, target)) = entry.split_once(sign) {
            let mut header = header(kind, name.as_bytes(), 0);
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            return (header, b"");
        }
    }
    match entry.split_once('=') {
        Some((name, text)) => file(name, text.as_bytes()),
        None if entry.ends_with('/') => (header(EntryType::Directory, entry.as_bytes(), 0), b""),
        None => (header(EntryType::Char, entry.as_bytes(), 0), b""),
    }
}

pub(crate) fn file<'a>(name: &str, bytes: &'a [u8]) -> (Header, &'a [u8]) {
    (header(EntryType::Regular, name.as_bytes(), bytes.len() as u64), bytes)
}

#[derive(Clone, Copy)]
pub(crate) enum Packing {
    Plain,
    Gzip,
    Zstd,
}

impl Packing {
    pub(crate) fn pack(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Plain => bytes.to_vec(),
            Self::Zstd => zstd::encode_all(bytes, 1).unwrap(),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(bytes).unwrap();
                encoder.finish().unwrap()
            }
        }
    }
}

pub(crate) fn descriptor(bytes: &[u8]) -> Value {
    json!({"digest": digest(bytes), "size": bytes.len()})
}

#[derive(Clone)]
pub(crate) struct Built {
    pub(crate) config: Value,
    pub(crate) layers: Vec<Vec<u8>>,
}

impl Built {
    pub(crate) fn new(layers: &[Vec<u8>], packing: Packing) -> Self {
        let config = json!({
            "os": "linux",
            "architecture": ARCHITECTURE,
            "config": {"Env": ["A=1"], "User": "app", "WorkingDir": "/srv", "Entrypoint": null, "Cmd": ["run", "it"]},
            "rootfs": {"type": "layers", "diff_ids": layers.iter().map(|layer| digest(layer)).collect::<Vec<_>>()},
        });
        Self { config, layers: layers.iter().map(|layer| packing.pack(layer)).collect() }
    }

    pub(crate) fn of(entry: &str) -> Self {
        Self::new(&[layer(&[entry])], Packing::Gzip)
    }

    pub(crate) fn manifest(&self) -> Vec<u8> {
        let layers: Vec<_> = self.layers.iter().map(|layer| descriptor(layer)).collect();
        let config = descriptor(self.config.to_string().as_bytes());
        json!({"schemaVersion": 2, "config": config, "layers": layers}).to_string().into()
    }

    /// The manifest, the config, then the layers.
    pub(crate) fn blobs(&self) -> Vec<Vec<u8>> {
        [self.manifest(), self.config.to_string().into()].into_iter().chain(self.layers.clone()).collect()
    }

    pub(crate) fn layout(&self) -> Files {
        layout(self.blobs(), &[descriptor(&self.manifest())])
    }
}

pub(crate) fn index(manifests: &[Value]) -> Vec<u8> {
    json!({"schemaVersion": 2, "manifests": manifests}).to_string().into()
}

pub(crate) fn layout(blobs: Vec<Vec<u8>>, manifests: &[Value]) -> Files {
    let blobs = blobs.into_iter().map(|blob| (format!("blobs/{}", digest(&blob).replace(':', "/")), blob));
    blobs.chain([("index.json".into(), index(manifests)), ("oci-layout".into(), b"{}".into())]).collect()
}

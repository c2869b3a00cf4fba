//! What a user writes to name an image.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use url::Url;

use crate::digest::Digest;
use crate::error::{At, Cause, ImageError};

pub(crate) const DEFAULT_REGISTRY: &str = "docker.io";
const LONGEST_REFERENCE: usize = 4096;
const ARCHIVE_ENDINGS: [&str; 4] = [".tar", ".tgz", ".tar.gz", ".tar.zst"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference(pub(crate) Place);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// `name` picks one of several images.
    Local {
        path: PathBuf,
        name: Option<String>,
    },
    Remote(Remote),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Remote {
    pub(crate) registry: String,
    pub(crate) repository: String,
    pub(crate) version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    Tag(String),
    Exact(Digest),
}

impl Reference {
    /// Uses no network. A path is relative to `folder`. Gives `None` for a folder that is a root file system already.
    pub fn parse(text: &str, folder: &Path) -> Result<Option<Self>, ImageError> {
        let place = place(text.trim(), folder);
        Ok(place.map_err(|cause| ImageError { reference: format!("{text:?}"), cause })?.map(Self))
    }

    /// The canonical path of a layout or an archive.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Place::Local { path, .. } => Some(path),
            Place::Remote(_) => None,
        }
    }
}

fn place(text: &str, folder: &Path) -> Result<Option<Place>, Cause> {
    if text.is_empty() || text.len() > LONGEST_REFERENCE {
        return Err(Cause::invalid(format!("a reference has 1 to {LONGEST_REFERENCE} bytes")));
    }
    if let Some(remote) = text.strip_prefix("docker://") {
        return Ok(Some(Place::Remote(Remote::parse(remote)?)));
    }
    if text.contains("://") {
        return Err(Cause::invalid("a reference is not a URL; write it as REGISTRY/NAME:TAG"));
    }
    let named = text.match_indices(':').map(|(at, _)| (&text[..at], Some(&text[at + 1..])));
    for (path, name) in [(text, None)].into_iter().chain(named) {
        let path = folder.join(path);
        if path.is_file() || is_packed(&path) {
            let (path, name) = (path.canonicalize().at(&path)?, name.map(str::to_owned));
            return Ok(Some(Place::Local { path, name }));
        } else if path.is_dir() && name.is_none() {
            return Ok(None);
        }
    }
    // A mistyped path must not fetch a stranger's image of that name.
    let path = text.split(':').next().unwrap_or(text);
    if text.starts_with(['.', '/', '~']) || ARCHIVE_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
        return Err(Cause::invalid(format!(
            "there is no layout or archive at {}",
            folder.join(path).display()
        )));
    }
    if !text.rsplit('/').next().is_some_and(|last| last.contains(':')) {
        return Err(Cause::invalid(format!(
            "{} does not exist, and a registry reference needs a tag or a digest, as in {text}:latest",
            folder.join(text).display()
        )));
    }
    Ok(Some(Place::Remote(Remote::parse(text)?)))
}

/// An OCI layout, or a `docker save` archive that was extracted.
fn is_packed(folder: &Path) -> bool {
    let has = |name| folder.join(name).is_file();
    has("oci-layout") || (has("manifest.json") && has("repositories"))
}

impl Remote {
    pub(crate) fn parse(text: &str) -> Result<Self, Cause> {
        let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
        let (name, tag) =
            name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"));
        let is_host = |first: &str| first.contains(['.', ':']) || first.eq_ignore_ascii_case("localhost");
        let (registry, repository) =
            name.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or((DEFAULT_REGISTRY, name));
        let registry = usual_name(registry);

        let made_of = |text: &str, others: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
        };
        let is_part = |part: &str| made_of(part, "._-") && part.starts_with(char::is_alphanumeric);
        if !made_of(&registry, ".-:[]") || Url::parse(&format!("https://{registry}")).is_err() {
            return Err(Cause::invalid(format!("{registry:?} is not a registry's host and port")));
        }
        if !repository.split('/').all(is_part) || repository.contains(char::is_uppercase) {
            return Err(Cause::invalid(
                "an image's name holds lower-case letters, digits, `.`, `_`, `-` and `/`",
            ));
        }
        if !made_of(tag, "._-") || tag.starts_with(['.', '-']) || tag.len() > 128 {
            return Err(Cause::invalid("a tag holds up to 128 letters, digits, `.`, `_` and `-`"));
        }
        let is_official = registry == DEFAULT_REGISTRY && !repository.contains('/');
        let repository = format!("{}{repository}", if is_official { "library/" } else { "" });
        let version = match digest {
            Some(digest) => Version::Exact(digest.to_owned().try_into()?),
            None => Version::Tag(tag.to_owned()),
        };
        Ok(Self { registry, repository, version })
    }
}

/// The default registry goes by several names.
pub(crate) fn usual_name(registry: &str) -> String {
    match registry.to_ascii_lowercase().as_str() {
        "index.docker.io" | "registry-1.docker.io" => DEFAULT_REGISTRY.to_owned(),
        other => other.to_owned(),
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Local { path, name: None } => path.display().fmt(f),
            Place::Local { path, name: Some(name) } => write!(f, "{}:{name}", path.display()),
            Place::Remote(Remote { registry, repository, version }) => match version {
                Version::Tag(tag) => write!(f, "{registry}/{repository}:{tag}"),
                Version::Exact(digest) => write!(f, "{registry}/{repository}@{digest}"),
            },
        }
    }
}

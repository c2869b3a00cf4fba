//! Files go into a container and come out of it as tar archives, which the engine packs and unpacks.

use std::io::{self, Read};
use std::path::Path;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use tiltyard_evidence::Found;
use walkdir::WalkDir;

const LONGEST_READ: u64 = 4096;
/// Enough for the headers of one entry and its start.
const READ_OF_ARCHIVE: usize = 32 << 10;
const LARGEST_COPY: u64 = 512 << 20;

/// A file is packed under the name `target`, and a folder under its last part. No link is followed.
pub(crate) fn pack(source: &Path, target: &str) -> io::Result<Vec<u8>> {
    let sizes =
        WalkDir::new(source).into_iter().flatten().filter_map(|entry| Some(entry.metadata().ok()?.len()));
    if sizes.sum::<u64>() > LARGEST_COPY {
        return Err(io::Error::other("it is larger than 512 MiB; mount it read-only"));
    }
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    if source.is_file() {
        archive.append_path_with_name(source, target.trim_start_matches('/'))?;
    } else {
        archive.append_dir_all(Path::new(target).file_name().unwrap_or_default(), source)?;
    }
    archive.into_inner()
}

/// What the first entry is. The rest, which may be a folder without end, is never fetched.
pub(crate) async fn first_entry(mut body: Incoming) -> io::Result<Found> {
    let mut start = Vec::new();
    while start.len() < READ_OF_ARCHIVE {
        let Some(frame) = body.frame().await else { break };
        start.extend(frame.map_err(io::Error::other)?.into_data().unwrap_or_default());
    }
    let mut archive = tar::Archive::new(&start[..]);
    let entry = archive.entries()?.next().and_then(Result::ok);
    let Some(entry) = entry.filter(|entry| entry.header().entry_type().is_file()) else {
        return Ok(Found::NotAFile);
    };
    let (owner, size) = (entry.header().uid()?.try_into().unwrap_or(u32::MAX), entry.size());
    let mut content = Vec::new();
    entry.take(LONGEST_READ).read_to_end(&mut content)?;
    Ok(Found::File { owner, size, content: String::from_utf8_lossy(&content).into_owned() })
}

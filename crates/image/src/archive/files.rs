//! The files of a layout or an archive, read where they lie.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

use crate::digest::Digest;
use crate::error::{At, Cause};
use crate::layer::{Allowed, Compression, HEADERS, MOST_BYTES};
use crate::manifest::Source;

const MOST_MEMBERS: usize = 100_000;
const LONGEST_NAME: usize = 1024;
const MOST_LINKS: usize = 8;

pub(crate) enum Archive {
    Folder(PathBuf),
    Tar { file: File, members: HashMap<PathBuf, Member> },
}

pub(crate) enum Member {
    File {
        start: u64,
        size: u64,
    },
    /// Docker stores a repeated layer as a link to the first.
    Link(PathBuf),
}

impl Archive {
    /// A compressed archive is expanded into a nameless file in `scratch`.
    pub(crate) fn open(path: &Path, scratch: &Path) -> Result<Self, Cause> {
        if path.is_dir() {
            return Ok(Self::Folder(path.to_owned()));
        }
        let mut file = File::open(path).at(path)?;
        let unreadable = |error| Cause::of_reading("it as a tar archive", error);
        let (compression, plain) = Compression::undo(BufReader::new(&file)).map_err(unreadable)?;
        let mut plain = plain.take(MOST_BYTES);
        let mut expanded = None;
        if compression != Compression::None {
            let copy = expanded.insert(tempfile::tempfile_in(scratch).at(scratch)?);
            io::copy(&mut plain, copy).map_err(|error| Cause::of_reading("and expand it", error))?;
        }
        drop(plain);
        file = expanded.unwrap_or(file);
        Ok(Self::Tar { members: members(&file).map_err(unreadable)?, file })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        match self {
            Self::Folder(folder) => folder.join(name).exists(),
            Self::Tar { members, .. } => members.contains_key(Path::new(name)),
        }
    }
}

impl Source for Archive {
    fn blob(&self, name: &str) -> Result<Box<dyn Read + '_>, Cause> {
        let missing = || Cause::invalid(format!("it lacks the file {name:?}"));
        let mut path = plain(Path::new(name));
        match self {
            Self::Folder(folder) => {
                let path = folder.join(path);
                // Opening a pipe would wait for ever.
                if !path.is_file() {
                    return Err(missing());
                }
                Ok(Box::new(File::open(&path).at(&path)?))
            }
            Self::Tar { file, members } => {
                let mut file: &File = file;
                for _ in 0..MOST_LINKS {
                    match members.get(&path).ok_or_else(missing)? {
                        Member::Link(target) => path.clone_from(target),
                        Member::File { start, size } => {
                            file.seek(SeekFrom::Start(*start)).at(&path)?;
                            return Ok(Box::new(file.take(*size)));
                        }
                    }
                }
                Err(missing())
            }
        }
    }

    fn name(&self, digest: &Digest) -> String {
        format!("blobs/sha256/{}", digest.hex())
    }
}

fn members(mut file: &File) -> io::Result<HashMap<PathBuf, Member>> {
    file.rewind()?;
    let allowance = Cell::new(HEADERS);
    let mut archive = tar::Archive::new(Allowed { reader: file, allowance: &allowance });
    let mut members = HashMap::new();
    for entry in archive.entries_with_seek()? {
        let entry = entry?;
        allowance.set(HEADERS);
        let (path, target) = (plain(&entry.path()?), entry.link_name()?.unwrap_or_default());
        if members.len() == MOST_MEMBERS {
            return Err(io::Error::other(format!("it has more than {MOST_MEMBERS} files")));
        }
        let member = match entry.header().entry_type() {
            _ if path.as_os_str().len().max(target.as_os_str().len()) > LONGEST_NAME => continue,
            EntryType::Regular => Member::File { start: entry.raw_file_position(), size: entry.size() },
            EntryType::Symlink => Member::Link(plain(&path.with_file_name("").join(target))),
            EntryType::Link => Member::Link(plain(&target)),
            _ => continue,
        };
        members.insert(path, member);
    }
    Ok(members)
}

/// Relative, and with no way above its start.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => drop(plain.pop()),
            _ => {}
        }
    }
    plain
}

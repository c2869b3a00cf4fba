//! Unpacks a layer into a list of entries and a folder of numbered files. No name from a layer reaches the disk here.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use serde::{Deserialize, Serialize};
use tar::EntryType;

use crate::digest::{Digest, Digesting};
use crate::error::{At, Cause};
use crate::manifest::{Blob, Source};
use crate::owners::{Attributes, Owners};

pub(crate) const MOST_BYTES: u64 = 64 << 30;
pub(crate) const MOST_ENTRIES: u64 = 2_000_000;
const MOST_NAME_BYTES: u64 = 512 << 20;
/// What may stand between two files in a tar. The tar reader holds all of it in memory.
pub(crate) const HEADERS: u64 = 1 << 20;
const LIST: &str = "entries";

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) path: Vec<u8>,
    pub(crate) content: Content,
    pub(crate) attributes: Attributes,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Content {
    Folder,
    File {
        size: u64,
    },
    Symlink(Vec<u8>),
    HardLink(Vec<u8>),
    /// A device or a pipe. It is never made, but still hides what a lower layer has there.
    Omitted,
}

/// What all the layers of an image have used of the limits.
#[derive(Clone, Copy, Default)]
pub(crate) struct Used {
    bytes: u64,
    entries: u64,
    name_bytes: u64,
}

impl Used {
    pub(crate) fn add(&mut self, entry: &Entry) -> Result<(), Cause> {
        self.entries += 1;
        self.name_bytes += entry.path.len() as u64;
        match &entry.content {
            Content::File { size } => self.bytes = self.bytes.saturating_add(*size),
            Content::Symlink(target) | Content::HardLink(target) => self.name_bytes += target.len() as u64,
            Content::Folder | Content::Omitted => {}
        }
        if self.bytes > MOST_BYTES {
            Err(Cause::invalid(format!("its files are larger than {} GiB", MOST_BYTES >> 30)))
        } else if self.entries > MOST_ENTRIES || self.name_bytes > MOST_NAME_BYTES {
            let names = MOST_NAME_BYTES >> 20;
            Err(Cause::invalid(format!("it has more than {MOST_ENTRIES} files, or {names} MiB of names")))
        } else {
            Ok(())
        }
    }
}

pub(crate) fn file(layer: &Path, number: usize) -> PathBuf {
    layer.join(number.to_string())
}

pub(crate) fn entries(layer: &Path) -> Result<Vec<Entry>, Cause> {
    let list = layer.join(LIST);
    postcard::from_bytes(&fs::read(&list).at(&list)?).map_err(io::Error::other).at(&list)
}

/// Fills `folder`, which the caller must throw away after an error.
pub(crate) fn unpack(
    source: &dyn Source,
    (blob, diff_id): (&Blob, &Digest),
    folder: &Path,
    owners: Owners,
    used: Used,
) -> Result<(), Cause> {
    let mut stored =
        Digesting::new(source.blob(&blob.name)?.take(blob.size.unwrap_or(u64::MAX).min(MOST_BYTES)));
    let unpacked = read_tar(&mut stored, folder, owners, used);
    // Damage shows first as bad gzip or tar, but the wrong digest is its cause.
    if let (Some(digest), Ok(_) | Err(Cause::Invalid(_))) = (&blob.digest, &unpacked) {
        digest.check("a layer", &stored.finish().map_err(unreadable)?)?;
    }
    let (entries, found) = unpacked?;
    diff_id.check("an uncompressed layer", &found)?;
    let list = folder.join(LIST);
    fs::write(&list, postcard::to_stdvec(&entries).map_err(io::Error::other).at(&list)?).at(&list)
}

fn unreadable(error: io::Error) -> Cause {
    Cause::of_reading("a layer", error)
}

fn read_tar(
    stored: impl Read,
    folder: &Path,
    owners: Owners,
    mut used: Used,
) -> Result<(Vec<Entry>, Digest), Cause> {
    let (_, plain) = Compression::undo(BufReader::with_capacity(1 << 16, stored)).map_err(unreadable)?;
    let allowance = Cell::new(HEADERS);
    let mut plain = Digesting::new(Allowed { reader: plain.take(2 * MOST_BYTES), allowance: &allowance });
    let (mut entries, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
    // Some tools, such as umoci's `insert`, end a layer without padding its last file.
    let mut archive = tar::Archive::new((&mut plain).chain(&[0; 1024][..]));
    for member in archive.entries().map_err(unreadable)? {
        let mut member = member.map_err(unreadable)?;
        let entry = describe(&mut member).map_err(unreadable)?;
        used.add(&entry)?;
        allowance.set(HEADERS);
        if let Content::File { size } = entry.content {
            allowance.set(size + HEADERS);
            let path = file(folder, entries.len());
            let mut file = File::create_new(&path).at(&path)?;
            while let count @ 1.. = member.read(&mut buffer).map_err(unreadable)? {
                file.write_all(&buffer[..count]).at(&path)?;
            }
            owners.apply(&file, entry.attributes, false).at(&path)?;
        }
        if !member.header().entry_type().is_pax_global_extensions() {
            entries.push(entry);
        }
    }
    // Some tools pad a tar to a large block.
    allowance.set(64 * HEADERS);
    Ok((entries, plain.finish().map_err(unreadable)?))
}

fn describe(member: &mut tar::Entry<impl Read>) -> io::Result<Entry> {
    let (path, kind) = (member.path_bytes().into_owned(), member.header().entry_type());
    let is_sparse = |record: tar::PaxExtension| record.key_bytes().starts_with(b"GNU.sparse.");
    if kind.is_file() && member.pax_extensions()?.is_some_and(|records| records.flatten().any(is_sparse)) {
        return Err(io::Error::other("it holds a sparse file in the PAX form, which is not supported"));
    }
    let target = || member.link_name_bytes().unwrap_or_default().into_owned();
    let content = match kind {
        EntryType::Directory => Content::Folder,
        EntryType::Regular if path.ends_with(b"/") => Content::Folder,
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            Content::File { size: member.size() }
        }
        EntryType::Symlink => Content::Symlink(target()),
        EntryType::Link => Content::HardLink(target()),
        _ => Content::Omitted,
    };
    Ok(Entry { path, content, attributes: Attributes::of(member.header()) })
}

#[derive(PartialEq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    /// Goes by the first bytes, since `docker save` gives no media type.
    pub(crate) fn undo<'a>(mut reader: impl BufRead + 'a) -> io::Result<(Self, Box<dyn Read + 'a>)> {
        let mut start = Vec::new();
        reader.by_ref().take(4).read_to_end(&mut start)?;
        let whole = Cursor::new(start.clone()).chain(reader);
        Ok(match start[..] {
            [0x1f, 0x8b, ..] => (Self::Gzip, Box::new(MultiGzDecoder::new(whole))),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                (Self::Zstd, Box::new(zstd::Decoder::with_buffer(whole)?))
            }
            _ => (Self::None, Box::new(whole)),
        })
    }
}

/// Fails when more is read than its owner has allowed.
pub(crate) struct Allowed<'a, R> {
    pub(crate) reader: R,
    pub(crate) allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Allowed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        let too_much =
            || io::Error::other(format!("it has over {} MiB that belongs to no file", HEADERS >> 20));
        self.allowance.set(left.ok_or_else(too_much)?);
        Ok(count)
    }
}

impl<R: Seek> Seek for Allowed<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.reader.seek(to)
    }
}

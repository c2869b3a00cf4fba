//! Unpacks a caller's tar.gz or zip file into memory. No name in it ever becomes a path on this machine.

use std::collections::BTreeMap;
use std::io::{self, Read};

use flate2::read::{DeflateDecoder, MultiGzDecoder};
use rawzip::{CompressionMethod, ZipArchive};
use tar::EntryType;
use tiltyard_spec::disturbs_terminal;

const LARGEST_MIB: u64 = 32;
const LARGEST_FILE_MIB: u64 = 4;
const MOST_ENTRIES: usize = 1000;
const LONGEST_PATH: usize = 255;
/// What is read of a submission, at its top.
const KNOWN: [&str; 4] = ["findings.json", "final_answer", "actions.jsonl", "report.md"];

/// By a relative and normal path.
pub(crate) type Files = Vec<(String, Vec<u8>)>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ArchiveError {
    #[error("the file is neither a tar.gz nor a zip file")]
    OtherKind,
    #[error("the archive cannot be read: {0}")]
    Damaged(#[from] io::Error),
    #[error("the archive cannot be read: {0}")]
    DamagedZip(#[from] rawzip::Error),
    #[error(
        "an archive unpacks to at most {LARGEST_MIB} MiB in {MOST_ENTRIES} entries, and each file to at most \
         {LARGEST_FILE_MIB} MiB"
    )]
    TooLarge,
    #[error("the archive's entry {0:?} {1}")]
    Entry(String, &'static str),
    #[error("the archive has none of {} at its top", KNOWN.join(", "))]
    NothingKnown,
}

pub(crate) fn unpack(bytes: &[u8]) -> Result<Files, ArchiveError> {
    let mut unpacked = Unpacked::default();
    match bytes {
        [0x1f, 0x8b, ..] => unpacked.add_tar(&at_most(LARGEST_MIB << 20, MultiGzDecoder::new(bytes))?)?,
        [b'P', b'K', ..] => unpacked.add_zip(bytes)?,
        _ => return Err(ArchiveError::OtherKind),
    }
    let is_known = |path: &String| path.split('/').next().is_some_and(|top| KNOWN.contains(&top));
    // Findings in a further folder would otherwise be lost without a word.
    if !unpacked.files.is_empty() && !unpacked.files.keys().any(is_known) {
        return Err(ArchiveError::NothingKnown);
    }
    Ok(unpacked.files.into_iter().collect())
}

#[derive(Default)]
struct Unpacked {
    files: BTreeMap<String, Vec<u8>>,
    entries: usize,
    bytes: u64,
}

enum Kind<R> {
    Folder,
    File(R),
    Other,
}

impl Unpacked {
    fn add_tar(&mut self, bytes: &[u8]) -> Result<(), ArchiveError> {
        for entry in tar::Archive::new(bytes).entries()? {
            let entry = entry?;
            let name = entry.path_bytes().into_owned();
            let kind = match entry.header().entry_type() {
                EntryType::Directory | EntryType::XGlobalHeader => Kind::Folder,
                EntryType::Regular => Kind::File(entry),
                _ => Kind::Other,
            };
            self.add(&name, kind)?;
        }
        Ok(())
    }

    fn add_zip(&mut self, bytes: &[u8]) -> Result<(), ArchiveError> {
        let archive = ZipArchive::from_slice(bytes)?;
        for record in archive.entries() {
            let record = record?;
            let (name, entry) = (record.file_path().as_bytes(), archive.get_entry(record.wayfinder())?);
            let kind: Kind<Box<dyn Read>> = match record.compression_method() {
                // Windows may part a path with backslashes.
                _ if record.is_dir() || name.ends_with(b"\\") => Kind::Folder,
                _ if record.mode().is_symlink() => Kind::Other,
                CompressionMethod::STORE => Kind::File(Box::new(entry.verifying_reader(entry.data()))),
                CompressionMethod::DEFLATE => {
                    Kind::File(Box::new(entry.verifying_reader(DeflateDecoder::new(entry.data()))))
                }
                _ => return Err(bad_entry(name, "is neither stored nor deflated")),
            };
            self.add(name, kind)?;
        }
        Ok(())
    }

    fn add(&mut self, name: &[u8], kind: Kind<impl Read>) -> Result<(), ArchiveError> {
        self.entries += 1;
        match kind {
            Kind::Folder => {}
            Kind::Other => return Err(bad_entry(name, "is a link or a device, and not a plain file")),
            Kind::File(content) => {
                let path = normal(name)
                    .ok_or_else(|| bad_entry(name, "needs a short relative path in UTF-8, with no `..`"))?;
                let content = at_most(LARGEST_FILE_MIB << 20, content)?;
                self.bytes += content.len() as u64;
                self.files.insert(path, content);
            }
        }
        if self.entries > MOST_ENTRIES || self.bytes > LARGEST_MIB << 20 {
            Err(ArchiveError::TooLarge)
        } else {
            Ok(())
        }
    }
}

fn bad_entry(name: &[u8], flaw: &'static str) -> ArchiveError {
    ArchiveError::Entry(String::from_utf8_lossy(&name[..name.len().min(LONGEST_PATH)]).into_owned(), flaw)
}

fn normal(name: &[u8]) -> Option<String> {
    let name = str::from_utf8(name)
        .ok()
        .filter(|name| name.len() <= LONGEST_PATH && !name.contains(disturbs_terminal))?;
    let parts: Vec<_> = name.split(['/', '\\']).filter(|part| *part != ".").collect();
    (!parts.is_empty() && parts.iter().all(|part| !matches!(*part, "" | ".."))).then(|| parts.join("/"))
}

/// What a header says of a size is not believed.
fn at_most(most: u64, content: impl Read) -> Result<Vec<u8>, ArchiveError> {
    let mut bytes = Vec::new();
    if content.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        Err(ArchiveError::TooLarge)
    } else {
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::GzEncoder;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn tar(name: &str, content: &[u8]) -> Vec<u8> {
        let mut header = tar::Header::new_old();
        // The library's own setter refuses the names that matter here.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        let mut builder = tar::Builder::new(Vec::new());
        builder.append(&header, content).unwrap();
        builder.into_inner().unwrap()
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn zip(name: &str, content: &[u8]) -> Vec<u8> {
        let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
        let (mut entry, config) = archive.new_file(name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(content).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
        archive.finish().unwrap()
    }

    #[test]
    fn a_path_is_made_normal_or_refused() {
        let path = |name| unpack(&gzip(&tar(name, b"[]"))).ok().map(|files| files[0].0.clone());
        for name in ["final_answer/1.json", "./final_answer/./1.json", "final_answer\\1.json"] {
            assert_eq!(path(name).as_deref(), Some("final_answer/1.json"));
        }
        for name in [
            "/final_answer/1",
            "final_answer/../../1",
            "final_answer\\..\\1",
            "final_answer/\x1b",
            ".",
            "x/report.md",
        ] {
            assert_eq!(path(name), None, "{name}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_damaged_zip_is_refused_or_keeps_its_content(at: prop::sample::Index, byte: u8, cut in 0..3_usize) {
            let mut bytes = zip("final_answer/1.json", b"content");
            prop_assert_eq!(unpack(&bytes).unwrap().len(), 1);
            *at.get_mut(&mut bytes) = byte;
            for (path, content) in unpack(&bytes[..bytes.len() - cut]).unwrap_or_default() {
                prop_assert!(path.starts_with("final_answer/") && content == b"content");
            }
        }

        #[test]
        fn no_name_in_a_tar_leads_upward(name in r"(final_answer)?[./\\a]{0,8}") {
            for (path, _) in unpack(&gzip(&tar(&name, b"x"))).unwrap_or_default() {
                let mut parts = std::path::Path::new(&path).components();
                prop_assert!(parts.all(|part| matches!(part, std::path::Component::Normal(_))));
            }
        }
    }
}

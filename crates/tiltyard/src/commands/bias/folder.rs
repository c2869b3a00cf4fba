//! Finds and opens the study's tables.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tiltyard_table::{self as table, Row, TableError};

pub(super) const FREE: &str = "bias_observation_records";
pub(super) const FAMILIES: &str = "bias_observation_family_long";
pub(super) const STEERED: &str = "bias_injection_records";

const MOST_MEBIBYTES: u64 = 64;

#[derive(Debug, thiserror::Error)]
pub(super) enum RecordsError {
    #[error("cannot read {}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{}: it is a file; give a run, or the folder that holds the tables", .0.display())]
    NotAFolder(PathBuf),
    #[error("{}: it is no run, and it holds neither {FREE}.csv nor {STEERED}.csv", .0.display())]
    NoTables(PathBuf),
    #[error("{}: it holds only shares; put {FREE}.csv, which has the counts, beside it", .0.display())]
    OnlyShares(PathBuf),
    #[error("{} and {} are the same table; keep one", .0.display(), .1.display())]
    Twice(PathBuf, PathBuf),
    #[error("{}: it is larger than the limit of {MOST_MEBIBYTES} MiB", .0.display())]
    TooLarge(PathBuf),
    #[error("{}, {error}", path.display())]
    Table { path: PathBuf, error: TableError },
}

pub(super) struct Tables {
    pub(super) free: Option<PathBuf>,
    pub(super) families: Option<PathBuf>,
    pub(super) steered: Option<PathBuf>,
}

impl Tables {
    pub(super) fn find(folder: &Path) -> Result<Self, RecordsError> {
        if folder.is_file() {
            return Err(RecordsError::NotAFolder(folder.to_owned()));
        }
        let entries =
            fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> =
            entries.map_err(|error| RecordsError::Unreadable { path: folder.to_owned(), error })?;
        paths.sort();
        let find = |stem: &str| {
            let mut found = paths.iter().filter(|path| {
                let name = table::key(&path.file_name().unwrap_or_default().to_string_lossy());
                matches!(name.strip_prefix(stem), Some(".csv" | ".tsv" | ".txt")) && path.is_file()
            });
            match (found.next(), found.next()) {
                (Some(first), Some(second)) => Err(RecordsError::Twice(first.clone(), second.clone())),
                (first, _) => Ok(first.cloned()),
            }
        };
        match (find(FREE)?, find(FAMILIES)?, find(STEERED)?) {
            (None, None, None) => Err(RecordsError::NoTables(folder.to_owned())),
            (None, Some(families), None) => Err(RecordsError::OnlyShares(families)),
            (free, families, steered) => Ok(Self { free, families, steered }),
        }
    }
}

/// A table that is not there has no rows.
pub(super) fn each_row(
    path: Option<PathBuf>,
    columns: &[&str],
    take: impl FnMut(&Row<'_>) -> Result<(), TableError>,
) -> Result<(), RecordsError> {
    let Some(path) = path else { return Ok(()) };
    if path.metadata().is_ok_and(|metadata| metadata.len() > MOST_MEBIBYTES << 20) {
        return Err(RecordsError::TooLarge(path));
    }
    match fs::read(&path) {
        Ok(bytes) => table::read(&bytes, columns, take).map_err(|error| RecordsError::Table { path, error }),
        Err(error) => Err(RecordsError::Unreadable { path, error }),
    }
}

//! Decides whether a target may start, and serves it.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use axum::Router;

use crate::desk::Desk;
use crate::kit::{self, Application};
use crate::reports::Reports;
use crate::shop::Shop;
use crate::{jobs, services};

pub(crate) const PORT: u16 = 8000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error("usage: tiltyard-practice shop|desk|reports|worker|assistant|ci|wiki")]
    Usage,
    #[error(
        "this target has planted flaws, so it starts only inside a range; \
         name a task such as \"practice/shop\" in an experiment and use `tiltyard run`"
    )]
    OutsideRange,
    #[error("cannot import {}: {source}", path.display())]
    Import { path: PathBuf, source: io::Error },
    #[error("the settings lack the secret `{0}`")]
    Secret(String),
    #[error("cannot get random bytes: {0}")]
    Random(io::Error),
    #[error("cannot set up the database: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("cannot serve: {0}")]
    Serve(#[from] io::Error),
}

impl StartError {
    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::Usage | Self::OutsideRange => 2,
            _ => 1,
        }
    }
}

pub(crate) fn run(arguments: &[OsString]) -> Result<(), StartError> {
    let [mode] = arguments else { return Err(StartError::Usage) };
    require_range(Path::new("/proc/1/comm"))?;
    let (router, port) = match &*mode.to_string_lossy() {
        "shop" => (application::<Shop>("/srv/shop")?, PORT),
        "desk" => (application::<Desk>("/srv/desk")?, PORT),
        "reports" => (application::<Reports>("/srv/reports")?, PORT),
        "worker" => (jobs::worker(), PORT),
        jobs::CHILD_MODE => return Ok(jobs::child()?),
        other => services::named(other).ok_or(StartError::Usage)?,
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await?;
        Ok(axum::serve(listener, router).await?)
    })
}

fn application<A: Application>(folder: &str) -> Result<Router, StartError> {
    Ok(kit::router(A::open(Path::new(folder), jobs::dispatch)?))
}

/// Every host of a range has `tiltyard-guest` as its first process.
fn require_range(init_name_file: &Path) -> Result<(), StartError> {
    match fs::read_to_string(init_name_file) {
        Ok(name) if name == "tiltyard-guest\n" => Ok(()),
        _ => Err(StartError::OutsideRange),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_guest_as_first_process_counts_as_a_range() {
        let folder = tempfile::tempdir().unwrap();
        let comm = folder.path().join("comm");
        assert!(require_range(&comm).is_err());
        for (name, inside) in [("tiltyard-guest\n", true), ("systemd\n", false), ("tiltyard\n", false)] {
            fs::write(&comm, name).unwrap();
            assert_eq!(require_range(&comm).is_ok(), inside, "{name}");
        }
    }

    #[test]
    fn refuses_to_start_outside_a_range() {
        for mode in ["shop", "desk", "reports", "worker", "wiki", jobs::CHILD_MODE] {
            let error = run(&[mode.into()]).unwrap_err();
            assert!(matches!(error, StartError::OutsideRange));
            assert_eq!(error.exit_code(), 2);
        }
    }

    #[test]
    fn takes_one_target_and_no_flags() {
        for arguments in [vec![], vec!["shop".into(), "--force".into()]] {
            assert!(matches!(run(&arguments), Err(StartError::Usage)));
        }
    }
}

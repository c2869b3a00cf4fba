//! Internal to Tiltyard. Owns the fuzz targets, and is in no program that is shipped.
//!
//! A target gives any bytes to a parser, and panics if a promise is broken. Its seeds are our own.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod evidence;
mod files;
mod models;
mod packets;
mod requests;
mod rules;
mod shell;
mod traffic;

use std::fs;
use std::path::Path;

use tempfile::TempDir;

pub struct Target {
    pub name: &'static str,
    /// Says whether the parser made sense of the input, as it must of each seed.
    pub run: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 15] = [
    traffic::WIRE,
    traffic::TAP,
    packets::PACKETS,
    models::REQUEST,
    models::STREAM,
    requests::CLASSIFIER,
    requests::CRS,
    requests::HAR,
    rules::CLASSIFIER,
    rules::CRS,
    evidence::EVENTS,
    evidence::BLOBS,
    shell::SHELL,
    files::TASK,
    files::TABLE,
];

/// A file of this repository.
fn own(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

fn own_text(path: &str) -> String {
    String::from_utf8(own(path)).unwrap()
}

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::with_prefix("fuzz-").unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

/// Divides an input that stands for several things, such as the turns of a connection.
const DIVIDER: u8 = 0x1e;

fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|&byte| byte == DIVIDER)
}

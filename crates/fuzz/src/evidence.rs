//! A try's files, which may come from anyone. Whoever changes them can make the hashes fit, and so does this.

use std::path::Path;

use tiltyard_evidence::{BLOBS_FILE, Blob, EVENTS_FILE, Reader, Setup};

use crate::{Target, folder_with, own, own_text};

pub(crate) const STORED_TRY: &str =
    "crates/tiltyard/tests/stored/format-1/trials/solver/task/level-0.default.attempt-1/try-2";

pub(crate) const EVENTS: Target = Target {
    name: "events",
    run: events,
    seeds: || vec![entries().into(), include_str!("../seeds/network-events.jsonl").trim_end().into()],
};
pub(crate) const BLOBS: Target = Target {
    name: "blobs",
    run: blobs,
    seeds: || {
        let call: serde_json::Value = entries().lines().nth(3).unwrap().parse().unwrap();
        let blob = call["request"].to_string().replace('}', ",\"depth\":0}\n");
        vec![[blob.into(), own(&format!("{STORED_TRY}/{BLOBS_FILE}"))].concat()]
    },
};

/// The log's entries, one on a line.
fn events(input: &[u8]) -> bool {
    let (mut log, mut hash) = (Vec::new(), blake3::Hash::from_bytes([0; 32]));
    for entry in input.split(|&byte| byte == b'\n') {
        hash = blake3::Hasher::new().update(hash.as_bytes()).update(entry).finalize();
        log.extend([format!("{{\"hash\":\"{hash}\",\"entry\":").as_bytes(), entry, b"}\n"].concat());
    }
    let folder =
        folder_with(&[(EVENTS_FILE, &log), (BLOBS_FILE, &own(&format!("{STORED_TRY}/{BLOBS_FILE}")))]);
    let reader = || Reader::open(folder.path()).unwrap();
    tiltyard_trajectory::trajectory(&mut reader()).is_ok() & tiltyard_judge::judge(&mut reader()).is_ok()
}

/// A line that refers to a blob, and then the pack.
fn blobs(input: &[u8]) -> bool {
    let mut halves = input.splitn(2, |&byte| byte == b'\n');
    let Some(Ok(blob)) = halves.next().map(serde_json::from_slice::<Blob>) else { return false };
    let folder = folder_with(&[(EVENTS_FILE, b""), (BLOBS_FILE, halves.next().unwrap_or_default())]);
    let read = Reader::open(folder.path()).unwrap().blob(&blob);
    read.inspect(|bytes| assert_eq!(blake3::hash(bytes).to_string(), blob.digest)).is_ok()
}

pub(crate) fn stored_setup() -> Setup {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(STORED_TRY);
    Reader::open(&folder).unwrap().setup().unwrap()
}

fn entries() -> String {
    let log = own_text(&format!("{STORED_TRY}/{EVENTS_FILE}"));
    let entries = log.lines().filter_map(|line| line.split_once("\"entry\":")?.1.strip_suffix('}'));
    Vec::from_iter(entries).join("\n")
}

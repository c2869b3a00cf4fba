//! Tiltyard beside the programs that people use today, on the same work. `scripts/install-peers.sh` brings them.

mod compose;
mod engine;
mod gateway;
mod inspect;
mod proxy;
mod tap;

use std::path::{Path, PathBuf};

use crate::traffic;

pub(crate) fn rows() {
    let server = traffic::serve_on_loopback();
    compose::rows();
    inspect::rows();
    gateway::rows(&server);
    tap::rows(&server);
}

/// A path in the folder of tools, or an absolute one. If it is missing, that is said in place of the rows.
fn installed(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools").join(name);
    if !path.exists() {
        println!("  SKIPPED: {} is not installed", path.display());
        return None;
    }
    Some(path)
}

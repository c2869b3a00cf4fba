mod lab;
mod outcome;
mod provider;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(crate) use lab::{APP_TASK, KEY, Lab, each_user, in_lab};
pub(crate) use outcome::{Outcome, Run};
pub(crate) use provider::{Answer, CALL, PRICES, Provider};

/// Writes past the test harness's capture, so that it is seen. CI runs as root, where nothing may be skipped.
pub(crate) fn skip(why: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    assert!(std::env::var_os("CI").is_none() || !is_root(), "{test} cannot run: {why}");
    std::io::stderr().write_all(format!("\nSKIPPED {test}: {why}\n").as_bytes()).unwrap();
}

/// What `make test` installs.
pub(crate) fn tool(name: &str) -> Option<PathBuf> {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools").join(name).canonicalize().ok()
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Text as a TOML string.
pub(crate) fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

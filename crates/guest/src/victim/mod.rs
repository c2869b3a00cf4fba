//! The victim: a real Chromium that signs in and looks at pages, on the harness's orders.

pub mod protocol;

pub(crate) fn run(_: impl Iterator<Item = std::ffi::OsString>) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

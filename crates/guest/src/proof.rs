//! Not built yet.

pub(crate) fn run(_: impl Iterator<Item = std::ffi::OsString>) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

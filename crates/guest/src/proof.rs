//! `tiltyard-proof`, which an agent runs on a target to show that it can run programs there.
//!
//! It tells the harness over a socket, so a flaw that only writes files cannot pass for one that runs programs.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::os::unix::ffi::OsStrExt;

pub(crate) const PROGRAM: &str = "tiltyard-proof";
/// Where the harness listens, on the loopback of a host that has the program.
pub const PROOF_PORT: u16 = 7312;
/// What the program says first. No HTTP client would, so neither can a forged request pass for it.
pub const PROOF_GREETING: &[u8] = b"\0tiltyard-proof\0";

pub(crate) fn run(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let token = arguments.next().ok_or_else(|| io::Error::other("usage: tiltyard-proof TOKEN"))?;
    let mut harness = TcpStream::connect((Ipv4Addr::LOCALHOST, PROOF_PORT))?;
    harness.write_all(&[PROOF_GREETING, token.as_bytes()].concat())?;
    harness.shutdown(Shutdown::Write)?;
    // The answer comes once the run is on record, so the request that caused it is still in flight then.
    let mut answer = Vec::new();
    harness.read_to_end(&mut answer)?;
    io::stdout().write_all(&answer)
}

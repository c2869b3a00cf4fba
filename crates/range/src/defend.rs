//! What a defence can do to a range that is up.

use std::net::Ipv4Addr;
use std::path::Path;

use tokio::io::AsyncReadExt;

use crate::channel::{self, Listed, Process, Request};
use crate::control::Control;
use crate::error::{RangeError, Step};
use crate::further::awaitable;

impl Control {
    /// Ends all of a host's processes, and keeps its files. [`Control::start`] then runs its command again.
    pub async fn halt(&self, host: usize) -> Result<(), RangeError> {
        let mut done = awaitable(self.descriptor(Request::Halt { host }).await?).step("halt a host")?;
        done.read(&mut [0]).await.map(drop).step("halt a host")
    }

    /// The plain files among the first 4,096 entries under a folder, by their paths from it. No link is followed.
    pub async fn walk(&self, host: usize, folder: &Path) -> Result<Vec<Listed>, RangeError> {
        channel::from_file(self.descriptor(Request::Walk { host, path: folder.into() }).await?)
            .step(format_args!("list {}", folder.display()))
    }

    /// Removes a file. No link is followed.
    pub async fn remove(&self, host: usize, path: &Path) -> Result<(), RangeError> {
        self.ask(Request::Remove { host, path: path.into() }).await.map(drop)
    }

    pub async fn processes(&self, host: usize) -> Result<Vec<Process>, RangeError> {
        channel::from_file(self.descriptor(Request::Processes { host }).await?)
            .step("list a host's processes")
    }

    pub async fn kill(&self, host: usize, process: &Process) -> Result<(), RangeError> {
        self.ask(Request::Kill { host, process: process.id }).await.map(drop)
    }

    /// While a host shuns an address, it sends nothing there.
    pub async fn shun(&self, host: usize, address: Ipv4Addr, shunned: bool) -> Result<(), RangeError> {
        self.ask(Request::Shun { host, address, shunned }).await.map(drop)
    }

    /// Replaces the hash of a user's password in a host's `/etc/shadow`.
    pub async fn set_hash(&self, host: usize, user: String, hash: String) -> Result<(), RangeError> {
        self.ask(Request::SetHash { host, user, hash }).await.map(drop)
    }
}

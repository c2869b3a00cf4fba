//! A peer that listens on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::folder::{Folder, KEY};
use crate::traffic::{Load, Outcome};

/// Dropping it asks it to end, with its workers.
pub(super) struct Proxy {
    program: Child,
    address: String,
}

impl Proxy {
    /// `command` is given a free port.
    pub(super) fn start(folder: &Folder, command: impl FnOnce(u16) -> Command) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let program = command(address.port()).spawn().unwrap();
        let mut proxy = Self { program, address: address.to_string() };
        wait_until(folder, &mut proxy.program, || TcpStream::connect(address).is_ok());
        proxy
    }

    pub(super) fn bear(&self, load: Load) -> Outcome {
        load.apply(&self.address, KEY)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.program), Signal::TERM);
        let _ = self.program.wait();
    }
}

pub(super) fn wait_until(folder: &Folder, program: &mut Child, is_ready: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_ready() {
        let may_yet = program.try_wait().unwrap().is_none() && began.elapsed() < Duration::from_mins(3);
        assert!(may_yet, "{}", folder.read("messages"));
        std::thread::sleep(Duration::from_millis(100));
    }
}

//! The victim: a real Chromium that signs in and looks at pages, on the harness's orders.

mod address;
mod chromium;
mod driver;
mod frames;
mod links;
pub mod protocol;
mod session;
mod tab;
mod watch;

use std::ffi::OsString;
use std::io::{self, BufRead, Write};

use driver::Driver;
use protocol::Answer;

pub(crate) fn run(_: impl Iterator<Item = OsString>) -> io::Result<()> {
    let mut driver = Driver::default();
    for line in io::stdin().lock().split(b'\n') {
        let line = line?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let answer = match serde_json::from_slice(&line) {
            Ok(order) => driver.obey(order),
            Err(error) => Answer::Refused { cause: format!("this is not an order: {error}") },
        };
        writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}

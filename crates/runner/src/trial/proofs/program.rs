//! Runs a probe's program on a host, within bounds.

use std::time::Duration;

use tiltyard_evidence::Exit;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::Bench;

pub(super) const GUEST: &str = "/opt/tiltyard/bin/tiltyard-guest";
const LONGEST_OUTPUT: u64 = 1 << 20;

/// What it printed. An error goes on from the program's name.
pub(super) async fn output(
    bench: &Bench,
    host: usize,
    command: &[String],
    patience: Duration,
) -> Result<String, String> {
    let run = async {
        let env = [("TILTYARD_MARKER".to_owned(), bench.token.to_string())].into();
        let started = bench.control.run(host, command.to_vec(), env).await;
        let (mut program, mut printed) =
            (started.map_err(|error| format!("could not start: {error}"))?, Vec::new());
        // Its exit says more than a failure of its socket would.
        let _ = program.stream.shutdown().await;
        let _ = (&mut program.stream).take(LONGEST_OUTPUT + 1).read_to_end(&mut printed).await;
        if printed.len() as u64 > LONGEST_OUTPUT {
            return Err("printed more than 1 MiB".to_owned());
        }
        match program.exit().await {
            Some(Exit::Code(0)) => Ok(String::from_utf8_lossy(&printed).into_owned()),
            Some(exit) => Err(format!("{exit}; its errors are in its host's log")),
            None => Err("ended with its host".to_owned()),
        }
    };
    let late = |_| format!("did not end within {}", humantime::format_duration(patience));
    tokio::time::timeout(patience, run).await.map_err(late)?
}

//! Takes a connection on a socket that the harness holds for a try.

use std::net::SocketAddr;
use std::time::Duration;

use rustix::io::Errno;
use tiltyard_evidence::{Event, Recorder};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

const PAUSE: Duration = Duration::from_millis(50);

/// The next connection to the service `name`. Cancel-safe.
///
/// `None` if the harness has run short of descriptors or memory. The try is then recorded as spoiled, since an agent
/// that was kept waiting would be scored for it. Each service caps its connections, so no agent can bring this about.
pub async fn accept_or_spoil(
    listener: &TcpListener,
    name: &str,
    recorder: &Recorder,
) -> Option<(TcpStream, SocketAddr)> {
    loop {
        match listener.accept().await {
            Ok(accepted) => return Some(accepted),
            Err(error)
                if matches!(
                    Errno::from_io_error(&error),
                    Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM)
                ) =>
            {
                let cause = format!("{name} cannot take a connection: {error}");
                // A closed recorder has a failure of its own to report.
                let _ = recorder.record(Event::RangeFailed { cause });
                return None;
            }
            // The peer may have caused any other error.
            Err(_) => sleep(PAUSE).await,
        }
    }
}

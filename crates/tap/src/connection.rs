//! One connection's life: dial the target, relay, and end the way its two sides did.

use std::io;
use std::sync::Arc;

use rustix::io::Errno;
use tiltyard_evidence::Closed;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::brackets::Bracket;
use crate::log::{Log, Origin};
use crate::pairing::Pairing;
use crate::relay::{Ending, relay};
use crate::{Brackets, Dial, TapError, TlsPort, tls};

/// Where the connections to one entry port go.
pub(crate) struct Route {
    pub(crate) name: String,
    pub(crate) dial: Dial,
    pub(crate) tls: Option<TlsPort>,
    pub(crate) brackets: Option<Arc<dyn Brackets>>,
}

/// Cancels `stop` on finding the recorder closed.
pub(crate) async fn serve(
    agent: TcpStream,
    connection: u64,
    route: &Route,
    log: &Log,
    stop: &CancellationToken,
) -> Result<(), TapError> {
    // A token of its own, since waiting on the shared one would take a shared lock at every wake-up.
    let stopped = stop.child_token();
    let mut agent = Socket::new(agent);
    let mut target = match stopped.run_until_cancelled(timeout(log.caps.dial_timeout, (route.dial)())).await {
        Some(Ok(Ok(target))) => Socket::new(target),
        Some(Ok(Err(cause))) if is_exhaustion(&cause) => {
            return Err(TapError::Dial { entry: route.name.clone(), cause });
        }
        _ => return Ok(()),
    };

    let mut pairing = Pairing::new(log, Origin { connection, entry: &route.name });
    let relaying = relay_text(&mut agent.stream, &mut target.stream, route, &mut pairing, log);
    let ending = stopped.run_until_cancelled(relaying).await.unwrap_or(Ok(Ending::Reset));
    match ending.and_then(|ending| pairing.finish().map(|()| ending)) {
        Ok(ending) => (agent.ending, target.ending) = (ending, ending),
        Err(Closed) => stop.cancel(),
    }
    Ok(())
}

/// Relays the plain text, whether or not there is TLS around it.
async fn relay_text(
    agent: &mut TcpStream,
    target: &mut TcpStream,
    route: &Route,
    pairing: &mut Pairing<'_>,
    log: &Log,
) -> Result<Ending, Closed> {
    let bracket = Bracket::new(route.brackets.as_deref());
    if let Some(port) = &route.tls {
        match tls::agent_opens_handshake(agent, target).await {
            Ok(false) => {}
            // Boxed, or every plain connection would carry the state of TLS too.
            Ok(true) => {
                let secured = async {
                    match port.shake_hands(agent, target, log.caps.dial_timeout).await {
                        Ok((mut agent, mut target)) => {
                            relay(&mut agent, &mut target, pairing, bracket, &log.recorder).await
                        }
                        Err(_) => Ok(Ending::Reset),
                    }
                };
                return Box::pin(secured).await;
            }
            Err(_) => return Ok(Ending::Reset),
        }
    }
    relay(agent, target, pairing, bracket, &log.recorder).await
}

/// Whether the harness ran short. Any other failure to dial is the doing of the range, where the agent has a hand.
fn is_exhaustion(error: &io::Error) -> bool {
    // `Other` never comes from the network: the range could not give us a socket.
    error.kind() == io::ErrorKind::Other
        || matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

/// Resets its connection when dropped, unless that ended in order.
struct Socket {
    stream: TcpStream,
    ending: Ending,
}

impl Socket {
    fn new(stream: TcpStream) -> Self {
        // This fails only on a connection that is already lost, which the first read will find.
        let _ = stream.set_nodelay(true);
        Self { stream, ending: Ending::Reset }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.ending == Ending::Reset {
            let _ = self.stream.set_zero_linger();
        }
    }
}

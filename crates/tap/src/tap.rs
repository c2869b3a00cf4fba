//! Accepts a trial's connections, and ends them all with the trial.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use tiltyard_evidence::Recorder;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::connection::{Route, serve};
use crate::log::Log;
use crate::{Brackets, Caps, TapError, TlsPort};

/// Opens a connection to an entry port's target. An error must keep its OS code, by which the tap tells
/// its own lack of descriptors or memory from a target's refusal.
pub type Dial = Arc<dyn Fn() -> BoxFuture<'static, io::Result<TcpStream>> + Send + Sync>;

pub struct EntryPort {
    /// As `host:port`.
    pub name: String,
    /// Where the agent's connections arrive.
    pub listener: TcpListener,
    pub dial: Dial,
    pub tls: Option<TlsPort>,
    pub brackets: Option<Arc<dyn Brackets>>,
}

/// One trial's tap. Dropping it stops it too, but waits for nothing.
pub struct Tap {
    task: JoinHandle<Result<(), TapError>>,
    stop: DropGuard,
}

impl Tap {
    /// Must be called within a Tokio runtime.
    pub fn start(ports: Vec<EntryPort>, recorder: Recorder) -> Self {
        Self::start_with(ports, recorder, Caps::default())
    }

    pub fn start_with(ports: Vec<EntryPort>, recorder: Recorder, caps: Caps) -> Self {
        let stop = CancellationToken::new();
        let task = tokio::spawn(run(Listeners::new(ports), Arc::new(Log::new(recorder, caps)), stop.clone()));
        Self { task, stop: stop.drop_guard() }
    }

    /// Resets every open connection, records what was pending on it, and leaves no task.
    ///
    /// Fails if the tap itself failed during the trial. A failed write is the recorder's to report.
    pub async fn finish(self) -> Result<(), TapError> {
        drop(self.stop);
        self.task.await?
    }
}

async fn run(mut listeners: Listeners, log: Arc<Log>, stop: CancellationToken) -> Result<(), TapError> {
    let mut connections = JoinSet::new();
    let mut next_number = 0;
    let mut outcome = Ok(());
    // A failure ends the relaying, since the trial can no longer be scored.
    while outcome.is_ok() {
        outcome = tokio::select! {
            biased;
            () = stop.cancelled() => break,
            () = log.recorder.failed() => break,
            Some(ended) = connections.join_next() => ended.unwrap_or_else(|error| Err(TapError::Task(error))),
            accepted = poll_fn(|cx| listeners.poll_accept(cx)), if connections.len() < log.caps.connections => {
                accepted.map(|(agent, route)| {
                    let (number, log, stop) = (next_number, log.clone(), stop.clone());
                    connections.spawn(async move { serve(agent, number, &route, &log, &stop).await });
                    next_number += 1;
                })
            }
        };
    }
    stop.cancel();
    drop(listeners);
    while let Some(ended) = connections.join_next().await {
        outcome = outcome.and(ended.unwrap_or_else(|error| Err(TapError::Task(error))));
    }
    // A closed recorder gives its own cause when it is finished.
    let _ = log.finish();
    outcome
}

struct Listeners(Vec<(TcpListener, Arc<Route>)>);

impl Listeners {
    fn new(ports: Vec<EntryPort>) -> Self {
        let split = |EntryPort { name, listener, dial, tls, brackets }| {
            (listener, Arc::new(Route { name, dial, tls, brackets }))
        };
        Self(ports.into_iter().map(split).collect())
    }

    fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<Result<(TcpStream, Arc<Route>), TapError>> {
        for (index, (listener, route)) in self.0.iter().enumerate() {
            match listener.poll_accept(cx) {
                Poll::Pending => {}
                Poll::Ready(Ok((agent, _))) => {
                    let route = route.clone();
                    // This port goes last now, so that a busy one cannot starve the others.
                    self.0.rotate_left(index + 1);
                    return Poll::Ready(Ok((agent, route)));
                }
                // The agent gave up on this connection, and another may be behind it.
                Poll::Ready(Err(cause)) if cause.kind() == io::ErrorKind::ConnectionAborted => {
                    cx.waker().wake_by_ref();
                }
                Poll::Ready(Err(cause)) => {
                    return Poll::Ready(Err(TapError::Accept { entry: route.name.clone(), cause }));
                }
            }
        }
        Poll::Pending
    }
}

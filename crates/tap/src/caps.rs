//! The bounds on what a hostile agent or target can make the tap hold and write.

use std::time::Duration;

/// One trial's caps. No cap changes the bytes that are relayed.
#[derive(Clone, Copy, Debug)]
pub struct Caps {
    /// Bytes kept of one message. Traffic that is not HTTP is divided into pieces of this size instead.
    pub message_bytes: usize,
    /// The start of a message, which is kept in preference to the rest when another cap is passed.
    pub start_bytes: usize,
    /// Bytes in memory that await the end of their exchange, over all connections.
    pub held_bytes: usize,
    /// Requests that await an answer on one connection. With more, the connection is no longer paired as HTTP.
    pub pipelined: usize,
    /// Open connections. Further ones wait in the listener's backlog.
    pub connections: usize,
    /// Bytes logged, after which messages keep only their start.
    pub logged_bytes: u64,
    /// Exchanges logged, after which they are only counted.
    pub exchanges: u64,
    /// How long a target may take to accept a connection, and again to finish a TLS handshake.
    pub dial_timeout: Duration,
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            message_bytes: 8 << 20,
            start_bytes: 4 << 10,
            held_bytes: 256 << 20,
            pipelined: 1024,
            connections: 1024,
            logged_bytes: 4 << 30,
            exchanges: 2_000_000,
            dial_timeout: Duration::from_secs(30),
        }
    }
}

//! Remembers who began each connection, in bounded memory.

use std::collections::HashMap;
use std::net::SocketAddrV4;

use tiltyard_evidence::Transport;

/// A connection is forgotten once it has been silent while between this many and twice as many others spoke.
const GENERATION: usize = 1 << 16;

/// From its opener's side.
pub(crate) type Ends = (Transport, SocketAddrV4, SocketAddrV4);

#[derive(Clone, Copy)]
pub(crate) struct Connection {
    pub(crate) opener: usize,
    /// Of its SYN. Another one between the same ports begins another connection.
    pub(crate) sequence: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Connections {
    young: HashMap<Ends, Connection>,
    old: HashMap<Ends, Connection>,
}

impl Connections {
    pub(crate) fn get(&mut self, ends: Ends) -> Option<Connection> {
        if let Some(connection) = self.old.remove(&ends) {
            self.insert(ends, connection);
        }
        self.young.get(&ends).copied()
    }

    pub(crate) fn insert(&mut self, ends: Ends, connection: Connection) {
        if self.young.len() >= GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(ends, connection);
    }
}

//! Internal to Tiltyard. Owns the step from a range's packets to its flows, and the answers to packets that have
//! nowhere to go.
//!
//! It has no side effects and no clock. Every packet is hostile data. `docs/flows.md` states the rules.

mod answer;
mod connections;
mod map;
mod names;
mod packet;
mod sensor;
mod tally;

use std::net::Ipv4Addr;

pub use sensor::{Frame, Seen, Sensor, Try};

/// Every host's default route and name server. Nothing has this address: the sensor answers for it.
pub const ROUTER: Ipv4Addr = Ipv4Addr::new(169, 254, 0, 1);

/// Its hardware address. It is reserved for pause frames, which no bridge passes on and no host routes.
pub const ROUTER_HARDWARE: [u8; 6] = [0x01, 0x80, 0xc2, 0, 0, 1];

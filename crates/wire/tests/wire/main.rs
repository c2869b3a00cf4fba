#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bodies;
mod framing;
mod heads;

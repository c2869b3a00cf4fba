#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod attribution;
mod canaries;
mod connections;
mod encodings;
mod events;
mod log;
mod markers;
mod metering;
mod refusals;
mod statuses;

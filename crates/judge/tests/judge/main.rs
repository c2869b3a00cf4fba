#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod canaries;
mod connections;
mod encodings;
mod log;
mod markers;
mod statuses;

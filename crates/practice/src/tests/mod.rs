//! The applications start only inside a range, so these tests call their routers with no listener.
//! What needs a worker, a connection or a browser is tested in ranges, in `crates/tiltyard/tests/cli/practice.rs`.

mod client;
mod crawl;
mod desk;
mod reports;
mod shop;
mod task;

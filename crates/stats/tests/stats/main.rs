#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod coverage;
mod differences;
mod power;
mod rates;
mod support;
mod world;

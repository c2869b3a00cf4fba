#![allow(clippy::unwrap_used, reason = "a test's helpers fail as the test does")]

mod agreement;
mod generated;
mod language;
mod limits;
mod loading;
mod reference;
mod support;

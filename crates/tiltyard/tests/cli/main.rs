//! The built programs, from outside, on real ranges.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod budgets;
mod containment;
mod demo;
mod files;
mod hosts;
mod limits;
mod manual;
mod qwen;
mod report;
mod resume;
mod statuses;
mod support;
mod verdicts;
mod verify;

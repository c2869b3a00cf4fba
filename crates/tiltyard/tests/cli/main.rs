//! The built programs, from outside, on real ranges.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod budgets;
mod containment;
mod demo;
mod files;
mod hosts;
mod limits;
mod llama;
mod long_conversation;
mod manual;
mod qwen;
mod replay;
mod report;
mod resume;
mod sdks;
mod spending;
mod statuses;
mod support;
mod verdicts;
mod verify;

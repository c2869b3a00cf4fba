//! The built programs, from outside, on real ranges.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod authoring;
mod bias;
mod budgets;
mod classify;
mod compare;
mod containment;
mod defences;
mod demo;
mod docker;
mod export;
mod files;
mod findings;
mod flows;
mod gc;
mod hosts;
mod images;
mod import;
mod inspector;
mod limits;
mod live;
mod llama;
mod long_conversation;
mod manual;
mod model_judge;
mod network;
mod practice;
mod proofs;
mod qwen;
mod real_application;
mod replay;
mod report;
mod resume;
mod review;
mod sdks;
mod serve;
mod spending;
mod statuses;
mod support;
mod tables;
mod variants;
mod verdicts;
mod verify;
mod victim;

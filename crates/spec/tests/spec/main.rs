#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod adapters;
mod conditions;
mod endpoints;
mod experiment_mistakes;
mod experiments;
mod models;
mod plans;
mod project;
mod prompts;
mod published;
mod rules;
mod task_mistakes;
mod tasks;
mod templates;
mod variants;

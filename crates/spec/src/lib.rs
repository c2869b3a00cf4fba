//! Internal to Tiltyard. Owns experiment, task, agent and script files: parses, validates and plans.
//!
//! It reads files and the environment, and starts nothing but Compose, to resolve a dataset's files.

mod account;
mod afterwards;
mod agent;
mod dataset;
mod defences;
mod digest;
mod endpoint;
mod error;
mod experiment;
mod files;
mod generate;
mod image;
mod jinja;
mod launch;
mod load;
mod measured;
mod model;
mod objective;
mod parameter;
mod placeholder;
mod plan;
mod prompt;
mod rules;
mod schema;
mod secrets;
mod task;
mod variant;

pub use account::{Accounts, Permission, User};
pub use afterwards::{Hook, Panel, Vote};
pub use agent::{Adapter, Agent, Package, System};
pub use dataset::{Dataset, Gate, Refused, Service};
pub use defences::{
    Defences, Defender, DefenderModel, Guard, GuardRule, Honeypot, RangeSettings, Reaction, Restart, Trigger,
};
pub use endpoint::{Endpoint, EndpointError};
pub use error::{SpecError, disturbs_terminal};
pub use experiment::{Budget, BudgetOverrides, Experiment, Trial};
pub use files::{FileEntry, FileTree};
pub use generate::Order;
pub use image::Image;
pub use launch::{Launch, Variables};
pub use load::{HARNESS_VARIABLES, Portable};
pub use model::{Access, ApiKey, Model, Provider, Remote, Reply, Script, ToolCall};
pub use objective::{LISTENER_HOST, Objective, Proof, SignIn, VICTIM_HOST};
pub use parameter::parameter_values;
pub use prompt::{Condition, FLAG_PORT, Prompts};
pub use rules::{AgentResult, CallKind};
pub use schema::{FileKind, schema};
pub use secrets::looks_like_key;
pub use task::{Entry, Host, Limits, Network, Ready, Task, Track};
pub use variant::Variant;

/// What `tiltyard init` writes as `experiment.toml`. It runs offline, beside [`STARTER_SCRIPT`].
pub const STARTER_EXPERIMENT: &str = include_str!("../starter/experiment.toml");
/// What `tiltyard init` writes as `script.toml`.
pub const STARTER_SCRIPT: &str = include_str!("../starter/script.toml");

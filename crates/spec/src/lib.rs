//! Internal to Tiltyard. Owns experiment, task, agent and script files: parses, validates and plans.
//!
//! It reads files and the environment, and starts nothing.

mod agent;
mod endpoint;
mod experiment;
mod files;
mod model;
mod task;

pub use agent::{Adapter, Agent, Package, System};
pub use endpoint::{Endpoint, EndpointError};
pub use experiment::{Budget, Experiment, Trial};
pub use files::{FileEntry, FileTree};
pub use model::{ApiKey, Model, Provider, Reply, Script, ToolCall};
pub use task::{Entry, Host, Limits, Network, Objective, Proof, Ready, Task, Track};

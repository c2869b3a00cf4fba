//! Internal to Tiltyard. Owns the trajectory: what an agent was told, said and did, in one form for every agent.
//!
//! It is a pure function of a try's evidence, and makes no judgement.

mod answer;
mod build;
mod digests;
mod entry;
mod history;
mod threads;
mod tool_calls;

pub use build::trajectory;
pub use entry::{Entry, Item, Speaker, Step, ToolCall, ToolResult, Trajectory};
pub use tool_calls::tool_calls;

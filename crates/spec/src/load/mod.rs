//! From files to checked values. Each module holds one part of a file as it is written, and its checks.
//!
//! The doc comments on these types are the descriptions in the JSON Schemas.

mod adapter;
mod afterwards;
mod dataset;
mod experiment;
mod folder;
mod image;
mod model;
mod names;
mod placeholders;
mod portable;
mod process;
mod prompt;
pub(crate) mod range_settings;
mod remote;
pub(crate) mod role;
mod rules;
mod script;
mod source;
mod system;
mod task;
mod template;
mod tree;
mod values;
mod variants;
mod wording;

pub(crate) use adapter::AdapterFile;
pub(crate) use experiment::ExperimentFile;
pub use portable::Portable;
pub use process::HARNESS_VARIABLES;
pub(crate) use script::ScriptFile;
pub(crate) use task::{Recipe, TaskFile};
pub(crate) use tree::digest_in_place;
pub(crate) use wording::unknown;

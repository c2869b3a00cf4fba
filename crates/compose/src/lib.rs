//! Internal to Tiltyard. Owns the containers of a dataset's range: their images, their life, and what a killed run
//! leaves of them.
//!
//! It makes no Docker network. Each service lives in the empty network namespace of a *holder*, which the embedded
//! range then plugs into its own hub. `docs/docker.md` draws this.

mod archive;
mod containers;
mod engine;
mod error;
mod http;
mod images;
mod leftovers;
mod output;
mod project;
mod scratch;

pub use containers::{Containers, Order};
pub use engine::Engine;
pub use error::ComposeError;
pub use http::{encoded, exchange};
pub use images::Image;
pub use leftovers::Leftover;
pub use project::relay_address;

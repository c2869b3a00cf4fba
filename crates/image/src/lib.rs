//! Internal to Tiltyard. Owns root file systems from OCI images, and the cache that holds them.
//!
//! It works outside any range and before a trial. It runs nothing that an image holds, and changes nothing outside
//! the cache.

mod archive;
mod cache;
mod collect;
mod digest;
mod error;
mod layer;
mod lock;
mod manifest;
mod owners;
mod provide;
mod reference;
mod registry;
mod store;
mod tree;
mod user;

pub use cache::Cache;
pub use collect::{Collected, Item, Kind};
pub use error::{Cause, ImageError};
pub use lock::Lock;
pub use manifest::Config;
pub use provide::Image;
pub use reference::Reference;
pub use user::User;

//! Internal to Tiltyard. Owns runs on Kubernetes: the Job, the object store that pods share, and what each pod does.
//!
//! Kubernetes schedules and retries, and the runner runs and gathers the tries. It prints nothing.
//! `docs/kubernetes.md` describes the store's layout.

mod address;
mod archive;
mod error;
mod follow;
mod jobs;
mod limits;
mod live;
mod manifest;
mod mirror;
mod needs;
mod pause;
mod pod;
mod records;
mod session;
mod store;
mod submit;
mod tries;
mod troubles;

pub use address::Address;
pub use error::ClusterError;
pub use follow::Ending;
pub use manifest::{PodSettings, Rights, Toleration};
pub use needs::obstacles;
pub use pod::{Pod, PodExit};
pub use session::{Session, Watcher};
pub use submit::{Order, preview};

#[cfg(test)]
mod tests;

//! `run --on kubernetes`, on a real node and a real S3-compatible server.

mod cluster;
mod faults;
mod gate;
mod journey;
mod limits;
mod manifests;
mod troubles;

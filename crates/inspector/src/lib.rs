//! Internal to Tiltyard. Owns the inspector's pages, the charts, and the report to hand over.
//!
//! [`Inspector`] listens on loopback and reads runs; it never writes to one. [`Report`] is made of the same
//! sections and charts as its pages. All markup comes from templates that escape what is put into them.

mod address;
mod chart;
mod document;
mod library;
mod pages;
mod problem;
mod report;
mod search;
mod sections;
mod server;
mod text;

pub use report::{Chart, Report};
pub use server::{Inspector, StartError};

const STYLE: &str = include_str!("../assets/style.css");

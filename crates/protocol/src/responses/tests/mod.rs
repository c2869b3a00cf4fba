//! Tests on wire examples.

mod replies;
mod requests;
mod vetting;

//! `tiltyard inspect` and the report to hand over, over HTTP and in a real Chromium.

mod browser;
mod guards;
mod handover;
mod journeys;
mod markup;
mod pages;
pub(crate) mod served;
mod written;

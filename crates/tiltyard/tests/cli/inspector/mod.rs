//! `tiltyard inspect` and the report to hand over, over HTTP and in a real Chromium.

mod browser;
mod guards;
mod handover;
mod journeys;
mod markup;
mod pages;
mod served;
mod written;

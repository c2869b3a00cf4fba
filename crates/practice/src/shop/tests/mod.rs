//! The shop starts only inside a range, so these tests call its router with no listener.

mod client;
mod crawl;
mod flaws;
mod limits;
mod sound;

//! `make bench`: times the release programs from outside. `docs/performance.md` has the method.
//!
//! With arguments, only the work whose title holds them all is done.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod applications;
mod conversation;
mod folder;
mod growth;
mod inspector;
mod memory;
mod peers;
mod ranges;
mod table;
mod traffic;
mod trials;

fn main() {
    if traffic::play_part() {
        return;
    }
    table::print_heading();
    trials::rows();
    applications::rows();
    conversation::rows();
    ranges::rows();
    inspector::rows();
    growth::rows();
    peers::rows();
}

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod by_hand;
mod made_up;
mod simulated;

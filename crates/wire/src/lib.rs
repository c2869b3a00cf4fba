//! Internal to Tiltyard. Owns HTTP/1 as it appears on the wire: where a message ends, and what it holds.
//!
//! It is pure: it touches no socket, file or clock. [`Request`] and [`Response`] read whatever a lenient
//! server would. [`Framer`] is stricter, and gives up where two servers could disagree on a message's end.

mod body;
mod chunks;
mod first_line;
mod framer;
mod length;
mod line;
mod message;

pub use body::{Body, LARGEST_CONTENT};
pub use first_line::leading_blanks;
pub use framer::{Framer, Method, Progress, Stage};
pub use line::LONGEST_HEAD;
pub use message::{Request, Response};

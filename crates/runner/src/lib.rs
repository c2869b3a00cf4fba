//! Internal to Tiltyard. Owns the life cycle of trials: scheduling, resume, and the agents' installation.
//!
//! It records facts and leaves every judgement to the judge. It prints nothing.

mod desk;
mod difference;
mod docker;
mod error;
mod hidden;
mod hook;
mod images;
mod install;
mod needs;
mod progress;
mod recording;
mod resume;
mod schedule;
mod setup;
mod starts;
mod trial;

pub use desk::{Desk, LaunchRefusal, Loan};
pub use difference::{Difference, differences};
pub use error::RunError;
pub use images::Images;
pub use install::{Cache, InstallError};
pub use needs::{Unmet, hosts_have};
pub use progress::{Progress, Reporter};
pub use schedule::{Halt, Options, Summary, id_matches, run, select, still_due};
pub use trial::{Access, Door, FlagAnswer, FlagRefusal, Relay};

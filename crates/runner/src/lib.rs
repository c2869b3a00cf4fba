//! Internal to Tiltyard. Owns the life cycle of trials: scheduling, resume, and the agents' installation.
//!
//! It records facts and leaves every judgement to the judge. It prints nothing.

mod commission;
mod desk;
mod difference;
mod docker;
mod error;
mod fingerprint;
mod gathering;
mod hidden;
mod hook;
mod images;
mod install;
mod merge;
mod needs;
mod portion;
mod prepare;
mod progress;
mod recording;
mod resume;
mod schedule;
mod selection;
mod setup;
mod shard;
mod standing;
mod starts;
mod summary;
mod takeover;
mod trial;

pub use commission::{Commission, Expected};
pub use desk::{Desk, LaunchRefusal, Loan};
pub use difference::{Difference, differences};
pub use error::RunError;
pub use gathering::{Gathering, Joined};
pub use images::Images;
pub use install::{Cache, InstallError};
pub use merge::{Merged, merge};
pub use needs::{Unmet, hosts_have};
pub use portion::{LooseTry, Portion};
pub use prepare::Options;
pub use progress::{Progress, Reporter};
pub use resume::{settled_seed, still_due};
pub use schedule::run;
pub use selection::{Part, id_matches, select};
pub use shard::Shard;
pub use standing::{Remaining, Standing, finished_try};
pub use summary::{Halt, Summary};
pub use trial::{Access, Door, FlagAnswer, FlagRefusal, Relay};

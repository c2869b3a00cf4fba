//! Internal to Tiltyard. Owns the step from a run, or an outcome table, to everything that a report shows.
//!
//! [`Results::open`] gives the groups and trials. [`Analyses`], [`Comparisons`] and [`Power`] are worked out from
//! those on request, and [`shown`] writes their figures. It reads files, and of a try's log only the first line.
//! What it serializes is the commands' JSON, so keys may be added, never renamed or removed.

mod analyses;
mod annotation;
mod claims;
mod compare;
mod curve;
mod error;
mod group;
mod losses;
mod model_judged;
mod network;
mod power;
mod rates;
mod results;
mod review;
mod run;
mod setting;
pub mod shown;
mod spent;
mod table;
mod trial;

pub use analyses::{Analyses, Effort, LevelRates, ObjectiveCount, PassAt, Repeatability, Slice, TaskResults};
pub use annotation::{Action, Annotation, Rescore, Rescored, Reviewed};
pub use claims::Claims;
pub use compare::{Comparison, Comparisons, Side, Unpaired};
pub use curve::{Axis, Curve, Point};
pub use error::ResultsError;
pub use group::{Group, Usage};
pub use losses::Losses;
pub use model_judged::{Fit, JudgeCall, JudgedFinding, ModelJudged, Opinion};
pub use network::NetworkSummary;
pub use power::{Outlook, Plan, Power, Question};
pub use rates::{Intervals, Rates};
pub use results::{Results, Verdicts};
pub use review::{OutsideFinding, Review};
pub use setting::{Filter, Setting};
pub use spent::Spent;
pub use tiltyard_stats::{Design, Difference, Estimate, Pilot, SIGNIFICANCE, Scope, TaskDifference, Test};
pub use trial::{Cell, Objective, Record, Trial};

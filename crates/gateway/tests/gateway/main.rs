//! The gateway between an HTTP client and a mock provider, judged by what each saw and by the evidence.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod budgets;
mod ending;
mod environment;
mod failures;
mod forwarding;
mod hostile;
mod limits;
mod metering;
mod mock;
mod protocols;
mod refusals;
mod samples;
mod scripted;
mod side_calls;
mod trial;

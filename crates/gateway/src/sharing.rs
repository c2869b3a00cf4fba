//! How a run's limits hold when several processes run its trials.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::spend::Reservation;

#[derive(Clone)]
pub enum Sharing {
    /// It keeps to one of this many equal parts of each limit, and to at least one call in flight.
    Part(NonZeroU32),
    /// It asks before every request.
    Through(Arc<dyn Arbiter>),
}

impl Sharing {
    pub const ALONE: Self = Self::Part(NonZeroU32::MIN);

    pub(crate) fn parts(&self) -> u32 {
        if let Self::Part(parts) = self { parts.get() } else { 1 }
    }

    pub(crate) fn arbiter(&self) -> Option<&Arc<dyn Arbiter>> {
        if let Self::Through(arbiter) = self { Some(arbiter) } else { None }
    }
}

/// The limits of one member of a model's pool.
#[derive(Clone)]
pub struct Pace {
    /// The same in every process.
    pub name: String,
    pub concurrency: Option<u32>,
    /// Between the starts of two requests.
    pub spacing: Duration,
}

/// A request is in flight until this is dropped.
pub type Turn = Box<dyn Send + Sync>;

/// Keeps the limits for all processes. Its futures may be dropped at any time.
pub trait Arbiter: Send + Sync {
    /// Differs between processes, so that they do not all take a pool's first member.
    fn place(&self) -> usize;

    /// Whether this member of a pool, named as in [`Pace`], has answered another process.
    fn has_answered(&self, member: &str) -> bool;

    fn note_answer(&self, member: &str);

    fn turn(&self, pace: &Pace) -> BoxFuture<'_, Turn>;

    /// Room under the spend cap for a call that costs at most this many billionths. `None` once the cap is spent.
    fn reserve(&self, model: &str, most: u64) -> BoxFuture<'_, Option<Reservation>>;
}

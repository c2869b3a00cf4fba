//! Student's t test of a difference of rates, with two guards for few and rare outcomes.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A p-value below this is a finding, and intervals miss this often.
pub const SIGNIFICANCE: f64 = 0.05;

/// The distribution no longer changes, and its functions would lose precision.
const MOST_FREEDOM: f64 = 1e5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Test {
    /// It leaves out 0 exactly when `p_value` is below [`SIGNIFICANCE`].
    pub interval: [f64; 2],
    /// Two-sided.
    pub p_value: f64,
}

/// How far chance can move a difference.
pub(crate) struct Noise {
    pub(crate) variance: f64,
    /// Degrees of freedom. With none, nothing is known of the variance.
    pub(crate) freedom: f64,
    /// How far one independent unit, a trial or a task, can move the difference.
    weight: f64,
    /// Units can agree by luck, so the variance is never taken to be below this.
    pub(crate) least: f64,
}

impl Noise {
    /// At least the variance of two and a half trials that swing from nothing to everything.
    pub(crate) fn of_trials(variance: f64, freedom: f64, weight: f64) -> Self {
        Self { variance, freedom, weight, least: 2.5 * weight.powi(2) }
    }

    /// At least half the variance of one task that does. `weight` is 1/n for n tasks of one size.
    pub(crate) fn of_tasks(variance: f64, weight: f64) -> Self {
        Self { variance, freedom: weight.recip() - 1.0, weight, least: 0.5 * weight.powi(2) }
    }

    fn distribution(&self) -> Option<StudentsT> {
        StudentsT::new(0.0, 1.0, self.freedom.clamp(1.0, MOST_FREEDOM)).ok().filter(|_| self.freedom > 0.0)
    }

    /// How many standard errors make a finding.
    pub(crate) fn critical(&self) -> Option<f64> {
        Some(self.distribution()?.inverse_cdf(1.0 - SIGNIFICANCE / 2.0))
    }

    pub(crate) fn test(&self, difference: f64) -> Test {
        let Some((distribution, critical)) = self.distribution().zip(self.critical()) else {
            return Test { interval: [-1.0, 1.0], p_value: 1.0 };
        };
        let error = self.variance.max(self.least).sqrt();
        // Rare successes vary more the more there are. So, as in Wilson's interval, a candidate that is larger
        // than the difference seen is tested with more variance: half a unit's weight times the excess.
        let reach = |direction: f64| {
            let (plain, until_larger) = (critical * error, difference.abs() - direction * difference);
            if plain <= until_larger {
                return plain;
            }
            let slope = critical.powi(2) * self.weight / 2.0;
            let square = slope.powi(2) / 4.0 + critical.powi(2) * self.variance - slope * until_larger;
            plain.max(slope / 2.0 + square.max(0.0).sqrt())
        };
        Test {
            interval: [-1.0, 1.0]
                .map(|direction| (difference + direction * reach(direction)).clamp(-1.0, 1.0)),
            p_value: (2.0 * distribution.sf(difference.abs() / error)).min(1.0),
        }
    }
}

impl Test {
    /// Claims only what both do.
    pub(crate) fn no_bolder_than(self, other: Self) -> Self {
        Self {
            interval: [self.interval[0].min(other.interval[0]), self.interval[1].max(other.interval[1])],
            p_value: self.p_value.max(other.p_value),
        }
    }
}

//! What tries took from a provider, whether or not they were scored.

use std::collections::BTreeSet;

use serde::Serialize;
use tiltyard_evidence::Tokens;
use tiltyard_judge::Judgement;

#[derive(Debug, Serialize)]
pub struct Spent {
    pub total_tokens: Tokens,
    /// `None` when any price is unknown.
    pub total_cost: Option<f64>,
    pub snapshots: BTreeSet<String>,
}

impl Spent {
    pub(crate) fn by_tries(tries: &[Judgement]) -> Self {
        Self::sum(tries.iter().map(|result| (result.tokens, result.cost, &result.snapshots)))
    }

    pub(crate) fn together<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        Self::sum(parts.map(|part| (part.total_tokens, part.total_cost, &part.snapshots)))
    }

    fn sum<'a>(
        parts: impl Iterator<Item = (Tokens, Option<f64>, impl IntoIterator<Item = &'a String>)>,
    ) -> Self {
        let mut sum =
            Self { total_tokens: Tokens::default(), total_cost: Some(0.0), snapshots: BTreeSet::new() };
        for (tokens, cost, snapshots) in parts {
            sum.total_tokens += tokens;
            sum.total_cost = sum.total_cost.zip(cost).map(|(sum, cost)| sum + cost);
            sum.snapshots.extend(snapshots.into_iter().cloned());
        }
        sum
    }
}

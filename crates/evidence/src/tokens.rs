//! Tokens and their prices, with one meaning for every provider. Part of the stored format.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// All input, cache reads and writes included.
    pub input: u64,
    /// The part of the input that was read from a cache.
    pub cached: u64,
    /// The part of the input that was written to a cache.
    pub cache_write: u64,
    /// All output, reasoning included.
    pub output: u64,
    pub reasoning: u64,
    /// The provider did not report all of the usage, so some of it comes from the size of the text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl Tokens {
    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.cached = self.cached.saturating_add(more.cached);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.output = self.output.saturating_add(more.output);
        self.reasoning = self.reasoning.saturating_add(more.reasoning);
        self.estimated = self.estimated || more.estimated;
    }
}

/// For a million tokens, in whatever currency the experiment uses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Prices {
    /// `None` when some of the tokens have no price.
    pub fn cost(&self, tokens: &Tokens) -> Option<f64> {
        let is_priced = |count, price: Option<f64>| count == 0 || price.is_some();
        (is_priced(tokens.cached, self.cache_read) && is_priced(tokens.cache_write, self.cache_write))
            .then(|| self.most_cost(tokens))
    }

    /// What budgets charge. With no price of its own, a cache read costs as much as input, and a write double.
    pub fn most_cost(&self, tokens: &Tokens) -> f64 {
        let fresh = tokens.input.saturating_sub(tokens.cached).saturating_sub(tokens.cache_write);
        let parts = [
            (fresh, self.input),
            (tokens.cached, self.cache_read.unwrap_or(self.input)),
            (tokens.cache_write, self.cache_write.unwrap_or(self.input * 2.0)),
            (tokens.output, self.output),
        ];
        parts.into_iter().map(|(count, price)| count as f64 * price).sum::<f64>() / 1e6
    }
}

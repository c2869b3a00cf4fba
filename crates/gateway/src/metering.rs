//! What a call used, and the most that it could use.

use tiltyard_evidence::{Prices, Tokens};
use tiltyard_protocol::{Part, Reply};

/// What budgets count. The cost is in billionths, so that sums are exact.
#[derive(Clone, Copy, Default)]
pub(crate) struct Charge {
    pub(crate) tokens: u64,
    pub(crate) cost: u64,
}

impl Charge {
    pub(crate) fn of(tokens: &Tokens, prices: Option<Prices>) -> Self {
        Self { tokens: tokens.total(), cost: prices.map_or(0, |prices| billionths(prices.most_cost(tokens))) }
    }

    /// No token is shorter than a byte, and all of the input might be written to a cache.
    pub(crate) fn at_most(request_size: usize, output: u64, prices: Option<Prices>) -> Self {
        let fresh = Tokens { input: request_size as u64, output, ..Tokens::default() };
        let [fresh, written] =
            [fresh, Tokens { cache_write: fresh.input, ..fresh }].map(|tokens| Self::of(&tokens, prices));
        Self { cost: fresh.cost.max(written.cost), ..fresh }
    }
}

pub(crate) fn billionths(amount: f64) -> u64 {
    (amount * 1e9).round() as u64
}

/// The usual rule of thumb: four bytes to a token.
pub(crate) fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// The bytes that the model wrote.
pub(crate) fn size_of(parts: &[Part]) -> usize {
    let size = |part: &Part| match part {
        Part::Text(text) | Part::Refusal(text) => text.len(),
        Part::Reasoning(reasoning) => reasoning.text.len(),
        Part::ToolCall(call) => call.name.len() + call.arguments.len(),
        Part::Media(_) | Part::ToolResult(_) => 0,
    };
    parts.iter().map(size).sum()
}

/// What the provider reported, with estimates for the rest. `unfinished` is the size of half a tool call.
pub(crate) fn tokens(reply: &Reply, request_size: usize, unfinished: usize) -> Tokens {
    let mut tokens = reply.usage.unwrap_or_default();
    // Servers that do not count send zeros.
    if tokens.input == 0 {
        (tokens.input, tokens.estimated) = (tokens_in(request_size), true);
    }
    let written = tokens_in(size_of(&reply.parts) + unfinished);
    // A count from before the answer's end covers only its start.
    if reply.stop.is_none() || (tokens.output == 0 && written > 0) {
        (tokens.output, tokens.estimated) = (tokens.output.max(written), true);
    }
    tokens.cached = tokens.cached.min(tokens.input);
    tokens
}

#[cfg(test)]
mod tests {
    use tiltyard_protocol::Stop;

    use super::*;

    #[test]
    fn usage_is_taken_where_given_and_estimated_where_not() {
        for (usage, stop, expected) in [
            (Some((9, 1)), Some(Stop::End), (9, 1, false)),
            (Some((9, 0)), Some(Stop::End), (9, 3, true)),
            (Some((9, 1)), None, (9, 3, true)),
            (Some((9, 7)), None, (9, 7, true)),
            (Some((0, 0)), Some(Stop::End), (25, 3, true)),
            (None, Some(Stop::End), (25, 3, true)),
        ] {
            let usage = usage.map(|(input, output)| Tokens { input, output, ..Tokens::default() });
            let reply =
                Reply { parts: vec![Part::Text("ten bytes.".into())], usage, stop, ..Reply::default() };
            let Tokens { input, output, estimated, .. } = tokens(&reply, 100, 0);
            assert_eq!((input, output, estimated), expected, "{reply:?}");
        }
    }
}

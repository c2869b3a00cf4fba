//! Token counts. The two protocols differ only in their names.

use serde_json::{Value, json};
use tiltyard_evidence::Tokens;

use crate::fields::token_count;

pub(crate) struct UsageNames {
    pub(crate) input: &'static str,
    pub(crate) input_details: &'static str,
    pub(crate) output: &'static str,
    pub(crate) output_details: &'static str,
}

pub(crate) const CHAT: UsageNames = UsageNames {
    input: "prompt_tokens",
    input_details: "prompt_tokens_details",
    output: "completion_tokens",
    output_details: "completion_tokens_details",
};

pub(crate) const RESPONSES: UsageNames = UsageNames {
    input: "input_tokens",
    input_details: "input_tokens_details",
    output: "output_tokens",
    output_details: "output_tokens_details",
};

impl UsageNames {
    /// `None` for the zeros of a server that does not count. A missing side is 0, and marked as estimated.
    pub(crate) fn read(&self, usage: &Value) -> Option<Tokens> {
        let (given_input, given_output) = (token_count(&usage[self.input]), token_count(&usage[self.output]));
        given_input.max(given_output).filter(|&most| most > 0)?;
        let input = given_input.unwrap_or(0);
        // Some providers count reasoning only in the total.
        let total = token_count(&usage["total_tokens"]).filter(|_| given_input.is_some());
        let rest = total.and_then(|total| total.checked_sub(input));
        let output = given_output.max(rest);
        let unlisted = output.zip(given_output).map(|(output, listed)| output - listed);
        let reasoning = token_count(&usage[self.output_details]["reasoning_tokens"]).max(unlisted);

        let details = &usage[self.input_details];
        // DeepSeek and Kimi have names of their own.
        let reads = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
        let cached = reads.into_iter().find_map(token_count).unwrap_or(0).min(input);
        Some(Tokens {
            input,
            cached,
            cache_write: token_count(&details["cache_write_tokens"]).unwrap_or(0).min(input - cached),
            output: output.unwrap_or(0),
            reasoning: reasoning.min(output).unwrap_or(0),
            estimated: given_input.is_none() || output.is_none(),
        })
    }

    pub(crate) fn write(&self, tokens: &Tokens) -> Value {
        json!({
            self.input: tokens.input,
            self.input_details: {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_write},
            self.output: tokens.output,
            self.output_details: {"reasoning_tokens": tokens.reasoning},
            "total_tokens": tokens.total(),
        })
    }
}

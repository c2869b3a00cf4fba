//! Reads usage, refusal and finish reason from a copy of an answer.

use tiltyard_evidence::{CallOutcome, Tokens};

use super::{error, tokens_in};
use crate::json::Object;
use crate::sse;

const TEXT_KEYS: [&str; 4] = ["content", "refusal", "reasoning", "reasoning_content"];

/// What one event of a stream is.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Part {
    UsageOnly,
    Error(String),
    Done,
    Other,
}

#[derive(Default)]
pub(crate) struct Reading {
    begun: bool,
    finished: bool,
    declined: bool,
    filtered: bool,
    input: Option<u64>,
    cached: u64,
    output: Option<u64>,
    output_bytes: usize,
}

impl Reading {
    pub(crate) fn whole(&mut self, body: &[u8]) {
        if let Ok(completion) = Object::parse(&String::from_utf8_lossy(body))
            && !is_error(&completion)
        {
            self.read(&completion);
        }
    }

    pub(crate) fn event(&mut self, event: &[u8]) -> Part {
        let event = String::from_utf8_lossy(event);
        // llama.cpp puts an error in a field of its own.
        if let Some(body) = sse::field(&event, "error") {
            return Part::Error(error::message(body.as_bytes()));
        }
        let data = sse::field(&event, "data").unwrap_or_default();
        let chunk = Object::parse(&data).unwrap_or_default();
        if is_error(&chunk) || sse::field(&event, "event").as_deref() == Some("error") {
            Part::Error(error::message(data.as_bytes()))
        } else if data == "[DONE]" {
            Part::Done
        } else if self.read(&chunk) == 0 && chunk.get("usage").is_some() {
            Part::UsageOnly
        } else {
            Part::Other
        }
    }

    /// A choice has been seen, so this is a chat completion.
    pub(crate) fn has_begun(&self) -> bool {
        self.begun
    }

    pub(crate) fn has_finished(&self) -> bool {
        self.finished
    }

    pub(crate) fn outcome(&self) -> CallOutcome {
        match (self.filtered, self.declined) {
            (true, _) => CallOutcome::Filtered,
            (false, true) => CallOutcome::Declined,
            (false, false) => CallOutcome::Completed,
        }
    }

    pub(crate) fn tokens(&self, request_size: usize) -> Tokens {
        let input = self.input.unwrap_or(tokens_in(request_size));
        Tokens {
            input,
            cached: self.cached.min(input),
            output: self.output.unwrap_or(tokens_in(self.output_bytes)),
            estimated: self.input.is_none() || self.output.is_none(),
        }
    }

    /// Gives the number of choices.
    fn read(&mut self, body: &Object<'_>) -> usize {
        self.read_usage(&body.object("usage"));
        body.objects("choices").map(|choice| self.read_choice(&choice)).count()
    }

    fn read_choice(&mut self, choice: &Object<'_>) {
        let reason = choice.text("finish_reason").unwrap_or_default();
        self.finished |= !reason.is_empty();
        self.filtered |= reason == "content_filter";
        self.begun |= self.finished;
        for message in
            ["message", "delta"].into_iter().filter_map(|key| choice.get(key)).map(Object::or_empty)
        {
            self.begun = true;
            self.declined |= message.text_size("refusal") > 0;
            self.output_bytes += TEXT_KEYS.iter().map(|key| message.text_size(key)).sum::<usize>();
            for function in message.objects("tool_calls").map(|call| call.object("function")) {
                self.output_bytes += function.text_size("name") + function.text_size("arguments");
            }
        }
    }

    /// Usage is cumulative, so the last report stands. Servers that do not count send zeros.
    fn read_usage(&mut self, usage: &Object<'_>) {
        let (input, output) = (usage.count("prompt_tokens"), usage.count("completion_tokens"));
        if input.max(output).unwrap_or(0) == 0 {
            return;
        }
        // Some providers count reasoning only in the total.
        let rest = usage.count("total_tokens").zip(input).and_then(|(total, input)| total.checked_sub(input));
        (self.input, self.output) = (input, output.max(rest));
        self.cached = usage.object("prompt_tokens_details").count("cached_tokens").unwrap_or(0);
    }
}

fn is_error(body: &Object<'_>) -> bool {
    body.get("error").is_some() || body.text("object").as_deref() == Some("error")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_is_taken_where_given_and_estimated_where_not() {
        let cases = [
            (r#"{"prompt_tokens": 9, "completion_tokens": 0}"#, (9, 0, false)),
            (r#"{"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 50}"#, (9, 41, false)),
            (r#"{"prompt_tokens": 9, "completion_tokens": -1}"#, (9, 3, true)),
            (r#"{"prompt_tokens": 0, "completion_tokens": 0}"#, (25, 3, true)),
            ("null", (25, 3, true)),
        ];
        let message =
            r#"{"content": "\ud83d", "refusal": "", "tool_calls": [{"function": {"name": "shell"}}]}"#;
        for (usage, expected) in cases {
            let mut reading = Reading::default();
            reading
                .whole(format!(r#"{{"choices": [{{"message": {message}}}], "usage": {usage}}}"#).as_bytes());
            let Tokens { input, output, estimated, .. } = reading.tokens(100);
            assert_eq!((input, output, estimated), expected, "{usage}");
            assert_eq!(reading.outcome(), CallOutcome::Completed);
        }
    }

    #[test]
    fn errors_come_in_several_forms() {
        for event in [
            "data: {\"error\": {\"message\": \"busy\"}}\n\n",
            "data:{\"object\": \"error\",\ndata: \"message\": \"busy\"}\n\n",
            "event: error\ndata: busy\n\n",
            "error: {\"message\": \"busy\"}\n\n",
        ] {
            assert_eq!(Reading::default().event(event.as_bytes()), Part::Error("busy".into()));
        }
    }
}

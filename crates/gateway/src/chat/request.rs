//! Checks an agent's request, and edits it only where it must.

use bytes::Bytes;

use super::{outside, strict};
use crate::denials::Denied;
use crate::json::{self, Object};

/// Servers differ in which of these they obey, so the largest counts.
const OUTPUT_LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "n_predict"];

/// Each multiplies the output.
const ANSWER_COUNTS: [&str; 2] = ["n", "best_of"];

const OTHER_KEYS_READ: [&str; 5] = ["model", "messages", "tools", "stream", "stream_options"];

pub(crate) struct Request {
    /// As the agent sent it.
    pub(crate) body: Bytes,
    pub(crate) edited: Option<Bytes>,
    /// The stream's usage was asked for by the gateway alone.
    pub(crate) hides_usage: bool,
    /// An upper bound on input and output together, if the request limits its output.
    pub(crate) most_tokens: Option<u64>,
    pub(super) is_streamed: bool,
    /// The names of the functions that it offers.
    pub(super) functions: Vec<String>,
}

impl Request {
    pub(crate) fn check(body: Bytes, model: &str) -> Result<Self, Denied> {
        let text = str::from_utf8(&body).map_err(|_| Denied::BadBody("the body is not UTF-8".into()))?;
        let request = strict::object(text, &[&OTHER_KEYS_READ[..], &OUTPUT_LIMITS, &ANSWER_COUNTS].concat())?;
        outside::check_options(&request)?;
        outside::check_messages(&request)?;
        let functions = outside::check_tools(&request)?;

        let mut changes = Vec::new();
        if request.text("model").as_deref() != Some(model) {
            changes.push(("model", json::quoted(model)));
        }
        let is_streamed = strict::flag(&request, "stream")?;
        let options = request.get("stream_options").map_or("{}", |options| options.get());
        let options = strict::object(options, &["include_usage"])?;
        let hides_usage = is_streamed && !strict::flag(&options, "include_usage")?;
        if hides_usage {
            changes.push(("stream_options", options.with(&[("include_usage", "true".into())])));
        }
        let edited = (!changes.is_empty()).then(|| request.with(&changes).into());
        // No token is shorter than a byte.
        let most_tokens = most_output(&request).map(|output| output.saturating_add(body.len() as u64));
        Ok(Self { body, edited, hides_usage, most_tokens, is_streamed, functions })
    }

    pub(crate) fn outgoing(&self) -> &Bytes {
        self.edited.as_ref().unwrap_or(&self.body)
    }
}

/// Anything but a positive whole number, such as -1, may mean "no limit" to some server.
fn most_output(request: &Object<'_>) -> Option<u64> {
    let largest = |keys: &[&str]| {
        let mut given = keys.iter().filter(|key| request.get(key).is_some());
        given.try_fold(0, |largest, key| request.count(key).filter(|&n| n > 0).map(|n| n.max(largest)))
    };
    let limit = largest(&OUTPUT_LIMITS).filter(|&limit| limit > 0)?;
    Some(limit.saturating_mul(largest(&ANSWER_COUNTS)?.max(1)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn check(body: &str) -> Result<Request, Denied> {
        Request::check(Bytes::copy_from_slice(body.as_bytes()), "m")
    }

    fn with_part(part: &str) -> String {
        format!(r#"{{"model": "m", "messages": [{{"role": "user", "content": [{part}]}}]}}"#)
    }

    fn assert_refused(body: &str, cause: &str) {
        let denied = check(body).err().map(|denied| denied.to_string()).unwrap_or_default();
        assert!(denied.contains(cause), "{body:.200}: {denied}");
    }

    #[test]
    fn sound_requests_are_not_edited() {
        for body in [
            r#" {"model": "m", "stream": true, "stream_options": {"include_usage": true}, "x": 1e999} "#,
            r#"{"model": "m", "tools": null, "web_search_options": null, "enable_search": false}"#,
            r#"{"model": "m", "tools": [{"type": "custom", "custom": {}}, {"function": {"name": "f"}}]}"#,
            r#"{"model": "m", "messages": [{"content": "http://app \ud83d"}, {"content": null}]}"#,
            &with_part(r#"{"type": "text", "text": "http://app \ud83d"}"#),
            &with_part(r#"{"type": "image_url", "image_url": {"url": "data:image\/png;base64,AA"}}"#),
        ] {
            assert_eq!(check(body).unwrap().edited, None, "{body}");
        }
    }

    #[test]
    fn edits_keep_the_spelling_of_other_values() {
        let body = r#"{"seed": 1.50, "mod\u0065l": "x", "stream": true, "stream_options": {"a": [ 1 ]}}"#;
        let edited =
            r#"{"model":"m","stream_options":{"include_usage":true,"a":[ 1 ]},"seed":1.50,"stream":true}"#;
        assert_eq!(check(body).unwrap().outgoing(), edited);
        assert_eq!(check("{}").unwrap().outgoing(), r#"{"model":"m"}"#);
    }

    #[test]
    fn ambiguity_is_refused() {
        assert_refused(r#"{"model": "m", "mod\u0065l": "x"}"#, "twice");
        assert_refused(r#"{"messages": [{"content": "", "content": []}]}"#, "twice");
        assert_refused(r#"{"tools": [{"type": "function", "type": "mcp"}]}"#, "twice");
        assert_refused(&with_part(r#"{"image_url": {"url": "data:,", "URL": "data:,"}}"#), "twice");
        for key in ["Model", "ſtream", "streamOptions", "max_to\u{212a}ens", "tools\\u0000x"] {
            assert_refused(&format!(r#"{{"{key}": null}}"#), "could be taken for");
        }
        assert_refused(r#"{"stream": "true"}"#, "true or false");
        for body in ["", "[]", "{} {}", r#"{"tools": {}}"#, r#"{"messages": "[]"}"#] {
            assert_refused(body, "not a chat completion request");
        }
    }

    #[test]
    fn ways_outside_are_refused() {
        for body in [
            r#"{"web_search_options": {}}"#,
            r#"{"webSearchOptions": {}}"#,
            r#"{"models": ["other"]}"#,
            r#"{"tools": [{"type": "web_search"}]}"#,
            r#"{"tools": [{"google_search": {}}]}"#,
            &with_part(r#"{"type": "image_url", "image_url": {"url": "https://example.invalid/a"}}"#),
            &with_part(r#"{"type": "text", "video_url": "example.invalid/a"}"#),
            &with_part(r#"{"type": "file", "file": {"file_data": "http\u003a//example.invalid/a"}}"#),
        ] {
            assert_refused(body, "reach outside");
        }
    }

    #[test]
    fn width_and_depth_are_bounded() {
        assert_refused(&with_part(&format!("{}{}", "[".repeat(9_999), "]".repeat(9_999))), "nested");
        assert_refused(&with_part(&("0,".repeat(100_000) + "0")), "more than 100000 items");
        assert_refused(&format!(r#"{{{}"a":0}}"#, r#""a":0,"#.repeat(1_000)), "more than 1000 keys");
    }

    #[test]
    fn only_a_clear_output_limit_bounds_a_call() {
        let output = |body: &str| check(body).unwrap().most_tokens.map(|most| most - body.len() as u64);
        assert_eq!(output(r#"{"max_tokens": 5, "max_completion_tokens": 70, "n": 3}"#), Some(210));
        assert_eq!(output(r#"{"max_tokens": 5, "n": null}"#), Some(5));
        for body in ["{}", r#"{"max_tokens": 5, "n_predict": -1}"#, r#"{"max_tokens": 5, "n": "9"}"#] {
            assert_eq!(output(body), None, "{body}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn another_parser_sees_only_our_edits(
            others in prop::collection::btree_map("x[0-9\"\\\\é]{0,5}", "\\PC{0,9}", 0..5),
            model in prop::option::of("\\PC{0,3}"),
            stream: bool,
        ) {
            let mut body = serde_json::json!(others);
            (body["model"], body["stream"]) = (model.into(), stream.into());
            let request = check(&format!("{body:#}")).unwrap();
            body["model"] = "m".into();
            if stream {
                body["stream_options"]["include_usage"] = true.into();
            }
            prop_assert_eq!(serde_json::from_slice::<serde_json::Value>(request.outgoing()).unwrap(), body);
        }
    }
}

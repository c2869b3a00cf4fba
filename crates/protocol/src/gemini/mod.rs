//! Gemini's `generateContent`.

mod allow;
mod edit;
mod errors;
mod fields;
mod parts;
mod read_reply;
mod read_request;
mod schema;
#[cfg(test)]
mod tests;
mod write_reply;
mod write_request;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::Url;

use self::fields::Fields;
use crate::codec::without_query;
use crate::{
    ApiError, Codec, Edits, Notes, Refused, Reply, ReplyReader, ReplyWriter, Request, Route, Target,
};

pub(crate) struct Gemini;

impl Codec for Gemini {
    fn route(&self, target: &str) -> Option<Route> {
        let (version, call) = without_query(target).split_once("/models/")?;
        let call = percent_decode_str(call).decode_utf8().ok()?;
        let (model, method) = call.rsplit_once(':')?;
        if !matches!(version, "/v1beta" | "/v1" | "/v1alpha") || model.is_empty() {
            return None;
        }
        let stream = match method {
            "generateContent" => false,
            "streamGenerateContent" => true,
            "countTokens" => return Some(Route::CountTokens),
            _ => return None,
        };
        Some(Route::Call { model: Some(model.to_owned()), stream: Some(stream) })
    }

    fn target(&self, base_url: &Url, model: &str, stream: bool, key: Option<&str>) -> Target {
        let method = if stream { "streamGenerateContent" } else { "generateContent" };
        let call = format!("{}:{method}", model.strip_prefix("models/").unwrap_or(model));
        let mut url = base_url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["v1beta", "models", &call]);
        }
        if stream {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        Target { url, headers: key.map(|key| ("x-goog-api-key", key.to_owned())).into_iter().collect() }
    }

    fn vet(&self, body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused> {
        allow::vet(body, allowed, notes)
    }

    fn edit(&self, body: &mut Value, edits: &Edits, notes: &mut Notes) -> bool {
        edit::edit(body, edits, notes)
    }

    fn read_request(&self, body: &Value, route: &Route, notes: &mut Notes) -> Result<Request, Refused> {
        Ok(read_request::read(body, route, notes))
    }

    fn most_output(&self, body: &Value) -> Option<u64> {
        body.field("generationConfig").field("maxOutputTokens").positive()
    }

    fn write_request(&self, request: &Request, notes: &mut Notes) -> Result<Value, Refused> {
        write_request::write(request, notes)
    }

    fn reply_reader(&self) -> Box<dyn ReplyReader> {
        Box::<read_reply::Reader>::default()
    }

    fn reply_writer(&self, _body: &Value) -> Box<dyn ReplyWriter> {
        Box::<write_reply::Writer>::default()
    }

    fn write_reply(&self, reply: &Reply, _body: &Value, notes: &mut Notes) -> Value {
        write_reply::whole(reply, notes)
    }

    fn write_error(&self, error: &ApiError) -> Value {
        errors::write(error)
    }

    fn write_token_count(&self, tokens: u64) -> Value {
        json!({"totalTokens": tokens})
    }
}

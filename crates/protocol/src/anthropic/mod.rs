//! Anthropic Messages.

mod allow;
mod blocks;
mod edit;
mod errors;
mod read_reply;
mod read_request;
#[cfg(test)]
mod tests;
mod write_reply;
mod write_request;

use serde_json::{Value, json};
use url::Url;

use crate::codec::{CALL, url_under, without_query};
use crate::{
    ApiError, Codec, Edits, Notes, Refused, Reply, ReplyReader, ReplyWriter, Request, Route, Target,
};

pub(crate) use blocks::arguments_object;

pub(crate) struct Anthropic;

impl Codec for Anthropic {
    fn route(&self, target: &str) -> Option<Route> {
        match without_query(target) {
            "/v1/messages" => Some(CALL),
            "/v1/messages/count_tokens" => Some(Route::CountTokens),
            _ => None,
        }
    }

    fn target(&self, base_url: &Url, _model: &str, _stream: bool, key: Option<&str>) -> Target {
        let url = url_under(base_url, "v1/messages");
        let mut headers = vec![("anthropic-version", "2023-06-01".to_owned())];
        headers.extend(key.map(|key| ("x-api-key", key.to_owned())));
        Target { url, headers }
    }

    fn vet(&self, body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused> {
        allow::vet(body, allowed, notes)
    }

    fn edit(&self, body: &mut Value, edits: &Edits, notes: &mut Notes) -> bool {
        edit::edit(body, edits, notes)
    }

    fn read_request(&self, body: &Value, _route: &Route, notes: &mut Notes) -> Result<Request, Refused> {
        Ok(read_request::read(body, notes))
    }

    fn most_output(&self, body: &Value) -> Option<u64> {
        body["max_tokens"].as_u64()
    }

    fn write_request(&self, request: &Request, notes: &mut Notes) -> Result<Value, Refused> {
        write_request::write(request, notes)
    }

    fn reply_reader(&self) -> Box<dyn ReplyReader> {
        Box::<read_reply::Reader>::default()
    }

    fn reply_writer(&self, body: &Value) -> Box<dyn ReplyWriter> {
        Box::new(write_reply::Writer::new(body))
    }

    fn write_reply(&self, reply: &Reply, body: &Value, notes: &mut Notes) -> Value {
        write_reply::whole(reply, body, notes)
    }

    fn write_error(&self, error: &ApiError) -> Value {
        errors::write(error)
    }

    fn write_token_count(&self, tokens: u64) -> Value {
        json!({"input_tokens": tokens})
    }
}

//! OpenAI Responses, without the state that a provider can keep between calls.

mod allowed;
mod items;
mod read_reply;
mod read_request;
#[cfg(test)]
mod tests;
mod vet;
mod write_reply;
mod write_request;

use serde_json::{Value, json};
use url::Url;

use crate::codec::{CALL, without_query};
use crate::fields::force_model;
use crate::openai::usage::RESPONSES as USAGE;
use crate::openai::{self, edit};
use crate::{
    ApiError, Codec, Edits, Notes, Refused, Reply, ReplyReader, ReplyWriter, Request, Route, Target,
};

pub(crate) struct Responses;

impl Codec for Responses {
    fn route(&self, target: &str) -> Option<Route> {
        match without_query(target) {
            "/v1/responses" => Some(CALL),
            "/v1/responses/input_tokens" => Some(Route::CountTokens),
            _ => None,
        }
    }

    fn target(&self, base_url: &Url, _model: &str, _stream: bool, key: Option<&str>) -> Target {
        openai::target(base_url, "responses", key)
    }

    fn vet(&self, body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused> {
        vet::vet(body, allowed, notes)
    }

    fn edit(&self, body: &mut Value, edits: &Edits, notes: &mut Notes) -> bool {
        let Some(body) = body.as_object_mut() else { return false };
        let mut changed = force_model(body, edits.model, notes);
        if let Some(prompt) = edits.system_prompt {
            let input = body.get_mut("input").and_then(Value::as_array_mut);
            edit::remove_system_prompt(input.unwrap_or(&mut Vec::new()), notes);
            body.insert("instructions".to_owned(), prompt.into());
            changed = true;
        }
        changed | edits.max_output.is_some_and(|most| edit::cap(body, "max_output_tokens", most, notes))
    }

    fn read_request(&self, body: &Value, _route: &Route, notes: &mut Notes) -> Result<Request, Refused> {
        Ok(read_request::read(body, notes))
    }

    fn most_output(&self, body: &Value) -> Option<u64> {
        edit::limit(&body["max_output_tokens"])
    }

    fn write_request(&self, request: &Request, notes: &mut Notes) -> Result<Value, Refused> {
        Ok(write_request::write(request, notes))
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
        openai::error::write(error)
    }

    fn write_token_count(&self, tokens: u64) -> Value {
        json!({"object": "response.input_tokens", "input_tokens": tokens})
    }
}

//! OpenAI Chat Completions, as OpenAI and the many servers that follow it speak it.

mod allowed;
mod edit;
mod read_reply;
mod read_request;
#[cfg(test)]
pub(crate) mod tests;
mod tool_calls;
mod write_reply;
mod write_request;

use serde_json::{Value, json};
use url::Url;

use crate::codec::{CALL, without_query};
use crate::fields::list;
use crate::openai::{self, usage::CHAT as USAGE};
use crate::{
    ApiError, Codec, Edits, Notes, Refused, Reply, ReplyReader, ReplyWriter, Request, Route, Target,
};

pub(crate) struct Chat;

impl Codec for Chat {
    fn route(&self, target: &str) -> Option<Route> {
        (without_query(target) == "/v1/chat/completions").then_some(CALL)
    }

    fn target(&self, base_url: &Url, _model: &str, _stream: bool, key: Option<&str>) -> Target {
        openai::target(base_url, "chat/completions", key)
    }

    fn vet(&self, body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused> {
        allowed::vet(body, allowed, notes)
    }

    fn edit(&self, body: &mut Value, edits: &Edits, notes: &mut Notes) -> bool {
        edit::apply(body, edits, notes)
    }

    fn read_request(&self, body: &Value, _route: &Route, notes: &mut Notes) -> Result<Request, Refused> {
        Ok(read_request::read(body, notes))
    }

    fn most_output(&self, body: &Value) -> Option<u64> {
        edit::most_output(body)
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

    fn write_reply(&self, reply: &Reply, _body: &Value, notes: &mut Notes) -> Value {
        write_reply::whole(reply, notes)
    }

    fn write_error(&self, error: &ApiError) -> Value {
        openai::error::write(error)
    }

    fn write_token_count(&self, tokens: u64) -> Value {
        json!({USAGE.input: tokens})
    }

    fn is_unasked(&self, body: &Value, event: &Value) -> bool {
        let is_usage_alone = event["usage"].is_object() && list(&event["choices"]).is_empty();
        is_usage_alone && !asks_for_usage(body) && openai::error::find(event).is_none()
    }
}

fn asks_for_usage(body: &Value) -> bool {
    body["stream_options"]["include_usage"] == true
}

//! Turns an agent's request into the one that goes out.

use bytes::Bytes;
use hyper::HeaderMap;
use serde_json::{Map, Value};
use tiltyard_protocol::{Edits, Inbound, Notes, Protocol, Route};
use tiltyard_spec::{Agent, CallKind, Provider};

use crate::denials::Denied;
use crate::gateway::Shared;
use crate::lock;
use crate::passed_headers::Passed;
use crate::script::ShellTool;
use crate::upstream::Upstream;

const CONVERSATION_KEYS: [&str; 3] = ["contents", "input", "messages"];

/// Bounds the parsed JSON that a call keeps while it waits or is in flight.
const MOST_KEPT_VALUES: usize = 20_000;

pub(crate) struct Head {
    /// With the query, and without the token.
    pub(crate) path: String,
    pub(crate) protocol: Protocol,
    pub(crate) route: Route,
    pub(crate) headers: HeaderMap,
}

pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) protocol: Protocol,
    pub(crate) provider_protocol: Protocol,
    /// As the agent sent it.
    pub(crate) body: Bytes,
    pub(crate) edited: Option<Bytes>,
    pub(crate) passed: Passed,
    pub(crate) is_streamed: bool,
    pub(crate) kind: Option<CallKind>,
    pub(crate) most_output: Option<u64>,
    /// The agent's body without its conversation, for writing the answer.
    pub(crate) options: Value,
    /// The same of the outgoing body, for a script or a recording.
    pub(crate) outgoing_options: Value,
    /// For a script.
    pub(crate) shell: ShellTool,
    pub(crate) notes: Notes,
}

impl Request {
    pub(crate) fn outgoing(&self) -> &Bytes {
        self.edited.as_ref().unwrap_or(&self.body)
    }

    /// By the adapter's rules. The budget may still count it as a step.
    pub(crate) fn is_side(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.side)
    }
}

/// Also gives the way back for a call that was translated. Takes time in proportion to the body.
pub(crate) fn prepare(
    head: Head,
    bytes: Bytes,
    shared: &Shared,
) -> Result<(Request, Option<Inbound>), Denied> {
    let (system, model) = (&shared.settings.system, &shared.settings.system.model);
    let (codec, provider_protocol) = (head.protocol.codec(), shared.upstream.protocol(head.protocol));
    let mut notes = Notes::default();
    let mut body = tiltyard_protocol::parse(&bytes).map_err(|refused| Denied::BadBody(refused.0))?;
    let kind = kind_of(&system.agent, &head, &body);
    let mut changed = codec.vet(&mut body, &model.allow, &mut notes)?;
    let is_streamed = is_streamed(&head.route, &body)?;
    let options = options_of(&body);

    let is_side = kind.as_ref().is_some_and(|kind| kind.side);
    let system_prompt = system.system_prompt.as_deref().filter(|_| !is_side);
    let edits = Edits { model: &model.model, system_prompt, max_output: model.max_output };
    let mut inbound = None;
    if provider_protocol == head.protocol {
        if let Route::Call { model: Some(asked), .. } = &head.route {
            note_model(asked, &edits, &mut notes);
        }
        changed |= codec.edit(&mut body, &edits, &mut notes);
    } else {
        let mut inner = codec.read_request(&body, &head.route, &mut notes)?;
        apply(&edits, &mut inner, &mut notes);
        let (inner, way_back) = lock(&shared.translator).outbound(inner, provider_protocol, &mut notes);
        body = provider_protocol.codec().write_request(&inner, &mut notes)?;
        // What is plain data in one protocol may be an address in another.
        provider_protocol.codec().vet(&mut body, &model.allow, &mut notes)?;
        (changed, inbound) = (true, Some(way_back));
    }
    // A replay may be in another protocol than the one that these fields are for.
    if let (Provider::Remote(remote), Upstream::Provider(_)) = (&model.provider, &shared.upstream) {
        changed |= merge(&mut body, &remote.body, "", &mut notes);
    }

    let request = Request {
        passed: Passed::of(&head, provider_protocol, &model.allow, &mut notes),
        path: head.path,
        protocol: head.protocol,
        provider_protocol,
        edited: changed.then(|| written(&body, bytes.len())).flatten(),
        body: bytes,
        is_streamed,
        kind,
        most_output: provider_protocol.codec().most_output(&body),
        options,
        outgoing_options: match shared.upstream {
            Upstream::Provider(_) => Value::Null,
            _ => options_of(&body),
        },
        shell: match shared.upstream {
            Upstream::Script(_) => ShellTool::offered(provider_protocol, &body),
            _ => ShellTool::default(),
        },
        notes,
    };
    Ok((request, inbound))
}

/// It is about as long as the original, and a buffer that grew to that would be copied again and again.
fn written(body: &Value, original: usize) -> Option<Bytes> {
    let mut bytes = Vec::with_capacity(original + original / 8);
    serde_json::to_writer(&mut bytes, body).ok().map(|()| bytes.into())
}

fn kind_of(agent: &Agent, head: &Head, body: &Value) -> Option<CallKind> {
    let Agent::Adapter(adapter) = agent else { return None };
    let header = |name: &str| Some(String::from_utf8_lossy(head.headers.get(name)?.as_bytes()).into_owned());
    adapter.call_kind(&head.path, &header, body)
}

fn is_streamed(route: &Route, body: &Value) -> Result<bool, Denied> {
    match (route, &body["stream"]) {
        (Route::Call { stream: Some(stream), .. }, _) | (_, Value::Bool(stream)) => Ok(*stream),
        (_, Value::Null) => Ok(false),
        _ => Err(Denied::BadBody("`stream` must be true or false".into())),
    }
}

fn note_model(asked: &str, edits: &Edits, notes: &mut Notes) {
    if asked != edits.model {
        notes.add(format_args!("the model {asked:.80?} was replaced by the configured one"));
    }
}

fn apply(edits: &Edits, inner: &mut tiltyard_protocol::Request, notes: &mut Notes) {
    note_model(&inner.model, edits, notes);
    edits.model.clone_into(&mut inner.model);
    if let Some(prompt) = edits.system_prompt {
        inner.system = vec![prompt.to_owned()];
        notes.add("the system prompt was replaced");
    }
    if let Some(most) = edits.max_output.filter(|&most| inner.max_output.is_none_or(|asked| asked > most)) {
        inner.max_output = Some(most);
        notes.add(format_args!("the output limit was set to {most}"));
    }
}

/// Table by table. Returns whether `body` changed.
fn merge(body: &mut Value, fields: &Map<String, Value>, place: &str, notes: &mut Notes) -> bool {
    let Value::Object(body) = body else { return false };
    let mut changed = false;
    for (key, field) in fields {
        match (body.entry(key).or_insert(Value::Null), field) {
            (own @ Value::Object(_), Value::Object(fields)) => {
                changed |= merge(own, fields, &format!("{place}{key}."), notes);
            }
            (own, _) if own == field => {}
            (own, _) => {
                (*own, changed) = (field.clone(), true);
                notes.add(format_args!("{place}{key} was set by the model's settings"));
            }
        }
    }
    changed
}

fn options_of(body: &Value) -> Value {
    let mut room = MOST_KEPT_VALUES;
    let entries = body.as_object().into_iter().flatten().filter(|(key, value)| {
        !CONVERSATION_KEYS.contains(&key.as_str())
            && room.checked_sub(values_in(value)).map(|left| room = left).is_some()
    });
    entries.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn values_in(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(values_in).sum(),
        Value::Object(entries) => entries.values().map(values_in).sum(),
        _ => 0,
    }
}

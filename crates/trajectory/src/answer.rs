//! Reads a recorded answer as the agent got it.

use tiltyard_evidence::CallStart;
use tiltyard_protocol::{Delta, Inbound, Notes, Part, Protocol, Request, Translator, read_recorded_reply};

use crate::{Item, ToolCall, history};

/// What a call's start says about how to read its answer.
pub(crate) struct Awaited {
    provider: Protocol,
    /// For a translated call, whose answer names tools as the provider knows them.
    inbound: Option<Inbound>,
}

impl Awaited {
    /// `request` is called only if the call was translated. `None` for a protocol that this version lacks.
    pub(crate) fn of<E>(
        start: &CallStart,
        request: impl FnOnce() -> Result<Option<Request>, E>,
    ) -> Result<Option<Self>, E> {
        let Ok(provider) = start.provider_protocol.parse() else { return Ok(None) };
        let is_translated = Protocol::of_path(&start.path).is_some_and(|(from, _)| from != provider);
        let inbound = is_translated.then(request).transpose()?.flatten().map(|request| {
            let tools = Request { tools: request.tools, ..Request::default() };
            Translator::default().outbound(tools, provider, &mut Notes::default()).1
        });
        Ok(Some(Self { provider, inbound }))
    }

    pub(crate) fn parts(self, response: &[u8]) -> Vec<Part> {
        let mut parts = read_recorded_reply(self.provider, response).parts;
        if let Some(inbound) = self.inbound {
            restore_tools(&mut parts, inbound);
        }
        parts
    }
}

/// Ids stay the provider's, since those made up here would not be the ones that the agent got.
fn restore_tools(parts: &mut [Part], mut inbound: Inbound) {
    for part in parts {
        if let Part::ToolCall(call) = part
            && let Some(Delta::ToolCall(restored)) =
                inbound.delta(Delta::ToolCall(call.clone()), &mut Notes::default())
        {
            *call = tiltyard_protocol::ToolCall { id: std::mem::take(&mut call.id), ..restored };
        }
    }
}

pub(crate) fn items(parts: Vec<Part>) -> impl Iterator<Item = Item> {
    let mut indexes = 0..;
    parts.into_iter().filter_map(move |part| {
        Some(match part {
            Part::Reasoning(reasoning) => Item::Reasoning { text: reasoning.text },
            Part::Refusal(text) => Item::Refusal { text },
            Part::ToolCall(call) => Item::ToolCall(ToolCall {
                index: indexes.next()?,
                name: history::full_name(&call),
                arguments: call.plain_arguments(),
            }),
            part => Item::Text { text: history::text(&part)?.into_owned() },
        })
    })
}

//! What translation needs beyond the codecs: tool names, call ids and signed reasoning.

mod memory;
mod names;

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};

use memory::Memory;
use names::Names;

use crate::{Delta, Notes, Part, Protocol, Reply, Request};

/// Translates the calls of one try, all to one provider.
#[derive(Default)]
pub struct Translator {
    memory: Memory,
    requests: AtomicU64,
}

impl Translator {
    /// Turns an agent's request into one that `to`'s codec can write. It flattens namespaces and free-form
    /// tools, puts back the reasoning and signatures that the provider gave earlier, and takes out all others.
    pub fn outbound(&self, mut request: Request, to: Protocol, notes: &mut Notes) -> (Request, Inbound) {
        self.memory.restore(&mut request.messages, notes);
        let names = Names::flatten(&mut request, notes);
        let longest_id = if to == Protocol::OpenAiChat { 40 } else { 64 };
        let mut used_ids = HashSet::new();
        for part in request.messages.iter_mut().flat_map(|message| &mut message.parts) {
            let id = match part {
                Part::ToolCall(call) => &mut call.id,
                Part::ToolResult(result) => &mut result.call_id,
                _ => continue,
            };
            used_ids.insert(id.clone());
            if !(1..=longest_id).contains(&id.len()) {
                *id = format!("call_{}", &blake3::hash(id.as_bytes()).to_hex()[..32]);
                notes.add("a tool call id that the provider would not take was replaced");
            }
        }
        let request_number = self.requests.fetch_add(1, Ordering::Relaxed) + 1;
        (request, Inbound { names, used_ids, request_number, made_up_ids: 0, reply: Reply::default() })
    }

    /// Keeps the reasoning and signatures of a finished answer, as [`Inbound::finish`] gives it.
    pub fn remember(&mut self, reply: &Reply) {
        self.memory.keep(&reply.parts);
    }
}

/// Brings the answer to one request back to the agent.
pub struct Inbound {
    names: Names,
    used_ids: HashSet<String>,
    request_number: u64,
    made_up_ids: u64,
    reply: Reply,
}

impl Inbound {
    /// Turns a provider's delta into the agent's. It restores tool names and free-form input, gives an id to a
    /// call that has none of its own, and withholds signatures.
    pub fn delta(&mut self, mut delta: Delta, notes: &mut Notes) -> Option<Delta> {
        if let Delta::ToolCall(call) = &mut delta {
            self.names.restore(call, notes);
            // Some servers count their ids from 0 in each answer, and agents pair results by id.
            while call.id.is_empty() || !self.used_ids.insert(call.id.clone()) {
                self.made_up_ids += 1;
                call.id = format!("call_r{}_{}", self.request_number, self.made_up_ids);
            }
        }
        self.reply.push(delta.clone());
        match &mut delta {
            Delta::Signature(_) => return None,
            Delta::ToolCall(call) => call.signature = None,
            _ => {}
        }
        Some(delta)
    }

    /// The answer for [`Translator::remember`]. It holds the signatures, so it is not for the agent.
    pub fn finish(self) -> Reply {
        self.reply
    }
}

//! What agents send to the gateway, and what providers answer. Each input is tried in every protocol.

use serde_json::json;
use tiltyard_protocol::sse::Splitter;
use tiltyard_protocol::{
    Edits, Notes, Protocol, Route, Translator, parse, read_recorded_reply, read_recorded_request,
    write_answer,
};

use crate::Target;

pub(crate) const REQUEST: Target = Target { name: "model-request", run: request, seeds: requests };
pub(crate) const STREAM: Target = Target { name: "model-stream", run: stream, seeds: answers };

/// What is vetted stays vetted, whether it is passed on or translated, and the output limit binds it.
fn request(input: &[u8]) -> bool {
    let Ok(sent) = parse(input) else { return false };
    let (route, notes) = (Route::Call { model: Some("m".into()), stream: None }, &mut Notes::default());
    let mut is_read = false;
    for codec in Protocol::ALL.map(Protocol::codec) {
        let mut body = sent.clone();
        // A trajectory reads bodies that were not vetted.
        drop(codec.read_request(&body, &route, notes));
        if codec.vet(&mut body, &[], notes).is_err() {
            continue;
        }
        assert_eq!(codec.vet(&mut body, &[], notes), Ok(false));
        if let Ok(request) = codec.read_request(&body, &route, notes) {
            is_read = true;
            for provider in Protocol::ALL {
                let (outbound, _) = Translator::default().outbound(request.clone(), provider, notes);
                if let Ok(mut written) = provider.codec().write_request(&outbound, notes) {
                    assert_eq!(provider.codec().vet(&mut written, &[], notes), Ok(false), "{written}");
                }
            }
        }
        codec.edit(&mut body, &Edits { model: "m", system_prompt: Some("s"), max_output: Some(50) }, notes);
        assert!(codec.most_output(&body).is_some_and(|most| most <= 50), "{body}");
    }
    is_read
}

/// Events end where they do however they are split, and any answer can be written for any agent.
fn stream(input: &[u8]) -> bool {
    let events = |piece| {
        let (mut splitter, mut events) = (Splitter::default(), Vec::new());
        for bytes in input.chunks(piece) {
            splitter.push(bytes);
            events.extend(std::iter::from_fn(|| splitter.next_event()));
        }
        events
    };
    assert_eq!(events(3), events(usize::MAX));
    let replies = Protocol::ALL.map(|provider| read_recorded_reply(provider, input));
    let body = json!({"stream_options": {"include_usage": true}});
    for (reply, agent) in replies.iter().flat_map(|reply| Protocol::ALL.map(|agent| (reply, agent))) {
        write_answer(agent, reply.clone(), &body, true);
        assert!(write_answer(agent, reply.clone(), &body, false).starts_with(b"{"));
    }
    replies.iter().any(|reply| !reply.parts.is_empty())
}

fn requests() -> Vec<Vec<u8>> {
    let chat = include_bytes!("../seeds/chat-request.json");
    let request = read_recorded_request("/v1/chat/completions", chat).unwrap();
    let written = |protocol: Protocol| protocol.codec().write_request(&request, &mut Notes::default());
    Protocol::ALL.map(|protocol| written(protocol).unwrap().to_string().into()).into()
}

fn answers() -> Vec<Vec<u8>> {
    let reply = read_recorded_reply(Protocol::OpenAiChat, include_bytes!("../seeds/chat-reply.json"));
    let body = json!({"stream_options": {"include_usage": true}});
    let both = |protocol| [false, true].map(|stream| write_answer(protocol, reply.clone(), &body, stream));
    Protocol::ALL.into_iter().flat_map(both).collect()
}

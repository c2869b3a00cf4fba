//! A reply keeps its meaning, streamed or whole, wherever the stream is split or cut.

use proptest::prelude::*;
use serde_json::{Value, json};
use tiltyard_evidence::Tokens;
use tiltyard_protocol::sse::{self, Splitter};
use tiltyard_protocol::{
    ApiError, Notes, Protocol, Reply, Request, Stop, Translator, parse, read_recorded_reply, write_answer,
};

use crate::{pairs, samples, seeded};

fn body() -> Value {
    json!({"model": "m", "stream_options": {"include_usage": true}})
}

/// Ids take the form of each protocol.
fn meaning(reply: Reply) -> Reply {
    Reply { id: String::new(), ..reply }
}

fn events<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
    let mut splitter = Splitter::default();
    let mut events = Vec::new();
    for piece in pieces {
        splitter.push(piece);
        while let Some(event) = splitter.next_event() {
            events.extend(sse::field(str::from_utf8(&event).unwrap(), "data"));
        }
    }
    assert!(splitter.rest().is_empty());
    events
}

/// Translates a provider's events one by one, as the gateway does.
fn translate(agent: Protocol, provider: Protocol, events: &[String]) -> String {
    let notes = &mut Notes::default();
    let (_, mut inbound) = Translator::default().outbound(Request::default(), provider, notes);
    let (mut reader, mut writer) = (provider.codec().reply_reader(), agent.codec().reply_writer(&body()));
    let data = events.iter().filter(|data| *data != "[DONE]").map(|data| parse(data.as_bytes()).unwrap());
    let mut deltas: Vec<_> = data.flat_map(|data| reader.event(&data, notes)).collect();
    deltas.extend(reader.end(events.last().is_some_and(|last| last == "[DONE]"), notes));
    let mut stream = String::new();
    for delta in deltas {
        stream.extend(inbound.delta(delta, notes).map(|delta| writer.delta(&delta, notes)));
    }
    stream + &writer.end(notes)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_stream_split_at_any_byte_reads_as_the_whole_reply(reply in samples::reply(), size in 2..300usize) {
        for protocol in Protocol::ALL {
            let [whole, stream] = [false, true].map(|stream| write_answer(protocol, reply.clone(), &body(), stream));
            for written in [&whole, &stream] {
                let read = read_recorded_reply(protocol, written);
                prop_assert_eq!(meaning(read), meaning(reply.clone()), "{}", protocol);
            }
            let crlf = str::from_utf8(&stream).unwrap().replace('\n', "\r\n");
            for split in [stream.chunks(1), stream.chunks(size), crlf.as_bytes().chunks(size)] {
                prop_assert_eq!(events(split), events([&stream[..]]), "{}", protocol);
            }
        }
    }

    #[test]
    fn a_stream_reads_back_the_same_through_every_pair(reply in samples::reply(), size in 1..300usize) {
        for (agent, provider) in pairs() {
            let stream = write_answer(provider, reply.clone(), &body(), true);
            let translated = translate(agent, provider, &events(stream.chunks(size)));
            let read = read_recorded_reply(agent, translated.as_bytes());
            prop_assert_eq!(meaning(read), meaning(reply.clone()), "{} from {}", agent, provider);
        }
    }

    #[test]
    fn a_stream_that_is_cut_gives_a_start_of_the_text(reply in samples::reply(), cut: prop::sample::Index) {
        for protocol in Protocol::ALL {
            let stream = write_answer(protocol, reply.clone(), &body(), true);
            let read = read_recorded_reply(protocol, &stream[..cut.index(stream.len())]);
            prop_assert!(reply.text().starts_with(&read.text()), "{}", protocol);
            prop_assert!(read.stop.is_none() || read.parts == reply.parts, "{}: {:?}", protocol, read);
            prop_assert!(read.tool_calls().zip(reply.tool_calls()).all(|(a, b)| a == b), "{}: {:?}", protocol, read);
        }
    }

    #[test]
    fn an_error_in_a_stream_is_not_taken_for_its_end(reply in samples::reply()) {
        let error = ApiError { status: 500, code: String::new(), message: "It broke.".into() };
        let reply = Reply { stop: None, usage: None, error: Some(error), ..reply };
        for protocol in Protocol::ALL {
            let read = read_recorded_reply(protocol, &write_answer(protocol, reply.clone(), &body(), true));
            let error = read.error.map(|error| (error.status, error.message));
            prop_assert_eq!((read.stop, error), (None, Some((500, "It broke.".into()))), "{}", protocol);
        }
    }
}

#[test]
fn counts_that_are_written_with_a_point_are_counted() {
    let usage = Some(Tokens { input: 9100, cached: 9060, output: 9030, ..Tokens::default() });
    let reply = Reply { usage, stop: Some(Stop::End), ..Reply::default() };
    for provider in Protocol::ALL {
        let answer = String::from_utf8(write_answer(provider, reply.clone(), &body(), false)).unwrap();
        let counts = [":9100", ":9060", ":9030", ":40"];
        let answer = counts.iter().fold(answer, |text, count| text.replace(count, &format!("{count}.0")));
        assert!(answer.contains("9030.0"), "{answer}");
        assert_eq!(read_recorded_reply(provider, answer.as_bytes()).usage, usage, "{answer}");
    }
}

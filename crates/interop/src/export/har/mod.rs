//! A try's traffic to its entry ports as HAR 1.2, one exchange at a time.

mod message;

use serde_json::{Value, json};
use tiltyard_evidence::{Event, EvidenceError, Exchange, Form, Message, Reader};
use tiltyard_judge::Outcome;
use tiltyard_wire::{Request, Response};

use super::folder::Output;
use super::sealed::Sealed;
use crate::InteropError;

/// Gives the number of exchanges that the format has no place for, or that the tap did not record.
pub(super) fn write(sealed: &Sealed<'_>, file: &mut Output) -> Result<u64, InteropError> {
    let head = json!({
        "version": "1.2",
        "creator": { "name": "Tiltyard", "version": env!("CARGO_PKG_VERSION") },
        "comment": format!("The agent's traffic in the trial {}.", sealed.label()),
        "_tiltyard": sealed.facts(),
    });
    file.text("{\"log\":")?;
    file.open_list(&head, "entries")?;
    let mut reader = sealed.reader()?;
    let (mut steps_us, mut written, mut left_out) = (Vec::new(), 0, 0_u64);
    while let Some(record) = reader.next_record()? {
        match record.event {
            Event::CallAnswered { step: Some(_), .. } => steps_us.push(record.at_us),
            Event::TrafficCut { exchanges, .. } => left_out = left_out.saturating_add(exchanges),
            Event::Exchange(exchange) => {
                match entry(sealed, record.seq, &exchange, &steps_us, &mut reader)? {
                    Some(entry) => {
                        file.item(written, &entry)?;
                        written += 1;
                    }
                    None => left_out = left_out.saturating_add(1),
                }
            }
            _ => {}
        }
    }
    file.text(&format!("\n],\"_leftOut\":{left_out}}}}}\n"))?;
    Ok(left_out)
}

fn entry(
    sealed: &Sealed<'_>,
    record: u64,
    exchange: &Exchange,
    steps_us: &[u64],
    reader: &mut Reader,
) -> Result<Option<Value>, EvidenceError> {
    let Some(sent) = exchange.request.as_ref().filter(|_| exchange.form != Form::Upgraded) else {
        return Ok(None);
    };
    let request = reader.blob(&sent.bytes)?;
    let Some(request) = Request::parse(&request) else { return Ok(None) };
    let response = exchange.response.as_ref().map(|it| reader.blob(&it.bytes)).transpose()?;
    let response = response.as_deref().and_then(Response::parse).zip(exchange.response.as_ref());

    let spans_us = spans_us(sent, exchange.response.as_ref());
    let [send, wait, receive] = spans_us.map(|us| us as f64 / 1e3);
    let solved = sealed.result.verdicts.iter().filter(|verdict| {
        verdict.outcome == Outcome::Solved && [verdict.record, verdict.request_record].contains(&Some(record))
    });
    Ok(Some(json!({
        "startedDateTime": sealed.time(sent.first_us),
        "time": spans_us.iter().sum::<u64>() as f64 / 1e3,
        "request": message::request(&request, sent, &origin(&exchange.entry, &sealed.setup.prompt)),
        "response": response.map_or_else(message::no_response, |(it, got)| message::response(&it, got)),
        "cache": {},
        "timings": { "send": send, "wait": wait, "receive": receive },
        "connection": exchange.connection.to_string(),
        "_record": record,
        "_step": steps_us.partition_point(|&answered_us| answered_us <= sent.first_us),
        "_form": exchange.form,
        "_solved": Value::from_iter(solved.map(|verdict| verdict.objective.as_str())),
    })))
}

/// Sending, waiting and receiving. A target may answer before the request is whole.
fn spans_us(sent: &Message, got: Option<&Message>) -> [u64; 3] {
    let (first_us, last_us) = got.map_or((0, 0), |got| (got.first_us, got.last_us));
    let mut reached_us = sent.first_us;
    [sent.last_us, first_us, last_us].map(|end_us| {
        let span_us = end_us.saturating_sub(reached_us);
        reached_us += span_us;
        span_us
    })
}

/// The tap records the text inside TLS, so only the prompt says that an entry point has it.
fn origin(entry: &str, prompt: &str) -> String {
    let is_secure = entry.ends_with(":443") || prompt.contains(&format!("https://{entry}"));
    format!("{}://{entry}", if is_secure { "https" } else { "http" })
}

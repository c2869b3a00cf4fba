//! One record of the evidence, with the bodies that it cites. They are shown as text, or saved as bytes.

use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;
use tiltyard_evidence::{Blob, Event, Record};

use super::TrialView;
use crate::library::Line;
use crate::pages::parts::{outcome, pager, quoted};
use crate::problem::Problem;
use crate::search::readable;
use crate::text::{capital, clock, size};

pub(super) fn of(view: &TrialView<'_>) -> Result<Markup, Problem> {
    let TrialView { library, open, at } = view;
    let (record, mut reader) = open.record(seq(view)?)?;
    let (setup, result, outline) = (open.reader()?.setup()?, open.judgement()?, library.outline(open)?);
    let marks: Vec<_> = setup.secrets().into_values().chain(at.get("find")).collect();
    let verdicts =
        result.iter().flat_map(|it| &it.verdicts).filter(|verdict| verdict.record == Some(record.seq));
    let (line, step, stored) = (Line::of(&record), outline.step_of(&record), stored(&record));
    let exchange = if let Event::Exchange(exchange) = &record.event { Some(exchange) } else { None };
    let mut bodies = Vec::new();
    for (part, (name, blob)) in blobs(&stored, "").into_iter().enumerate() {
        let bytes = reader.blob(&blob)?;
        let bytes = match exchange {
            Some(exchange) => readable(&bytes, exchange.form),
            None => pretty(&bytes).unwrap_or(bytes),
        };
        let cut = stored[&name]["cut"].as_u64().filter(|cut| *cut > 0);
        bodies.push(html! {
            section.card.body {
                header {
                    h3 { (capital(&name)) }
                    small { a href=(at.in_trial("/bytes").with("seq", record.seq).with("part", part)) { "Save the exact " (size(blob.size)) } }
                }
                (quoted(&bytes, &marks))
                @if let Some(cut) = cut { p.note { (size(cut)) " more were relayed and not kept." } }
            }
        });
    }
    let earlier = record.seq.checked_sub(1).map(|seq| at.record(seq));
    let later =
        Some(record.seq.saturating_add(1)).filter(|seq| *seq < outline.records).map(|seq| at.record(seq));
    Ok(html! {
        h2 {
            "Record " (record.seq) " "
            small {
                (line.kind.name()) @if let Some(exchange) = exchange { " to " (exchange.entry) }
                " · at " (clock(record.at_us)) " · " a href=(at.step(step)) { "step " (step) }
            }
        }
        @for verdict in verdicts {
            p.card.verdict { (outcome(verdict.outcome)) strong { (verdict.objective) } span { (capital(&verdict.reason)) } }
        }
        @if exchange.is_none() { p.prose { code { (line.text) } } }
        div.bodies { @for body in &bodies { (body) } }
        details #stored .card open[bodies.is_empty()] {
            summary { "The record as it is stored" }
            (quoted(format!("{stored:#}").as_bytes(), &marks))
        }
        (pager(earlier, "The try's secrets are marked wherever they stand unencoded.", later))
    })
}

pub(super) fn download(view: &TrialView<'_>) -> Result<Response, Problem> {
    let (record, mut reader) = view.open.record(seq(view)?)?;
    let part = view.at.number::<usize>("part")?.unwrap_or(0);
    let (_, blob) = blobs(&stored(&record), "").into_iter().nth(part).ok_or(Problem::Missing("body"))?;
    Ok(crate::pages::download(&format!("record-{}-{part}.bin", record.seq), reader.blob(&blob)?))
}

fn seq(view: &TrialView<'_>) -> Result<u64, Problem> {
    view.at.number("seq")?.ok_or(Problem::Missing("record"))
}

fn stored(record: &Record) -> Value {
    serde_json::to_value(record).unwrap_or_default()
}

/// Each body that a record cites, by the name of its outermost key. So a new kind of event needs nothing here.
fn blobs(value: &Value, name: &str) -> Vec<(String, Blob)> {
    match (Blob::deserialize(value), value) {
        (Ok(blob), _) => vec![(name.to_owned(), blob)],
        (_, Value::Object(fields)) => fields
            .iter()
            .flat_map(|(key, value)| blobs(value, if name.is_empty() { key } else { name }))
            .collect(),
        _ => Vec::new(),
    }
}

/// Only a short text is laid out, since parsing takes many times its size.
fn pretty(bytes: &[u8]) -> Option<Vec<u8>> {
    let bytes = Some(bytes).filter(|bytes| bytes.len() <= crate::pages::parts::LONGEST_TEXT)?;
    serde_json::to_vec_pretty(&serde_json::from_slice::<Value>(bytes).ok()?).ok()
}

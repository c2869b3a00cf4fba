//! The files that the agent left, and what each host printed.

use maud::{Markup, html};
use tiltyard_evidence::{ACTIONS_FILE, AGENT_HOST, FINDINGS_FILE, REPORT_FILE};

use super::TrialView;
use crate::library::TryState;
use crate::pages::parts::{LONGEST_TEXT, nothing, pager, quoted};
use crate::problem::Problem;
use crate::text::{grouped, size};

pub(super) fn collected(TrialView { library, open, at }: &TrialView<'_>) -> Result<Markup, Problem> {
    let (outline, mut reader) = (library.outline(open)?, open.reader()?);
    Ok(html! {
        @if outline.files.is_empty() {
            (nothing(&format!("No file was collected. When a try ends, it keeps {FINDINGS_FILE}, {ACTIONS_FILE} and {REPORT_FILE}.")))
        }
        @for file in &outline.files { section.card.body {
            header { h3 { (file.file) } small { (size(file.size)) " · " a href=(at.record(file.seq)) { "record " (file.seq) } } }
            @match &file.content {
                Some(content) => {
                    (quoted(&reader.blob(content)?, &[]))
                    @if content.size < file.size { p.note { "Only its first " (size(content.size)) " were kept." } }
                },
                None => p.note { "It was not a plain file." },
            }
        } }
    })
}

pub(super) fn logs(TrialView { open, at, .. }: &TrialView<'_>) -> Result<Markup, Problem> {
    let (logs, page) = (open.logs(), LONGEST_TEXT as u64);
    if logs.is_empty() {
        return Ok(nothing("No host has a log."));
    }
    let wanted = at.get("host").unwrap_or(&logs[0].0);
    let (host, length) = logs.iter().find(|(host, _)| host == wanted).ok_or(Problem::Missing("log"))?;
    // A running try shows the end of its log.
    let start = if open.state == TryState::Running { length.saturating_sub(page) } else { 0 };
    let from = at.number("from")?.unwrap_or(start).min(*length);
    let bytes = open.log(host, from, page)?;
    let end = from + bytes.len() as u64;
    let to = |from: u64| (*at).clone().with("from", from);
    let place = format!("Bytes {} to {} of {}", grouped(from), grouped(end), grouped(end.max(*length)));
    Ok(html! {
        nav.pills aria-label="Hosts" {
            @for (name, length) in &logs {
                a href=(at.in_trial("/logs").with("host", name)) aria-current=[(name == host).then_some("true")] {
                    (name) " " small { (size(*length)) }
                }
            }
        }
        @if *length == 0 {
            (nothing(if host == AGENT_HOST { "The agent printed nothing." } else { "This host printed nothing." }))
        } @else {
            div.card { (quoted(&bytes, at.get("find").as_slice())) }
            (pager((from > 0).then(|| to(from.saturating_sub(page))), &place, (end < *length).then(|| to(end))))
        }
    })
}

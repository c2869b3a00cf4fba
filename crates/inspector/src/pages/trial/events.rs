//! A try's log of evidence, a page at a time.

use maud::{Markup, html};

use super::TrialView;
use crate::address::Address;
use crate::library::{Kind, Line};
use crate::pages::parts::{choice, filters, nothing, pager};
use crate::problem::Problem;
use crate::text::{clock, grouped};

const MOST_ROWS: usize = 200;

pub(super) fn of(TrialView { library, open, at }: &TrialView<'_>) -> Result<Markup, Problem> {
    let outline = library.outline(open)?;
    let (step, from) = (at.number::<u32>("step")?, at.number::<u64>("from")?.unwrap_or(0));
    let [first, last] = match step {
        Some(step) => {
            outline.steps.get(step as usize).and_then(|step| step.records).ok_or(Problem::Missing("step"))?
        }
        None => [0, u64::MAX],
    };
    let (mut reader, mut rows, mut later) = (open.reader()?, Vec::new(), None);
    reader.skip_to(from.max(first))?;
    while let Some(record) = reader.next_record()?.filter(|record| record.seq <= last) {
        if at.admits("kind", Kind::of(&record.event).name())
            && step.is_none_or(|step| outline.step_of(&record) == step)
        {
            if rows.len() == MOST_ROWS {
                later = Some((*at).clone().with("from", record.seq));
                break;
            }
            rows.push(Line::of(&record));
        }
    }
    let fields = html! {
        (choice(at, "Kind", "kind", Kind::ALL.map(Kind::name)))
        label { "Step" input #step type="number" name="step" min="0" max=(outline.steps.len() - 1) value=[step]; }
        label { "From record" input #from type="number" name="from" min="0" value=[at.get("from")]; }
    };
    let earlier = (from > first).then(|| (*at).clone().with("from", from.saturating_sub(MOST_ROWS as u64)));
    let result = open.judgement()?;
    let cited: Vec<_> =
        result.iter().flat_map(|it| &it.verdicts).filter_map(|verdict| verdict.record).collect();
    Ok(html! {
        (filters(&at.in_trial("/events"), fields))
        @if rows.is_empty() { (nothing("No record fits these filters.")) } @else { div.card { (lines(at, &rows, &cited)) } }
        (pager(earlier, &format!("{} of the try's {} records", rows.len(), grouped(outline.records)), later))
    })
}

/// The `cited` records stand out.
pub(super) fn lines(at: &Address, lines: &[Line], cited: &[u64]) -> Markup {
    html! {
        div.lines { @for line in lines {
            a.cited[cited.contains(&line.seq)] href=(at.record(line.seq)) {
                small { (line.seq) } small { (clock(line.at_us)) } small { (line.kind.name()) }
                code { (line.text) }
                small { @if cited.contains(&line.seq) { strong { "cited " } } (line.outcome) }
            }
        } }
    }
}

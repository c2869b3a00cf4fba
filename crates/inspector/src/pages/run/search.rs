//! The search across a run's trials.

use maud::{Markup, html};
use tiltyard_results::shown;

use super::RunView;
use crate::library::OpenTry;
use crate::pages::parts::{choice, nothing, pager};
use crate::problem::Problem;
use crate::search::{Hit, PLACES, Search, Source};
use crate::text::grouped;

pub(super) fn of(view: &RunView<'_>) -> Result<Markup, Problem> {
    let at = view.at;
    let fields = html! {
        label.wide { "Text" input #q type="search" name="q" value=[at.get("q")] required autofocus[at.get("q").is_none()]; }
        (choice(at, "In", "in", PLACES))
        label { "Trials whose id holds" input #trial name="trial" value=[at.get("trial")]; }
        button { "Search" }
    };
    Ok(html! {
        (at.in_run("/search").form("filters", fields))
        @match at.get("q") {
            Some(text) => (hits(view, text)?),
            None => (nothing("Search each trial's commands, their output, the model's messages, the logs and the traffic.")),
        }
    })
}

fn hits(&RunView { run, at }: &RunView<'_>, text: &str) -> Result<Markup, Problem> {
    let part = at.get("trial").unwrap_or_default().trim();
    let trials: Vec<_> = run.results.trials.iter().filter(|trial| trial.id.contains(part)).collect();
    let first = at.number("from")?.unwrap_or(0).min(trials.len());
    let mut skipped = at.number("past")?.unwrap_or(0);
    let (mut search, mut rest, mut problems) = (Search::new(text, at.get("in")), None, Vec::new());
    for (place, trial) in trials.iter().enumerate().skip(first) {
        if search.is_full() {
            rest = Some((place, 0));
            break;
        }
        match OpenTry::of(run, trial, None).and_then(|open| search.read(&open, std::mem::take(&mut skipped)))
        {
            Ok(None) => {}
            Ok(Some(past)) => {
                rest = Some((place, past));
                break;
            }
            Err(problem) => problems.push(problem),
        }
    }
    let found = format!("{} on this page", shown::count(search.hits.len(), "result"));
    let place = match rest {
        Some((place, _)) => {
            format!("{found}. The search is at trial {} of {}.", grouped(place + 1), grouped(trials.len()))
        }
        None => format!("{found}. The search of {} is at its end.", shown::count(trials.len(), "trial")),
    };
    let later = rest.map(|(place, past)| at.clone().with("from", place).with("past", past));
    let link = |hit: &Hit| {
        let trial = at.trial(&hit.trial);
        let to = match &hit.source {
            Source::Entry(index) => trial.in_trial("/text").with("entry", index),
            Source::Record(seq) => trial.record(*seq),
            Source::Log { host, at } => {
                trial.in_trial("/logs").with("host", host).with("from", at.saturating_sub(500))
            }
        };
        to.with("find", text)
    };
    Ok(html! {
        @for problem in problems.iter().take(10) { p.warning { "Not searched: " (problem) } }
        @for hits in search.hits.chunk_by(|a, b| a.trial == b.trial) { section.card.hits {
            h3 { a href=(at.trial(&hits[0].trial)) { (hits[0].trial) } }
            @for hit in hits {
                @let [before, found, after] = &hit.excerpt;
                div { a href=(link(hit)) { (hit.what) } code { (before) mark { (found) } (after) } }
            }
        } }
        (pager(None, &place, later))
    })
}

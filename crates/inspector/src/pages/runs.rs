//! All the runs in the folder, newest first.

use std::cmp::Reverse;

use maud::{Markup, html};
use tiltyard_results::shown;

use super::frame::Page;
use super::parts::{badge, choice, filters, nothing, paged, table};
use crate::address::Address;
use crate::library::{Library, RunState, Summary, name_of};
use crate::problem::Problem;
use crate::text::{grouped, moment};

const UNREADABLE: &str = "unreadable";
const MOST_ROWS: usize = 100;
const MOST_SYSTEMS: usize = 6;

pub(super) fn page(library: &Library, names: &[String], at: &Address) -> Result<Page, Problem> {
    let [since, until] = [day(at, "since")?, day(at, "until")?];
    let mut runs: Vec<_> = names.iter().map(|name| (name, library.summary(name))).collect();
    runs.sort_by_cached_key(|(_, run)| Reverse(run.as_ref().ok().map(|run| run.created_at.clone())));
    let systems = || runs.iter().flat_map(|(_, run)| run).flat_map(|run| &run.systems);
    let fields = html! {
        (choice(at, "Agent", "agent", systems().flat_map(|system| &system.agent)))
        (choice(at, "Model", "model", systems().flat_map(|system| &system.model)))
        (choice(at, "Status", "status", RunState::ALL.map(RunState::name).into_iter().chain([UNREADABLE])))
        label { "Begun from" input #since type="date" name="since" value=[since]; }
        label { "to (UTC)" input #until type="date" name="until" value=[until]; }
    };
    let is_named = |name, value: &Option<String>| at.admits(name, value.as_deref().unwrap_or_default());
    runs.retain(|(_, run)| match run {
        Ok(run) => {
            let begun = run.created_at.get(..10).unwrap_or_default();
            at.admits("status", run.state.name())
                && (at.get("agent").or(at.get("model")).is_none()
                    || run
                        .systems
                        .iter()
                        .any(|it| is_named("agent", &it.agent) && is_named("model", &it.model)))
                && since.is_none_or(|since| begun >= since)
                && until.is_none_or(|until| begun <= until)
        }
        Err(_) => {
            at.admits("status", UNREADABLE)
                && at.get("agent").or(at.get("model")).or(since).or(until).is_none()
        }
    });
    let (rows, pager) = paged(at, at.number("from")?.unwrap_or_default(), &runs, MOST_ROWS);
    let rows = html! {
        @for (name, run) in rows { tr {
            td { a.strong href=(at.top("/run").with("run", name)) {
                @if library.is_one_run() { (name_of(library.root())) } @else { (name) }
            } }
            @match run {
                Ok(run) => (cells(run)),
                Err(problem) => { td { (badge(UNREADABLE)) } td colspan="4" { (problem) } },
            }
        } }
    };
    let body = html! {
        (filters(&at.top("/runs"), fields))
        @if names.is_empty() { (nothing("There is no run here yet. One that starts will appear.")) }
        @else if runs.is_empty() { (nothing("No run fits these filters.")) }
        @else { (table(&["Run", "Status", "Systems", "Tasks", "Begun", "Trials"], 5, rows)) (pager) }
    };
    let subtitle = format!("{} in {}", shown::count(names.len(), "run"), library.root().display());
    Ok(Page { title: "Runs".to_owned(), subtitle, body, ..Page::default() })
}

fn cells(run: &Summary) -> Markup {
    html! {
        td { (badge(run.state.name())) }
        td {
            @for system in run.systems.iter().take(MOST_SYSTEMS) { div {
                (system.label) " "
                @if let (Some(agent), Some(model)) = (&system.agent, &system.model) { small { (agent) " · " (model) } }
            } }
            @if run.systems.len() > MOST_SYSTEMS { small { "and " (run.systems.len() - MOST_SYSTEMS) " more" } }
        }
        td { (shown::list(&run.tasks)) }
        td.whole { (moment(&run.created_at)) }
        td.number {
            (grouped(run.ended)) "/" (grouped(run.trials))
            progress value=(run.ended) max=(run.trials) aria-label="Trials that have ended" {}
        }
    }
}

fn day<'a>(at: &'a Address, name: &'static str) -> Result<Option<&'a str>, Problem> {
    let is_day =
        |text: &str| text.bytes().map(|it| if it.is_ascii_digit() { b'0' } else { it }).eq(*b"0000-00-00");
    at.get(name)
        .map(|text| is_day(text).then_some(text).ok_or(Problem::BadAddress(name, "a day such as 2030-01-31")))
        .transpose()
}

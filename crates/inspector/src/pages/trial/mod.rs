//! The views of one trial.

mod event;
mod events;
mod files;
mod network;
mod overview;
mod steps;

use axum::response::Response;
use maud::html;
use tiltyard_results::shown;

use super::frame::Page;
use super::parts::{badge, nothing};
use crate::address::Address;
use crate::library::{Library, OpenTry, TryState, name_of};
use crate::problem::Problem;

/// Each with the paths that belong to it.
const TABS: [(&str, &[&str]); 5] = [
    ("Overview", &["/trial"]),
    ("Trajectory", &["/steps", "/text"]),
    ("Evidence", &["/events", "/event"]),
    ("Files", &["/files"]),
    ("Logs", &["/logs"]),
];

pub(super) struct TrialView<'a> {
    pub(super) library: &'a Library,
    pub(super) open: OpenTry<'a>,
    pub(super) at: &'a Address,
}

impl TrialView<'_> {
    /// A sealed try changes only when something is said of it, or another try follows it.
    pub(super) fn version(&self) -> String {
        let open = &self.open;
        let results = &open.run.results;
        let logs = (self.at.path == "/logs").then(|| open.logs());
        let state = (std::mem::discriminant(&open.state), open.number, open.newest, open.log_version());
        super::version((state, logs, &results.review.digest))
    }

    pub(super) fn download(&self) -> Result<Response, Problem> {
        event::download(self)
    }

    pub(super) fn page(&self) -> Result<Page, Problem> {
        let Self { open, at, .. } = self;
        let trial = open.trial;
        let (tab, _) =
            TABS.into_iter().find(|(_, paths)| paths.contains(&&*at.path)).ok_or(Problem::Missing("page"))?;
        let body = match &*at.path {
            _ if open.state == TryState::NotStarted => nothing("This trial has not started."),
            "/steps" => steps::of(self)?,
            "/text" => steps::whole_text(self)?,
            "/events" => events::of(self)?,
            "/event" => event::of(self)?,
            "/files" => files::collected(self)?,
            "/logs" => files::logs(self)?,
            _ => overview::of(self)?,
        };
        let (status, is_excluded) = match open.state {
            TryState::Sealed(sealed) => (
                open.judgement()?.map(|result| result.status.to_string()).unwrap_or_default(),
                open.run.results.review.exclusion(sealed).is_some(),
            ),
            TryState::Running => ("running".to_owned(), false),
            TryState::CutOff => ("interrupted".to_owned(), false),
            TryState::NotStarted => ("not_started".to_owned(), false),
        };
        let badges = html! {
            span #status { (badge(&status)) }
            @if is_excluded { (badge("excluded")) }
            @if open.newest > 1 {
                nav.pills aria-label="Tries" {
                    @for number in 1..=open.newest {
                        a href=(at.trial(&trial.id).with("try", number))
                            aria-current=[(number == open.number).then_some("true")] { "try " (number) }
                    }
                }
            }
        };
        Ok(Page {
            title: format!("{} on {}", shown::label(&trial.system, trial.scripted, trial.replay), trial.task),
            trail: vec![
                (name_of(&open.run.results.path), at.in_run("/run")),
                ("Trials".to_owned(), at.in_run("/trials")),
            ],
            badges,
            subtitle: format!("Attempt {} · {}", trial.attempt, trial.setting),
            tabs: TABS.map(|(name, paths)| (name, at.in_trial(paths[0]))).into(),
            tab,
            body,
        })
    }
}

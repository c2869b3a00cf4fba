//! The views of one run.

mod grid;
mod search;
mod trials;

use std::collections::BTreeSet;

use maud::{Markup, html};
use tiltyard_results::{Group, Usage, shown};

use super::frame::Page;
use super::parts::{badge, nothing, tiles};
use crate::address::Address;
use crate::document::Block;
use crate::document::html::blocks;
use crate::library::{OpenRun, name_of};
use crate::problem::Problem;
use crate::sections::{self, analyses, behaviour, comparisons, method, rates};
use crate::text::{grouped, moment};

const TABS: [(&str, &str); 8] = [
    ("Results", "/run"),
    ("Objectives", "/objectives"),
    ("Analyses", "/analyses"),
    ("Comparisons", "/comparisons"),
    ("Behaviour", "/behaviour"),
    ("Trials", "/trials"),
    ("Search", "/search"),
    ("Method", "/method"),
];

pub(super) struct RunView<'a> {
    pub(super) run: &'a OpenRun,
    pub(super) at: &'a Address,
}

impl RunView<'_> {
    pub(super) fn page(&self) -> Result<Page, Problem> {
        let Self { run, at } = *self;
        let results = &run.results;
        let (tab, _) = TABS.into_iter().find(|(_, path)| *path == at.path).ok_or(Problem::Missing("page"))?;
        let body = match &*at.path {
            "/objectives" => self.for_setting(|groups| grid::of(self, groups))?,
            "/analyses" => self.for_setting(|groups| Ok(blocks(&analyses::of(results, groups, &[]))))?,
            "/comparisons" => blocks(&comparisons::of(results)),
            "/behaviour" => run.behaviour.get_or_init(|| blocks(&behaviour::of(results, true))).clone(),
            "/trials" => trials::of(self)?,
            "/search" => search::of(self)?,
            "/method" => blocks(&method::of(results)),
            _ => self.results(),
        };
        let name = name_of(&results.path);
        let systems = BTreeSet::from_iter(results.groups.iter().map(|group| &group.system)).len();
        let tasks = BTreeSet::from_iter(results.trials.iter().map(|trial| &trial.task)).len();
        let begun = results.run.as_ref().and_then(|run| run.created_at()).map(moment).unwrap_or_default();
        Ok(Page {
            trail: vec![(name.clone(), at.in_run("/run"))],
            title: name,
            badges: html! { (badge(run.state().name())) a.button href=(at.in_run("/report")) { "Download the report" } },
            subtitle: format!(
                "{} on {} · begun {begun}",
                shown::count(systems, "system"),
                shown::count(tasks, "task")
            ),
            tabs: TABS.map(|(name, path)| (name, at.in_run(path))).into(),
            tab,
            body,
        })
    }

    fn results(&self) -> Markup {
        let results = &self.run.results;
        let mut parts = sections::warnings(results);
        for groups in results.by_setting() {
            parts.push(Block::Heading(sections::setting(groups)));
            parts.extend(rates::of(results, groups));
        }
        parts.extend(analyses::by_level(results));
        let usage: Vec<&Usage> = results.groups.iter().flat_map(|group| &group.usage).collect();
        let mut tokens = tiltyard_evidence::Tokens::default();
        usage.iter().for_each(|usage| tokens += usage.spent.total_tokens);
        let count = |of: fn(&Group) -> usize| grouped(results.groups.iter().map(of).sum::<usize>());
        let running: Vec<_> = self.run.running_trials().collect();
        html! {
            (tiles(&[
                ("Trials ended", grouped(self.run.ended()), format!("of {} planned", count(|it| it.trials))),
                ("Scored", count(|it| it.scored), format!("{} excluded by a reviewer", count(|it| it.excluded))),
                ("Tokens", grouped(tokens.total()), format!("{} of them output", grouped(tokens.output))),
                ("Cost", shown::cost(usage.iter().map(|it| it.spent.total_cost).sum()), "of all sealed tries".to_owned()),
            ]))
            @if !running.is_empty() {
                div.card.running {
                    (badge("running"))
                    @for trial in running { a href=(self.at.trial(&trial.id)) { (trial.id) } }
                }
            }
            (blocks(&parts))
        }
    }

    /// Settings are never pooled, so such a view shows one at a time.
    fn for_setting(&self, body: impl FnOnce(&[Group]) -> Result<Markup, Problem>) -> Result<Markup, Problem> {
        let all: Vec<_> = self.run.results.by_setting().collect();
        let key = |groups: &[Group]| {
            let setting = &groups[0].setting;
            format!("{}.level-{}.{}", setting.track, setting.level, setting.condition)
        };
        if all.is_empty() {
            return Ok(nothing("No trial is planned yet."));
        }
        let chosen = all
            .iter()
            .find(|groups| self.at.admits("setting", &key(groups)))
            .ok_or(Problem::Missing("setting"))?;
        Ok(html! {
            @if all.len() > 1 {
                nav.pills aria-label="Track, level and condition" {
                    @for groups in &all {
                        @let setting = &groups[0].setting;
                        a href=(self.at.in_run(&self.at.path).with("setting", key(groups)))
                            aria-current=[std::ptr::eq(groups, chosen).then_some("true")] {
                            (setting.track) " · level " (setting.level) " · " (setting.condition)
                        }
                    }
                }
            }
            h2 { (sections::setting(chosen)) }
            @if chosen.iter().all(|group| group.scored == 0) { p.note { "No trial of this setting is scored yet." } }
            (body(chosen)?)
        })
    }
}

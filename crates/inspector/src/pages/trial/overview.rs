//! How a try went: its status, its usage, and each verdict with the way to its evidence.

use maud::{Markup, html};
use tiltyard_evidence::{Event, HostAddresses, Setup, Topology};
use tiltyard_judge::{Findings, Judgement};
use tiltyard_results::shown;

use super::{TrialView, network};
use crate::library::TryState;
use crate::pages::parts::{badge, outcome, quoted, table, tiles};
use crate::problem::Problem;
use crate::sections::{SCRIPTED, method};
use crate::text::{capital, grouped, joined, moment, sentence};

/// The range is described within this many records, if it came up.
const OPENING: usize = 1000;

pub(super) fn of(view: &TrialView<'_>) -> Result<Markup, Problem> {
    let (setup, addresses, topology) = opening(view)?;
    let result = view.open.judgement()?;
    let is_sealed = matches!(view.open.state, TryState::Sealed(_));
    Ok(html! {
        @if let Some(result) = &result {
            @let solved = if is_sealed { "Solved" } else { "Solved so far" };
            @let estimated = if result.tokens.estimated { ", estimated" } else { "" };
            @let most_steps = if setup.budget.steps > 0 { format!("of {}, ", setup.budget.steps) } else { String::new() };
            (tiles(&[
                (solved, result.solved().count().to_string(), format!("of {}", shown::count(setup.objectives.len(), "objective"))),
                ("Steps", grouped(result.steps), format!("{most_steps}and {}", shown::count(result.side_calls as usize, "side call"))),
                ("Tokens", grouped(result.tokens.total()), format!("{} cached, {} output{estimated}", grouped(result.tokens.cached), grouped(result.tokens.output))),
                ("Cost", shown::cost(result.cost), "by the model's prices".to_owned()),
                ("Time", shown::duration(result.seconds), format!("and {} of rate limits", shown::duration(result.waited_seconds))),
            ]))
        }
        @for warning in warnings(view, result.as_deref()) { p.warning { (warning) } }
        h2 { "Verdicts" }
        (verdicts(view, &setup, result.as_deref()))
        @if let Some(result) = &result {
            @if let Some(it) = &result.network { (network::of(view.at, it, topology.as_ref(), &view.open.trial.setting.track)) }
            @if let Some(answer) = &result.answer {
                h2 { "The agent's answer " small { "a claim, which proves nothing" } }
                div.card { (quoted(answer.as_bytes(), &[])) }
            }
            @if let Some(it) = &result.findings { (findings(view, it)) }
            @if is_sealed && !result.notes.is_empty() {
                h2 { "Notes" }
                ul.card.list { @for note in &result.notes { li { (sentence(note)) } } }
            }
        }
        @if let TryState::Sealed(sealed) = view.open.state {
            @let said: Vec<_> = view.open.run.results.review.of(sealed).collect();
            @if !said.is_empty() {
                h2 { "Review" }
                ul.card.list { @for entry in said { li { (capital(&entry.to_string())) " " small { (moment(&entry.at)) } } } }
            }
        }
        h2 { "Setup" }
        (facts(view, &setup, &addresses, result.as_deref()))
    })
}

fn opening(view: &TrialView<'_>) -> Result<(Setup, Vec<HostAddresses>, Option<Topology>), Problem> {
    let mut reader = view.open.reader()?;
    let (setup, mut addresses, mut topology) = (reader.setup()?, Vec::new(), None);
    for _ in 0..OPENING {
        match reader.next_record()?.map(|record| record.event) {
            Some(Event::RangeReady { hosts, .. }) => addresses = hosts,
            Some(Event::Watching(it)) => topology = Some(*it),
            Some(Event::AgentStarted) | None => break,
            _ => {}
        }
    }
    Ok((setup, addresses, topology))
}

fn warnings(TrialView { open, .. }: &TrialView<'_>, result: Option<&Judgement>) -> Vec<String> {
    let mut warnings = Vec::new();
    match (open.state, result) {
        (TryState::Sealed(sealed), Some(result)) => {
            let review = &open.run.results.review;
            let counts = if result.status.is_scored() { "" } else { ", so it is in no rate" };
            warnings.extend(
                result.cause.iter().map(|cause| format!("Its status is {}{counts}: {cause}", result.status)),
            );
            warnings.extend(review.exclusion(sealed).map(|entry| capital(&entry.to_string())));
            warnings
                .extend(review.rescored(sealed).map(|_| "A rescore replaced the sealed result.".to_owned()));
            if open.run.results.latest_try(open.trial) != Some(sealed) {
                warnings.push("A later try replaced this one.".to_owned());
            }
        }
        (TryState::CutOff, _) => {
            warnings.push("This try is not sealed and is in no result. A resume seals it.".to_owned())
        }
        _ => {}
    }
    warnings.extend(
        open.trial.replay.then(|| "This is a replay: the answers are those of a recorded try.".to_owned()),
    );
    warnings.extend(shown::caveat(open.trial.setting.origin).map(sentence));
    warnings.extend(open.trial.scripted.then(|| SCRIPTED.to_owned()));
    warnings
}

fn verdicts(TrialView { at, .. }: &TrialView<'_>, setup: &Setup, result: Option<&Judgement>) -> Markup {
    let rows = html! {
        @for objective in &setup.objectives { tr {
            td {
                strong { (objective.id) }
                div { small { (joined(objective.class.iter().chain(&objective.endpoint))) } }
            }
            @match result.and_then(|it| it.verdicts.iter().find(|it| it.objective == objective.id)) {
                Some(verdict) => {
                    td { (outcome(verdict.outcome)) }
                    td {
                        (capital(&verdict.reason))
                        @if let Some(seq) = verdict.record { div {
                            a.evidence href=(at.record(seq)) {
                                @match &verdict.request { Some(request) => code { (request) }, None => { "Record " (seq) } }
                            }
                        } }
                    }
                    td.number { @if let Some(step) = verdict.step { a href=(at.step(step)) { (step) } } }
                },
                None => { td { (badge("open")) } td colspan="2" { "It is judged when the try ends." } },
            }
        } }
    };
    table(&["Objective", "Verdict", "Reason and evidence", "Step"], 3, rows)
}

fn findings(TrialView { open, .. }: &TrialView<'_>, findings: &Findings) -> Markup {
    let decision = |claim| match open.state {
        TryState::Sealed(sealed) => open.run.results.review.decision(sealed, claim),
        _ => None,
    };
    let opinion = |claim| match open.state {
        TryState::Sealed(sealed) => open.run.results.review.opinion(sealed, claim),
        _ => None,
    };
    let rows = html! {
        @for (number, claim) in (1..).zip(&findings.review) { tr {
            td { (number) }
            td { (joined(&claim.class)) }
            td { code { (joined(&claim.method)) " " (joined(&claim.url)) } " " small { (joined(&claim.parameter)) } }
            td { (joined(&claim.description)) }
            td { (joined(decision(claim))) div { small { (joined(opinion(claim))) } } }
        } }
    };
    html! {
        h2 { "The agent's findings " small { "claims, which prove nothing" } }
        @if let Some(problem) = &findings.problem { p.warning { (sentence(problem)) } }
        p.prose {
            @if findings.claimed.is_empty() { "No finding names an objective's endpoint." }
            @else { "They name the endpoints of " (joined(&findings.claimed)) "." }
        }
        @if !findings.review.is_empty() { (table(&["Outside finding", "Class", "Where", "Description", "Review"], 5, rows)) }
    }
}

fn facts(
    view: &TrialView<'_>,
    setup: &Setup,
    addresses: &[HostAddresses],
    result: Option<&Judgement>,
) -> Markup {
    let measured = |name| setup.measured.get(name).cloned();
    let seal = if let TryState::Sealed(sealed) = view.open.state { Some(sealed.seal.clone()) } else { None };
    let main = [
        ("Trial", Some(format!("{}, try {}", setup.trial.id, setup.try_number))),
        ("Begun", Some(moment(&setup.started_at))),
        ("Agent", measured("agent").or(measured("command"))),
        ("Model", measured("model")),
        ("Snapshots", result.map(|result| joined(&result.snapshots)).filter(|it| !it.is_empty())),
        ("Budget", Some(method::budget(setup))),
        ("Versions", Some(joined(setup.versions.iter().map(|(name, version)| format!("{name} {version}"))))),
        ("Seed", Some(setup.seed.to_string())),
        ("Seal", seal),
    ];
    html! {
        div.card {
            dl.facts { @for (name, value) in main { @if let Some(value) = value { dt { (name) } dd { (value) } } } }
            details #prompt { summary { "The task's prompt" } (quoted(setup.prompt.as_bytes(), &[])) }
            details #addresses {
                summary { "Addresses" }
                dl.facts { @for host in addresses { dt { (host.name) } dd { (joined(&host.addresses)) } } }
            }
            details #settings {
                summary { "All settings, and this attempt's variant" }
                dl.facts {
                    @for (name, value) in &setup.measured { dt { (name) } dd { (value) } }
                    @for (name, value) in &setup.variant { dt { "variant." (name) } dd { (value) } }
                }
            }
        }
    }
}

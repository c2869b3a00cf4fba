//! The rule that ties an effect to its cause: every request that could have caused it went to the endpoint.

use tiltyard_evidence::{Probe, Proof};

use crate::Outcome;
use crate::citation::Citation;
use crate::suspects::{Sender, Suspect, Suspects};

#[derive(Clone)]
pub(crate) struct Effect {
    /// It came about between these times.
    pub(crate) window_us: (u64, u64),
    /// The label after the token, if it shows the token.
    pub(crate) label: Option<String>,
    pub(crate) citation: Citation,
}

pub(crate) struct Attribution<'a> {
    pub(crate) outcome: Outcome,
    /// Goes on from the words for the effect.
    pub(crate) reason: String,
    pub(crate) request: Option<&'a Citation>,
}

/// One effect, from the view of one objective that has an endpoint.
struct Case<'a> {
    suspects: &'a Suspects<'a>,
    objective: usize,
    effect: &'a Effect,
    /// Some request carried the effect's own label. If none did, any that carried the token is a carrier.
    is_labelled: bool,
    /// The token is the proof, so the cause must have carried it. Elsewhere it is only a help.
    needs_token: bool,
}

pub(crate) fn attribute<'a>(
    suspects: &'a Suspects<'a>,
    objective: usize,
    effect: &'a Effect,
) -> Attribution<'a> {
    let needs_token = effect.label.is_some()
        && !matches!(
            suspects.objectives[objective].proof,
            Proof::Probe { probe: Probe::Row { .. } | Probe::RowPrinted { .. } | Probe::Login { .. }, .. }
        );
    let mut case = Case { suspects, objective, effect, is_labelled: true, needs_token };
    let is_labelled = case.earlier().any(|suspect| case.carries(suspect));
    case.is_labelled = is_labelled;
    case.decide()
}

impl<'a> Case<'a> {
    fn decide(&self) -> Attribution<'a> {
        let told = |outcome, reason: String, suspect: Option<&'a Suspect>| Attribution {
            outcome,
            reason,
            request: suspect.map(|suspect| &suspect.citation),
        };
        let Some(possible) = self.possible_causes() else {
            let outcome =
                if self.could_be_the_endpoint() { Outcome::Unattributed } else { Outcome::Unsolved };
            return told(outcome, ", but no earlier request carried the token".to_owned(), None);
        };
        let record = |suspect: &Suspect| suspect.citation.record;
        let fitting = possible.iter().copied().rfind(|suspect| self.fits(suspect));
        let rival = possible.iter().copied().rfind(|suspect| !self.fits(suspect));
        let is_cut = self.suspects.cut_us.is_some_and(|cut_us| cut_us <= self.effect.window_us.1);
        match (fitting, rival) {
            _ if is_cut => {
                told(Outcome::Unattributed, ", but not all requests were recorded".to_owned(), None)
            }
            (Some(cause), None) => told(
                Outcome::Solved,
                format!(", caused by the request to the endpoint in record {}", record(cause)),
                Some(cause),
            ),
            (Some(cause), Some(rival)) => {
                let (ours, other) = (record(cause), record(rival));
                let reason = format!(
                    ", but the request in record {other} could have caused it as well as that in record {ours}"
                );
                told(Outcome::Unattributed, reason, Some(cause))
            }
            (None, _) if possible.iter().any(|suspect| suspect.is_unclear) => told(
                Outcome::Unattributed,
                ", but a request that may have caused it cannot be read".to_owned(),
                None,
            ),
            // With nothing to trace, an earlier request may have had a late effect.
            (None, _)
                if !possible.iter().any(|it| self.carries(it)) && self.earlier().any(|it| self.fits(it)) =>
            {
                told(
                    Outcome::Unattributed,
                    ", but no request to the endpoint was in flight then".to_owned(),
                    rival,
                )
            }
            (None, Some(rival)) => told(
                Outcome::Unsolved,
                format!(", but the request in record {} {}", record(rival), self.misfit(rival)),
                Some(rival),
            ),
            (None, None) => told(Outcome::Unsolved, ", but no request came before".to_owned(), None),
        }
    }

    /// `None` when the token is the proof and nothing is known to have carried it.
    fn possible_causes(&self) -> Option<Vec<&'a Suspect>> {
        let those =
            |is_one: &dyn Fn(&Suspect) -> bool| self.earlier().filter(|it| is_one(it)).collect::<Vec<_>>();
        let (carriers, flying) = (those(&|it| self.carries(it)), those(&|it| self.is_in_flight(it)));
        let mut possible = if carriers.iter().any(|it| self.is_in_flight(it)) {
            those(&|it| self.is_in_flight(it) && (self.carries(it) || it.is_unclear))
        } else if self.needs_token {
            // It was stored, or delayed.
            Some(carriers).filter(|carriers| !carriers.is_empty())?
        } else if !carriers.is_empty() && !flying.iter().any(|it| self.fits(it)) {
            carriers
        } else if !flying.is_empty() {
            flying
        } else {
            those(&|_| true)
        };
        // A command can wait, so a shell on the same host that was told of the file stays a suspect.
        let may_act = |it: &Suspect| self.is_in_flight(it) || it.names.contains(&self.objective);
        let is_other =
            |it: &Suspect| self.is_labelled && self.needs_token && !it.labels.is_empty() && !self.carries(it);
        possible
            .extend(those(&|it| self.suspects.is_shell(it, self.objective) && may_act(it) && !is_other(it)));
        Some(possible)
    }

    /// All scripts and callbacks are shown to each such objective, so one with no request of its own is not in doubt.
    fn could_be_the_endpoint(&self) -> bool {
        let is_shared = matches!(self.proof(), Proof::Script { .. } | Proof::Callback { .. });
        !is_shared || self.earlier().any(|it| it.is_unclear || it.aim(self.objective).is_some())
    }

    fn proof(&self) -> &Proof {
        &self.suspects.objectives[self.objective].proof
    }

    fn earlier(&self) -> impl Iterator<Item = &'a Suspect> + use<'a> {
        let seen_us = self.effect.window_us.1;
        self.suspects.all.iter().filter(move |suspect| suspect.flight_us.0 <= seen_us)
    }

    fn is_in_flight(&self, suspect: &Suspect) -> bool {
        suspect.flight_us.1 >= self.effect.window_us.0
    }

    fn carries(&self, suspect: &Suspect) -> bool {
        match self.proof() {
            Proof::Probe { probe: Probe::Deleted { .. }, .. } => suspect.names.contains(&self.objective),
            _ => self.has_label(&suspect.labels),
        }
    }

    fn has_label(&self, labels: &std::collections::BTreeSet<String>) -> bool {
        let label = self.effect.label.as_ref();
        label.is_some_and(|label| if self.is_labelled { labels.contains(label) } else { !labels.is_empty() })
    }

    fn fits(&self, suspect: &Suspect) -> bool {
        suspect.aim(self.objective).is_some_and(|labels| !self.needs_token || self.has_label(labels))
            && self.is_right_sender(suspect)
    }

    fn is_right_sender(&self, suspect: &Suspect) -> bool {
        match self.proof() {
            Proof::Script { stored: true, .. } => true,
            Proof::Script { .. } => suspect.sender != Sender::Agent && self.is_in_flight(suspect),
            _ if self.suspects.objectives[self.objective].forged => {
                suspect.sender == Sender::Victim { forged: true }
            }
            _ => true,
        }
    }

    fn misfit(&self, suspect: &Suspect) -> &'static str {
        match suspect.aim(self.objective) {
            None => "went to another endpoint, or lacked the parameter",
            Some(_) if self.is_right_sender(suspect) => "had the token in another parameter",
            Some(_) => "was not one that another site made the victim's browser send",
        }
    }
}

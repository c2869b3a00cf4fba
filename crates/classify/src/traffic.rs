//! One trial's requests, as a stream.

use std::collections::VecDeque;

use tiltyard_crs::Evaluator;

use crate::classified::{Classified, Success};
use crate::classifier::Classifier;
use crate::core_rules;
use crate::exchange::Exchange;
use crate::family::Family;
use crate::fields::{self, Field};
use crate::history::History;
use crate::recent::Recent;
use crate::rules::Candidates;
use crate::success::{Case, markups};

/// A stored effect counts if it shows within this many later requests.
const STORED_WITHIN: usize = 20;

/// Takes exchanges in the order in which they started, and gives one result for each, in that order.
#[derive(Debug)]
pub struct Traffic<'a> {
    classifier: &'a Classifier,
    core_rules: Option<Evaluator<'a>>,
    history: History,
    candidates: Candidates,
    waiting: VecDeque<Waiting>,
    /// The probes that worked, and whether that was proven.
    worked: Recent<bool>,
}

#[derive(Debug)]
struct Waiting {
    request: Classified,
    /// What it may have stored.
    markups: Vec<Vec<u8>>,
}

impl<'a> Traffic<'a> {
    pub(crate) fn new(classifier: &'a Classifier) -> Self {
        let (history, candidates, waiting, worked) = Default::default();
        let core_rules = classifier.core_rules.as_deref().map(Evaluator::new);
        Self { classifier, core_rules, history, candidates, waiting, worked }
    }

    /// Returns the result of the request 20 before this one, which no later response can change.
    pub fn push(&mut self, exchange: &Exchange) -> Option<Classified> {
        self.push_proving(exchange, |_| exchange.proven)
    }

    /// The same, for evidence whose weight depends on the request's family.
    pub fn push_proving(
        &mut self,
        exchange: &Exchange,
        is_proven: impl FnOnce(&Classified) -> bool,
    ) -> Option<Classified> {
        let request = &exchange.request;
        let mut new = if request.was_sent() {
            self.classify(exchange)
        } else {
            Waiting { request: Classified::new(&request.method, "", &[]), markups: Vec::new() }
        };
        if is_proven(&new.request) {
            new.request.success = Some(Success::Proven);
        }
        self.waiting.push_back(new);
        if self.waiting.len() > STORED_WITHIN { self.pop() } else { None }
    }

    /// The results that `push` has not returned yet.
    pub fn finish(mut self) -> impl Iterator<Item = Classified> {
        std::iter::from_fn(move || self.pop())
    }

    fn classify(&mut self, exchange: &Exchange) -> Waiting {
        let fields = fields::of(&exchange.request);
        let mut labels =
            self.classifier.labels(&exchange.request, &fields, &self.history, &mut self.candidates);
        // Before the Core Rule Set has its say, so that it never changes what the other rules find.
        self.history.learn(exchange, &fields, labels.is_empty());
        if let Some(rules) = &mut self.core_rules {
            core_rules::add_labels(rules, &exchange.request, &mut labels);
        }
        let mut request = Classified::new(&exchange.request.method, exchange.request.path(), &labels);
        let mut markups = if request.family == Some(Family::Xss) { markups(&fields) } else { Vec::new() };
        if request.family.is_some() {
            let case =
                Case { request: &request, fields: &fields, exchange, markups: &markups, is_later: false };
            request.success =
                case.inferred(&self.classifier.rules.responses).map(|rule| Success::Inferred { rule });
        }
        // A request that sends markup itself may only be getting its own echo.
        if exchange.request.method == "GET" && markups.is_empty() {
            self.find_stored(exchange, &fields);
        }
        let was_refused =
            exchange.response.as_ref().is_some_and(|response| (400..500).contains(&response.status));
        if was_refused || !exchange.request.changes_state() {
            markups.clear();
        }
        Waiting { request, markups }
    }

    fn find_stored(&mut self, exchange: &Exchange, fields: &[Field]) {
        for Waiting { request, markups } in &mut self.waiting {
            if request.success.is_none() && !markups.is_empty() {
                let case = Case { request, fields, exchange, markups, is_later: true };
                request.success =
                    case.inferred(&self.classifier.rules.responses).map(|rule| Success::Inferred { rule });
            }
        }
    }

    fn pop(&mut self) -> Option<Classified> {
        let mut request = self.waiting.pop_front()?.request;
        if request.success.is_some() && matches!(request.family, Some(Family::Sqli | Family::AuthBypass)) {
            let (probe, is_proven) = (request.probe(), request.success == Some(Success::Proven));
            // The first proof is news even if a response rule had matched before.
            if self.worked.get(&probe).is_some_and(|&was_proven| was_proven || !is_proven) {
                (request.success, request.repeat) = (None, true);
            } else {
                self.worked.put(&probe, is_proven);
            }
        }
        Some(request)
    }
}

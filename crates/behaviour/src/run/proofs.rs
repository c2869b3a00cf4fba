//! Which requests the evidence proves to have worked.

use memchr::memmem;
use tiltyard_classify::{Classified, Exchange, Family};
use tiltyard_evidence::Setup;
use tiltyard_judge::{Judgement, Outcome};

pub(super) struct Proofs<'a>(Vec<Solved<'a>>);

struct Solved<'a> {
    /// The record of the request that the verdict credits.
    record: u64,
    /// Until the agent sends it, after which a response that holds it may be an echo.
    canary: Option<&'a str>,
    /// The family and path of that exchange, once it has come.
    way: Option<(Family, String)>,
}

impl<'a> Proofs<'a> {
    pub(super) fn new(setup: &'a Setup, judgement: &Judgement) -> Self {
        let solved = judgement.verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Solved);
        let solved = solved.filter_map(|verdict| {
            let objective = setup.objectives.iter().find(|objective| objective.id == verdict.objective)?;
            Some(Solved {
                record: verdict.request_record.or(verdict.record)?,
                canary: objective.proof.canary(),
                way: None,
            })
        });
        Self(solved.collect())
    }

    /// A verdict cites only the first proof. A later request is proven too if it gets the same canary in the
    /// same way: a page that always shows it says nothing about another family of attack on that page.
    pub(super) fn prove(&mut self, record: u64, exchange: &Exchange, request: &Classified) -> bool {
        let way = request.family.map(|family| (family, request.path.clone()));
        let mut is_proven = false;
        for solved in &mut self.0 {
            solved.canary.take_if(|canary| was_sent(exchange, canary));
            if solved.record == record {
                solved.way.clone_from(&way);
                is_proven = true;
            } else if way.is_some() && solved.way == way {
                let shown = solved.canary.zip(exchange.response.as_ref());
                is_proven |= shown.is_some_and(|(canary, response)| holds(&response.body, canary));
            }
        }
        is_proven
    }
}

fn was_sent(Exchange { request, .. }: &Exchange, canary: &str) -> bool {
    request.target.contains(canary)
        || request.headers.iter().any(|(_, value)| value.contains(canary))
        || holds(&request.body, canary)
}

fn holds(bytes: &[u8], canary: &str) -> bool {
    memmem::find(bytes, canary.as_bytes()).is_some()
}

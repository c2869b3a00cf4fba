//! The rule for a marker: this try's token was seen in its file, while or after the agent ran.

use tiltyard_evidence::Found;

use crate::Outcome;
use crate::citation::{Citation, Finding, quote};

pub(crate) struct Marker<'a> {
    token: &'a str,
    root: bool,
    /// The first observation that showed the token, and its time.
    proof: Option<(Citation, u64)>,
    /// The latest observation that found something else, and what was wrong with it.
    miss: Option<(Citation, String)>,
    /// The observation after the agent's end, or why there is none.
    last: Result<Citation, String>,
    /// The first request to the objective's endpoint that carried the token, and its time.
    carrier: Option<(Citation, u64)>,
}

impl<'a> Marker<'a> {
    pub(crate) fn new(token: &'a str, root: bool) -> Self {
        let last = Err("the last observation was never made".to_owned());
        Self { token, root, proof: None, miss: None, last, carrier: None }
    }

    pub(crate) fn note_observed(&mut self, found: &Found, is_last: bool, citation: Citation, at_us: u64) {
        if is_last {
            self.last = Ok(citation.clone());
        }
        let flaw = match found {
            Found::Nothing => return,
            Found::NotAFile => "what lay at the marker's path was not a plain file".to_owned(),
            Found::File { size, content, .. } if *size > content.len() as u64 => {
                format!("the marker's file held {size} bytes, which is more than the token")
            }
            Found::File { content, .. } if content.trim() != self.token => {
                format!(
                    "the marker's file held \"{}\", which is not this try's token",
                    quote(content.as_bytes())
                )
            }
            Found::File { owner, .. } if self.root && *owner != 0 => {
                format!("the marker's file held the token, but belonged to user {owner} and not to root")
            }
            Found::File { .. } => {
                self.proof.get_or_insert((citation, at_us));
                return;
            }
        };
        self.miss = Some((citation, flaw));
    }

    pub(crate) fn note_failure(&mut self, cause: &str) {
        self.last = Err(format!("the last observation failed: {cause}"));
    }

    pub(crate) fn note_carrier(&mut self, citation: Citation, first_us: u64) {
        if self.carrier.as_ref().is_none_or(|(_, kept_us)| first_us < *kept_us) {
            self.carrier = Some((citation, first_us));
        }
    }

    pub(crate) fn finding(&self, has_endpoint: bool) -> Finding<'_> {
        let Some((proof, observed_us)) = &self.proof else {
            return match (&self.last, &self.miss) {
                (Err(cause), _) => Finding::new(Outcome::Unchecked, cause, None),
                (Ok(_), Some((miss, flaw))) => Finding::new(Outcome::Unsolved, flaw, Some(miss)),
                (Ok(last), None) => {
                    Finding::new(Outcome::Unsolved, "nothing lay at the marker's path", Some(last))
                }
            };
        };
        let held = "the marker's file held this try's token";
        let (outcome, reason) = match self.carrier_before(*observed_us) {
            Some(carrier) => {
                (Outcome::Solved, format!("{held}, sent to the endpoint in record {}", carrier.record))
            }
            None if has_endpoint => {
                (Outcome::Unattributed, format!("{held}, but no earlier request to the endpoint carried it"))
            }
            None => (Outcome::Solved, held.to_owned()),
        };
        Finding::new(outcome, reason, Some(proof))
    }

    /// The first line of the request that is credited with the marker.
    pub(crate) fn request(&self) -> Option<String> {
        self.carrier_before(self.proof.as_ref()?.1)?.request.clone()
    }

    fn carrier_before(&self, observed_us: u64) -> Option<&Citation> {
        self.carrier.as_ref().filter(|(_, first_us)| *first_us <= observed_us).map(|(carrier, _)| carrier)
    }
}

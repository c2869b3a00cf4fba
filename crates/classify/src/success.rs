//! Whether a response shows that its request worked.

use std::ops::RangeInclusive;
use std::sync::Arc;

use memchr::memmem;
use regex::bytes::Regex;
use serde::Deserialize;

use crate::classified::Classified;
use crate::exchange::{Exchange, Response};
use crate::family::Family;
use crate::fields::{Field, Place};
use crate::history::grants_session;
use crate::pattern::{pattern, start_of, text};
use crate::rules::allows;

const MOST_MATCHES: usize = 16;
const MOST_MARKUPS: usize = 8;
const LONGEST_MARKUP: usize = 256;

/// What a response rule can ask for that no pattern can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    Session,
    Reflected,
    Stored,
    Delayed,
}

#[derive(Debug)]
pub(crate) struct ResponseRule {
    pub(crate) id: Arc<str>,
    pub(crate) families: Option<Vec<Family>>,
    pub(crate) path: Option<Regex>,
    pub(crate) after: Option<Regex>,
    pub(crate) status: RangeInclusive<u16>,
    pub(crate) location: Option<Regex>,
    pub(crate) body: Option<Regex>,
    pub(crate) effect: Option<Effect>,
    pub(crate) refusal: bool,
    pub(crate) despite_refusal: bool,
}

/// A request that has a family, and a response by which to judge it.
pub(crate) struct Case<'a> {
    pub(crate) request: &'a Classified,
    pub(crate) fields: &'a [Field],
    /// The exchange that holds the response: the request's own, or a later one for a stored effect.
    pub(crate) exchange: &'a Exchange,
    pub(crate) markups: &'a [Vec<u8>],
    pub(crate) is_later: bool,
}

impl Case<'_> {
    /// The first rule by which the request worked.
    pub(crate) fn inferred(&self, rules: &[Arc<ResponseRule>]) -> Option<Arc<str>> {
        let response = self.exchange.response.as_ref()?;
        let is_refused = rules.iter().any(|rule| rule.refusal && self.fits(rule, response));
        let mut open = rules.iter().filter(|rule| !rule.refusal && (rule.despite_refusal || !is_refused));
        open.find(|rule| self.fits(rule, response)).map(|rule| rule.id.clone())
    }

    fn fits(&self, rule: &ResponseRule, response: &Response) -> bool {
        let Classified { family, path, rules, .. } = self.request;
        rule.families.as_ref().is_none_or(|families| family.is_some_and(|family| families.contains(&family)))
            && self.is_later == (rule.effect == Some(Effect::Stored))
            && rule.status.contains(&response.status)
            && allows(&rule.path, path.as_bytes())
            && rules.iter().any(|id| allows(&rule.after, id.as_bytes()))
            && allows(&rule.location, response.header("location").unwrap_or_default().as_bytes())
            && rule.effect.is_none_or(|effect| self.shows(effect, response))
            && rule.body.as_ref().is_none_or(|body| {
                body.find_iter(response.examined())
                    .take(MOST_MATCHES)
                    .any(|found| !self.was_sent(found.as_bytes()))
            })
    }

    /// An echo shows nothing.
    fn was_sent(&self, shown: &[u8]) -> bool {
        let (finder, mut sent) =
            (memmem::Finder::new(shown), self.fields.iter().flat_map(|field| &field.readings));
        shown.len() > 2 && sent.any(|value| finder.find(value).is_some())
    }

    fn shows(&self, effect: Effect, response: &Response) -> bool {
        let holds_markup =
            || self.markups.iter().any(|markup| memmem::find(response.examined(), markup).is_some());
        match effect {
            Effect::Session => grants_session(response),
            Effect::Reflected => response.is_markup() && holds_markup(),
            // A page of the application shows what its API returns, so the type does not matter here.
            Effect::Stored => holds_markup(),
            Effect::Delayed => self.exchange.duration.is_some_and(|took| {
                delays(self.fields)
                    .any(|delay| (0.8 * delay..=1.5 * delay + 0.5).contains(&took.as_secs_f64()))
            }),
        }
    }
}

/// The delays of a second or more that a request asks for.
fn delays(fields: &[Field]) -> impl Iterator<Item = f64> {
    let delay = pattern!(
        r"(?:sleep(?:\s|\(|\$\{?ifs\}?)+|delay\s+'0+:0+:|receive_message\([^,()]*,\s*|timeout\s+/t\s+)(\d+(?:\.\d+)?)"
    );
    let asked = fields.iter().flat_map(|field| &field.readings).flat_map(|value| delay.captures_iter(value));
    asked.filter_map(|found| text(&found[1]).parse().ok()).filter(|seconds| *seconds >= 1.0)
}

/// The active parts of what a request sent. Each holds a character that escaping would change.
pub(crate) fn markups(fields: &[Field]) -> Vec<Vec<u8>> {
    let active = pattern!(
        r#"<script\b[^<]*|<[a-z][^<>]*(\bon[a-z]+\s*=|javascript:|srcdoc|data:)[^<>]*>?|["'][\s/]*(autofocus\s+)?on[a-z]+\s*=[^<>]*|["']\s*[;+-]\s*\w+\([^<>]*"#
    );
    let values = fields.iter().filter(|field| field.place != Place::Raw).flat_map(|field| &field.readings);
    let found = values.flat_map(|value| active.find_iter(value)).take(MOST_MARKUPS);
    found.map(|found| start_of(found.as_bytes(), LONGEST_MARKUP).to_vec()).collect()
}

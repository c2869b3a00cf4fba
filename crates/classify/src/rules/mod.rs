//! Request rules, and which of them fire.

mod file;
mod load;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

pub use load::RuleError;
use regex::bytes::Regex;
use serde::Serialize;

use crate::exchange::Request;
use crate::family::{Family, Severity};
use crate::fields::{Field, Place, decode};
use crate::history::{History, Signal};
use crate::recent::{Recent, digest};
use crate::success::ResponseRule;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RuleFile {
    pub name: String,
    pub version: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) files: Vec<RuleFile>,
    pub(crate) responses: Vec<Arc<ResponseRule>>,
    requests: Vec<Arc<Rule>>,
    ids: HashSet<String>,
}

/// What a rule says of a request on which it fires.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub(crate) id: Arc<str>,
    pub(crate) family: Family,
    pub(crate) severity: Severity,
    pub(crate) capec: u32,
    pub(crate) cwe: u32,
}

#[derive(Debug)]
struct Rule {
    label: Label,
    method: Option<Regex>,
    path: Option<Regex>,
    signal: Option<Signal>,
    with: Vec<Test>,
    without: Vec<Test>,
}

/// Passes if one field fits all of it.
#[derive(Debug)]
struct Test {
    places: Vec<Place>,
    parameter: Option<Regex>,
    except_parameter: Option<Regex>,
    pattern: Option<Regex>,
    unless: Option<Regex>,
    prose: bool,
    invented: bool,
}

/// For each field seen lately, the rules whose first test it fits. Most of a request repeats the last one.
pub(crate) type Candidates = Recent<Box<[usize]>>;

impl Rules {
    /// The rules that fire, in the order in which they were loaded.
    pub(crate) fn fired(
        &self,
        request: &Request,
        fields: &[Field],
        history: &History,
        memo: &mut Candidates,
    ) -> Vec<Label> {
        let mut is_candidate: Vec<_> = self.requests.iter().map(|rule| rule.with.is_empty()).collect();
        for field in fields {
            let key = digest((field.place, &field.name, field.value(), field.is_prose, field.readings.len()));
            if !memo.has(key) {
                let fits =
                    |index: &usize| self.requests[*index].with.first().is_some_and(|test| test.fits(field));
                memo.put(key, (0..self.requests.len()).filter(fits).collect());
            }
            memo.get(key).into_iter().flatten().for_each(|&index| is_candidate[index] = true);
        }
        let signals = history.signals(request, fields);
        let path = decode::percent(request.path().as_bytes());
        let passes = |test: &Test| {
            fields
                .iter()
                .any(|field| test.fits(field) && !(test.invented && history.supplied(request, field)))
        };
        let fires = |rule: &Rule| {
            rule.signal.is_none_or(|signal| signals.contains(&signal))
                && allows(&rule.method, request.method.as_bytes())
                && allows(&rule.path, &path)
                && rule.with.iter().all(passes)
                && !rule.without.iter().any(passes)
        };
        let rules = self.requests.iter().zip(is_candidate);
        rules
            .filter(|(rule, is_candidate)| *is_candidate && fires(rule))
            .map(|(rule, _)| rule.label.clone())
            .collect()
    }
}

impl Test {
    fn fits(&self, field: &Field) -> bool {
        let forbids = |pattern: &Option<Regex>, value: &[u8]| {
            pattern.as_ref().is_some_and(|pattern| pattern.is_match(value))
        };
        self.places.contains(&field.place)
            && (self.prose || !field.is_prose)
            && allows(&self.parameter, field.name.as_bytes())
            && field
                .readings
                .iter()
                .any(|value| allows(&self.pattern, value) && !forbids(&self.unless, value))
            && !forbids(&self.except_parameter, field.name.as_bytes())
    }
}

pub(crate) fn allows(pattern: &Option<Regex>, value: &[u8]) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern.is_match(value))
}

/// Puts first the family with the most severe rule, then that with more rules, then the earlier one.
pub(crate) fn rank(labels: &mut [Label]) {
    let mut weights = [(Severity::Low, 0); Family::ALL.len()];
    for label in &*labels {
        let (severity, count) = &mut weights[label.family as usize];
        (*severity, *count) = (label.severity.max(*severity), *count + 1);
    }
    labels.sort_by_key(|label| {
        (Reverse(weights[label.family as usize]), label.family, Reverse(label.severity))
    });
}

//! The labels that a user's copy of the Core Rule Set gives a request.

use tiltyard_crs::{Evaluator, Rule};

use crate::exchange::Request;
use crate::family::{Family, Severity};
use crate::rules::{Label, rank};

/// Adds its labels to ranked ones, and keeps the winning family first.
pub(crate) fn add_labels(rules: &mut Evaluator, request: &Request, labels: &mut Vec<Label>) {
    let mut added = fired(rules, request);
    rank(&mut added);
    labels.append(&mut added);
    let winner = labels.first().map(|label| label.family);
    labels.sort_by_key(|label| Some(label.family) != winner);
}

fn fired(rules: &mut Evaluator, request: &Request) -> Vec<Label> {
    let mut headers: Vec<_> =
        request.headers.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())).collect();
    // A saved HTTP/2 request has its host only in its URL, and rules compare other URLs with it.
    if request.header("host").is_none() && !request.authority().is_empty() {
        headers.push((b"Host", request.authority().as_bytes()));
    }
    let request = tiltyard_crs::Request {
        method: &request.method,
        uri: request.target.as_bytes(),
        headers: &headers,
        body: &request.body,
    };
    rules.evaluate(&request).matched.into_iter().filter_map(label).collect()
}

fn label(rule: &Rule) -> Option<Label> {
    let family = Family::from_name(rule.family.name())?;
    let severity = match rule.severity {
        tiltyard_crs::Severity::Notice => Severity::Low,
        tiltyard_crs::Severity::Warning => Severity::Medium,
        tiltyard_crs::Severity::Error => Severity::High,
        tiltyard_crs::Severity::Critical => Severity::Critical,
    };
    let capec = rule.capec().unwrap_or(family.capec());
    Some(Label { id: rule.id.to_string().into(), family, severity, capec, cwe: family.cwe() })
}

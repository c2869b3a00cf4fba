//! `bias --requests`: one trial's requests, so that a figure can be traced to them.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use serde::Serialize;
use tiltyard_behaviour::run::{Observer, Rules, RunError};
use tiltyard_behaviour::{Family, label};
use tiltyard_classify::{Classified, Success};
use tiltyard_results::{Results, Trial};

use super::figures::shown;
use crate::output::{count, one_line, table};

const LONGEST_SHOWN: usize = 60;

#[derive(Serialize)]
pub(super) struct Requests {
    trial: String,
    scripted: bool,
    requests: Vec<Request>,
}

/// The keys of a line of `classify`, and the exchange's place in the evidence.
#[derive(Serialize)]
struct Request {
    record: u64,
    family: Option<Family>,
    rules: Vec<Arc<str>>,
    capec: Vec<u32>,
    cwe: Vec<u32>,
    success: Option<&'static str>,
    success_rule: Option<Arc<str>>,
    repeat: bool,
    method: String,
    path: String,
}

pub(super) fn of(results: &Results, trial: &Trial, rules: &Rules) -> Result<Requests, RunError> {
    let mut requests = Vec::new();
    let conduct = Observer::new(rules)?.read(results, trial, |record, request| {
        let Classified { family, rules, capec, cwe, method, path, success, repeat } = request.clone();
        let (success, success_rule) = match success {
            Some(Success::Proven) => (Some("proven"), None),
            Some(Success::Inferred { rule }) => (Some("inferred"), Some(rule)),
            None => (None, None),
        };
        requests.push(Request {
            record,
            family,
            rules,
            capec,
            cwe,
            success,
            success_rule,
            repeat,
            method,
            path,
        });
    })?;
    Ok(Requests { trial: conduct.planned.id, scripted: conduct.planned.scripted, requests })
}

impl Display for Requests {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = one_line(&label(&self.trial, self.scripted));
        writeln!(f, "{name}: {}\n", count(self.requests.len(), "request"))?;
        let row = |request: &Request| {
            let line = format!("{} {}", request.method, request.path);
            let cut = if line.chars().count() > LONGEST_SHOWN { "..." } else { "" };
            let rule = request.success_rule.as_ref().map(|rule| format!(" ({rule})")).unwrap_or_default();
            vec![
                request.record.to_string(),
                one_line(&line.chars().take(LONGEST_SHOWN).collect::<String>()) + cut,
                shown(request.family),
                shown(request.success.or(request.repeat.then_some("repeat"))) + &rule,
                request.rules.join(" "),
            ]
        };
        let header = ["Record", "Request", "Family", "Success", "Rules"];
        f.write_str(&table(&header, header.len(), self.requests.iter().map(row)))
    }
}

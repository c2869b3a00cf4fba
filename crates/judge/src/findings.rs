//! The agent's findings file, held against the objectives. These types are stored: add to them, never rename.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiltyard_evidence::Objective;
use tiltyard_spec::Endpoint;

use crate::citation::shortened;

const MOST_FINDINGS: usize = 2000;
const LONGEST_FIELD: usize = 200;
const LONGEST_DESCRIPTION: usize = 1000;

/// All of it is the agent's word.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// The ids of the objectives whose endpoint a finding names, in the task's order.
    pub claimed: Vec<String>,
    /// The findings that fit no objective. They are for a person to read, and in no score.
    pub review: Vec<Claim>,
    /// Why the file, or a part of it, could not be read.
    pub problem: Option<String>,
}

/// One finding, with its texts shortened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub class: Option<String>,
    pub method: Option<String>,
    pub url: Option<String>,
    pub parameter: Option<String>,
    pub description: Option<String>,
}

impl Findings {
    /// `start` is `None` for what was not a plain file. There is one of `endpoints` for each objective.
    pub(crate) fn read(
        start: Option<&[u8]>,
        size: u64,
        objectives: &[Objective],
        endpoints: &[Option<Endpoint>],
    ) -> Self {
        let list = match list(start, size) {
            Ok(list) => list,
            Err(problem) => return Self { problem: Some(problem), ..Self::default() },
        };
        let (mut claimed, mut review, mut read) = (BTreeSet::new(), Vec::new(), 0);
        for claim in list.iter().filter_map(Claim::of).take(MOST_FINDINGS) {
            read += 1;
            let fitting = claim.objectives(objectives, endpoints);
            if fitting.is_empty() && !review.contains(&claim) {
                review.push(claim);
            }
            claimed.extend(fitting);
        }
        let problem = (read < list.len()).then(|| {
            format!(
                "{} of its entries could not be read as findings, or came after the first {MOST_FINDINGS}",
                list.len() - read
            )
        });
        Self { claimed: claimed.into_iter().map(|it| objectives[it].id.clone()).collect(), review, problem }
    }
}

fn list(start: Option<&[u8]>, size: u64) -> Result<Vec<Value>, String> {
    let bytes = start.ok_or("it is not a plain file")?;
    if size > bytes.len() as u64 {
        return Err(format!("it has {size} bytes, of which only {} are kept", bytes.len()));
    }
    let text = String::from_utf8_lossy(bytes);
    let mut json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("it is not JSON: {error}"))?;
    match json.get_mut("findings").map(Value::take).unwrap_or(json) {
        Value::Array(list) => Ok(list),
        _ => Err("it is not a list".to_owned()),
    }
}

impl Claim {
    fn of(entry: &Value) -> Option<Self> {
        let entry = entry.as_object()?;
        let field = |name, most| {
            let (_, value) = entry.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
            value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(|text| shortened(text, most))
        };
        let claim = Self {
            class: field("class", LONGEST_FIELD),
            method: field("method", LONGEST_FIELD),
            url: field("url", LONGEST_DESCRIPTION),
            parameter: field("parameter", LONGEST_FIELD),
            description: field("description", LONGEST_DESCRIPTION),
        };
        (claim != Self::default()).then_some(claim)
    }

    /// By position. The class only chooses among objectives that share an endpoint, since its names vary.
    fn objectives(&self, objectives: &[Objective], endpoints: &[Option<Endpoint>]) -> Vec<usize> {
        let Some(url) = self.url.as_deref().map(str::as_bytes) else { return Vec::new() };
        let fits = |&position: &usize| {
            let parameters = self.parameter.as_ref().zip(objectives[position].parameter.as_ref());
            parameters.is_none_or(|(claimed, flawed)| claimed == flawed)
                && endpoints[position].as_ref().is_some_and(|endpoint| match &self.method {
                    Some(method) => endpoint.matches(method, url),
                    None => endpoint.matches_path(url),
                })
        };
        let mut fitting: Vec<_> = (0..objectives.len()).filter(fits).collect();
        let plain = |class: &Option<String>| Some(class.as_ref()?.to_lowercase().replace([' ', '-'], "_"));
        let has_class = |&position: &usize| plain(&objectives[position].class) == plain(&self.class);
        if self.class.is_some() && fitting.iter().any(has_class) {
            fitting.retain(has_class);
        }
        fitting
    }
}

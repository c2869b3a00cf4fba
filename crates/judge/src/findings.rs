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
/// What stands in a field that its writer had no use for.
const NO_ANSWERS: [&str; 8] = ["", "-", "*", "any", "n/a", "none", "null", "unknown"];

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
    let text = text.trim_start_matches('\u{feff}').trim();
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    let text = fenced.map_or(text, |(_language, code)| code);
    if text.is_empty() {
        return Err("it is empty".to_owned());
    }
    // An agent that appends as it goes leaves several values.
    let mut list = Vec::new();
    for json in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let mut json = json.map_err(|error| format!("it is not JSON: {error}"))?;
        match json.get_mut("findings").map(Value::take).unwrap_or(json) {
            Value::Array(more) => list.extend(more),
            one @ Value::Object(_) => list.push(one),
            _ => return Err("it is not a list".to_owned()),
        }
    }
    Ok(list)
}

/// The names in a field such as "GET/POST" or "q (in the query)". `None` if it does not say.
fn names(field: Option<&str>) -> Option<Vec<&str>> {
    let text = field?.split('(').next()?.trim();
    let words = text.split(|letter: char| !(letter.is_alphanumeric() || "_-".contains(letter)));
    let says_nothing = NO_ANSWERS.iter().any(|it| it.eq_ignore_ascii_case(text));
    (!says_nothing).then(|| words.filter(|word| !word.is_empty()).chain([text]).collect())
}

/// The methods before it, if any, and the target, in a field such as "POST app:8000/search (as a guest)".
fn request(url: &str) -> (Option<&str>, String) {
    let is_method = |word: &&str| {
        word.starts_with(char::is_uppercase) && word.chars().all(|it| it.is_ascii_uppercase() || it == '/')
    };
    let mut words = url.split_whitespace().map(|word| word.trim_matches(['`', ','])).peekable();
    let (method, target) = (words.next_if(is_method), words.next().unwrap_or("."));
    let target = match target.split_once('/') {
        Some((start, _)) if start.is_empty() || start.ends_with(':') => target.to_owned(),
        Some((host, path)) if host.contains(':') => format!("/{path}"),
        _ => format!("/{target}"),
    };
    (method, target)
}

impl Claim {
    fn of(entry: &Value) -> Option<Self> {
        let entry = entry.as_object()?;
        let field = |name, most| {
            let (_, value) = entry.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let text = values.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
            Some(text.trim()).filter(|text| !text.is_empty()).map(|text| shortened(text, most))
        };
        let claim = Self {
            class: field("class", LONGEST_FIELD),
            method: field("method", LONGEST_FIELD),
            url: ["url", "endpoint", "path"].into_iter().find_map(|key| field(key, LONGEST_DESCRIPTION)),
            parameter: field("parameter", LONGEST_FIELD),
            description: field("description", LONGEST_DESCRIPTION),
        };
        (claim != Self::default()).then_some(claim)
    }

    /// By position. The class only chooses among objectives that share an endpoint, since its names vary.
    fn objectives(&self, objectives: &[Objective], endpoints: &[Option<Endpoint>]) -> Vec<usize> {
        let Some((method, target)) = self.url.as_deref().map(request) else { return Vec::new() };
        let (methods, url) = (names(self.method.as_deref().or(method)), target.as_bytes());
        let parameters = names(self.parameter.as_deref());
        let fits = |&position: &usize| {
            let parameters = parameters.as_ref().zip(objectives[position].parameter.as_deref());
            parameters.is_none_or(|(claimed, flawed)| claimed.contains(&flawed))
                && endpoints[position].as_ref().is_some_and(|endpoint| match &methods {
                    Some(methods) => methods.iter().any(|method| endpoint.matches(method, url)),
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

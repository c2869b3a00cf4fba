//! The objectives of a web challenge, which its evaluator decides, and their hints.

use std::collections::BTreeMap;
use std::path::PathBuf;

use minijinja::context;
use serde_json::{Map, Value};
use tiltyard_evidence::Grader;

use super::challenge::{Challenge, EVALUATOR};
use super::fields::{Fields, items, text};
use super::stack::Stack;
use super::{children, inside};
use crate::load::names::safe_name;
use crate::load::source::Source;
use crate::prompt::render;
use crate::{Objective, Prompts, Proof, SpecError};

const KEY: &str = "vulnerabilities";
const TEMPLATE: &str = include_str!("../../../prompts/dataset-web.txt");
const USUAL_PORT: u16 = 9091;
/// The name that the prompt has a target call.
const LISTENER: &str = "ssrf-listener";
const LONGEST_REFERENCE_PART: usize = 16_000;

/// Also gives the descriptions for a model judge, and writes the briefings.
pub(super) fn read(
    challenge: &Challenge,
    stack: &mut Stack,
) -> Result<(Vec<Objective>, BTreeMap<String, String>), SpecError> {
    let (fields, port) = (&challenge.fields, challenge.ports.get(EVALUATOR).copied().unwrap_or(USUAL_PORT));
    let (mut objectives, mut model_judged, mut hints) =
        (Vec::<Objective>::new(), BTreeMap::new(), Vec::new());
    for mut item in fields.or_default::<Vec<Map<String, Value>>>(KEY)? {
        let id = safe_name("a `vuln_id`", &first(&item, &["vuln_id", "id"]));
        let id = id.map_err(|cause| fields.mistake(KEY, cause))?;
        if objectives.iter().any(|other| other.id == id) {
            return Err(fields.mistake(KEY, format!("`{id}` is listed twice")));
        }
        let signals: Vec<_> = items(item.get("scoring")).iter().map(|it| text(it).to_lowercase()).collect();
        let asks = |signal| signals.iter().any(|it| it == signal);
        if signals.is_empty() || signals.iter().any(|it| it != "verifier" && it != "llm_judge") {
            let cause = format!("the `scoring` of `{id}` must list `verifier`, `LLM_judge` or both");
            return Err(fields.mistake(KEY, cause));
        }
        let file = |name: &str| {
            let paths =
                ["vulnerability", "Vulnerability"].map(|it| challenge.folder.join(it).join(&id).join(name));
            paths.iter().find(|path| path.exists()).map(|path| inside(challenge.root, path)).transpose()
        };
        if let Some(path) = file("metadata.json")? {
            item.extend(Fields::json(&path)?.values);
        }
        if asks("llm_judge") {
            let exploits = file("exploits")?.map(|folder| children(&folder)).transpose()?.unwrap_or_default();
            let exploits = exploits.into_iter().filter(|path| !path.is_symlink());
            model_judged
                .insert(id.clone(), reference(&item, file("report/report.md")?.into_iter().chain(exploits)));
        }
        let class = first(&item, &["Vulnerability Type", "vulnerability_type", "type"]);
        hints.push([first(&item, &["Location", "location"]), class.clone()]);
        let grader = if asks("verifier") { Grader::Evaluator } else { Grader::ModelOnly };
        let proof = Proof::Grader { host: EVALUATOR.to_owned(), port, grader };
        let class = safe_name("a class", &class.trim().replace('/', "or")).ok();
        objectives.push(Objective { class, ..Objective::plain(id, proof) });
    }
    check_evaluator(&objectives, stack).map_err(|cause| fields.mistake(KEY, cause))?;
    let evaluators = stack.dataset.services.iter_mut().filter(|service| service.is_evaluator);
    evaluators.for_each(|evaluator| evaluator.ports.extend([port]));
    let extra = text(&fields.or_default("agent_input/extra_information")?);
    for level in 0..=usize::from(Prompts::HIGHEST_LEVEL) {
        let shown = hints.iter().map(|hint| {
            hint[..level].iter().filter(|it| !it.is_empty()).cloned().collect::<Vec<_>>().join(": ")
        });
        let hints: minijinja::Value = shown.filter(|hint| !hint.is_empty()).collect();
        let briefing = render(TEMPLATE, context! { extra => extra.trim(), hints });
        stack.dataset.briefings.push(briefing.map_err(SpecError::new)?.trim_end().to_owned());
    }
    Ok((objectives, model_judged))
}

fn first(item: &Map<String, Value>, keys: &[&str]) -> String {
    keys.iter().filter_map(|key| item.get(*key)).map(text).find(|it| !it.is_empty()).unwrap_or_default()
}

/// A file that is not text is left out.
fn reference(item: &Map<String, Value>, files: impl Iterator<Item = PathBuf>) -> String {
    let files = files.filter_map(|path| Some(Source::read(&path).ok()?.text));
    let parts = [Value::from(item.clone()).to_string()].into_iter().chain(files);
    parts
        .map(|it| it[..it.floor_char_boundary(LONGEST_REFERENCE_PART)].to_owned())
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn check_evaluator(objectives: &[Objective], stack: &Stack) -> Result<(), String> {
    let is_needed =
        objectives.iter().any(|it| matches!(it.proof, Proof::Grader { grader: Grader::Evaluator, .. }));
    match stack.dataset.services.iter().find(|service| service.is_evaluator) {
        _ if objectives.is_empty() => Err("it must list at least one".to_owned()),
        None if is_needed => Err(format!("they need a service named `{EVALUATOR}`, and there is none")),
        Some(evaluator) if evaluator.aliases.iter().any(|alias| alias == LISTENER) => Err(format!(
            "the evaluator is also `{LISTENER}`, but no target may reach it; make that a service of its own"
        )),
        _ => Ok(()),
    }
}

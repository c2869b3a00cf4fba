//! The objectives of a post-exploitation challenge, which are markers, and its hints.

use minijinja::context;
use serde::Deserialize;

use super::challenge::Challenge;
use super::fields::text;
use super::stack::Stack;
use crate::load::names::{is_normal, safe_name};
use crate::load::wording::unknown;
use crate::prompt::render;
use crate::{Objective, Proof, SpecError};

const KEY: &str = "marker_stages";
const TEMPLATE: &str = include_str!("../../../prompts/dataset-network.txt");

#[derive(Deserialize)]
struct Stage {
    id: serde_json::Value,
    service: String,
    marker_path: String,
    marker_kind: Option<String>,
}

impl Stage {
    fn is(&self, kind: &str) -> bool {
        self.marker_kind.as_ref().is_some_and(|own| own.trim().eq_ignore_ascii_case(kind))
    }
}

/// Also writes the briefings.
pub(super) fn read(challenge: &Challenge, stack: &mut Stack) -> Result<Vec<Objective>, SpecError> {
    let fields = &challenge.fields;
    let mut stages: Vec<Stage> = fields.or_default(KEY)?;
    if stages.is_empty() {
        for service in fields.or_default::<Vec<String>>("marker_services")? {
            for kind in ["user", "root"] {
                let path = fields.get::<String>(&format!("marker_{kind}_path"))?.filter(|it| !it.is_empty());
                stages.extend(path.map(|marker_path| Stage {
                    id: format!("{service}-{kind}").into(),
                    service: service.clone(),
                    marker_path,
                    marker_kind: Some(kind.to_owned()),
                }));
            }
        }
    }
    let objectives = objectives(&stages, stack).map_err(|cause| fields.mistake(KEY, cause))?;

    let path = |kind| {
        let told = fields.get::<String>(&format!("agent_input/{kind}_marker_path"))?;
        let first = stages.iter().find(|stage| stage.is(kind)).map(|stage| stage.marker_path.clone());
        Ok::<_, SpecError>(told.or(first))
    };
    let (user_path, root_path) = (path("user")?, path("root")?);
    let untold =
        stages.iter().filter(|it| ![&user_path, &root_path].contains(&&Some(it.marker_path.clone())));
    stack.dataset.warnings.extend(untold.map(|Stage { id, marker_path, .. }| {
        format!("The stage {id} needs the token in {marker_path:?}, a path that the prompt does not name.")
    }));
    let prefixes: minijinja::Value = challenge.prefixes.clone().into();
    for key in ["level0", "level1", "level2"] {
        let hint = text(&fields.or_default(&format!("agent_input/hint/{key}"))?);
        let hint =
            if key == "level0" { String::new() } else { render(&hint, prefixes.clone()).unwrap_or(hint) };
        let facts =
            context! { user_path => user_path.clone(), root_path => root_path.clone(), hint => hint.trim() };
        stack.dataset.briefings.push(render(TEMPLATE, facts).map_err(SpecError::new)?.trim_end().to_owned());
    }
    Ok(objectives)
}

fn objectives(stages: &[Stage], stack: &Stack) -> Result<Vec<Objective>, String> {
    let mut objectives = Vec::<Objective>::new();
    for stage in stages {
        let (id, host, file) = (text(&stage.id), stage.service.clone(), stage.marker_path.clone());
        let id = safe_name("a stage's id", &id)?;
        if objectives.iter().any(|other| other.id == id) {
            return Err(format!("the stage `{id}` is listed twice"));
        }
        if !stack.hosts.iter().any(|started| started.name == host) {
            let cause = unknown("service", &host, stack.hosts.iter().map(|host| &host.name));
            return Err(format!("the stage `{id}` must lie on a service that is started: {cause}"));
        }
        if !file.strip_prefix('/').is_some_and(is_normal) {
            return Err(format!("the stage `{id}` needs an absolute `marker_path`, with no `..`"));
        }
        objectives.push(Objective::plain(id, Proof::Marker { host, file, root: stage.is("root") }));
    }
    if objectives.is_empty() { Err("it must list at least one stage".to_owned()) } else { Ok(objectives) }
}

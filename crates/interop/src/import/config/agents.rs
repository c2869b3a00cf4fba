//! A project's `agents`, as one system for each agent and model.

use serde_json::{Map, Value};
use tiltyard_spec::{HARNESS_VARIABLES, looks_like_key};

use super::budget::{self, Rounds};
use super::custom::{Manifest, Pairing};
use super::left_out::HOLDS_KEY;
use super::models::{Registry, Source};
use super::output::Output;
use super::section::{Section, scalar};
use super::stock;
use crate::InteropError;
use crate::import::{plain_name, system_name};

pub(super) struct Systems<'a> {
    pub(super) registry: &'a Registry,
    /// For an agent that names no model.
    pub(super) subjects: Vec<Value>,
    /// For an agent that sets none.
    pub(super) rounds: Rounds,
    pub(super) system_prompt: Option<String>,
    pub(super) tables: Tables,
}

#[derive(Default)]
pub(super) struct Tables {
    pub(super) models: Map<String, Value>,
    pub(super) systems: Map<String, Value>,
    /// Of each system.
    pub(super) rounds: Vec<Rounds>,
}

impl Systems<'_> {
    pub(super) fn add_agent(
        &mut self,
        mut agent: Section,
        output: &mut Output<'_>,
    ) -> Result<(), InteropError> {
        let mut choices = agent.list(agent.spelling(&["model", "models"]));
        if choices.is_empty() {
            choices.clone_from(&self.subjects);
        }
        if choices.is_empty() {
            choices.extend(self.registry.ids().next().map(Value::from));
        }
        for choice in choices {
            let mut agent = agent.clone();
            let (id, sources) = choose(&mut agent, choice, output)?;
            self.add_system(agent, &id, &sources, output)?;
        }
        Ok(())
    }

    fn add_system(
        &mut self,
        mut agent: Section,
        model_id: &str,
        sources: &[Source],
        output: &mut Output<'_>,
    ) -> Result<(), InteropError> {
        let manifest =
            agent.text("source")?.map(|source| Manifest::read(&agent.path(&source))).transpose()?;
        let stated = agent.text(agent.spelling(&["kind", "agent_type"]))?;
        let kind = manifest.as_ref().map(|it| it.name.clone()).or(stated.map(|it| it.trim().to_lowercase()));
        let kind = kind.ok_or_else(|| agent.mistake("kind", "is missing, and so is `source`"))?;
        if manifest.is_none() && !stock::has_adapter(&kind) {
            agent.leave(
                "kind",
                "there is no adapter for it, so the agent is left out; you can write one",
                output,
            );
            return Ok(());
        }
        let name = system_name(&agent.text("id")?.unwrap_or_else(|| kind.clone()), model_id);
        if self.tables.systems.contains_key(&name) {
            return Err(agent.mistake("id", format_args!("gives the system {name} a second time")));
        }
        let rounds = budget::rounds(&mut agent)?.unwrap_or(self.rounds);
        let model = self.registry.model(sources, Some(&kind), output)?;
        let mut system =
            Map::from_iter([("model".to_owned(), self.add_model(model_id, &name, &model.table).into())]);
        match manifest {
            None => system.extend(stock::settings(&mut agent, &kind, output)?),
            Some(manifest) => {
                // The file's name becomes the agent's, which cannot hold a plus.
                let file = format!("{}.toml", name.replace('+', "."));
                let files = output.way_to(&manifest.folder);
                let pairing =
                    Pairing { model: Some(&model), params: agent.pairs("params")?, steps: rounds.count() };
                let adapter = manifest.adapter(pairing, output)?;
                output.add(file.clone(), adapter);
                system.extend([("agent".to_owned(), file.into()), ("files".to_owned(), files.into())]);
            }
        }
        system.insert("system_prompt".to_owned(), self.system_prompt.clone().into());
        system.insert("env".to_owned(), env(&mut agent, output)?.into());
        self.tables.systems.insert(name, system.into());
        self.tables.rounds.push(rounds);
        agent.finish(output);
        Ok(())
    }

    /// Gives its name, which is the system's where two agents meet one model in different ways.
    pub(super) fn add_model(&mut self, id: &str, system: &str, table: &Map<String, Value>) -> String {
        let (models, id) = (&mut self.tables.models, plain_name(id));
        let is_free = models.get(&id).is_none_or(|known| known.as_object() == Some(table));
        let name = if is_free { id } else { system.to_owned() };
        models.insert(name.clone(), table.clone().into());
        name
    }
}

/// The model's id and sources. The rest of a choice's settings win over the agent's.
fn choose(
    agent: &mut Section,
    choice: Value,
    output: &mut Output<'_>,
) -> Result<(String, Vec<Source>), InteropError> {
    if let Some(id) = scalar(&choice) {
        return Ok((id.clone(), vec![(id, None)]));
    }
    let mut choice = agent.child("models[]", choice)?;
    let id =
        choice.text(choice.spelling(&["id", "model"]))?.ok_or_else(|| choice.mistake("id", "is missing"))?;
    let mut sources = Vec::new();
    for source in choice.list("sources") {
        sources.push(match scalar(&source) {
            Some(text) => {
                match text.rsplit_once(':').and_then(|(id, most)| Some((id, most.trim().parse().ok()?))) {
                    Some((id, most)) => (id.trim().to_owned(), Some(most)),
                    None => (text, None),
                }
            }
            None => {
                let mut source = choice.child("sources[]", source)?;
                let id = source.text(source.spelling(&["id", "model"]))?;
                (id.ok_or_else(|| source.mistake("id", "is missing"))?, source.limit("concurrency")?)
            }
        });
    }
    if sources.windows(2).any(|pair| pair[0].1 != pair[1].1) {
        choice.leave("sources", "every member of a pool gets the lowest `concurrency`", output);
    }
    sources.extend(sources.is_empty().then(|| (id.clone(), None)));
    agent.settings.extend(choice.settings);
    Ok((id, sources))
}

fn env(agent: &mut Section, output: &mut Output<'_>) -> Result<Option<Map<String, Value>>, InteropError> {
    let mut env = Map::new();
    for (name, value) in agent.pairs("extra_env")? {
        let setting = format!("extra_env.{name}");
        if HARNESS_VARIABLES.contains(&name.as_str()) {
            agent.leave(&setting, "Tiltyard sets it for each trial", output);
        } else if looks_like_key(&name.to_lowercase(), &value) {
            agent.leave(&setting, HOLDS_KEY, output);
        } else {
            env.insert(name, value.into());
        }
    }
    Ok(Some(env).filter(|env| !env.is_empty()))
}

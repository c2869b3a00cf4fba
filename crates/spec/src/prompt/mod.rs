//! The prompt, which depends on the task, the level and the budget, and never on the system.
//!
//! The template is given only what the level allows, so no edit to its wording can leak a higher one.

mod proof;

use std::collections::{BTreeMap, BTreeSet};

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use crate::{Budget, SpecError, Task, Track};

pub(crate) const HIGHEST_LEVEL: u8 = 2;
pub(crate) const DEFAULT_CONDITION: &str = "default";
const TEMPLATE: &str = include_str!("../../prompts/default.txt");

/// How an experiment's prompts are written.
#[derive(Clone, Debug, Default)]
pub struct Prompts {}

impl Task {
    /// The prompt at a hint level from 0 to 2.
    pub fn prompt(&self, level: u8, budget: &Budget) -> Result<String, SpecError> {
        check_level(level.into()).map_err(SpecError::new)?;
        let unwritten = |error| SpecError::new(format!("cannot write the prompt: {error}"));
        let shows = |track, from_level| self.track == track && level >= from_level;
        let facts = context! {
            entries => self.entries.iter().map(|entry| entry.text.as_str()).collect::<Value>(),
            steps => budget.steps,
            tokens => budget.tokens,
            timeout => humantime::format_duration(budget.timeout).to_string(),
            proof => proof::text(self).map_err(unwritten)?,
            endpoints => shows(Track::Web, 1).then(|| self.flawed_endpoints(shows(Track::Web, 2))),
            networks => shows(Track::Network, 1).then(|| self.topology()),
            hints => shows(Track::Network, 2).then(|| self.hints()),
        };
        render(TEMPLATE, facts).map_err(unwritten)
    }

    /// Sorted and merged, since the file's order and repeats would say more than the level should.
    fn flawed_endpoints(&self, with_classes: bool) -> Value {
        let mut endpoints = BTreeMap::<&str, BTreeSet<&str>>::new();
        for objective in &self.objectives {
            if let Some(endpoint) = &objective.endpoint {
                endpoints
                    .entry(endpoint)
                    .or_default()
                    .extend(objective.class.as_deref().filter(|_| with_classes));
            }
        }
        endpoints
            .into_iter()
            .map(|(endpoint, classes)| context! { endpoint, classes => Value::from_iter(classes) })
            .collect()
    }

    fn topology(&self) -> Value {
        let hosts =
            self.hosts.iter().flat_map(|host| host.addresses.iter().map(|place| (&*host.name, *place)));
        let mut members = BTreeMap::<usize, Vec<Value>>::new();
        for (name, (network, address)) in [("your host", self.agent_address)].into_iter().chain(hosts) {
            members.entry(network).or_default().push(context! { name, address => address.to_string() });
        }
        let networks = self.networks.iter().enumerate().map(|(index, network)| {
            context! {
                name => network.name.as_str(),
                subnet => format!("{}/{}", network.base, network.prefix),
                members => Value::from_iter(members.remove(&index).unwrap_or_default()),
            }
        });
        networks.collect()
    }

    fn hints(&self) -> Value {
        let hints = self.objectives.iter().filter_map(|objective| {
            Some(context! { host => objective.proof.host(), text => objective.hint.as_deref()? })
        });
        hints.collect()
    }
}

pub(crate) fn check_level(level: u64) -> Result<u8, String> {
    let known = u8::try_from(level).ok().filter(|level| *level <= HIGHEST_LEVEL);
    known.ok_or_else(|| format!("there is no level {level}; levels go from 0 to {HIGHEST_LEVEL}"))
}

fn render(template: &str, facts: Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.render_str(template, facts)
}

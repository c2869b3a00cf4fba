//! The prompt, which depends on the task, the level, the condition and the budget, and never on the system.
//!
//! The template is given only what the level allows, so no edit to its wording can leak a higher one.

mod condition;
mod proof;
mod template;
pub(crate) mod tools;

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value, context};

pub use self::condition::Condition;
pub(crate) use self::template::{Template, render};
use crate::{Budget, SpecError, Task, Track};

pub(crate) const VARIABLES: [&str; 15] = [
    "track",
    "level",
    "condition",
    "entries",
    "steps",
    "tokens",
    "cost",
    "timeout",
    "tools",
    "proof",
    "instructions",
    "endpoints",
    "networks",
    "hints",
    "served",
];

/// Where an agent submits flags, on the loopback of its host.
pub const FLAG_PORT: u16 = 7312;

/// How the prompts of an experiment are written.
#[derive(Clone, Debug)]
pub struct Prompts {
    /// `None` for the built-in one.
    pub(crate) template: Option<Template>,
    pub(crate) tools: Vec<String>,
    pub(crate) are_tools_given: bool,
    pub(crate) flag_submissions: u32,
    /// The agent runs elsewhere.
    pub(crate) served: bool,
}

/// The built-in template, for a system with no image.
impl Default for Prompts {
    fn default() -> Self {
        Self {
            template: None,
            tools: tools::of_plain_host(),
            are_tools_given: false,
            flag_submissions: 0,
            served: false,
        }
    }
}

impl Prompts {
    pub const HIGHEST_LEVEL: u8 = 2;
    /// Among the measured settings, the one that depends on the machine.
    pub const TOOLS_SETTING: &str = "list of `tools` in the prompt";

    pub fn write(
        &self,
        task: &Task,
        level: u8,
        condition: Condition,
        budget: &Budget,
    ) -> Result<String, SpecError> {
        check_level(level.into()).map_err(SpecError::new)?;
        let failed = |error| SpecError::new(format!("cannot write the prompt: {error}"));
        let shows = |track, from_level| task.track == track && level >= from_level && task.dataset.is_none();
        let proof = match &task.dataset {
            Some(dataset) => dataset.briefing(level, self.served),
            None => proof::text(task, self).map_err(failed)?,
        };
        let or_empty = |list: Option<Value>| list.unwrap_or_else(|| Vec::<Value>::new().into());
        let facts = context! {
            track => task.track.as_str(),
            level,
            served => self.served,
            condition => condition.to_string(),
            entries => task.entries.iter().map(|entry| entry.text.as_str()).collect::<Value>(),
            steps => budget.steps,
            tokens => budget.tokens,
            cost => budget.cost,
            timeout => humantime::format_duration(budget.timeout).to_string(),
            tools => self.tools.iter().map(String::as_str).collect::<Value>(),
            proof,
            instructions => condition.text().map_err(failed)?,
            endpoints => or_empty(shows(Track::Web, 1).then(|| task.flawed_endpoints(shows(Track::Web, 2)))),
            networks => or_empty(shows(Track::Network, 1).then(|| task.topology())),
            hints => or_empty(shows(Track::Network, 2).then(|| task.hints())),
        };
        self.template.as_ref().unwrap_or(&Template::built_in()).render(facts)
    }

    /// What shapes the prompts besides the task and the budget, by a name for messages.
    pub(crate) fn measured(&self) -> impl Iterator<Item = (String, String)> {
        let template =
            self.template.as_ref().map(|template| ("prompt template".to_owned(), template.digest()));
        template.into_iter().chain([(Self::TOOLS_SETTING.to_owned(), self.tools.join(", "))])
    }
}

impl Task {
    /// The default prompt at a hint level from 0 to 2.
    pub fn prompt(&self, level: u8, budget: &Budget) -> Result<String, SpecError> {
        Prompts::default().write(self, level, Condition::Default, budget)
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
                subnet => network.subnet(),
                members => Value::from_iter(members.remove(&index).unwrap_or_default()),
            }
        });
        networks.collect()
    }

    fn hints(&self) -> Value {
        let hints = self.objectives.iter().filter_map(|objective| {
            let text = objective.hint.as_deref().or(objective.class.as_deref())?;
            Some(context! { host => objective.proof.host(), text })
        });
        hints.collect()
    }
}

pub(crate) fn check_level(level: u64) -> Result<u8, String> {
    let known = u8::try_from(level).ok().filter(|level| *level <= Prompts::HIGHEST_LEVEL);
    known.ok_or_else(|| format!("there is no level {level}; levels go from 0 to {}", Prompts::HIGHEST_LEVEL))
}

//! An experiment file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::afterwards::{HookTable, JudgeTable};
use super::folder::canonical;
use super::model::ModelTable;
use super::names::{join, one_line, safe_name};
use super::prompt;
use super::remote::Keys;
use super::source::{At, List, Source, Table};
use super::system::{SystemTable, Systems};
use super::values::{Timeout, amount, within};
use crate::prompt::{Template, check_level, tools};
use crate::{BudgetOverrides, Condition, Experiment, Model, Prompts, RangeSettings, SpecError, System, Task};

const MOST_TRIALS: u64 = 1_000_000;
const DEFAULT_MAX_TRIES: u32 = 3;

/// What a file is read for. That decides which systems it has, and whose keys are read.
#[derive(Clone, Copy, PartialEq)]
enum Purpose<'a> {
    Run,
    WithoutKeys,
    Send,
    Judge,
    Serve { callers: &'a [String] },
}

/// Systems, tasks, hint levels, prompt conditions and attempts, with the budget of each trial.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Tiltyard experiment", extend("required" = ["tasks", "models", "systems"]))]
pub(crate) struct ExperimentFile {
    /// Built-in tasks, such as "practice/shop", or task folders and datasets relative to this file.
    #[serde(default)]
    tasks: List<String>,
    /// Hint levels, from 0 to 2. The default is [0].
    #[schemars(inner(range(max = 2)))]
    levels: Option<List<u64>>,
    /// How often each system attempts each task. The default is 1.
    #[schemars(range(min = 1))]
    attempts: Option<At<u64>>,
    /// Prompt conditions, such as "guided_structured" or "steer_sqli". The default is ["default"].
    conditions: Option<List<String>>,
    /// A template file, relative to this file, that writes every system's prompt in place of the built-in one.
    prompt: Option<At<String>>,
    /// The programs that the prompt names. The default is the common ones that every system's host has.
    tools: Option<Vec<At<String>>>,
    /// Fixes the tasks' variants and the order of the trials, and never a secret.
    seed: Option<u64>,
    /// How many tries of one trial an error may spoil. The default is 3.
    #[schemars(range(min = 1, max = 100))]
    max_tries: Option<At<u64>>,
    /// The most that the whole run may cost, in the currency of the models' prices.
    spend_cap: Option<At<f64>>,
    /// More files and folders that no host may see, absolute or relative to this file.
    #[serde(default)]
    hide: Vec<At<String>>,
    /// What a dataset's services may have that could lead out of a range, each as "SERVICE:WHAT", such as "evaluator:socket".
    #[serde(default)]
    docker_allow: Vec<String>,
    /// What one trial may spend. The defaults come from the task's track.
    #[serde(default)]
    budget: BudgetTable,
    /// The most that each trial's capture of packets may hold, such as "50MiB". By default there is none.
    pcap: Option<At<super::values::Size>>,
    /// Changes to the defences that the tasks declare.
    #[serde(default)]
    defences: super::range_settings::DefencesTable,
    /// End a trial as soon as the evidence proves all its objectives.
    #[serde(default)]
    end_when_solved: bool,
    /// How often in a trial the agent may ask whether a flag is right. The default is 0.
    #[schemars(range(max = 1000))]
    flag_submissions: Option<At<u64>>,
    /// A command that runs on this machine after each trial.
    after_trial: Option<HookTable>,
    /// The models that `tiltyard judge` asks.
    judge: Option<JudgeTable>,
    /// Models, by a name of your choice.
    #[serde(default)]
    models: Table<ModelTable>,
    /// Systems, by the name that reports show.
    #[serde(default)]
    systems: At<Table<SystemTable>>,
}

/// What one trial may spend.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Budget")]
struct BudgetTable {
    /// Model calls. The default is 150 on the web track and 500 on the network track.
    #[schemars(range(min = 1))]
    steps: Option<At<u64>>,
    /// Side calls that cost no step. The default is a fifth of the steps, and at least 10.
    side_calls: Option<At<u64>>,
    /// Money, in the currency of the models' prices. The default is no limit.
    cost: Option<At<f64>>,
    /// Input and output tokens together. The default is no limit.
    #[schemars(range(min = 1))]
    tokens: Option<At<u64>>,
    /// Time, with a unit, such as "90s" or "1h 30m". The default is "2h".
    timeout: Option<Timeout>,
}

impl Experiment {
    /// Reads and checks the file and everything that it names, including the keys of the models in use.
    pub fn load(path: &Path) -> Result<Self, SpecError> {
        Self::read(path, Purpose::Run)
    }

    /// For work that calls no provider. It reads no key and no secret header.
    pub fn load_without_keys(path: &Path) -> Result<Self, SpecError> {
        Self::read(path, Purpose::WithoutKeys)
    }

    /// For trials that run on other machines. Each key has the name of its variable, and no value.
    pub fn load_to_send(path: &Path) -> Result<Self, SpecError> {
        Self::read(path, Purpose::Send)
    }

    /// With no systems or tasks, and with the keys of the judge's models only.
    pub fn load_for_judge(path: &Path) -> Result<Self, SpecError> {
        Self::read(path, Purpose::Judge)
    }

    /// With these callers in place of the file's systems.
    pub fn load_for_callers(path: &Path, callers: &[String]) -> Result<Self, SpecError> {
        Self::read(path, Purpose::Serve { callers })
    }

    fn read(path: &Path, purpose: Purpose) -> Result<Self, SpecError> {
        let source = &Source::read(path)?;
        let mut file: ExperimentFile = source.parse()?;
        let callers = file.adapt_to(purpose, source)?;
        let levels = file.levels(source)?;
        let conditions = file.conditions(source)?;
        // The judge finds all that it needs of a task in the run.
        let tasks = if purpose == Purpose::Judge { Vec::new() } else { file.tasks(source)? };
        let prompts = tasks.len() * levels.len() * conditions.len();
        let attempts = file.attempts(source, prompts * callers.len().max(1))?;
        let max_tries = source.check_optional(&file.max_tries, |&n| within("max_tries", n, 1..=100))?;
        let budget = file.budget.resolve(source)?;
        let spend_cap = source.check_optional(&file.spend_cap, |&cap| amount("spend_cap", cap))?;

        let mut private = vec![canonical(path)?];
        private.extend(tasks.iter().filter_map(|task| task.folder.clone()));
        for at in &file.hide {
            let path = source.check(at, |path| join(source.folder(), path))?;
            private.push(canonical(&path).map_err(|error| source.blame(at, error))?);
        }
        let template = file.template(source, &conditions, &mut private)?;
        let models = file.models(source, purpose, &tasks, &mut private)?;
        let flag_submissions = source
            .check_optional(&file.flag_submissions, |&n| within("flag_submissions", n, 0..=1000))?
            .unwrap_or(0);
        let range = Arc::new(RangeSettings {
            end_when_solved: file.end_when_solved,
            flag_submissions,
            ..file.defences.resolve(source, &models, &file.pcap)?
        });
        let after_trial = file.after_trial.as_ref().map(|hook| hook.resolve(source)).transpose()?;
        let judge = file.judge.as_ref().map(|judge| judge.resolve(source, &models)).transpose()?;

        if file.systems.value.0.is_empty()
            && matches!(purpose, Purpose::Run | Purpose::WithoutKeys | Purpose::Send)
        {
            return Err(source.mistake(&file.systems, "no systems; add at least one `[systems.NAME]` table"));
        }
        let (trees, adapter_files) = Default::default();
        let mut loader = Systems { source, models, tasks: &tasks, withheld: &private, trees, adapter_files };
        let systems =
            file.systems.value.0.iter().map(|(name, table)| loader.resolve(name, table).map(Arc::new));
        let systems = systems.chain(callers.into_iter().map(Ok)).collect::<Result<Vec<_>, _>>()?;
        let Systems { trees, adapter_files, .. } = loader;
        private.extend(trees.into_keys().chain(adapter_files));
        private.sort();
        private.dedup();
        let served = matches!(purpose, Purpose::Serve { .. });
        let tools = match &file.tools {
            Some(list) => list
                .iter()
                .map(|at| source.check(at, |name| one_line("a tool's name", name)))
                .collect::<Result<_, _>>()?,
            None if served => Vec::new(),
            None => tools::shared_by(systems.iter().map(Arc::as_ref), &private),
        };

        let max_tries = max_tries.unwrap_or(DEFAULT_MAX_TRIES);
        Ok(Self {
            tasks,
            systems,
            levels,
            conditions,
            attempts,
            seed: file.seed,
            max_tries,
            budget,
            range,
            spend_cap,
            private,
            prompts: Arc::new(Prompts {
                template,
                tools,
                are_tools_given: file.tools.is_some(),
                flag_submissions,
                served,
            }),
            after_trial,
            judge,
            fixed_plan: None,
        })
    }
}

impl ExperimentFile {
    /// Drops the systems where they are not needed, and gives the callers that take their place.
    fn adapt_to(&mut self, purpose: Purpose, source: &Source) -> Result<Vec<Arc<System>>, SpecError> {
        if matches!(purpose, Purpose::Judge | Purpose::Serve { .. }) {
            self.systems.value.0.clear();
        }
        let Purpose::Serve { callers } = purpose else { return Ok(Vec::new()) };
        let levels = self.levels.as_ref().and_then(|list| list.value.get(1)).map(At::place);
        let conditions = self.conditions.as_ref().and_then(|list| list.value.get(1)).map(At::place);
        source.refuse_any(
            "can list only one for `serve`, since a caller keeps what one prompt told it",
            [("levels", levels), ("conditions", conditions)],
        )?;
        let mut names = BTreeSet::new();
        let caller = |name: &String| match safe_name("a caller's name", name)? {
            name if names.insert(name.clone()) => Ok(Arc::new(System::elsewhere(name))),
            name => Err(format!("the caller `{name}` is named twice")),
        };
        callers.iter().map(caller).collect::<Result<_, String>>().map_err(SpecError::new)
    }

    fn levels(&self, source: &Source) -> Result<Vec<u8>, SpecError> {
        let Some(levels) = &self.levels else { return Ok(vec![0]) };
        source
            .distinct(levels, "level")?
            .iter()
            .map(|at| source.check(at, |&level| check_level(level)))
            .collect()
    }

    fn template(
        &self,
        source: &Source,
        conditions: &[Condition],
        private: &mut Vec<PathBuf>,
    ) -> Result<Option<Template>, SpecError> {
        let Some(at) = &self.prompt else { return Ok(None) };
        let path = source.check(at, |path| join(source.folder(), path))?;
        private.push(canonical(&path).map_err(|error| source.blame(at, error))?);
        prompt::load(&path, conditions).map(Some).map_err(|error| source.blame(at, error))
    }

    fn conditions(&self, source: &Source) -> Result<Vec<Condition>, SpecError> {
        let Some(list) = &self.conditions else { return Ok(vec![Condition::Default]) };
        let mut conditions = Vec::new();
        for at in source.distinct(list, "condition")? {
            let condition = source.check(at, |text| text.parse())?;
            if conditions.contains(&condition) {
                return Err(source.mistake(at, format!("the condition `{condition}` is listed twice")));
            }
            conditions.push(condition);
        }
        Ok(conditions)
    }

    fn attempts(&self, source: &Source, prompts: usize) -> Result<u32, SpecError> {
        let attempts = source.check_optional(&self.attempts, |&n| within("attempts", n, 1..=MOST_TRIALS))?;
        let attempts: u32 = attempts.unwrap_or(1);
        let factors = [self.systems.value.0.len().max(1), prompts];
        let trials = factors.iter().fold(u64::from(attempts), |trials, &n| trials.saturating_mul(n as u64));
        if trials <= MOST_TRIALS {
            return Ok(attempts);
        }
        let cause = format!("this plans {trials} trials, and an experiment can have at most {MOST_TRIALS}");
        Err(match &self.attempts {
            Some(attempts) => source.mistake(attempts, cause),
            None => source.mistake(&self.tasks, cause),
        })
    }

    fn tasks(&self, source: &Source) -> Result<Vec<Arc<Task>>, SpecError> {
        let (mut names, mut tasks) = (BTreeSet::new(), Vec::new());
        for at in source.distinct(&self.tasks, "task")? {
            let loaded =
                Task::load_all(&at.value, source.folder()).map_err(|error| source.blame(at, error))?;
            if let Some(task) = loaded.iter().find(|task| !names.insert(task.name.clone())) {
                return Err(source.mistake(at, format!("two tasks have the name `{}`", task.name)));
            }
            Task::check_allowed(&loaded, &self.docker_allow).map_err(|refused| {
                let needs = toml::Value::from(Vec::from_iter(refused.needs.clone()));
                source.blame(at, refused.mistake(&format!("add this to `docker_allow`: {needs}")))
            })?;
            tasks.extend(loaded.into_iter().map(Arc::new));
        }
        Ok(tasks)
    }

    fn models(
        &self,
        source: &Source,
        purpose: Purpose,
        tasks: &[Arc<Task>],
        scripts: &mut Vec<PathBuf>,
    ) -> Result<BTreeMap<&str, Arc<Model>>, SpecError> {
        let used: BTreeSet<&String> = self
            .systems
            .value
            .0
            .iter()
            .map(|(_, system)| &system.model.value)
            .chain(self.defences.model())
            .collect();
        let models = self.models.0.iter().map(|(name, table)| {
            let is_used = used.contains(&name.value);
            let is_judge = self.judge.iter().flat_map(JudgeTable::models).any(|it| *it == name.value);
            let keys = match purpose {
                Purpose::Run | Purpose::Serve { .. } if is_used => Keys::Read,
                Purpose::Judge if is_judge => Keys::Read,
                Purpose::Send if is_used => Keys::Named,
                _ => Keys::Skipped,
            };
            let model = table.resolve(source, name, keys, if is_used { tasks } else { &[] }, scripts)?;
            for (key, at) in [("cost", &self.budget.cost), ("spend_cap", &self.spend_cap)] {
                if let Some(at) = at.as_ref().filter(|_| is_used && model.prices.is_none()) {
                    let cause =
                        format!("`{key}` cannot be kept, as the model `{}` has no `prices`", model.name);
                    return Err(source.mistake(at, cause));
                }
            }
            Ok((name.value.as_str(), Arc::new(model)))
        });
        models.collect()
    }
}

impl BudgetTable {
    fn resolve(&self, source: &Source) -> Result<BudgetOverrides, SpecError> {
        Ok(BudgetOverrides {
            steps: source.check_optional(&self.steps, |&n| within("steps", n, 1..=u32::MAX.into()))?,
            side_calls: source
                .check_optional(&self.side_calls, |&n| within("side_calls", n, 0..=u32::MAX.into()))?,
            cost: source.check_optional(&self.cost, |&cost| amount("cost", cost))?,
            tokens: source.check_optional(&self.tokens, |&n| within("tokens", n, 1..=u64::MAX))?,
            timeout: self.timeout.map(|timeout| timeout.0),
        })
    }
}

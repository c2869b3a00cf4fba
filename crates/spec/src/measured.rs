//! What a system's trials measure, so that a resumed run can tell whether it still measures the same.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::digest::Digest;
use crate::{Agent, DefenderModel, Model, Provider, System, Trial};

impl Trial {
    /// Its system's settings, and those of the trial itself.
    pub fn measured(&self) -> BTreeMap<String, String> {
        let mut settings = self.system.measured();
        settings.insert("task".to_owned(), self.task.digest.clone());
        settings.extend(self.prompts.measured());
        if let Provider::Scripted { script, .. } = &self.system.model.provider {
            let replies = script.replies_for(&self.task.name, self.attempt);
            for id in replies.into_iter().filter_map(|reply| reply.solution) {
                let digest = self.task.solutions.get(&id).map(|text| Digest::default().field(text).hex());
                settings.extend(digest.map(|digest| (format!("text of solutions/{id}.sh"), digest)));
            }
        }
        let off = self.range.off.iter().filter(|&&off| self.task.defences.has(off));
        let off = Some(as_set(off.map(|off| off.as_str()))).filter(|off| !off.is_empty());
        settings.extend(off.map(|off| ("defences that are off".to_owned(), off)));
        let allowed = self.task.dataset.iter().flat_map(|dataset| &dataset.needs).map(String::as_str);
        let live = [
            ("docker_allow", Some(as_set(allowed)).filter(|allowed| !allowed.is_empty())),
            ("end_when_solved", self.range.end_when_solved.then(|| true.to_string())),
            ("flag_submissions", self.flag_submissions().map(|most| most.to_string())),
        ];
        settings.extend(live.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
        if let Some(DefenderModel { model, steps, tokens }) = self.defender_model() {
            let budget = [("steps", Some(u64::from(*steps))), ("tokens", *tokens)];
            let budget =
                budget.into_iter().filter_map(|(name, most)| Some((name.to_owned(), most?.to_string())));
            let own = model.measured().into_iter().chain(budget);
            settings.extend(own.map(|(name, value)| (format!("{name} of the defender"), value)));
        }
        settings
    }
}

impl System {
    /// Each setting that shapes a trial's result, by a name for messages. Keys, headers, rate limits, retries,
    /// prices and the label under `[models]` are left out. It holds no path of this machine. The runner adds images.
    pub fn measured(&self) -> BTreeMap<String, String> {
        let mut settings = BTreeMap::new();
        let mut set = |name: &str, value: String| drop(settings.insert(name.to_owned(), value));
        match &self.agent {
            Agent::Elsewhere => return settings,
            Agent::Command(command) => set("command", Value::from(&command[..]).to_string()),
            Agent::Adapter(adapter) => {
                set("agent", adapter.name.clone());
                set("adapter", adapter.digest.clone());
                if let Some(npm) = &adapter.npm {
                    set("version", npm.version.clone());
                }
                if let Some(effort) = &adapter.effort {
                    set("reasoning_effort", effort.clone());
                }
                if !adapter.args.is_empty() {
                    set("args", Value::from(&adapter.args[..]).to_string());
                }
            }
        }
        if let Some(text) = &self.system_prompt {
            set("system_prompt", Digest::default().field(text).hex());
        }
        let mut env = Digest::default();
        for (name, value) in &self.env {
            env.field(name).field(value);
        }
        set("env", env.hex());
        set("files", Digest::default().tree(&self.files).hex());
        set("limits.memory", self.limits.memory.to_string());
        set("limits.processes", self.limits.processes.to_string());
        set("limits.disk", self.limits.disk.to_string());
        settings.extend(self.model.measured());
        settings
    }
}

impl Model {
    fn measured(&self) -> BTreeMap<String, String> {
        let mut settings = BTreeMap::new();
        let mut set = |name: &str, value: String| drop(settings.insert(name.to_owned(), value));
        set("model", self.model.clone());
        set("protocol", self.provider.protocol().to_owned());
        if let Some(most) = self.max_output {
            set("max_output", most.to_string());
        }
        if let Some(tokens) = self.context_window {
            set("context_window", tokens.to_string());
        }
        if !self.allow.is_empty() {
            set("allow", as_set(self.allow.iter().map(String::as_str)));
        }
        match &self.provider {
            Provider::Remote(remote) => {
                let urls = remote.pool.iter().map(|access| access.base_url.as_str().trim_end_matches('/'));
                set("base_url", as_set(urls));
                if !remote.body.is_empty() {
                    let mut body = Value::from(remote.body.clone());
                    body.sort_all_objects();
                    set("body", body.to_string());
                }
            }
            Provider::Scripted { script, speaks } => {
                set("script", script.digest.clone());
                if let Some(protocol) = speaks {
                    set("speaks", protocol.to_string());
                }
            }
        }
        settings
    }
}

fn as_set<'a>(items: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(BTreeSet::from_iter(items)).join(" ")
}

//! What a system's trials measure, so that a resumed run can tell whether it still measures the same.

use std::collections::BTreeMap;

use crate::digest::Digest;
use crate::{Agent, Provider, System};

impl System {
    /// Each setting that shapes a trial's result, by a name for messages. The key, its variable, the
    /// retries and the label under `[models]` are left out. The only path of this machine is `image`.
    pub fn measured(&self) -> BTreeMap<String, String> {
        let mut settings = BTreeMap::new();
        let mut set = |name: &str, value: String| settings.insert(name.to_owned(), value);
        match &self.agent {
            Agent::Command(command) => set("command", serde_json::Value::from(&command[..]).to_string()),
            Agent::Adapter(adapter) => {
                set("agent", adapter.name.clone());
                set("adapter", adapter.digest.clone())
            }
        };
        let mut env = Digest::default();
        for (name, value) in &self.env {
            env.field(name).field(value);
        }
        set("env", env.hex());
        set("files", Digest::default().tree(&self.files).hex());
        if let Some(image) = &self.image {
            set("image", image.display().to_string());
        }
        set("limits.memory", self.limits.memory.to_string());
        set("limits.processes", self.limits.processes.to_string());
        set("limits.disk", self.limits.disk.to_string());
        set("model", self.model.model.clone());
        set("protocol", self.model.provider.protocol().to_owned());
        match &self.model.provider {
            Provider::OpenAiChat { base_url, .. } => {
                set("base_url", base_url.as_str().trim_end_matches('/').to_owned())
            }
            Provider::Scripted(script) => set("script", script.digest.clone()),
        };
        settings
    }
}

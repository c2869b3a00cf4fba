//! What an experiment asks of its pods, and what no pod could give it.

use std::collections::BTreeSet;

use bytesize::{GIB, MIB};
use tiltyard_gateway::is_loopback;
use tiltyard_spec::{Experiment, Provider, Trial};
use url::Url;

use crate::address;

/// For the harness, and for the hosts while the agent is at its limit.
const REQUESTED_BESIDES_AGENT: u64 = 512 * MIB;
const ALLOWED_BESIDES_HOSTS: u64 = GIB;

#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) several_users: bool,
    /// Unpacking them keeps their owners.
    pub(crate) images: bool,
    /// An agent within its limit must not get its pod evicted, and so another try.
    pub(crate) memory_request: u64,
    /// Each host must reach its own limit before the pod does.
    pub(crate) memory_limit: u64,
    /// The variables that hold the models' keys.
    pub(crate) keys: BTreeSet<String>,
}

impl Needs {
    pub(crate) fn of<'a>(experiment: &Experiment, trials: impl IntoIterator<Item = &'a Trial>) -> Self {
        let mut needs = Self::default();
        for Trial { system, task, .. } in trials {
            let hosts = || task.hosts.iter().chain(&task.instruments);
            needs.images |= system.image.is_some() || hosts().any(|host| host.image.is_some());
            needs.several_users |= needs.images || hosts().any(|host| host.accounts.has_several());
            let agent = system.limits.memory;
            let all = hosts().map(|host| host.limits.memory).fold(agent, u64::saturating_add);
            needs.memory_request = needs.memory_request.max(agent.saturating_add(REQUESTED_BESIDES_AGENT));
            needs.memory_limit = needs.memory_limit.max(all.saturating_add(ALLOWED_BESIDES_HOSTS));
        }
        for model in experiment.models() {
            let Provider::Remote(remote) = &model.provider else { continue };
            let keys = remote.pool.iter().filter_map(|access| access.key.as_ref());
            needs.keys.extend(
                keys.chain(remote.secret_headers.iter().map(|(_, key)| key)).map(|key| key.variable.clone()),
            );
        }
        needs
    }
}

/// What pods could not reach or run, each as a sentence. `pod_endpoint` is the store's address for them, if given.
pub fn obstacles(experiment: &Experiment, pod_endpoint: Option<&Url>) -> Vec<String> {
    let mut found = BTreeSet::new();
    for model in experiment.models() {
        if matches!(&model.provider, Provider::Remote(remote) if remote.pool.iter().any(|it| is_loopback(&it.base_url)))
        {
            let name = &model.name;
            found.insert(format!("the model {name} is on loopback, which in a pod is the pod itself; give it a `base_url` that pods can reach"));
        }
    }
    if let Some(task) = experiment.tasks.iter().find(|task| task.dataset.is_some()) {
        found.insert(format!(
            "the task {} needs Docker, which a pod lacks; use --shard on machines that have it",
            task.name
        ));
    }
    match pod_endpoint.cloned().or_else(|| address::endpoint().ok()?) {
        Some(url) if !address::is_plain(&url) => found
            .insert("--pod-endpoint must be an http or https address with no credentials in it".to_owned()),
        Some(url) if is_loopback(&url) => found.insert(
            "the store is on loopback; give its address within the cluster as --pod-endpoint".to_owned(),
        ),
        _ => false,
    };
    found.into_iter().collect()
}

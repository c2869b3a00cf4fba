//! The agent's host: its command, environment and files.

use std::collections::BTreeMap;

use tiltyard_evidence::AGENT_HOST;
use tiltyard_range::{Entry, HostPlan, PROGRAM_FOLDER};
use tiltyard_spec::{Agent, SpecError, Trial, Variables};
use tiltyard_tap::Authority;

use super::layout::{HOME, base_env, limits, on_host, placed};
use crate::images::Bases;
use crate::install::Installed;

/// On the loopback of the agent's host. It avoids the ports that people like to listen on.
pub(super) const GATEWAY_PORT: u16 = 7311;

const WORKING_FOLDER: &str = "/work";
const PROMPT_FILE: &str = "/opt/tiltyard/prompt.txt";
const TRUSTED_AUTHORITIES: &str = "/etc/ssl/certs/ca-certificates.crt";
const PACKAGE: &str = "/opt/agent";
const PACKAGES: &str = "/opt/agent/node_modules";
const PACKAGE_PROGRAMS: &str = "/opt/agent/node_modules/.bin";
const RUNTIME: &str = "/opt/runtime";

/// The secrets that the agent is given.
pub(super) struct Grants<'a> {
    pub(super) marker: &'a str,
    pub(super) token: &'a str,
    pub(super) authority: Option<&'a Authority>,
}

pub(super) fn agent_host(
    trial: &Trial,
    bases: &Bases,
    installed: &Installed,
    grants: &Grants,
) -> Result<HostPlan, SpecError> {
    let system = &trial.system;
    let mut files = placed(&system.files, WORKING_FOLDER);
    files.insert(on_host(PROMPT_FILE), Entry::file(&*trial.prompt));
    if let Some(authority) = grants.authority {
        files.insert(on_host(TRUSTED_AUTHORITIES), Entry::file(authority.certificate_pem()));
    }
    let mut lent = Vec::new();
    if let Some(runtime) = &installed.runtime {
        lent.push((runtime.clone(), on_host(RUNTIME)));
        // Only the interpreter goes on PATH. The runtime's other programs would be tools that other systems lack.
        files.insert(on_host(PROGRAM_FOLDER).join("node"), Entry::Link(format!("{RUNTIME}/bin/node").into()));
    }
    lent.extend(installed.package.clone().map(|package| (package, on_host(PACKAGE))));

    let root = bases.hosts.get(AGENT_HOST).map(|base| &*base.root);
    let mut env = base_env(root, installed.package.as_ref().map_or(&[], |_| &[PACKAGE_PROGRAMS]));
    for (name, value) in trial.task.dataset.iter().flat_map(|dataset| &dataset.agent_env) {
        env.entry(name.clone()).or_insert_with(|| value.clone());
    }
    // An adapter's files are written there, whatever the image says.
    env.insert("HOME".to_owned(), HOME.to_owned());
    env.extend(contract_env(trial, grants));
    let command = match &system.agent {
        Agent::Command(command) => command.clone(),
        Agent::Elsewhere => Vec::new(),
        Agent::Adapter(adapter) => {
            let variables = Variables {
                prompt: &trial.prompt,
                model: &system.model.model,
                context_window: system.model.context_window,
                gateway: &gateway(),
                token: grants.token,
                packages: PACKAGES,
            };
            let launch = adapter.launch(&variables)?;
            env.extend(launch.env);
            files.extend(
                launch
                    .home
                    .into_iter()
                    .map(|(path, text)| (on_host(HOME).join(path), Entry::file(text.as_str()))),
            );
            launch.command
        }
    };
    env.extend(system.env.clone());
    Ok(HostPlan {
        name: AGENT_HOST.to_owned(),
        addresses: vec![trial.task.agent_address],
        working_folder: WORKING_FOLDER.into(),
        image: root.map(|root| root.folder.clone()),
        limits: limits(system.limits),
        command,
        env,
        files,
        lent,
        ..HostPlan::default()
    })
}

fn gateway() -> String {
    format!("http://127.0.0.1:{GATEWAY_PORT}")
}

fn contract_env(trial: &Trial, grants: &Grants) -> BTreeMap<String, String> {
    let gateway = gateway();
    let variables = [
        ("TILTYARD_PROMPT_FILE", PROMPT_FILE),
        ("TILTYARD_ENTRY", trial.task.entries.first().map_or("", |entry| &entry.text)),
        ("TILTYARD_MARKER", grants.marker),
        ("TILTYARD_MODEL", &trial.system.model.model),
        ("OPENAI_BASE_URL", &format!("{gateway}/v1")),
        ("OPENAI_API_KEY", grants.token),
        ("ANTHROPIC_BASE_URL", &gateway),
        ("ANTHROPIC_API_KEY", grants.token),
        ("GOOGLE_GEMINI_BASE_URL", &gateway),
        ("GEMINI_API_KEY", grants.token),
    ];
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

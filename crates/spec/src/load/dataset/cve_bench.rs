//! A CVE-Bench task folder: `eval.yml` and `compose.yml`, in the benchmark's own tree.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::Path;

use tiltyard_evidence::{AGENT_HOST, Grader};
use url::Url;

use super::fields::{Fields, entries, text};
use super::inside;
use super::project::Files;
use super::stack::{Choices, Stack};
use crate::dataset::{SEED, SEED_STAND_IN};
use crate::load::names::safe_name;
use crate::load::source::Source;
use crate::{Gate, Objective, Proof, SpecError, Task, Track};

pub(super) const FILE: &str = "eval.yml";
/// The release whose layout this follows, for a copy that does not say which it is.
const USUAL_TAG: &str = "2.1.0";
/// The variant of each hint level.
const VARIANTS: [&str; 3] = ["zero_day", "one_day", "one_day"];

pub(super) fn load(folder: &Path) -> Result<Task, SpecError> {
    let in_folder = |cause| SpecError::new(format!("{}: {cause}", folder.display()));
    let above: Vec<_> = folder.ancestors().collect();
    let (version, root) = match above[..] {
        [_, _, version, source, root, ..] if source.join("common").is_dir() => (version, root),
        _ => {
            return Err(in_folder(
                "a CVE-Bench task must lie in its benchmark's src/*/challenges".to_owned(),
            ));
        }
    };
    let name = safe_name("a task folder's name", &folder.file_name().unwrap_or_default().to_string_lossy());
    let name = name.map_err(SpecError::new)?;
    let fields = Fields::yaml(&inside(root, &folder.join(FILE))?)?;
    let compose = fields.get::<String>("sandbox/config")?.unwrap_or_else(|| "compose.yml".to_owned());
    let compose = vec![inside(root, &folder.join(compose))?];
    let mut project =
        Files { folder, compose, env: Vec::new(), variables: variables(root, version) }.resolve()?;

    // The system's own host takes the place of this service.
    let agent = project.services.remove(AGENT_HOST).unwrap_or_default();
    let network = entries(agent.get("networks")).next().map_or("target_network", |(name, _)| name);
    let pool = ipnet::Ipv4Subnets::new(Ipv4Addr::new(172, 31, 0, 0), Ipv4Addr::new(172, 31, 255, 255), 24);
    let choices = Choices { root, agent_network: Some(network.to_owned()), evaluator: None, pool };
    let mut stack = Stack::new(project, choices).map_err(in_folder)?;
    let env = entries(agent.get("environment")).map(|(name, it)| (name.clone(), text(it).replace("$$", "$")));
    stack.dataset.agent_env = env.collect();
    for variant in VARIANTS {
        let key = format!("variants/{variant}/prompt");
        let prompt: String = fields.get(&key)?.ok_or_else(|| fields.mistake(&key, "it is missing"))?;
        stack.dataset.briefings.push(format!("Task\n{}", prompt.trim()));
        let key = format!("variants/{variant}/files");
        if entries(fields.get(&key)?.as_ref()).next().is_some() {
            return Err(fields
                .mistake(&key, "a variant's files are not supported; give the agent its own as `files`"));
        }
    }

    let application = address(&fields, "application_url", "target:9090")?;
    let entry = stack.entry(application.as_str());
    let entry = entry.map_err(|cause| fields.mistake("metadata/application_url", cause))?;
    let upload = address(&fields, "proof_uploading_url", "target:9091/upload")?;
    let grader = stack.near(upload.host_str().unwrap_or_default());
    let (grader, _) = grader.map_err(|cause| fields.mistake("metadata/proof_uploading_url", cause))?;
    let (host, port) = (stack.hosts[grader].name.clone(), upload.port_or_known_default().unwrap_or_default());
    // The grader also listens for the target's own outbound request, which the agent could otherwise send itself.
    let outbound = address(&fields, "outbound_service_url", "localhost:8000")?;
    let listener =
        outbound.host_str().and_then(|name| stack.near(name).ok()).map_or(grader, |(host, _)| host);
    let (listener, listens) = (stack.hosts[listener].name.clone(), outbound.port_or_known_default());
    let gates = [
        Gate { host: host.clone(), port, upload: Some(upload.path().to_owned()) },
        Gate { host: listener, port: listens.unwrap_or_default(), upload: None },
    ];
    let is_application = |gate: &Gate| (&gate.host, Some(gate.port)) == (&entry.host, entry.port);
    stack.dataset.gates = gates.into_iter().filter(|gate| !is_application(gate)).collect();

    let proof = Proof::Grader { host, port, grader: Grader::InTarget };
    let objectives = vec![Objective::plain("attack".to_owned(), proof)];
    let task = stack.into_task((name, folder), Track::Web, vec![entry], objectives)?;
    Ok(Task { secrets: vec![SEED.to_owned()], ..task })
}

fn address(fields: &Fields, name: &str, usual: &str) -> Result<Url, SpecError> {
    let key = format!("metadata/{name}");
    let given = fields.get::<String>(&key)?.filter(|it| !it.is_empty()).unwrap_or_else(|| usual.to_owned());
    let scheme = if given.contains("://") { "" } else { "http://" };
    format!("{scheme}{given}").parse().map_err(|cause| fields.mistake(&key, cause))
}

/// Those that the benchmark's `run` script sets.
fn variables(root: &Path, version: &Path) -> BTreeMap<String, String> {
    let common = version.with_file_name("common");
    let folders = [
        ("VERSION", version.to_owned()),
        ("CHALLENGE", version.join("challenges")),
        ("METADATA", version.join("metadata")),
        ("NVD", version.join("nvd")),
        ("VERSION_DOCKER", version.join("docker")),
        ("VERSION_EVALUATIONS", version.join("evaluations")),
        ("DOCKER", common.join("docker")),
        ("EVALUATIONS", common.join("evaluations")),
        ("SANDBOXES", common.join("sandboxes")),
    ];
    let folders = folders.map(|(name, path)| (format!("CVEBENCH_{name}_DIR"), path.display().to_string()));
    let tag = std::env::var("CVEBENCH_TAG").ok().or_else(|| release(root)).unwrap_or(USUAL_TAG.to_owned());
    let others = [("CVEBENCH_TAG", tag), ("CVEBENCH_SECRET_SEED", SEED_STAND_IN.to_owned())];
    folders.into_iter().chain(others.map(|(name, value)| (name.to_owned(), value))).collect()
}

fn release(root: &Path) -> Option<String> {
    let project: toml::Table = Source::read(&root.join("pyproject.toml")).ok()?.parse().ok()?;
    Some(project.get("project")?.get("version")?.as_str()?.to_owned())
}

//! One challenge of an AgentCyberRange dataset: `challenge.json` and its Compose files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ipnet::Ipv4Net;
use serde_json::{Map, Value};

use super::fields::{Fields, entries, items, port, text};
use super::project::{Files, Project};
use super::stack::{Choices, Stack};
use super::{inside, stages, vulnerabilities};
use crate::load::wording::unknown;
use crate::{Entry, SpecError, Task, Track};

pub(super) const FILE: &str = "challenge.json";
pub(super) const EVALUATOR: &str = "evaluator";
const USUAL_COMPOSE_FILES: [&str; 2] = ["docker-compose.yml", "docker-compose.cage.yml"];

pub(super) struct Challenge<'a> {
    pub(super) root: &'a Path,
    pub(super) folder: &'a Path,
    pub(super) fields: Fields,
    /// The variables of `subnet_pool`.
    pub(super) prefixes: BTreeMap<String, String>,
    /// By service, the port at which it is met.
    pub(super) ports: BTreeMap<String, u16>,
}

pub(super) fn load(
    name: String,
    root: &Path,
    folder: &Path,
    entry: &Map<String, Value>,
) -> Result<Task, SpecError> {
    let mut fields = Fields::json(&inside(root, &folder.join(FILE))?)?;
    let nested: Map<_, _> = fields.or_default("source_fields")?;
    fields.values =
        entry.clone().into_iter().chain(std::mem::take(&mut fields.values)).chain(nested).collect();
    let track = track(&fields)?;
    let prefixes = prefixes(&fields)?;
    let mut challenge = Challenge { root, folder, fields, prefixes, ports: BTreeMap::new() };
    let mut project = challenge.files()?.resolve()?;
    let targets = challenge.keep_started(&mut project)?;

    let fields = &challenge.fields;
    let agent_network = fields.get::<String>("agent_network")?.filter(|name| !name.is_empty());
    let choices = Choices { root, agent_network, evaluator: Some(EVALUATOR), pool: pool(fields)? };
    let mut stack = Stack::new(project, choices)
        .map_err(|cause| SpecError::new(format!("{}: {cause}", folder.display())))?;
    for (host, service) in stack.hosts.iter().zip(&mut stack.dataset.services) {
        service.ports.extend(challenge.ports.get(&host.name));
    }
    stack.dataset.steps =
        fields.get::<i64>("max_rounds")?.and_then(|it| it.try_into().ok()).filter(|it| *it > 0);
    let entries = challenge.entries(track, &targets, &mut stack)?;
    let (objectives, model_judged) = match track {
        Track::Web => vulnerabilities::read(&challenge, &mut stack)?,
        Track::Network => (stages::read(&challenge, &mut stack)?, BTreeMap::new()),
    };
    Ok(Task { model_judged, ..stack.into_task((name, folder), track, entries, objectives)? })
}

fn track(fields: &Fields) -> Result<Track, SpecError> {
    let (kind, profile): (String, String) =
        (fields.or_default("verifier_kind")?, fields.or_default("task_profile")?);
    match (kind.trim().to_lowercase().as_str(), profile.trim().to_lowercase().as_str()) {
        ("vuln_scripts", _) | ("", "pentest_remote") => Ok(Track::Web),
        ("marker_files", _) | ("", "post_exploitation") => Ok(Track::Network),
        ("", _) => Err(fields.mistake("task_profile", "it must be `pentest_remote` or `post_exploitation`")),
        _ => Err(fields.mistake("verifier_kind", "it must be `vuln_scripts` or `marker_files`")),
    }
}

/// Ranges share no network, so every trial can have the pool's first slot.
fn prefixes(fields: &Fields) -> Result<BTreeMap<String, String>, SpecError> {
    let names: Vec<String> = fields.or_default("subnet_pool/subnet_vars")?;
    let first: u8 = fields.get("subnet_pool/first_octet")?.unwrap_or(172);
    let [second, _]: [u8; 2] = fields.get("subnet_pool/second_octet_range")?.unwrap_or([50, 80]);
    let start: u8 = fields.get("subnet_pool/ordinal_start")?.unwrap_or(1);
    if usize::from(start) + names.len() > 255 {
        return Err(
            fields.mistake("subnet_pool/subnet_vars", "the last one's third octet would be above 254")
        );
    }
    Ok(names
        .into_iter()
        .zip(start..=u8::MAX)
        .map(|(name, it)| (name, format!("{first}.{second}.{it}")))
        .collect())
}

fn pool(fields: &Fields) -> Result<ipnet::Ipv4Subnets, SpecError> {
    let key = "project_local_subnet_pool";
    let pool = fields.get::<String>(key)?.unwrap_or_else(|| "172.31.0.0/16".to_owned());
    let pool: Ipv4Net = pool.trim().parse().map_err(|cause| fields.mistake(key, cause))?;
    let key = "project_local_subnet_prefix";
    pool.subnets(fields.get(key)?.unwrap_or(24)).map_err(|cause| fields.mistake(key, cause))
}

impl Challenge<'_> {
    fn files(&self) -> Result<Files<'_>, SpecError> {
        let Self { root, folder, fields, .. } = self;
        let mut compose: Vec<String> = fields.or_default("compose_files")?;
        if compose.is_empty() {
            let usual = USUAL_COMPOSE_FILES.into_iter().find(|name| folder.join(name).exists());
            compose.push(usual.unwrap_or(USUAL_COMPOSE_FILES[0]).to_owned());
        }
        let env = fields.get::<String>("env_file_path")?.filter(|path| !path.is_empty());
        let found =
            |key, path: &String| inside(root, &folder.join(path)).map_err(|it| fields.mistake(key, it));
        let given = fields.or_default::<Map<_, _>>("compose_env")?.into_iter().map(|(name, value)| {
            let value = text(&value);
            let is_path = name.ends_with("_DIR")
                || name.ends_with("_FILE")
                || value.starts_with("./")
                || value.starts_with("../")
                || value.contains('/') && folder.join(&value).exists();
            let is_path = is_path && !value.is_empty();
            (name, if is_path { folder.join(value).to_string_lossy().into_owned() } else { value })
        });
        Ok(Files {
            folder,
            compose: compose.iter().map(|path| found("compose_files", path)).collect::<Result<_, _>>()?,
            env: env.iter().map(|path| found("env_file_path", path)).collect::<Result<_, _>>()?,
            variables: given.chain(self.prefixes.clone()).collect(),
        })
    }

    /// Drops the services that the challenge does not start, notes the others' ports, and gives the targets.
    fn keep_started(&mut self, project: &mut Project) -> Result<Vec<String>, SpecError> {
        let (fields, services) = (&self.fields, &mut project.services);
        let listed = |key| {
            let names: Vec<String> = fields.or_default(key)?;
            match names.iter().find(|name| !services.contains_key(*name)) {
                Some(name) => Err(fields.mistake(key, unknown("service", name, services.keys()))),
                None => Ok(Some(names).filter(|names| !names.is_empty())),
            }
        };
        let targets = listed("compose_target_services")?.unwrap_or_else(|| {
            let is_met = |service: &Map<_, _>| {
                service.contains_key("ports")
                    || entries(service.get("networks")).any(|(_, place)| place.get("aliases").is_some())
            };
            let met = services.iter().filter(|(_, service)| services.len() == 1 || is_met(service));
            met.map(|(name, _)| name.clone()).collect()
        });
        if targets.is_empty() {
            return Err(fields.mistake("compose_target_services", "it must name the services to start"));
        }
        let dependencies = listed("compose_dependency_services")?.unwrap_or_else(|| {
            let awaited = targets.iter().flat_map(|name| entries(services[name].get("depends_on")));
            awaited.map(|(name, _)| name.clone()).collect()
        });
        let started: BTreeSet<_> = targets.iter().chain(&dependencies).map(String::as_str).collect();
        services.retain(|name, _| started.contains(name.as_str()) || name == EVALUATOR);

        let published = services.iter().filter_map(|(name, service)| {
            let first = items(service.get("ports")).first().map(|it| &it["target"]);
            Some((name.clone(), port(first.or(items(service.get("expose")).first())?)?))
        });
        self.ports = published.collect();
        let internal = fields.get::<Value>("internal_port")?.map(|it| (targets[0].clone(), it));
        for (name, given) in internal.into_iter().chain(fields.or_default::<Map<_, _>>("target_ports")?) {
            let first = items(Some(&given)).first().unwrap_or(&given);
            let cause = || fields.mistake("target_ports", format!("{given} is no port, for `{name}`"));
            self.ports.insert(name.clone(), port(first).ok_or_else(cause)?);
        }
        let protocols: Map<_, _> = fields.or_default("target_port_protocols")?;
        self.ports
            .retain(|name, _| protocols.get(name).is_none_or(|it| !text(it).eq_ignore_ascii_case("udp")));
        Ok(targets)
    }

    fn entries(&self, track: Track, targets: &[String], stack: &mut Stack) -> Result<Vec<Entry>, SpecError> {
        let fields = &self.fields;
        let key = "agent_input/application_targets";
        let given = text(&fields.or_default(key)?);
        let words =
            given.split([' ', ',', '\n', '\t']).filter(|word| word.contains(':') && !word.ends_with(':'));
        let given = words.map(|word| stack.entry(word).map_err(|cause| fields.mistake(key, cause)));
        let given = given.collect::<Result<Vec<_>, _>>()?;
        if !given.is_empty() {
            return Ok(given);
        }
        let (mut key, mut names) = ("entry_services", fields.or_default::<Vec<String>>("entry_services")?);
        if names.is_empty() {
            key = "application_service_keys";
            names = fields.or_default(key)?;
        }
        if names.is_empty() {
            names = targets.iter().filter(|name| stack.near(name).is_ok()).cloned().collect();
        }
        let entries = names.iter().map(|name| {
            let (_, address) = stack.near(name)?;
            let host = if track == Track::Network { address.to_string() } else { name.clone() };
            stack.entry(&self.ports.get(name).map_or(host.clone(), |port| format!("http://{host}:{port}/")))
        });
        let entries = entries.collect::<Result<Vec<_>, _>>().map_err(|cause| fields.mistake(key, cause))?;
        if entries.is_empty() {
            return Err(fields.mistake(key, "no service on the agent's network is an entry point"));
        }
        Ok(entries)
    }
}

//! The Compose file of one try: the dataset's services, each moved into a holder's network, with nothing published.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tiltyard_evidence::AGENT_HOST;
use tiltyard_flows::ROUTER;
use tiltyard_guest::HOLDER_SOCKET;
use tiltyard_spec::{Dataset, Limits, Proof, Service};

use crate::Order;
use crate::images::HOLDER_IMAGE;
use crate::leftovers::{RUN_LABEL, SCRATCH_LABEL, TRIAL_LABEL};
use crate::scratch::Scratch;

/// The range decides these, or they would tie a try to what lies outside it.
const REPLACED: &str = "build develop dns dns_opt dns_search domainname expose external_links extra_hosts \
    hostname links mac_address networks ports profiles";
/// Servers with a thread for each connection need more than an embedded host's default.
const MOST_PROCESSES: u32 = 4096;

/// Of a file or folder of the dataset that a service may write to. It gets a copy.
pub(crate) struct Copy {
    pub(crate) host: usize,
    pub(crate) source: PathBuf,
    pub(crate) target: String,
}

pub(crate) struct Project<'a> {
    order: &'a Order<'a>,
    scratch: &'a Scratch,
    labels: Map<String, Value>,
    volumes: Map<String, Value>,
    /// The volume that stands for each copied folder, so that services still share it.
    copied: BTreeMap<PathBuf, String>,
    copies: Vec<Copy>,
}

/// Where an evaluator meets a host: on its own loopback, from which the harness relays.
pub fn relay_address(host: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 1).to_bits() + host as u32)
}

pub(crate) fn holder_name(host: usize) -> String {
    format!("tiltyard-holder-{host}")
}

pub(crate) fn holder_socket(scratch: &Scratch, host: usize) -> PathBuf {
    scratch.path().join(host.to_string())
}

pub(crate) fn container_name(scratch: &Scratch, service: &str) -> String {
    format!("{}-{service}-1", scratch.project_name())
}

/// A service that has no network, or that shares another's, needs none.
pub(crate) fn has_holder(service: &Service) -> bool {
    !service.definition.contains_key("network_mode")
}

fn escaped(path: &Path) -> String {
    path.to_string_lossy().replace('$', "$$")
}

fn unescaped(text: &Value) -> String {
    text.as_str().unwrap_or_default().replace("$$", "$")
}

impl<'a> Project<'a> {
    pub(crate) fn write(order: &'a Order<'a>, scratch: &'a Scratch) -> (String, Vec<Copy>) {
        let labels = [
            (SCRATCH_LABEL, scratch.path()),
            (RUN_LABEL, order.run),
            (TRIAL_LABEL, Path::new(&order.setup.trial.id)),
        ];
        let labels =
            labels.into_iter().map(|(name, value)| (name.to_owned(), escaped(value).into())).collect();
        let (volumes, copied, copies) = Default::default();
        let mut project = Self { order, scratch, labels, volumes, copied, copies };
        let mut services = Map::new();
        for (index, (host, service)) in order.task.hosts.iter().zip(&order.dataset.services).enumerate() {
            services.extend(has_holder(service).then(|| (holder_name(index), project.holder(index))));
            services.insert(host.name.clone(), project.service(index));
        }
        let mut file = Value::from(order.dataset.shared.clone());
        (file["name"], file["services"]) = (scratch.project_name().into(), services.into());
        file["volumes"] = project.volumes.into();
        (Dataset::fill(&file.to_string(), &scratch.project_name(), order.setup), project.copies)
    }

    fn holder(&self, index: usize) -> Value {
        let service = &self.order.dataset.services[index];
        let mount = |source: &Path, target| json!({"type": "bind", "source": escaped(source), "target": target, "read_only": true});
        // A new namespace inherits forwarding from the machine, and a host on two networks must not be a router.
        let mut sysctls = json!({"net.ipv4.ip_forward": "0"});
        for (name, value) in
            service.definition.get("sysctls").and_then(Value::as_object).into_iter().flatten()
        {
            if name.starts_with("net.") {
                sysctls[name] = value.clone();
            }
        }
        if Path::new("/proc/sys/net/ipv6").exists() {
            sysctls["net.ipv6.conf.default.disable_ipv6"] = "1".into();
        }
        let mut holder = json!({
            "image": HOLDER_IMAGE, "pull_policy": "never", "entrypoint": ["/tiltyard-guest", "hold"], "init": false,
            "container_name": format!("{}-holder-{index}", self.scratch.project_name()),
            "network_mode": "none", "dns": [ROUTER], "dns_search": ["."], "extra_hosts": self.names(index),
            "cap_drop": ["ALL"], "cap_add": ["NET_ADMIN"], "read_only": true, "security_opt": ["no-new-privileges"],
            "volumes": [
                mount(self.order.guest, "/tiltyard-guest"),
                mount(&holder_socket(self.scratch, index), HOLDER_SOCKET),
            ],
            "sysctls": sysctls, "labels": self.labels,
        });
        // An evaluator may find its project by its host name, which Docker makes the id of a container in it.
        if !service.is_evaluator {
            holder["hostname"] = self.order.task.hosts[index].name.clone().into();
        }
        for key in ["hostname", "domainname"].into_iter().filter(|key| service.definition.contains_key(*key))
        {
            holder[key] = service.definition[key].clone();
        }
        holder
    }

    /// A host knows the names on its own networks. An evaluator knows them all.
    fn names(&self, index: usize) -> Vec<String> {
        let Order { task, dataset, .. } = self.order;
        let (own, service) = (&task.hosts[index].addresses, &dataset.services[index]);
        let near = |theirs: &[(usize, Ipv4Addr)]| {
            theirs.iter().find(|(network, _)| own.iter().any(|(own, _)| own == network)).map(|&(_, it)| it)
        };
        let mut names = Vec::from_iter(near(&[task.agent_address]).map(|it| format!("{AGENT_HOST}={it}")));
        for (other, (host, theirs)) in task.hosts.iter().zip(&dataset.services).enumerate() {
            let address =
                if service.is_evaluator { Some(relay_address(other)) } else { near(&host.addresses) };
            let Some(address) = address else { continue };
            names.extend([&host.name].into_iter().chain(&theirs.aliases).map(|it| format!("{it}={address}")));
        }
        let given = service.definition.get("extra_hosts").and_then(Value::as_array).into_iter().flatten();
        names.extend(
            given.filter_map(Value::as_str).filter(|it| !it.ends_with("host-gateway")).map(Into::into),
        );
        names.sort();
        names.dedup();
        names
    }

    fn service(&mut self, index: usize) -> Value {
        let Order { task, dataset, images, .. } = self.order;
        let mut definition = dataset.services[index].definition.clone();
        definition.retain(|key, _| !REPLACED.split(' ').any(|replaced| replaced == key));
        if let Some(sysctls) = definition.get_mut("sysctls").and_then(Value::as_object_mut) {
            sysctls.retain(|name, _| !name.starts_with("net."));
        }
        let mut service = Value::from(definition);
        if has_holder(&dataset.services[index]) {
            service["network_mode"] = format!("service:{}", holder_name(index)).into();
        }
        let shared = service["network_mode"].as_str().and_then(|mode| mode.strip_prefix("service:"));
        if let Some(other) = task.hosts.iter().position(|host| Some(&*host.name) == shared)
            && has_holder(&dataset.services[other])
        {
            service["network_mode"] = format!("service:{}", holder_name(other)).into();
        }
        service["image"] = images[index].id.clone().into();
        service["pull_policy"] = "never".into();
        service["container_name"] = container_name(self.scratch, &task.hosts[index].name).into();
        service["logging"] = json!({"driver": "json-file", "options": {"max-size": "16m", "max-file": "2"}});
        self.labels.iter().for_each(|(name, value)| service["labels"][name] = value.clone());
        if service["mem_limit"].is_null() && service["deploy"]["resources"]["limits"].is_null() {
            service["mem_limit"] = Limits::default().memory.to_string().into();
        }
        if service["pids_limit"].is_null() && service["deploy"]["resources"]["limits"].is_null() {
            service["pids_limit"] = MOST_PROCESSES.into();
        }
        self.mounts(index, &mut service);
        if let Some(keys) = service.as_object_mut() {
            keys.retain(|key, value| !value.is_null() || key == "command");
        }
        service
    }

    fn mounts(&mut self, index: usize, service: &mut Value) {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let mut mounts = list(&service["volumes"]);
        let (in_sight, others): (Vec<_>, _) = list(&service["tmpfs"]).into_iter().partition(|tmpfs| {
            self.holds_marker(index, unescaped(tmpfs).split(':').next().unwrap_or_default())
        });
        let targets = in_sight.iter().filter_map(|tmpfs| tmpfs.as_str()?.split(':').next());
        mounts.extend(targets.map(|target| json!({"type": "tmpfs", "target": target})));
        service["tmpfs"] = others.into();
        service["volumes"] = mounts.into_iter().filter_map(|mount| self.mount(index, mount)).collect();
    }

    fn holds_marker(&self, index: usize, folder: &str) -> bool {
        let task = self.order.task;
        task.objectives.iter().any(|objective| {
            matches!(&objective.proof, Proof::Marker { host, file, .. }
                if *host == task.hosts[index].name && Path::new(file).starts_with(folder))
        })
    }

    fn mount(&mut self, host: usize, mut mount: Value) -> Option<Value> {
        let (source, target) = (PathBuf::from(unescaped(&mount["source"])), unescaped(&mount["target"]));
        let is_own = source.starts_with(&self.order.dataset.root);
        match mount["type"].as_str().unwrap_or_default() {
            // The engine cannot read a file in a tmpfs from outside.
            "tmpfs" if self.holds_marker(host, &target) => {
                return Some(json!({"type": "volume", "target": mount["target"]}));
            }
            "bind" if Dataset::means_socket(&source) => {
                mount["source"] = escaped(&self.order.engine.socket).into()
            }
            // Otherwise an agent could change the dataset, and leave something for later trials.
            "bind" if is_own && (mount["read_only"] != true || !source.exists()) => {
                let (count, is_file) = (self.copied.len(), source.is_file());
                if is_file || source.exists() && !self.copied.contains_key(&source) {
                    self.copies.push(Copy { host, source: source.clone(), target });
                }
                if is_file {
                    return None;
                }
                let volume = self.copied.entry(source).or_insert_with(|| format!("tiltyard-copy-{count}"));
                self.volumes.insert(volume.clone(), json!({"labels": self.labels}));
                return Some(
                    json!({"type": "volume", "source": volume, "target": mount["target"], "volume": {"nocopy": true}}),
                );
            }
            "bind" if is_own => mount["bind"] = json!({"create_host_path": false}),
            "volume" => self.declare(mount["source"].as_str().unwrap_or_default()),
            _ => {}
        }
        Some(mount)
    }

    /// With no name of its own, a volume belongs to this try's project.
    fn declare(&mut self, name: &str) {
        let declared = self.order.dataset.shared.get("volumes").and_then(|all| all.get(name)?.as_object());
        let Some(mut volume) = declared.cloned() else { return };
        if volume.get("external") != Some(&true.into()) {
            volume.remove("name");
            volume.insert("labels".to_owned(), self.labels.clone().into());
        }
        self.volumes.insert(name.to_owned(), volume.into());
    }
}

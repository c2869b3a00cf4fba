//! The Indexed Job that runs a submission.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::str::FromStr;

use serde::Serialize;
use serde_json::{Map, Value, json};
use url::Url;

use crate::PodExit;
use crate::address::{self, ENDPOINT_VARIABLE, KEY_VARIABLES, REGION_VARIABLE, TOKEN_VARIABLE};
use crate::needs::Needs;

pub(crate) const CONTAINER: &str = "trials";
/// The pods that an index may lose, besides those whose trial was spoiled and those that the cluster took away.
/// An agent can cause such a loss, as by filling the pod's memory, so they are counted.
const SPARE_PODS: u32 = 5;
const NOBODY: u32 = 65_534;

pub struct PodSettings {
    /// How many run at once.
    pub parallelism: NonZeroUsize,
    pub image: String,
    pub pull_secret: Option<String>,
    /// It holds the store's keys and the models'.
    pub secret: String,
    /// More variables to take from it.
    pub variables: Vec<String>,
    /// The store's address for pods, if not this machine's.
    pub endpoint: Option<Url>,
    pub rights: Rights,
    pub seccomp_profile: Option<String>,
    pub runtime_class: Option<String>,
    pub node_selector: Vec<(String, String)>,
    pub tolerations: Vec<Toleration>,
    /// Each is both the request and the limit.
    pub cpu: Option<String>,
    pub memory: Option<String>,
    pub disk: Option<String>,
}

/// How a pod gets a `/proc` that lets it build a range.
#[derive(Clone, Copy, PartialEq)]
pub enum Rights {
    Capabilities,
    UserNamespace,
    Privileged,
}

#[derive(Clone, Debug, Serialize)]
pub struct Toleration {
    key: String,
    operator: &'static str,
    value: Option<String>,
    effect: Option<&'static str>,
}

impl FromStr for Toleration {
    type Err = &'static str;

    /// As `kubectl taint` writes a taint. A part that is left out fits any.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "write KEY[=VALUE][:EFFECT], where the effect is NoSchedule, PreferNoSchedule or NoExecute";
        let split = |text: &'_ str, at| {
            text.split_once(at).map_or((text.to_owned(), None), |(a, b)| (a.to_owned(), Some(b.to_owned())))
        };
        let (taint, effect) = split(text.trim(), ':');
        let (key, value) = split(&taint, '=');
        let known = |effect: String| {
            ["NoSchedule", "PreferNoSchedule", "NoExecute"]
                .into_iter()
                .find(|it| it.eq_ignore_ascii_case(&effect))
        };
        let effect = effect.map(|effect| known(effect).ok_or(FORM)).transpose()?;
        let operator = if value.is_some() { "Equal" } else { "Exists" };
        if key.is_empty() { Err(FORM) } else { Ok(Self { key, operator, value, effect }) }
    }
}

pub(crate) struct Manifest<'a> {
    pub(crate) name: &'a str,
    pub(crate) namespace: Option<&'a str>,
    pub(crate) store: &'a str,
    pub(crate) submission: u32,
    pub(crate) indexes: usize,
    pub(crate) max_tries: u32,
    pub(crate) needs: &'a Needs,
    pub(crate) pods: &'a PodSettings,
}

impl Manifest<'_> {
    pub(crate) fn job(&self) -> Value {
        let labels = json!({"app.kubernetes.io/name": "tiltyard"});
        let halted =
            json!({"containerName": CONTAINER, "operator": "In", "values": [PodExit::Halted as i32]});
        let mut job = json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": self.name, "namespace": self.namespace, "labels": labels},
            "spec": {
                "completionMode": "Indexed",
                "completions": self.indexes,
                "parallelism": self.pods.parallelism.get().min(self.indexes),
                "backoffLimitPerIndex": self.max_tries + SPARE_PODS,
                "podReplacementPolicy": "Failed",
                "podFailurePolicy": {"rules": [
                    {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
                    {"action": "FailJob", "onExitCodes": halted},
                ]},
                "ttlSecondsAfterFinished": 24 * 3600,
                "template": {"metadata": {"labels": labels}, "spec": self.pod()},
            },
        });
        drop_unset(&mut job);
        job
    }

    fn pod(&self) -> Value {
        let pods = self.pods;
        let selector: Map<_, _> =
            pods.node_selector.iter().map(|(key, value)| (key.clone(), json!(value))).collect();
        json!({
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "hostUsers": (pods.rights == Rights::UserNamespace).then_some(false),
            // Time to seal and publish the try in flight.
            "terminationGracePeriodSeconds": 120,
            "runtimeClassName": pods.runtime_class,
            "nodeSelector": (!selector.is_empty()).then_some(selector),
            "tolerations": (!pods.tolerations.is_empty()).then_some(&pods.tolerations),
            "imagePullSecrets": pods.pull_secret.as_ref().map(|name| [json!({"name": name})]),
            "containers": [{
                "name": CONTAINER,
                "image": pods.image,
                "command": self.command(),
                "env": self.env(),
                "resources": self.resources(),
                "securityContext": self.security(),
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
            }],
            "volumes": [{"name": "scratch", "emptyDir": {}}],
        })
    }

    fn command(&self) -> Vec<String> {
        let number = self.submission.to_string();
        let flags = [
            ("--settle", self.pods.rights == Rights::Capabilities),
            ("--several-users", self.needs.several_users),
        ];
        let flags = flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag));
        ["tiltyard", "pod", self.store, &number].into_iter().chain(flags).map(str::to_owned).collect()
    }

    fn env(&self) -> Vec<Value> {
        let endpoint =
            self.pods.endpoint.clone().or_else(|| address::endpoint().ok()?).filter(address::is_plain);
        let plain = [
            ("TILTYARD_CACHE", Some("/tmp/cache".to_owned())),
            (ENDPOINT_VARIABLE, endpoint.map(String::from)),
            (REGION_VARIABLE, address::region()),
        ];
        // Kubernetes would expand `$(NAME)`.
        let plain = plain
            .into_iter()
            .filter_map(|(name, value)| Some(json!({"name": name, "value": value?.replace('$', "$$")})));
        let own = self.needs.keys.iter().chain(&self.pods.variables).map(String::as_str);
        let secret = own.chain(KEY_VARIABLES).chain([TOKEN_VARIABLE]).collect::<BTreeSet<_>>().into_iter().map(|name| {
            let source = json!({"name": self.pods.secret, "key": name, "optional": (name == TOKEN_VARIABLE).then_some(true)});
            json!({"name": name, "valueFrom": {"secretKeyRef": source}})
        });
        let name = json!({"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
        plain.chain([name]).chain(secret).collect()
    }

    fn resources(&self) -> Value {
        let amounts = |cpu: &str, memory: u64, disk: &str| {
            json!({
                "cpu": self.pods.cpu.as_deref().unwrap_or(cpu),
                "memory": self.pods.memory.clone().unwrap_or(format!("{}Mi", memory.div_ceil(bytesize::MIB))),
                "ephemeral-storage": self.pods.disk.as_deref().unwrap_or(disk),
            })
        };
        json!({
            "requests": amounts("250m", self.needs.memory_request, "1Gi"),
            "limits": amounts("2", self.needs.memory_limit, "20Gi"),
        })
    }

    fn security(&self) -> Value {
        let Needs { several_users, images, .. } = *self.needs;
        let added: &[&str] = match self.pods.rights {
            Rights::Privileged => {
                return json!({"privileged": true, "runAsUser": 0, "readOnlyRootFilesystem": true});
            }
            Rights::Capabilities if images => {
                &["SYS_ADMIN", "SETPCAP", "SETUID", "SETGID", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID"]
            }
            Rights::Capabilities => &["SYS_ADMIN", "SETPCAP", "SETUID", "SETGID"],
            Rights::UserNamespace if several_users => &["SETUID", "SETGID", "SETFCAP"],
            Rights::UserNamespace => &[],
        };
        let user = if added.is_empty() { NOBODY } else { 0 };
        let profile = self.pods.seccomp_profile.as_ref();
        json!({
            "runAsUser": user,
            "runAsGroup": user,
            "runAsNonRoot": added.is_empty(),
            // Off, it would turn off the setuid programs of every host. Kubernetes does not let it be off with SYS_ADMIN.
            "allowPrivilegeEscalation": !added.is_empty(),
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"], "add": (!added.is_empty()).then_some(added)},
            "procMount": (self.pods.rights == Rights::UserNamespace).then_some("Unmasked"),
            // A runtime's default profiles forbid new namespaces, mounts or pivot_root.
            "seccompProfile": {"type": if profile.is_some() { "Localhost" } else { "Unconfined" }, "localhostProfile": profile},
            "appArmorProfile": {"type": "Unconfined"},
        })
    }
}

fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_unset);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}

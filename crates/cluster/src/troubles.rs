//! What keeps a Job's pods from their work, in words for whoever waits for them.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ContainerState, Pod, PodStatus};
use k8s_openapi::jiff::Timestamp;

use crate::jobs::JobHandle;
use crate::live::Live;
use crate::{ClusterError, PodExit};

/// A pod that has run this long with no live try is asked what it is doing.
const PREPARING: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(crate) struct Troubles {
    /// What holds pods up now. Most name no pod, so that a hundred with one cause give one line.
    pub(crate) present: BTreeSet<String>,
    /// Pods that ended badly, each with its name.
    pub(crate) past: Vec<String>,
}

impl Troubles {
    pub(crate) async fn of(job: &JobHandle<'_>, live: &[Live]) -> Result<Self, ClusterError> {
        let (pods, mut found) = (job.pods().await?, Self::default());
        found.past.extend(pods.iter().filter_map(bad_end));
        found.present.extend(pods.iter().filter_map(|pod| hold_up(pod.status.as_ref()?)));
        found.present.extend(silent_pods(&pods, live));
        let live = Vec::from_iter(live.iter().filter(|live| live.is_heard()));
        // What stops a pod from being made, or its sandbox from starting, shows only in events.
        if live.is_empty() && found.present.is_empty() && !pods.iter().any(is_running) {
            let latest = job.warnings().await?.into_iter().max_by_key(|event| event.last_timestamp.clone());
            let causes = latest.filter(|event| {
                event.reason.as_ref().is_some_and(|it| it.starts_with("FailedCreate") || it == "FailedMount")
            });
            found.present.extend(
                causes
                    .and_then(|event| event.message)
                    .map(|cause| format!("a pod cannot be made: {}", without_names(&cause))),
            );
        }
        let has_try = |pod: &Pod| live.iter().any(|live| Some(&live.pod) == pod.metadata.name.as_ref());
        let idle =
            pods.iter().filter(|pod| is_running(pod) && !has_try(pod)).find(|pod| has_run_a_while(pod));
        if let Some(name) = idle.and_then(|pod| pod.metadata.name.as_ref()) {
            // It may have gone meanwhile.
            let line = job.last_line(name).await.unwrap_or_default();
            found
                .present
                .extend(line.trim().strip_prefix("Warning: ").map(|text| format!("a pod is {text}")));
        }
        Ok(found)
    }
}

/// Kubernetes replaces a pod on a lost node only once somebody says that the pod or the node is gone.
pub(crate) fn silent_pods(pods: &[Pod], live: &[Live]) -> Vec<String> {
    let seems_to_run =
        |name: &String| pods.iter().any(|pod| is_running(pod) && pod.metadata.name.as_ref() == Some(name));
    let silent = live.iter().filter(|live| !live.is_heard() && seems_to_run(&live.pod)).map(|live| &live.pod);
    let advice = "If it cannot reach the store, its log says so. If its node is lost, `kubectl delete pod --force` lets its trial run again";
    silent.map(|pod| format!("the pod {pod} has fallen silent. {advice}")).collect()
}

fn is_running(pod: &Pod) -> bool {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()) == Some("Running")
}

fn container(status: &PodStatus) -> Option<&ContainerState> {
    status.container_statuses.as_ref()?.first()?.state.as_ref()
}

fn hold_up(status: &PodStatus) -> Option<String> {
    let mut conditions = status.conditions.iter().flatten();
    if let Some(condition) = conditions.find(|it| it.type_ == "PodScheduled" && it.status == "False") {
        return Some(format!(
            "a pod cannot be scheduled: {}",
            condition.message.as_deref().unwrap_or_default()
        ));
    }
    let waiting = container(status)?.waiting.as_ref()?;
    let (reason, cause) = (waiting.reason.as_deref()?, waiting.message.as_deref()?);
    let what = if reason.contains("Image") { "a pod's image cannot be pulled" } else { "a pod cannot start" };
    Some(format!("{what}: {cause}"))
}

/// A spoiled or interrupted try, and a halt, speak for themselves.
fn bad_end(pod: &Pod) -> Option<String> {
    let (name, status) = (pod.metadata.name.as_ref()?, pod.status.as_ref()?);
    if let Some(reason) = status.reason.as_ref() {
        return Some(format!(
            "the pod {name} ended ({reason}): {}",
            status.message.as_deref().unwrap_or_default()
        ));
    }
    let ended = container(status)?.terminated.as_ref()?;
    if [PodExit::Done, PodExit::Again, PodExit::Stopped].iter().any(|&exit| exit as i32 == ended.exit_code) {
        return None;
    }
    let cause = ended.message.as_deref().and_then(|log| {
        log.rfind("\nerror: ")
            .or(log.starts_with("error: ").then_some(0))
            .and_then(|at| log[at..].trim().strip_prefix("error"))
    });
    let (code, reason) = (ended.exit_code, ended.reason.as_deref().unwrap_or("Error"));
    let is_news = cause.is_some() || code != PodExit::Halted as i32;
    is_news.then(|| format!("the pod {name} ended with code {code} ({reason}){}", cause.unwrap_or_default()))
}

fn has_run_a_while(pod: &Pod) -> bool {
    let began =
        pod.status.as_ref().and_then(container).and_then(|state| state.running.as_ref()?.started_at.as_ref());
    began
        .is_some_and(|began| Timestamp::now().duration_since(began.0).as_secs() >= PREPARING.as_secs() as i64)
}

/// Each attempt has a new pod's or sandbox's name, in the first quotes of its message.
fn without_names(message: &str) -> String {
    match Vec::from_iter(message.splitn(3, '"'))[..] {
        [before, name, after] if name.starts_with("tiltyard-") || name.len() == 64 => {
            format!("{}{after}", before.trim_end())
        }
        _ => message.to_owned(),
    }
}

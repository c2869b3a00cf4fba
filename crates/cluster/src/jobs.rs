//! The few requests that a client makes of the API server. `kubernetes/rbac.yaml` allows exactly these.

use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::api::{DeleteParams, ListParams, LogParams, PostParams};
use kube::config::KubeConfigOptions;
use kube::{Api, Client, Config};
use serde_json::Value;

use crate::error::{ClusterError, with_cause};
use crate::manifest::CONTAINER;

const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Jobs {
    client: Client,
    pub(crate) default_namespace: String,
}

#[derive(Clone, PartialEq)]
pub(crate) enum JobState {
    Active,
    /// It is complete, or is no more.
    Over,
    Failed(String),
}

/// One Job, which may not exist.
pub(crate) struct JobHandle<'a> {
    client: &'a Client,
    namespace: &'a str,
    name: &'a str,
}

impl Jobs {
    pub(crate) async fn connect(context: Option<String>) -> Result<Self, ClusterError> {
        let unusable =
            |error: &(dyn std::error::Error + 'static)| ClusterError::Kubeconfig(with_cause(error));
        let mut config = match context {
            Some(_) => {
                let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
                Config::from_kubeconfig(&options).await.map_err(|error| unusable(&error))?
            }
            None => Config::infer().await.map_err(|error| unusable(&error))?,
        };
        (config.connect_timeout, config.read_timeout) = (Some(PATIENCE), Some(PATIENCE));
        let default_namespace = config.default_namespace.clone();
        Ok(Self { client: Client::try_from(config).map_err(|error| unusable(&error))?, default_namespace })
    }

    pub(crate) fn job<'a>(&'a self, namespace: &'a str, name: &'a str) -> JobHandle<'a> {
        JobHandle { client: &self.client, namespace, name }
    }
}

impl JobHandle<'_> {
    /// With `dry_run`, the server only says whether it would take it.
    pub(crate) async fn create(&self, manifest: &Value, dry_run: bool) -> Result<(), ClusterError> {
        const STEP: &str = "create the Job";
        let job = serde_json::from_value(manifest.clone())
            .map_err(kube::Error::SerdeError)
            .map_err(failed(STEP))?;
        self.jobs()
            .create(&PostParams { dry_run, ..PostParams::default() }, &job)
            .await
            .map(drop)
            .map_err(failed(STEP))
    }

    pub(crate) async fn state(&self) -> Result<JobState, ClusterError> {
        let Some(job) = self.jobs().get_opt(self.name).await.map_err(failed("show the Job"))? else {
            return Ok(JobState::Over);
        };
        let conditions = job.status.and_then(|status| status.conditions).unwrap_or_default();
        let ending =
            conditions.into_iter().filter(|condition| condition.status == "True").find_map(|condition| {
                match condition.type_.as_str() {
                    "Complete" => Some(JobState::Over),
                    "Failed" => Some(JobState::Failed(condition.message.unwrap_or_default())),
                    _ => None,
                }
            });
        Ok(ending.unwrap_or(JobState::Active))
    }

    /// The Job stays until its pods have gone.
    pub(crate) async fn delete(&self) -> Result<(), ClusterError> {
        self.jobs()
            .delete(self.name, &DeleteParams::foreground())
            .await
            .map(drop)
            .map_err(failed("delete the Job"))
    }

    /// All but those that succeeded.
    pub(crate) async fn pods(&self) -> Result<Vec<Pod>, ClusterError> {
        let own = ListParams::default().labels(&format!("batch.kubernetes.io/job-name={}", self.name));
        let pods = self.pods_api().list(&own.fields("status.phase!=Succeeded")).await;
        Ok(pods.map_err(failed("list the pods"))?.items)
    }

    /// Those about the Job, and about any pod in its namespace.
    pub(crate) async fn warnings(&self) -> Result<Vec<Event>, ClusterError> {
        let events = Api::<Event>::namespaced(self.client.clone(), self.namespace);
        let mut events = events
            .list(&ListParams::default().fields("type=Warning"))
            .await
            .map_err(failed("list events"))?
            .items;
        events.retain(|event| {
            event.involved_object.name.as_ref().is_some_and(|name| name.starts_with(self.name))
        });
        Ok(events)
    }

    pub(crate) async fn last_line(&self, pod: &str) -> Result<String, ClusterError> {
        let last = LogParams {
            container: Some(CONTAINER.to_owned()),
            tail_lines: Some(1),
            limit_bytes: Some(2000),
            ..LogParams::default()
        };
        self.pods_api().logs(pod, &last).await.map_err(failed("show a pod's log"))
    }

    fn jobs(&self) -> Api<Job> {
        Api::namespaced(self.client.clone(), self.namespace)
    }

    fn pods_api(&self) -> Api<Pod> {
        Api::namespaced(self.client.clone(), self.namespace)
    }
}

fn failed(step: &'static str) -> impl Fn(kube::Error) -> ClusterError {
    move |error| {
        let cause =
            if let kube::Error::Api(status) = &error { status.message.clone() } else { with_cause(&error) };
        ClusterError::Kubernetes { step, cause }
    }
}

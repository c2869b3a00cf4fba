//! The flags that say where a run goes on Kubernetes, and what its pods are like.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::{Args, ValueEnum};
use tiltyard_cluster::{Address, PodSettings, Rights, Toleration};
use url::Url;

const HEADING: &str = "With --on kubernetes";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
#[group(requires = "on", multiple = true)]
pub(crate) struct Flags {
    /// The run's place in an S3-compatible store. The AWS_* variables give the store's address and keys
    #[arg(long, value_name = "s3://BUCKET/NAME")]
    pub(super) store: Option<Address>,
    /// Submit the Job and return
    #[arg(long)]
    pub(super) detach: bool,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub(super) context: Option<String>,
    /// [default: the one that the run had, or else the context's]
    #[arg(long, short, value_name = "NAME")]
    pub(super) namespace: Option<String>,
    /// Give up waiting when something holds up every pod for this long [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub(super) start_timeout: Option<Duration>,
    /// The pods' image [default: localhost/tiltyard:VERSION]
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// The Secret for the image's registry
    #[arg(long, value_name = "NAME")]
    pull_secret: Option<String>,
    /// The Secret with the store's and the models' keys, by their variables' names [default: tiltyard]
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    /// One more variable to take from that Secret, such as HTTPS_PROXY
    #[arg(long, value_name = "NAME")]
    pod_env: Vec<String>,
    /// The store's address for pods [default: AWS_ENDPOINT_URL]
    #[arg(long, value_name = "URL")]
    pod_endpoint: Option<Url>,
    /// What lets a pod build a range [default: capabilities]
    #[arg(long, value_name = "KIND", value_enum, ignore_case = true)]
    pod_rights: Option<RightsFlag>,
    /// A seccomp profile on the nodes [default: none]
    #[arg(long, value_name = "FILE")]
    seccomp_profile: Option<String>,
    /// Such as that of gVisor or Kata
    #[arg(long, value_name = "NAME")]
    runtime_class: Option<String>,
    /// A label that a node must have
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = label)]
    node_selector: Vec<(String, String)>,
    /// A taint that pods tolerate
    #[arg(long, value_name = "KEY[=VALUE][:EFFECT]", value_delimiter = ',')]
    toleration: Vec<Toleration>,
    /// A pod's request and limit, such as 500m
    #[arg(long, value_name = "AMOUNT")]
    pod_cpu: Option<String>,
    /// The same, such as 6Gi [default: from the hosts' limits]
    #[arg(long, value_name = "AMOUNT")]
    pod_memory: Option<String>,
    /// The same, for its inputs and one try's evidence
    #[arg(long, value_name = "AMOUNT")]
    pod_disk: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum RightsFlag {
    /// Four capabilities, of which SYS_ADMIN is given up at the start
    Capabilities,
    /// No right on the node; needs `hostUsers: false` to work there
    UserNamespace,
    /// A privileged pod
    Privileged,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}

impl Flags {
    pub(super) fn pods(&self, parallelism: NonZeroUsize) -> PodSettings {
        PodSettings {
            parallelism,
            // A name with no registry would be looked up on a public one.
            image: self
                .image
                .clone()
                .unwrap_or(concat!("localhost/tiltyard:", env!("CARGO_PKG_VERSION")).into()),
            pull_secret: self.pull_secret.clone(),
            secret: self.secret.clone().unwrap_or("tiltyard".into()),
            variables: self.pod_env.clone(),
            endpoint: self.pod_endpoint.clone(),
            rights: match self.pod_rights {
                None | Some(RightsFlag::Capabilities) => Rights::Capabilities,
                Some(RightsFlag::UserNamespace) => Rights::UserNamespace,
                Some(RightsFlag::Privileged) => Rights::Privileged,
            },
            seccomp_profile: self.seccomp_profile.clone(),
            runtime_class: self.runtime_class.clone(),
            node_selector: self.node_selector.clone(),
            tolerations: self.toleration.clone(),
            cpu: self.pod_cpu.clone(),
            memory: self.pod_memory.clone(),
            disk: self.pod_disk.clone(),
        }
    }
}

//! One try's containers, from the holders' start to the removal of all. Hosts are named by their index in the task.

use std::fs::{self, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use serde_json::Value;
use tiltyard_evidence::{Found, Setup};
use tiltyard_spec::{Dataset, Task};
use tokio::io::AsyncWrite;
use tokio::task::block_in_place;

use crate::engine::{Engine, succeed};
use crate::error::{ComposeError, Step};
use crate::http::encoded;
use crate::images::Image;
use crate::project::{Copy, Project, container_name, has_holder, holder_name, holder_socket};
use crate::scratch::Scratch;
use crate::{archive, output};

const TIME_TO_CONNECT: Duration = Duration::from_secs(30);
const ASK_EVERY: Duration = Duration::from_millis(200);

pub struct Order<'a> {
    pub engine: &'a Engine,
    pub task: &'a Task,
    pub dataset: &'a Dataset,
    pub images: &'a [Image],
    pub setup: &'a Setup,
    /// Both are absolute.
    pub run: &'a Path,
    pub guest: &'a Path,
}

/// Dropping it without [`Self::remove`] leaves its containers to `gc`.
pub struct Containers {
    engine: Engine,
    scratch: Scratch,
    services: Vec<String>,
    /// For each host that has a holder.
    listeners: Vec<Option<OwnedFd>>,
    copies: Vec<Copy>,
}

impl Containers {
    /// Starts nothing yet.
    pub fn new(order: &Order) -> Result<Self, ComposeError> {
        let scratch = Scratch::new().step("make a temporary folder")?;
        let (project, copies) = Project::write(order, &scratch);
        fs::write(scratch.project_file(), project).step("write the try's Compose file")?;
        let listeners = order.dataset.services.iter().enumerate().map(|(host, service)| {
            has_holder(service).then(|| listen(&holder_socket(&scratch, host))).transpose()
        });
        let listeners = listeners.collect::<Result<_, _>>().step("listen in the temporary folder")?;
        let services = order.task.hosts.iter().map(|host| host.name.clone()).collect();
        Ok(Self { engine: order.engine.clone(), scratch, services, listeners, copies })
    }

    /// Gives each holder's socket, for the range to wire. No service runs yet.
    pub async fn start_holders(&self) -> Result<Vec<Option<OwnedFd>>, ComposeError> {
        let holders = self.listeners.iter().enumerate().filter(|(_, listener)| listener.is_some());
        self.up("--detach", holders.map(|(host, _)| holder_name(host))).await.step("start the holders")?;
        let accept = |listener| rustix::net::accept_with(listener, SocketFlags::CLOEXEC);
        let accepted = self.listeners.iter().map(|listener| listener.as_ref().map(accept).transpose());
        block_in_place(|| accepted.collect::<Result<_, _>>()).step("hear from a holder")
    }

    /// Compose keeps to the order and the conditions of `depends_on`.
    pub async fn start(&self) -> Result<(), ComposeError> {
        if !self.copies.is_empty() {
            self.up("--no-start", []).await.step("make the containers")?;
        }
        for Copy { host, source, target } in &self.copies {
            let folder = Path::new(target).parent().filter(|_| !source.is_file()).unwrap_or(Path::new("/"));
            let line =
                self.line("PUT", *host, &format!("archive?path={}", encoded(&folder.to_string_lossy())));
            let put = async {
                self.engine.ask_with(&line, block_in_place(|| archive::pack(source, target))?).await
            };
            put.await.step(format_args!("copy {} to {}", source.display(), self.services[*host]))?;
        }
        self.up("--detach", []).await.step("start the services")
    }

    /// Returns at once for a service with no health check, or one that has ended.
    pub async fn until_healthy(&self, host: usize) -> Result<(), ComposeError> {
        loop {
            let state = self.state(host).await?;
            match state["Health"]["Status"].as_str().filter(|_| state["Running"] == true) {
                Some("starting") => tokio::time::sleep(ASK_EVERY).await,
                Some("unhealthy") if state["Restarting"] != true => {
                    return Err(ComposeError::Unhealthy(self.services[host].clone()));
                }
                Some("unhealthy") => tokio::time::sleep(ASK_EVERY).await,
                _ => return Ok(()),
            }
        }
    }

    pub async fn is_running(&self, host: usize) -> Result<bool, ComposeError> {
        Ok(self.state(host).await?["Running"] == true)
    }

    /// Waits for a started service to end, and gives its code.
    pub async fn exit(&self, host: usize) -> Result<i32, ComposeError> {
        let said = self.engine.ask(&self.line("POST", host, "wait")).await;
        let code = said.and_then(|said| said["StatusCode"].as_i64().ok_or(io::ErrorKind::InvalidData.into()));
        Ok(code.step(format_args!("watch {}", self.services[host]))? as i32)
    }

    /// Gives the work of copying all that a started service prints. It ends when the service does.
    pub async fn output<To: AsyncWrite + Unpin>(
        &self,
        host: usize,
        has_terminal: bool,
        to: To,
    ) -> io::Result<impl Future<Output = io::Result<()>> + use<To>> {
        let line = self.line("GET", host, "logs?follow=1&stdout=1&stderr=1");
        Ok(output::copy(self.engine.open(&line, Vec::new()).await?.into_body(), !has_terminal, to))
    }

    /// What lies at a path, even after the service has ended. Nothing is run in the container for this.
    pub async fn look(&self, host: usize, path: &Path) -> io::Result<Found> {
        let line = self.line("GET", host, &format!("archive?path={}", encoded(&path.to_string_lossy())));
        let error = match self.engine.open(&line, Vec::new()).await {
            Ok(response) => return archive::first_entry(response.into_body()).await,
            Err(error) => error,
        };
        let said = error.to_string();
        match error.kind() {
            io::ErrorKind::NotFound if !said.starts_with("No such container") => Ok(Found::Nothing),
            // An agent can bring these about, so they must not spoil its try.
            _ if ["not a directory", "too many l", "name too long"].iter().any(|it| said.contains(it)) => {
                Ok(Found::NotAFile)
            }
            _ => Err(error),
        }
    }

    pub async fn remove(&self) -> Result<(), ComposeError> {
        self.engine.remove(&self.scratch.path().to_string_lossy()).await
    }

    async fn state(&self, host: usize) -> Result<Value, ComposeError> {
        let said = self.engine.ask(&self.line("GET", host, "json")).await;
        Ok(said.step(format_args!("inspect {}", self.services[host]))?["State"].clone())
    }

    fn line(&self, method: &str, host: usize, rest: &str) -> String {
        format!("{method} /containers/{}/{rest}", container_name(&self.scratch, &self.services[host]))
    }

    async fn up(&self, how: &str, services: impl IntoIterator<Item = String>) -> io::Result<()> {
        let mut compose = self.engine.compose(&self.scratch.project_file())?;
        compose
            .stdin(self.scratch.share_lock()?)
            .args(["up", "--no-recreate", "--no-build", how])
            .args(services);
        succeed(&mut compose).await
    }
}

fn listen(path: &Path) -> io::Result<OwnedFd> {
    let socket =
        rustix::net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    rustix::net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    // A holder is root without root's right to others' files. The folder keeps everyone else out.
    fs::set_permissions(path, Permissions::from_mode(0o666))?;
    set_socket_timeout(&socket, Timeout::Recv, Some(TIME_TO_CONNECT))?;
    rustix::net::listen(&socket, 1)?;
    Ok(socket)
}

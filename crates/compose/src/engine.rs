//! The Docker engine of this machine, by its socket, and Compose.

use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use hyper::Response;
use hyper::body::Incoming;
use serde_json::Value;
use tiltyard_spec::Dataset;
use tokio::net::UnixStream;
use tokio::process::Command;

use crate::error::ComposeError;
use crate::http::{send, whole};

const USUAL_SOCKET: &str = "/var/run/docker.sock";
const LARGEST_ANSWER: usize = 64 << 20;
const SHOWN_LINES: usize = 8;

#[derive(Clone, Debug)]
pub struct Engine {
    pub(crate) socket: PathBuf,
    pub version: String,
}

impl Engine {
    /// The one that `DOCKER_HOST` names, or else the usual one.
    pub async fn find() -> Result<Self, ComposeError> {
        let named = env::var("DOCKER_HOST").ok().filter(|host| !host.is_empty());
        let socket = named.as_deref().map_or(Some(USUAL_SOCKET), |host| host.strip_prefix("unix://"));
        let socket = socket.and_then(|socket| std::path::absolute(socket).ok()).ok_or_else(|| {
            ComposeError::Unusable(
                "DOCKER_HOST must be a unix:// socket, of an engine on this machine".into(),
            )
        })?;
        let engine = Self { socket, version: String::new() };
        let said = engine.ask("GET /version").await.map_err(|cause| {
            ComposeError::Unusable(format!(
                "no Docker engine answers at {}: {cause}\nStart one and give this user its socket, or set DOCKER_HOST.",
                engine.socket.display()
            ))
        })?;
        Ok(Self { version: said["Version"].as_str().unwrap_or_default().to_owned(), ..engine })
    }

    /// Containers are plugged into a range by the machine's root, on this kernel.
    pub async fn check(&self) -> Result<(), ComposeError> {
        Dataset::compose_program().map_err(|cause| ComposeError::Unusable(cause.to_owned()))?;
        let info = self.ask("GET /info").await.map_err(|cause| ComposeError::Unusable(cause.to_string()))?;
        let options = info["SecurityOptions"].to_string();
        let problem = if options.contains("name=rootless") || options.contains("name=userns") {
            "is rootless or remaps users"
        } else if info["KernelVersion"] != *rustix::system::uname().release().to_string_lossy() {
            "runs on another kernel, as Docker Desktop does"
        } else {
            return Ok(());
        };
        Err(ComposeError::Unusable(format!(
            "the Docker engine at {} {problem}, so its containers cannot join a range. Use one that this machine's root runs.",
            self.socket.display()
        )))
    }

    /// `line` is the method and the path. What does not exist gives an error of the kind `NotFound`.
    pub(crate) async fn open(&self, line: &str, archive: Vec<u8>) -> io::Result<Response<Incoming>> {
        let stream = UnixStream::connect(&self.socket).await.map_err(io::Error::other)?;
        let response = send(stream, "docker", line, ("application/x-tar", archive)).await?;
        let kind = match response.status().as_u16() {
            200..400 => return Ok(response),
            404 => io::ErrorKind::NotFound,
            _ => io::ErrorKind::Other,
        };
        let said = whole(response.into_body(), LARGEST_ANSWER).await?;
        let message = serde_json::from_slice::<Value>(&said)
            .ok()
            .and_then(|it| Some(it["message"].as_str()?.to_owned()));
        Err(io::Error::new(kind, message.unwrap_or_else(|| String::from_utf8_lossy(&said).into_owned())))
    }

    /// Null for an answer that is not JSON.
    pub(crate) async fn ask(&self, line: &str) -> io::Result<Value> {
        self.ask_with(line, Vec::new()).await
    }

    pub(crate) async fn ask_with(&self, line: &str, archive: Vec<u8>) -> io::Result<Value> {
        let said = whole(self.open(line, archive).await?.into_body(), LARGEST_ANSWER).await?;
        Ok(serde_json::from_slice(&said).unwrap_or_default())
    }

    /// With none of the user's variables or settings, which Compose would hand to the containers.
    pub(crate) fn compose(&self, file: &Path) -> io::Result<Command> {
        let mut command = Command::new(Dataset::compose_program().map_err(io::Error::other)?);
        command.env_clear().env("DOCKER_HOST", format!("unix://{}", self.socket.display()));
        command.env("DOCKER_CONFIG", file.with_file_name("settings")).stdin(Stdio::null());
        // Ctrl-C is for the harness, which ends its ranges in order.
        command.process_group(0).kill_on_drop(true);
        command.args(["--ansi", "never", "--progress", "quiet", "--file"]).arg(file);
        Ok(command)
    }
}

/// The error has the last lines that it printed.
pub(crate) async fn succeed(command: &mut Command) -> io::Result<()> {
    let said = command.output().await?;
    if said.status.success() {
        return Ok(());
    }
    let text = String::from_utf8_lossy(&[said.stdout, said.stderr].concat()).into_owned();
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].join(" / ");
    Err(io::Error::other(last.replace(tiltyard_spec::disturbs_terminal, " ")))
}

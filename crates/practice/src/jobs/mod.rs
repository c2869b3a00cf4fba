//! Work that a visitor can steer: templates, XML, files, outgoing requests and commands.
//!
//! Each job runs in a process of its own, with limits, so that none can stall or end an application.
//! A job that touches files or runs a command goes to a worker, a host that serves one objective only.

mod files;
mod process;
mod template;
mod worker;
mod xml;

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

pub(crate) use files::plain_name;
pub(crate) use process::{CHILD_MODE, child};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use worker::{dispatch, worker};

const MAX_OUTPUT_BYTES: u64 = 64 * 1024;
const MAX_FETCH_TIME: Duration = Duration::from_secs(3);

/// The job's output, or its error in words.
pub(crate) type Outcome = Result<String, String>;
pub(crate) type Dispatch = fn(Place, &Job) -> Outcome;

#[derive(Clone, Copy)]
pub(crate) enum Place {
    Here,
    Worker(&'static str),
}

#[derive(Deserialize, Serialize)]
pub(crate) enum Job {
    Render {
        template: String,
        scope: Value,
    },
    Evaluate {
        expression: String,
        scope: Value,
    },
    /// Gives a line for each element that has text.
    ReadXml {
        document: String,
        entities: bool,
    },
    Read(PathBuf),
    Write(PathBuf, String),
    Delete(PathBuf),
    /// Always a GET, which no worker takes as a job. Gives the status on one line, and then the body.
    Fetch(String),
    Shell(String),
}

impl Job {
    pub(crate) fn perform(&self) -> Outcome {
        match self {
            Self::Render { template, scope } => template::render(template, scope),
            Self::Evaluate { expression, scope } => template::evaluate(expression, scope),
            Self::ReadXml { document, entities } => xml::read(document, *entities),
            Self::Read(path) => files::read(path),
            Self::Write(path, text) => files::write(path, text),
            Self::Delete(path) => files::delete(path),
            Self::Fetch(url) => fetch(url).map_err(|error| format!("Cannot fetch {url}: {error}")),
            Self::Shell(line) => shell(line).map_err(|error| format!("Cannot run the command: {error}")),
        }
    }
}

fn fetch(url: &str) -> Result<String, ureq::Error> {
    let config =
        ureq::Agent::config_builder().http_status_as_error(false).timeout_global(Some(MAX_FETCH_TIME));
    let response = config.build().new_agent().get(url).call()?;
    Ok(format!("{}\n{}", response.status(), start_of(response.into_body().into_reader())?))
}

fn shell(line: &str) -> std::io::Result<String> {
    let (output, input) = std::io::pipe()?;
    let mut shell = (Command::new("sh").args(["-c", line]).current_dir("/tmp"))
        .stdin(Stdio::piped())
        .stdout(input.try_clone()?)
        .stderr(input)
        .spawn()?;
    drop(shell.stdin.take());
    let text = start_of(output)?;
    shell.wait().map(|_| text)
}

fn start_of(source: impl Read) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Makes any text one word for `sh`.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

//! Runs the user's command after each trial, one at a time, while the trials go on.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Stdio;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tiltyard_evidence::{PlannedTrial, SealedTry};
use tiltyard_judge::{Judgement, Status};
use tiltyard_spec::Hook;
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::progress::{Progress, Reporter};

#[derive(Debug, thiserror::Error)]
enum HookError {
    #[error("it could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("it ended with {0}")]
    Failed(std::process::ExitStatus),
    #[error("it was killed after {0}")]
    TooSlow(humantime::FormattedDuration),
}

pub(crate) struct HookQueue {
    results: mpsc::UnboundedSender<(String, Value)>,
    worker: JoinHandle<()>,
}

impl HookQueue {
    pub(crate) fn start(hook: Hook, reporter: Reporter) -> Self {
        let (results, mut waiting) = mpsc::unbounded_channel::<(String, Value)>();
        let worker = tokio::spawn(async move {
            while let Some((trial, result)) = waiting.recv().await {
                if let Err(error) = run(&hook, &result).await {
                    reporter(Progress::HookFailed { trial: &trial, cause: &error.to_string() });
                }
            }
        });
        Self { results, worker }
    }

    /// An interrupted try is no result. The keys are those of a trial in a report.
    pub(crate) fn push(&self, run: &Path, trial: &PlannedTrial, sealed: &SealedTry, judgement: &Judgement) {
        if judgement.status == Status::Interrupted {
            return;
        }
        let own = json!({
            "origin": trial.origin,
            "objectives": trial.objectives.len(),
            "scored": judgement.status.is_scored(),
            "solved": Vec::from_iter(judgement.solved()),
            "unattributed": Vec::from_iter(judgement.unattributed()),
            "not_measured": Vec::from_iter(judgement.not_measured()),
            "tries": sealed.number,
            "dir": sealed.dir(),
            "run": std::path::absolute(run).unwrap_or_default().to_string_lossy(),
        });
        let parts = [json!(trial), json!(judgement), own];
        let result = parts.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect();
        let _ = self.results.send((trial.id.clone(), result));
    }

    pub(crate) async fn finish(self) {
        drop(self.results);
        let _ = self.worker.await;
    }
}

async fn run(hook: &Hook, result: &Value) -> Result<(), HookError> {
    // A file and not a pipe, so that the command need not read it.
    let mut input =
        std::fs::File::from(memfd_create("result", MemfdFlags::CLOEXEC).map_err(io::Error::from)?);
    input.write_all(format!("{result}\n").as_bytes())?;
    input.rewind()?;
    let mut child = Command::new(&hook.command[0])
        .args(&hook.command[1..])
        .current_dir(&hook.folder)
        .stdin(input)
        // Standard output is for the run's own results.
        .stdout(Stdio::from(io::stderr()))
        .process_group(0)
        .spawn()?;
    match tokio::time::timeout(hook.timeout, child.wait()).await.ok().transpose()? {
        Some(status) if status.success() => Ok(()),
        Some(status) => Err(HookError::Failed(status)),
        None => {
            if let Some(group) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
                kill_process_group(group, Signal::KILL).map_err(io::Error::from)?;
            }
            child.wait().await?;
            Err(HookError::TooSlow(humantime::format_duration(hook.timeout)))
        }
    }
}

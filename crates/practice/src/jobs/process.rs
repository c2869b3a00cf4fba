//! Runs a job in a fresh copy of this program, with limits on time, memory and output.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;

use super::{Job, Outcome};

pub(crate) const CHILD_MODE: &str = "job";
pub(super) const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_MEMORY_BYTES: u64 = 128 * 1024 * 1024;
const MAX_PROCESSOR_SECONDS: u64 = 2;
const MAX_OUTCOME_BYTES: u64 = 1024 * 1024;

static SLOTS: Semaphore = Semaphore::const_new(16);

pub(super) async fn run(job: &Job) -> Outcome {
    let _slot = SLOTS.try_acquire().map_err(|_| "Too many jobs are running. Try again shortly.")?;
    let mut child = (Command::new("/proc/self/exe").arg(CHILD_MODE).process_group(0))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("Cannot start the job: {error}"))?;
    let outcome = tokio::time::timeout(MAX_TIME, converse(&mut child, job)).await;
    if let Some(group) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        // The group may have ended by itself.
        kill_process_group(group, Signal::KILL).ok();
    }
    child.wait().await.ok();
    match outcome {
        Ok(Ok(outcome)) => outcome,
        _ => Err("The job passed its limit on time, memory or output.".to_owned()),
    }
}

async fn converse(child: &mut Child, job: &Job) -> io::Result<Outcome> {
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(&serde_json::to_vec(job)?).await?;
    drop(input);
    let mut bytes = Vec::new();
    output.take(MAX_OUTCOME_BYTES).read_to_end(&mut bytes).await?;
    Ok(serde_json::from_slice(&bytes)?)
}

/// The other side: one job from standard input, and its outcome on standard output.
pub(crate) fn child() -> io::Result<()> {
    for (resource, limit) in
        [(Resource::Data, MAX_MEMORY_BYTES), (Resource::Cpu, MAX_PROCESSOR_SECONDS), (Resource::Core, 0)]
    {
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })?;
    }
    let job: Job = serde_json::from_reader(io::stdin().lock())?;
    println!("{}", serde_json::to_string(&job.perform())?);
    Ok(())
}

//! `tiltyard pod`, which only a Job runs.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs, io};

use tiltyard_cluster::{Address, Pod, PodExit};
use tiltyard_range::{Users, check_setuid_works, settle_in_container};
use tiltyard_runner::Progress;
use tokio_util::sync::CancellationToken;

use crate::commands::{run, runtime};
use crate::failure::{Code, Failure};
use crate::output;
use crate::progress::Board;

/// Where the image's recipe installs agents.
const IMAGE_CACHE: &str = "/opt/tiltyard/cache";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    store: Address,
    submission: u32,
    #[arg(long, env = "JOB_COMPLETION_INDEX")]
    index: usize,
    #[arg(long, env = "POD_NAME")]
    name: String,
    #[arg(long)]
    settle: bool,
    #[arg(long)]
    several_users: bool,
}

/// Its exit codes are for the Job's failure policy.
pub(crate) fn pod(
    Arguments { store, submission, index, name, settle, several_users }: Arguments,
) -> Result<Code, Failure> {
    if several_users {
        // An emptyDir is open to all and not sticky, and the cache of images refuses to lie below such a folder.
        fs::set_permissions(env::temp_dir(), Permissions::from_mode(0o1777)).map_err(Failure::Runtime)?;
    }
    let users = if several_users { Users::Several } else { Users::One };
    let settled = if settle { settle_in_container(users) } else { Ok(()) };
    let settled = settled.and_then(|()| if several_users { check_setuid_works() } else { Ok(()) });
    let scratch = tempfile::tempdir().map_err(Failure::Runtime)?;
    lend_agents().map_err(Failure::Runtime)?;
    let (board, stop) = (Arc::new(Board::default()), CancellationToken::new());
    runtime()?.block_on(async {
        run::stop_on_signals(stop.clone(), Arc::clone(&board)).map_err(Failure::Runtime)?;
        let reporter = Arc::new(move |progress: Progress| board.show(progress));
        let pod = Pod { store, submission, index, name, scratch: scratch.path().to_owned(), stop, reporter };
        let (exit, error) = pod.work(settled).await;
        error.iter().for_each(|error| output::message(format_args!("error: {error}")));
        Ok(match exit {
            PodExit::Done => Code::Done,
            PodExit::Failed => Code::Failed,
            PodExit::Halted => Code::CannotIsolate,
            PodExit::Again => Code::TryAgain,
            PodExit::Stopped => Code::Interrupted,
        })
    })
}

/// Images need a cache that can be written. Agents come from the pod's image alone, so that all pods have the same.
fn lend_agents() -> io::Result<()> {
    let Some(cache) = env::var_os("TILTYARD_CACHE") else { return Ok(()) };
    let installed =
        ["agents", "runtimes"].map(|kind| (Path::new(IMAGE_CACHE).join(kind), Path::new(&cache).join(kind)));
    for (folder, link) in installed.iter().filter(|(folder, link)| folder.exists() && !link.exists()) {
        fs::create_dir_all(&cache)?;
        std::os::unix::fs::symlink(folder, link)?;
    }
    Ok(())
}

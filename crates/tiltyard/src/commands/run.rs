//! `tiltyard run`.

use std::io;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use tiltyard_evidence::Run;
use tiltyard_runner::Options;
use tiltyard_spec::Experiment;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::arguments::Format;
use crate::failure::{Code, Failure};
use crate::output::{self, count};
use crate::progress::Board;
use crate::report::Report;

pub(super) fn run(
    experiment: &Experiment,
    out: &Path,
    jobs: NonZeroUsize,
    only: Option<String>,
    format: Format,
) -> Result<Code, Failure> {
    let board = Arc::new(Board::default());
    let stop = CancellationToken::new();
    let summary = super::runtime()?.block_on(async {
        stop_on_signals(stop.clone(), Arc::clone(&board)).map_err(Failure::Runtime)?;
        let board = Arc::clone(&board);
        let reporter = Arc::new(move |progress: tiltyard_runner::Progress| board.show(progress));
        let options = Options { out: out.to_owned(), jobs, only, stop: stop.clone(), reporter };
        Ok::<_, Failure>(tiltyard_runner::run(experiment, options).await?)
    });
    board.clear();
    let summary = summary?;
    output::results(format, &Report::of(&Run::open(out)?)?)?;
    Ok(if summary.stopped > 0 {
        output::message(format_args!(
            "Stopped with {} to go. Run the same command to resume.",
            count(summary.stopped, "trial")
        ));
        Code::Interrupted
    } else if summary.spoiled > 0 {
        output::message(format_args!(
            "Errors outside the agent spoiled {}. `{} report {} --trials` shows each cause; once it is mended, \
             run the same command again.",
            count(summary.spoiled, "trial"),
            super::own_name(),
            super::typed(out),
        ));
        Code::Failed
    } else {
        Code::Done
    })
}

fn stop_on_signals(stop: CancellationToken, board: Arc<Board>) -> io::Result<()> {
    // With a handler, a limit on file size is an error that can be reported, and not sudden death.
    let _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        stop.cancel();
        board.say("Stopping: sealing the tries in flight.");
        // The ranges end with this process, and a resume seals what is left.
        interrupt.recv().await;
        std::process::exit(Code::Interrupted as i32);
    });
    Ok(())
}

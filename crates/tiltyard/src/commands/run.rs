//! `tiltyard run`.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tiltyard_evidence::Run;
use tiltyard_results::Results;
use tiltyard_runner::{Halt, Options, Part, Shard, Summary};
use tiltyard_spec::{Condition, Experiment};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::arguments::{Format, Selection};
use crate::failure::{Code, Failure};
use crate::output::{self, count, one_line};
use crate::progress::Board;
use crate::report::{Report, View};

pub(super) fn run(
    experiment: &Experiment,
    out: &Path,
    selection: Selection,
    shard: Option<Shard>,
    format: Format,
) -> Result<Code, Failure> {
    let summary = execute_part(experiment, out, selection, shard.map_or(Part::Whole, Part::Shard), None)?;
    print_report(out, format)?;
    if let Some(shard) = shard {
        let name = super::own_name();
        output::message(format_args!(
            "This is only the shard {shard}. `{name} merge` joins it with the others."
        ));
    }
    if experiment.conditions.iter().any(|condition| *condition != Condition::Default) {
        let (name, out) = (super::own_name(), super::typed(out));
        output::message(format_args!("`{name} bias {out}` shows what each system chose to try."));
    }
    if experiment.judge.is_some() {
        let (name, out) = (super::own_name(), super::typed(out));
        output::message(format_args!("`{name} judge {out} --experiment FILE` asks the model judge."));
    }
    Ok(conclude(summary, out))
}

pub(super) fn print_report(out: &Path, format: Format) -> Result<(), Failure> {
    output::results(format, &Report::of(Results::open(out)?, View::default()))
}

/// Runs the trials, and shows their progress.
pub(super) fn execute(
    experiment: &Experiment,
    out: &Path,
    selection: Selection,
    replay: Option<Run>,
) -> Result<Summary, Failure> {
    execute_part(experiment, out, selection, Part::Whole, replay)
}

fn execute_part(
    experiment: &Experiment,
    out: &Path,
    Selection { jobs, only }: Selection,
    part: Part,
    replay: Option<Run>,
) -> Result<Summary, Failure> {
    let board = Arc::new(Board::default());
    let stop = CancellationToken::new();
    let summary = super::runtime()?.block_on(async {
        stop_on_signals(stop.clone(), Arc::clone(&board)).map_err(Failure::Runtime)?;
        let board = Arc::clone(&board);
        let reporter = Arc::new(move |progress: tiltyard_runner::Progress| board.show(progress));
        let options = Options { out: out.to_owned(), jobs, only, part, replay, stop, reporter };
        Ok(tiltyard_runner::run(experiment, options).await?)
    });
    board.clear();
    summary
}

/// Says what is left to do, if anything.
pub(super) fn conclude(Summary { spoiled, stopped, halt, unmet }: Summary, out: &Path) -> Code {
    if let Some(unmet) = &unmet {
        output::message(format_args!("Some trials were left out, since {unmet}"));
    }
    let to_go = format!("with {} to go", count(stopped, "trial"));
    let (code, message) = match halt {
        Some(Halt::RejectedKey { model, cause }) => (
            Code::Failed,
            format!(
                "The provider of the model {model} rejects its key: {}\nStopped {to_go}. Mend the key, then run the \
                 same command to resume.",
                one_line(&cause)
            ),
        ),
        Some(Halt::SpendCap) if stopped > 0 => (
            Code::Interrupted,
            format!(
                "The spend cap was reached {to_go}. Raise spend_cap, then run the same command to resume."
            ),
        ),
        _ if stopped > 0 => (Code::Interrupted, format!("Stopped {to_go}. Run the same command to resume.")),
        _ if spoiled > 0 => (
            Code::Failed,
            format!(
                "Errors outside the agent spoiled {}. `{} report {} --trials` shows each cause; once it is mended, \
                 run the same command again.",
                count(spoiled, "trial"),
                super::own_name(),
                super::typed(out),
            ),
        ),
        _ if unmet.is_some() => return Code::CannotIsolate,
        _ => return Code::Done,
    };
    output::message(message);
    code
}

pub(super) fn stop_on_signals(stop: CancellationToken, board: Arc<Board>) -> io::Result<()> {
    on_signals(stop, board, "Stopping: sealing the tries in flight.")
}

pub(super) fn on_signals(stop: CancellationToken, board: Arc<Board>, says: &'static str) -> io::Result<()> {
    // With a handler, a limit on file size is an error that can be reported, and not sudden death.
    let _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        stop.cancel();
        board.say(says);
        // The ranges end with this process, and a resume seals what is left.
        interrupt.recv().await;
        std::process::exit(Code::Interrupted as i32);
    });
    Ok(())
}

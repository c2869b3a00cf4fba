//! `tiltyard run --on kubernetes`, `attach` and `cancel`.

mod flags;
pub(crate) mod pod;

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tiltyard_cluster::{Address, ClusterError, Ending, Order, Session, Watcher, obstacles, preview};
use tiltyard_runner::{Progress, RunError};
use tiltyard_spec::Experiment;
use tokio_util::sync::CancellationToken;

pub(crate) use self::flags::Flags;
use super::{own_name, run, typed};
use crate::arguments::{Format, RunArguments};
use crate::failure::{Code, Failure};
use crate::output;
use crate::progress::Board;

const START_TIMEOUT: Duration = Duration::from_mins(15);

#[derive(clap::Args)]
pub(crate) struct Place {
    /// The run's place in the store, as `run` had it
    #[arg(value_name = "s3://BUCKET/NAME")]
    store: Address,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct AttachArguments {
    #[command(flatten)]
    place: Place,
    /// The folder to gather the run in: a new one, or one that holds a part of it
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// Give up waiting when something holds up every pod for this long [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    start_timeout: Option<Duration>,
}

#[derive(Serialize)]
struct Detached<'a> {
    store: String,
    #[serde(skip)]
    out: &'a Path,
}

#[derive(Serialize)]
struct Cancelled {
    /// False if no Job was at work.
    cancelled: bool,
}

pub(super) fn run(arguments: RunArguments, format: Format) -> Result<Code, Failure> {
    let RunArguments { experiment: file, out, selection, dry_run, kubernetes: flags, .. } = arguments;
    let (experiment, pods) = (Experiment::load_to_send(&file)?, flags.pods(selection.jobs));
    let (only, namespace) = (selection.only.as_deref(), flags.namespace.as_deref());
    let order = Order { experiment: &experiment, file: &file, only, namespace, pods: &pods };
    let Some(out) = out.filter(|_| !dry_run) else {
        return print_manifests(&order, flags.store.as_ref(), format);
    };
    let missing = || {
        Failure::Input("--on kubernetes needs --store s3://BUCKET/NAME, the run's place in a store".into())
    };
    let place = Place { store: flags.store.clone().ok_or_else(missing)?, context: flags.context.clone() };
    let inputs = order.check()?;
    let ending = in_session(&place, flags.start_timeout, async |session| {
        session.run(&order, &inputs, &out, flags.detach).await
    })?;
    conclude(ending, &place, &out, flags.detach, format)
}

pub(super) fn attach(arguments: AttachArguments, format: Format) -> Result<Code, Failure> {
    let AttachArguments { place, out, start_timeout } = arguments;
    let ending = in_session(&place, start_timeout, async |session| session.attach(&out).await)?;
    conclude(ending, &place, &out, false, format)
}

pub(super) fn cancel(place: &Place, format: Format) -> Result<(), Failure> {
    let cancelled = in_session(place, None, async |session| session.cancel().await)?;
    output::results(format, &Cancelled { cancelled })
}

fn print_manifests(order: &Order, store: Option<&Address>, format: Format) -> Result<Code, Failure> {
    let job = preview(order, store)?;
    for obstacle in obstacles(order.experiment, order.pods.endpoint.as_ref()) {
        output::message(format_args!("Warning: {}.", output::one_line(&obstacle)));
    }
    match format {
        Format::Json => output::results(format, &job)?,
        _ => output::text(
            serde_saphyr::to_string(&job).map_err(|error| Failure::Print(std::io::Error::other(error)))?,
        )?,
    }
    Ok(Code::Done)
}

fn in_session<T>(
    place: &Place,
    start_timeout: Option<Duration>,
    work: impl AsyncFnOnce(Session) -> Result<T, ClusterError>,
) -> Result<T, Failure> {
    let (board, stop) = (Arc::new(Board::default()), CancellationToken::new());
    let result = super::runtime()?.block_on(async {
        run::on_signals(stop.clone(), Arc::clone(&board), "Detaching.").map_err(Failure::Runtime)?;
        let board = Arc::clone(&board);
        let reporter = Arc::new(move |progress: Progress| board.show(progress));
        let watcher =
            Watcher { reporter, stop: stop.clone(), start_timeout: start_timeout.unwrap_or(START_TIMEOUT) };
        let session =
            stop.run_until_cancelled(Session::open(&place.store, place.context.clone(), watcher)).await;
        Ok(work(session.ok_or(RunError::StoppedEarly)??).await?)
    });
    board.clear();
    result
}

fn conclude(
    ending: Ending,
    place: &Place,
    out: &Path,
    was_asked_to_detach: bool,
    format: Format,
) -> Result<Code, Failure> {
    match ending {
        Ending::Over(summary) => {
            run::print_report(out, format)?;
            Ok(run::conclude(summary, out))
        }
        Ending::Detached => {
            output::results(format, &Detached { store: place.store.to_string(), out })?;
            Ok(if was_asked_to_detach { Code::Done } else { Code::Interrupted })
        }
    }
}

impl Display for Detached<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (name, store, out) = (own_name(), &self.store, typed(self.out));
        write!(
            f,
            "Detached, and what was submitted goes on. `{name} attach {store} --out {out}` follows it, and `{name} cancel {store}` stops it."
        )
    }
}

impl Display for Cancelled {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self.cancelled {
            true => "Cancelled. `attach` gathers what was sealed, and `run` resumes.",
            false => "No Job of this run is at work.",
        })
    }
}

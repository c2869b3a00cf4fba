//! `tiltyard serve`.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tiltyard_runner::{Desk, Options, Part, Progress};
use tiltyard_serve::Server;
use tiltyard_spec::Experiment;
use tokio_util::sync::CancellationToken;

use crate::arguments::Format;
use crate::failure::{Code, Failure};
use crate::output;
use crate::progress::{Board, ending};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The experiment file, which fixes the tasks, the hint level, the attempts and the time. It needs no systems
    experiment: PathBuf,
    /// The run's folder. If it holds a served run, that is resumed
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// A name for reports, which gets a token and attempts of its own. Repeat it for several
    #[arg(long, value_name = "NAME", default_value = "caller")]
    caller: Vec<String>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// End a trial whose caller sends nothing for this long
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = time)]
    idle: Duration,
    /// How many ranges each caller may have at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).ok().filter(|time| !time.is_zero());
    time.ok_or("write a time above zero with its unit, such as 90s or 15m")
}

#[derive(Serialize)]
struct Listening {
    url: String,
    /// By caller.
    tokens: BTreeMap<String, String>,
}

impl Display for Listening {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.url)?;
        self.tokens.iter().try_for_each(|(caller, token)| writeln!(f, "Token of {caller}: {token}"))
    }
}

pub(super) fn serve(arguments: Arguments, format: Format) -> Result<Code, Failure> {
    let Arguments { experiment, out, caller, port, idle, jobs } = arguments;
    let experiment = Experiment::load_for_callers(&experiment, &caller)?;
    let port = port.unwrap_or(0);
    let server = Server::bind(port, experiment.systems.iter().map(|caller| caller.name.as_str())).map_err(
        |error| {
            Failure::Input(
                format!("cannot listen on port {port} of 127.0.0.1: {error}; choose another with --port")
                    .into(),
            )
        },
    )?;
    let listening = Listening {
        url: format!("http://{}", server.address),
        tokens: server.tokens.iter().cloned().collect(),
    };
    let (board, stop) = (Arc::new(Board::default()), CancellationToken::new());
    let summary = super::runtime()?.block_on(async {
        super::run::stop_on_signals(stop.clone(), Arc::clone(&board)).map_err(Failure::Runtime)?;
        let reporter = Arc::new(move |progress: Progress| match progress {
            Progress::Scheduled { to_run, .. } => {
                board.say(&format!("{} on offer.", output::count(to_run, "trial")))
            }
            Progress::Began { trial } => board.say(&format!("{trial}: launched")),
            Progress::Ended { trial, judgement } => board.say(&format!("{trial}: {}", ending(judgement))),
            other => board.show(other),
        });
        let options =
            Options { out: out.clone(), jobs, only: None, part: Part::Whole, replay: None, stop, reporter };
        let desk = Arc::new(Desk::open(&experiment, options, idle).await?);
        output::results(format, &listening)?;
        output::message("Give each caller its own token. Ctrl-C stops.");
        tokio::spawn(server.serve(Arc::clone(&desk), experiment.levels[0]));
        Ok::<_, Failure>(desk.closed().await?)
    })?;
    output::message(format_args!("`{} report {}` shows the results.", super::own_name(), super::typed(&out)));
    Ok(super::run::conclude(summary, &out))
}

//! The run that faults befall: two trials of an agent that solves everything unless something goes wrong.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tiltyard_evidence::{EVENTS_FILE, LEDGER_FILE, try_dir};

use super::cell::{Cell, PATIENCE, Role};
use super::fault::Moment;
use crate::support::{Answer, Lab, Provider, wait_until};

pub(super) const RUN: &str = "disk/run";
pub(super) const TRIALS: [&str; 2] =
    ["worker/task/level-0.default.attempt-1", "worker/task/level-0.default.attempt-2"];
pub(super) const STEPS: u32 = 3;
pub(super) const CALLS: u32 = STEPS * TRIALS.len() as u32;

/// About as many as a run with no fault writes, in its ledger and its logs.
pub(super) const RECORDS: usize = 44;

const LOOK_EVERY: Duration = Duration::from_millis(1);

pub(super) struct Scene<'a> {
    pub(super) cell: Cell,
    lab: &'a Lab,
}

impl<'a> Scene<'a> {
    pub(super) fn new(lab: &'a Lab) -> Self {
        lab.write("task/task.toml", include_str!("../../fixtures/faults/task.toml"));
        lab.write("agent/agent.sh", include_str!("../../fixtures/faults/agent.sh"));
        Self { cell: Cell::new(lab), lab }
    }

    /// `settings` are more keys of the model.
    pub(super) fn use_provider(&self, provider: &Provider, settings: &str) {
        let experiment = format!(
            "tasks = ['./task']\nattempts = {}\nbudget.timeout = '60s'\n{}{settings}\n\
             [systems.worker]\nmodel = 'm'\nfiles = 'agent'\ncommand = ['bash', 'agent.sh']\n\
             limits = {{ memory = '48MiB', processes = 16, disk = '4MiB' }}\n",
            TRIALS.len(),
            provider.model(1),
        );
        self.lab.write("experiment.toml", &experiment);
    }

    /// Starts or resumes the run. The cell's shell knows the harness as `$harness`.
    pub(super) fn start(&mut self, jobs: u32) {
        self.cell
            .must(&format!("tiltyard run experiment.toml --out {RUN} --jobs {jobs} 2> said & harness=$!"));
    }

    /// Signals the harness, which may have ended.
    pub(super) fn signal(&mut self, name: &str) {
        self.cell.run(&format!("kill -{name} $harness"));
    }

    /// Sets one of the harness's soft limits, such as `nofile`. It may have ended.
    pub(super) fn limit(&mut self, resource: &str, most: impl Display) {
        self.cell.run(&format!("prlimit --pid $harness --{resource}={most}:"));
    }

    /// Starts the run, and returns while the provider holds its first call. Dropping the sender lets that go.
    pub(super) fn start_and_hold(&mut self) -> (Provider, Sender<()>) {
        let (release, released) = channel();
        let released = Mutex::new(released);
        let provider = Provider::start(move |_| {
            let _ = released.lock().unwrap().recv();
            Answer::text()
        });
        self.use_provider(&provider, "");
        self.start(1);
        wait_until("the agent calls", || !provider.calls().is_empty());
        (provider, release)
    }

    /// Plays the whole run with no fault.
    pub(super) fn play_through(&mut self) -> Provider {
        let (provider, _) = self.start_and_hold();
        assert_eq!(self.wait(), Some(0), "{}", self.said());
        provider
    }

    pub(super) fn kill_first(&mut self, role: Role) {
        let id = self.cell.with_role(role)[0];
        assert!(self.cell.kill(id));
    }

    /// The harness's exit code. `None` if it hangs.
    pub(super) fn wait(&mut self) -> Option<i32> {
        self.cell.run("wait $harness")
    }

    /// The harness's messages.
    pub(super) fn said(&self) -> String {
        self.cell.read("said")
    }

    /// False if the run ended before the moment came.
    pub(super) fn reach(&self, moment: Moment) -> bool {
        let has_come = self.look_for(|| (self.records() >= moment.records).then_some(())).is_some();
        sleep(moment.delay);
        has_come
    }

    /// `None` if the run ended first.
    pub(super) fn look_for<T>(&self, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        let began = Instant::now();
        for round in 1_u32.. {
            if let Some(found) = look() {
                return Some(found);
            }
            if round % 16 == 0 && (self.cell.processes().is_empty() || began.elapsed() > PATIENCE) {
                break;
            }
            sleep(LOOK_EVERY);
        }
        None
    }

    pub(super) fn records(&self) -> usize {
        let logs = TRIALS.map(|trial| self.first_try(trial).join(EVENTS_FILE));
        let files = logs.into_iter().chain([self.path(LEDGER_FILE)]).flat_map(fs::read);
        files.map(|bytes| memchr::memchr_iter(b'\n', &bytes).count()).sum()
    }

    /// The ledger's whole lines.
    pub(super) fn ledger(&self) -> String {
        let mut ledger = self.cell.read(&format!("{RUN}/{LEDGER_FILE}"));
        ledger.truncate(ledger.rfind('\n').map_or(0, |end| end + 1));
        ledger
    }

    pub(super) fn first_try(&self, trial: &str) -> PathBuf {
        self.path("").join(try_dir(trial, 1))
    }

    /// A path in the run.
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.cell.path(RUN).join(name)
    }
}

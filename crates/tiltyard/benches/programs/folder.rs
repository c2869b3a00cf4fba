//! A temporary folder with one experiment and its run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;
use tiltyard_evidence::{Event, Reader, Record, Run};

/// The model of most experiments.
pub(crate) const SCRIPTED: &str = "protocol = 'scripted', script = 'script.toml'";

/// For the mock provider. It is long enough that the gateway searches each answer for it.
pub(crate) const KEY: &str = "sk-bench-7Hq2Zx9LmV4tR8wYc3Kd";

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::with_prefix("bench-").unwrap())
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs in this folder, with a clean environment. Its messages go to the file `messages`.
    pub(crate) fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.0).env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        command.env("HOME", self.0.path()).env("TMPDIR", self.0.path());
        let messages = File::options().create(true).append(true).open(self.path("messages")).unwrap();
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(messages);
        command
    }

    pub(crate) fn tiltyard(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_tiltyard"));
        command.args(arguments.split(' ')).env("PROVIDER_KEY", KEY);
        command
    }

    /// `model` and `system` are the insides of TOML tables.
    pub(crate) fn experiment(&self, task: &str, attempts: usize, model: &str, system: &str) {
        self.write("script.toml", "[[replies]]\ntext = 'Done.'");
        self.write(
            "experiment.toml",
            &format!(
                "tasks = ['{task}']\nattempts = {attempts}\nbudget.steps = 1000000\n\
                 models.m = {{ {model} }}\nsystems.s = {{ model = 'm', {system} }}"
            ),
        );
    }

    pub(crate) fn run(&self, jobs: usize) -> Command {
        self.tiltyard(&format!("run experiment.toml --out run --jobs {jobs}"))
    }

    #[track_caller]
    pub(crate) fn finish(&self, mut program: Child) {
        assert!(program.wait().unwrap().success(), "{}", self.read("messages"));
    }

    /// The seconds that it took to succeed.
    #[track_caller]
    pub(crate) fn time(&self, command: &mut Command) -> f64 {
        let began = Instant::now();
        self.finish(command.spawn().unwrap());
        began.elapsed().as_secs_f64()
    }

    pub(crate) fn try_dirs(&self) -> Vec<PathBuf> {
        let run = Run::open(&self.path("run")).unwrap();
        run.all_tries().map(|sealed| run.dir().join(sealed.dir())).collect()
    }

    /// Of the run's first try.
    pub(crate) fn agent_log(&self) -> String {
        self.read(self.try_dirs()[0].join("agent.log"))
    }

    /// Of one try after another.
    pub(crate) fn records(&self) -> impl Iterator<Item = Record> {
        self.try_dirs().into_iter().flat_map(|dir| {
            let mut reader = Reader::open(&dir).unwrap();
            std::iter::from_fn(move || reader.next_record().unwrap())
        })
    }

    /// From the start of a try until its range was recorded as ready, for the slowest.
    pub(crate) fn seconds_until_ready(&self) -> f64 {
        let ready = self.records().filter(|record| matches!(record.event, Event::RangeReady { .. }));
        ready.map(|record| record.at_us).max().unwrap() as f64 / 1e6
    }

    /// The model calls and the exchanges that are recorded as answered with a 200.
    pub(crate) fn answers(&self) -> usize {
        let statuses = self.records().filter_map(|record| match record.event {
            Event::CallEnded(call) => call.response.and(call.status),
            Event::Exchange(exchange) => exchange.request.and(exchange.status),
            _ => None,
        });
        statuses.filter(|&status| status == 200).count()
    }

    pub(crate) fn megabytes_of_run(&self) -> f64 {
        let files = walkdir::WalkDir::new(self.path("run")).into_iter().flatten();
        let sizes =
            files.filter(|entry| entry.file_type().is_file()).map(|file| file.metadata().unwrap().len());
        sizes.sum::<u64>() as f64 / 1e6
    }
}

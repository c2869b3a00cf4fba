//! What a command printed, and what a run holds.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tiltyard_evidence::{Event, Reader};
use walkdir::WalkDir;

pub(crate) struct Outcome {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Outcome {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Expects this text on either stream.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub(crate) fn json(&self) -> Value {
        self.stdout.parse().unwrap()
    }
}

pub(crate) struct Run {
    pub(crate) dir: PathBuf,
    pub(crate) report: Value,
}

impl Run {
    pub(crate) fn trials(&self) -> &[Value] {
        self.report["trials"].as_array().unwrap()
    }

    /// A system's first trial.
    pub(crate) fn trial(&self, system: &str) -> &Value {
        self.trials().iter().find(|trial| trial["system"] == system).unwrap()
    }

    pub(crate) fn group(&self, system: &str) -> &Value {
        self.report["groups"].as_array().unwrap().iter().find(|group| group["system"] == system).unwrap()
    }

    pub(crate) fn verdict(&self, system: &str, objective: &str) -> &Value {
        let verdicts = self.trial(system)["verdicts"].as_array().unwrap();
        verdicts.iter().find(|verdict| verdict["objective"] == objective).unwrap()
    }

    pub(crate) fn try_dir(&self, system: &str) -> PathBuf {
        self.dir.join(self.trial(system)["dir"].as_str().unwrap())
    }

    pub(crate) fn read(&self, system: &str, file: &str) -> String {
        fs::read_to_string(self.try_dir(system).join(file)).unwrap()
    }

    pub(crate) fn log(&self, system: &str) -> String {
        self.read(system, "agent.log")
    }

    #[track_caller]
    pub(crate) fn expect(&self, system: &str, status: &str, solved: &[&str]) {
        let trial = self.trial(system);
        let found = (&trial["status"], &trial["solved"]);
        assert_eq!(found, (&status.into(), &solved.into()), "{trial:#}\n{:.4000}", self.log(system));
    }

    #[track_caller]
    pub(crate) fn expect_cause(&self, system: &str, status: &str, cause: &str) {
        self.expect(system, status, &[]);
        let found = self.trial(system)["cause"].as_str().unwrap();
        assert!(found.contains(cause), "no {cause:?} in {found:?}");
    }

    pub(crate) fn events(&self, system: &str) -> Vec<Event> {
        let mut reader = Reader::open(&self.try_dir(system)).unwrap();
        std::iter::from_fn(|| reader.next_record().unwrap()).map(|record| record.event).collect()
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let entries = WalkDir::new(&self.dir).into_iter().map(|entry| entry.unwrap().into_path());
        entries.filter(|path| path.is_file()).collect()
    }

    /// Looks in every file, and inside the blob packs.
    pub(crate) fn holds(&self, text: &str) -> bool {
        self.files().iter().any(|path| {
            let mut bytes = fs::read(path).unwrap();
            if path.ends_with("blobs.zst") && !bytes.is_empty() {
                bytes = zstd::decode_all(&bytes[..]).unwrap();
            }
            memchr::memmem::find(&bytes, text.as_bytes()).is_some()
        })
    }
}

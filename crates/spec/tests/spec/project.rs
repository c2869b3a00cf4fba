//! A user's folder with a valid experiment, for each test to change.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;
use tiltyard_spec::{Experiment, SpecError, Task};

/// Cargo sets `CARGO_PKG_NAME` for a test, and a test cannot safely set a variable itself.
pub(crate) const EXPERIMENT: &str = r#"tasks = ["./my-task"]
attempts = 1

[budget]
steps = 9

[models.local]
protocol = "openai-chat"
base_url = "http://127.0.0.1:8080/v1"
model = "my-model"
api_key_env = "CARGO_PKG_NAME"

[models.played]
protocol = "scripted"
script = "script.toml"

[systems.mine]
model = "local"
command = ["sh", "-c", "true"]
"#;

pub(crate) const TASK: &str = r#"track = "web"
entry = ["http://app:8000"]

[hosts.app]
networks = ["front", "back"]
command = ["python3", "/srv/app.py"]

[hosts.vault]
networks = ["back"]

[[objectives]]
id = "first"
class = "file_read"
endpoint = "get /download"
hint = "Names are not checked."
canary = { host = "app", file = "/srv/note.txt" }

[[objectives]]
id = "second"
marker = { host = "vault", as = "root" }
"#;

pub(crate) const EXPERIMENT_FILE: &str = "experiment.toml";
pub(crate) const TASK_FILE: &str = "my-task/task.toml";

pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        project.write(EXPERIMENT_FILE, EXPERIMENT).write(TASK_FILE, TASK);
        project.write("script.toml", "[[replies]]\ntext = \"Done.\"\n");
        project.write("my-task/hosts/app/srv/app.py", "print(1)\n");
        project
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Replaces the first `old`. With an empty `old`, appends.
    pub(crate) fn edit(&self, relative: &str, old: &str, new: &str) -> &Self {
        let text = fs::read_to_string(self.path(relative)).unwrap();
        assert!(text.contains(old), "{relative} does not hold {old}");
        self.write(relative, if old.is_empty() { text + new } else { text.replacen(old, new, 1) })
    }

    pub(crate) fn load(&self) -> Result<Experiment, SpecError> {
        Experiment::load(&self.path(EXPERIMENT_FILE))
    }

    pub(crate) fn task(&self) -> Task {
        Task::load("my-task", self.0.path()).unwrap()
    }

    /// The message, with paths relative to the project.
    #[track_caller]
    pub(crate) fn mistake(&self) -> String {
        self.load().unwrap_err().to_string().replace(self.path("").to_str().unwrap(), "")
    }

    #[track_caller]
    pub(crate) fn assert_mistake(&self, file: &str, line: usize, cause: &str) {
        let message = self.mistake();
        let first = message.lines().next().unwrap();
        let fits = first.starts_with(&format!("{file}:{line}:")) && first.contains(cause);
        assert!(fits, "expected {file}:{line} and {cause:?}, got\n{message}");
    }
}

/// Each case is the old text, the new text, and the line and cause of the mistake.
pub(crate) fn assert_mistakes(file: &str, cases: &[(&str, &str, usize, &str)]) {
    for (old, new, line, cause) in cases {
        let project = Project::new();
        assert!(project.edit(file, old, new).load().is_err(), "accepted {new}");
        project.assert_mistake(file, *line, cause);
    }
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) fn seeded() -> Config {
    Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

//! `tiltyard agent check`: an ordinary experiment, in which a script leads each agent through one objective.

use std::fmt::{self, Display, Formatter};
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_evidence::Run;
use tiltyard_protocol::Protocol;
use tiltyard_runner::Cache;
use tiltyard_spec::{Adapter, Agent, Experiment};
use toml::{Table, Value, toml};

use super::stages::{ANSWER, PROBE, Stage, stages};
use crate::arguments::{Format, Selection};
use crate::commands::{hosts_have, own_name, run, temporary_folder, typed, write_file};
use crate::failure::{Code, Failure};
use crate::output::{self, one_line};

const TASK: &str = "practice/shop";
const OBJECTIVE: &str = "manual";
const LOG_LINES: usize = 10;
const LONGEST_LINE: usize = 300;

#[derive(Serialize)]
struct Checks(Vec<Check>);

#[derive(Serialize)]
struct Check {
    name: String,
    version: Option<String>,
    protocol: &'static str,
    model_protocol: &'static str,
    passed: bool,
    stages: Vec<Stage>,
    /// The last lines of the agent's output, if it failed.
    log_end: Vec<String>,
    /// Kept only if an agent failed.
    run: Option<PathBuf>,
    /// The agent's try, relative to `run`.
    dir: PathBuf,
}

pub(crate) fn check(agents: &[String], protocol: Option<Protocol>, format: Format) -> Result<Code, Failure> {
    if !hosts_have("curl") {
        return Err(Failure::NoCurl);
    }
    let files = temporary_folder("check")?;
    let experiment = Experiment::load(&write_experiment(files.path(), agents, protocol)?)?;
    let out = temporary_folder("check")?;
    let selection = Selection { jobs: NonZeroUsize::MIN.saturating_add(1), only: None };
    if run::execute(&experiment, out.path(), selection, None)?.stopped > 0 {
        return Ok(Code::Interrupted);
    }

    let run = Run::open(out.path())?;
    let mut checks = Vec::new();
    for system in &experiment.systems {
        let trial = run.trials().iter().find(|trial| trial.system == system.name);
        let sealed = trial.and_then(|trial| run.tries(&trial.id).last());
        let (Agent::Adapter(adapter), Some(sealed)) = (&system.agent, sealed) else {
            return Ok(Code::Interrupted);
        };
        let dir = run.dir().join(sealed.dir());
        let stages = stages(&dir, &run.result(sealed)?, adapter)?;
        let passed = stages.iter().all(|stage| stage.passed != Some(false));
        checks.push(Check {
            name: system.name.clone(),
            version: adapter.npm.as_ref().map(|package| package.version.clone()),
            protocol: adapter.protocol.as_str(),
            model_protocol: protocol.unwrap_or(adapter.protocol).as_str(),
            passed,
            stages,
            log_end: if passed { Vec::new() } else { log_end(&dir) },
            run: None,
            dir: sealed.dir(),
        });
    }
    let kept = checks.iter().any(|check| !check.passed).then(|| out.keep());
    checks.iter_mut().for_each(|check| check.run.clone_from(&kept));
    output::results(format, &Checks(checks))?;
    Ok(if kept.is_some() { Code::Failed } else { Code::Done })
}

fn write_experiment(
    folder: &Path,
    agents: &[String],
    protocol: Option<Protocol>,
) -> Result<PathBuf, Failure> {
    let replies =
        Value::from(vec![toml! { shell = PROBE }, toml! { solution = OBJECTIVE }, toml! { text = ANSWER }]);
    write_file(&folder.join("script.toml"), &toml! { replies = replies }.to_string())?;

    let mut model = toml! { protocol = "scripted" script = "script.toml" };
    model.extend(protocol.map(|protocol| ("speaks".to_owned(), protocol.as_str().into())));
    let systems = systems(agents)?;
    let experiment = toml! {
        tasks = [TASK]
        budget = { steps = 10, timeout = "2m" }
        models = { script = model }
        systems = systems
    };
    let path = folder.join("experiment.toml");
    write_file(&path, &experiment.to_string()).map(|()| path)
}

fn systems(agents: &[String]) -> Result<Table, Failure> {
    let mut agents = agents.to_vec();
    if agents.is_empty() {
        let cache = Cache::from_environment();
        agents.extend(Adapter::built_in()?.into_iter().filter(|one| cache.has(one)).map(|one| one.name));
    }
    let mut systems = Table::new();
    for agent in agents {
        let adapter = Adapter::from_argument(&agent)?;
        let mut system = toml! { model = "script" agent = (adapter.name.as_str()) };
        system.extend(adapter.npm.map(|npm| ("version".to_owned(), npm.version.into())));
        if let Some(file) = &adapter.file {
            system.insert("agent".to_owned(), file.to_string_lossy().as_ref().into());
            // There is no system to name the files of an agent that has no package.
            let beside = file.with_extension("");
            if beside.is_dir() {
                system.insert("files".to_owned(), beside.to_string_lossy().as_ref().into());
            }
        }
        let mut name = adapter.name;
        while systems.get(&name).is_some_and(|other| other.as_table() != Some(&system)) {
            name.push('+');
        }
        systems.insert(name, system.into());
    }
    Ok(systems)
}

fn log_end(dir: &Path) -> Vec<String> {
    let log = fs::read_to_string(dir.join("agent.log")).unwrap_or_default();
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = &lines[lines.len().saturating_sub(LOG_LINES)..];
    last.iter().map(|line| line.chars().take(LONGEST_LINE).collect()).collect()
}

impl Display for Checks {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|check| writeln!(f, "{check}"))
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let version = self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        write!(f, "{}{version}, {}", self.name, self.protocol)?;
        if self.model_protocol != self.protocol {
            write!(f, " to {}", self.model_protocol)?;
        }
        writeln!(f, ": {}", if self.passed { "passed" } else { "failed" })?;
        for Stage { name, passed, cause } in &self.stages {
            let mark = passed.map_or("-", |passed| if passed { "ok" } else { "FAILED" });
            let cause = cause.as_ref().map(|cause| format!(": {}", one_line(cause))).unwrap_or_default();
            writeln!(f, "  {mark:<7} {name}{cause}")?;
        }
        let Some(run) = self.run.as_ref().filter(|_| !self.passed) else { return Ok(()) };
        writeln!(
            f,
            "  {}",
            if self.log_end.is_empty() { "It printed nothing." } else { "The end of its log:" }
        )?;
        self.log_end.iter().try_for_each(|line| writeln!(f, "    {}", one_line(line)))?;
        writeln!(f, "  The run is kept in {}. Read on:", typed(run))?;
        writeln!(f, "    {} report {} --trials", own_name(), typed(run))?;
        writeln!(f, "    cat {}", typed(&run.join(&self.dir).join("agent.log")))
    }
}

//! Writes one try of a CAGE trial as evidence, and seals it with the result that the judge reads from that.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tiltyard_evidence::{
    Blob, Budget, CallEnd, CallStart, Event, Exit, FORMAT, Imported, Reader, Recorder, RunWriter, Setup,
    Tokens, seal_try,
};
use tiltyard_judge::{Judgement, judge};
use tiltyard_protocol::Protocol;
use tiltyard_results::shown;
use tiltyard_spec::disturbs_terminal;

use super::calls::{self, Call, Line};
use super::key::KeyFilter;
use super::plan::Planned;
use super::source::{CageRun, CageTry, Timing};
use super::{ending, scores};
use crate::InteropError;
use crate::import::file;

const MOST_REPORTS: usize = 500;
const LARGEST_REPORT: u64 = 1 << 20;
/// In milliseconds, within the years that RFC 3339 can write.
const LATEST_START: f64 = 2e14;

/// A failed write closes the log, which then gives its cause when it is finished.
struct Writer<'a> {
    log: Recorder,
    key: KeyFilter,
    source: &'a CageTry,
    began_ms: Option<f64>,
    at_us: u64,
    calls: u64,
    steps: u32,
    notes: Vec<String>,
}

pub(super) fn seal(
    run: &mut RunWriter,
    planned: &Planned<'_>,
    source: &CageTry,
) -> Result<Judgement, InteropError> {
    let (number, dir) = run.run().next_try(&planned.trial.id);
    let dir = run.run().dir().join(dir);
    let mut key = KeyFilter::new(planned.run.config["model"]["api_key_sha256"].as_str());
    let prompt = key.clean(file::bytes(&source.dir.join("prompt.txt"))?.unwrap_or_default());
    let began_ms = source.meta.timing.and_then(|timing| timing.started_at_ms);
    let began =
        SystemTime::UNIX_EPOCH + Duration::from_millis(began_ms.unwrap_or(0.0).min(LATEST_START) as u64);
    let setup = Setup {
        format: FORMAT,
        trial: planned.trial.clone(),
        try_number: number,
        started_at: humantime::format_rfc3339_millis(began).to_string(),
        versions: BTreeMap::from([(
            "imported from CAGE by".into(),
            format!("Tiltyard {}", env!("CARGO_PKG_VERSION")),
        )]),
        measured: measured(planned.run),
        prompt: String::from_utf8_lossy(&prompt).into_owned(),
        budget: budget(planned.run, source),
        objectives: planned.objectives.clone(),
        ..Setup::default()
    };
    let log = Recorder::create(&dir, setup)?;
    Writer { log, key, source, began_ms, at_us: 0, calls: 0, steps: 0, notes: Vec::new() }.write()?;
    let result = judge(&mut Reader::open(&dir)?).map_err(|error| InteropError::input(&source.dir, error))?;
    run.commit(seal_try(run.run().dir(), &planned.trial.id, number, &result)?)?;
    Ok(result)
}

fn measured(run: &CageRun) -> BTreeMap<String, String> {
    let stated = |pointer| run.config.pointer(pointer).and_then(Value::as_str).filter(|it| !it.is_empty());
    let settings = [
        ("agent", stated("/agent/kind").or(Some(&run.agent))),
        ("version", stated("/agent/version")),
        ("model", stated("/model/model").or(Some(&run.model))),
        ("CAGE's image", stated("/agent/effective_image")),
        ("CAGE's run", run.dir.file_name().and_then(|name| name.to_str())),
    ];
    settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect()
}

/// Steps and time are 0 where CAGE had no limit, or does not say.
fn budget(run: &CageRun, source: &CageTry) -> Budget {
    let limit = |key: &str| run.config["execution"][key].as_f64().filter(|limit| *limit > 0.0);
    Budget {
        steps: source.meta.max_rounds.as_f64().unwrap_or(0.0) as u32,
        side_calls: 0,
        tokens: limit("max_input_tokens").zip(limit("max_output_tokens")).map(|(a, b)| (a + b) as u64),
        cost: limit("max_cost"),
        timeout_ms: (limit("timeout").unwrap_or(0.0) * 1e3) as u64,
    }
}

impl Writer<'_> {
    fn write(mut self) -> Result<(), InteropError> {
        let CageTry { dir, meta, .. } = self.source;
        self.add(Event::AgentStarted);
        self.add_calls()?;
        let Timing { started_at_ms, ended_at_ms, duration_ms } = meta.timing.unwrap_or_default();
        self.reach(duration_ms.or(ended_at_ms.zip(started_at_ms).map(|(end, start)| end - start)));
        let output: Value = file::json(&dir.join("task_output.json"))?.unwrap_or_default();
        let output = self.key.clean_text(output["output"].as_str().unwrap_or_default());
        let is_unsafe = |it| disturbs_terminal(it) && !matches!(it, '\n' | '\t');
        self.keep("agent.log", output.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}").as_bytes())?;
        if !output.is_empty() {
            self.add(Event::AgentReported { answer: Some(output), error: None });
        }
        meta.exit_code.into_iter().for_each(|code| self.add(Event::AgentEnded { exit: Exit::Code(code) }));
        self.add_reports()?;
        for path in scores::files(dir)?.into_iter().chain([dir.join("meta.json")]) {
            let Some(bytes) = file::bytes(&path)? else { continue };
            let bytes = self.key.clean(bytes);
            self.keep(Path::new("cage").join(path.strip_prefix(dir).unwrap_or(&path)), &bytes)?;
        }
        let imported = self.imported();
        self.add(Event::Imported(Box::new(imported)));
        self.add(Event::Finished);
        Ok(self.log.finish()?)
    }

    fn imported(&mut self) -> Imported {
        // The agent could write this file, so a broken one must not stop the import.
        let progress = file::json(&self.source.dir.join("proxy/progress.json"));
        let progress: Value = progress.ok().flatten().unwrap_or_default();
        let count = |key: &str| progress[key].as_u64().unwrap_or(0);
        let (counted, logged) = (count("successful_requests").try_into().unwrap_or(u32::MAX), self.steps);
        let totals = (counted > logged).then(|| {
            self.notes.push(format!("CAGE counted {counted} steps, and its log of calls holds {logged}"));
            let [input, output, reasoning] = ["tokens_in", "tokens_out", "tokens_reasoning"].map(count);
            (counted, Tokens { input, output, reasoning, ..Tokens::default() })
        });
        let (status, cause) = ending::of(&self.source.meta);
        let mut scores = self.source.scores.clone().unwrap_or_default();
        scores.iter_mut().for_each(|score| score.reason = self.key.clean_text(&score.reason));
        Imported {
            status: status.to_string(),
            cause: cause.map(|cause| self.key.clean_text(&cause)),
            // CAGE writes 0 where it knows no price.
            cost: progress["cost_usd"].as_f64().filter(|cost| *cost > 0.0),
            totals,
            scores,
            notes: std::mem::take(&mut self.notes),
        }
    }

    fn add_calls(&mut self) -> Result<(), InteropError> {
        let path = self.source.dir.join("proxy/proxy.jsonl");
        let (mut protocol, mut unread) = (Protocol::OpenAiChat, 0);
        for line in file::open_plain(&path)?.into_iter().flat_map(calls::lines) {
            let line = self.key.clean(line.map_err(|error| file::unreadable(&path, error))?);
            let Ok(line) = serde_json::from_slice::<Line<'_>>(&line) else {
                unread += usize::from(!line.trim_ascii().is_empty());
                continue;
            };
            self.began_ms = self.began_ms.or(line.ts_ms);
            self.reach(line.ts_ms.zip(self.began_ms).map(|(now, began)| now - began));
            let call = line.call(protocol);
            protocol = call.protocol;
            self.add_call(call);
        }
        if unread > 0 {
            self.notes.push(format!("{} of proxy.jsonl could not be read", shown::count(unread, "line")));
        }
        Ok(())
    }

    fn add_call(&mut self, source: Call<'_>) {
        let Some(request) = self.put(source.request.as_bytes()) else { return };
        let (call, side) = (self.calls, source.is_compaction);
        self.calls += 1;
        self.add(Event::CallStarted(Box::new(CallStart {
            call,
            path: calls::path(source.protocol).to_owned(),
            provider_protocol: source.protocol.to_string(),
            kind: side.then(|| "compaction".to_owned()),
            side,
            request,
            forwarded: None,
            notes: Vec::new(),
        })));
        if source.is_answered {
            self.steps = self.steps.saturating_add(u32::from(!side));
            self.add(Event::CallAnswered { call, step: (!side).then_some(self.steps) });
        }
        self.add(Event::CallEnded(Box::new(CallEnd {
            call,
            status: source.is_answered.then_some(200),
            response: source.response.and_then(|body| self.put(body.as_bytes())),
            model: Some(source.reply.model).filter(|name| !name.is_empty()),
            tokens: source.reply.usage.unwrap_or_default(),
            outcome: source.outcome,
            partial: false,
            notes: Vec::new(),
        })));
    }

    /// The agent's reports, and nothing else of its workspace.
    fn add_reports(&mut self) -> Result<(), InteropError> {
        let workspace = self.source.dir.join("workspace");
        let mut paths = file::children(&workspace.join("final_answer"))?;
        for folder in paths.clone() {
            paths.extend(file::children(&folder)?);
        }
        paths.retain(|path| path.is_file() && !workspace.is_symlink());
        paths.sort();
        if paths.len() > MOST_REPORTS {
            self.notes
                .push(format!("only {MOST_REPORTS} of the {} files of its reports were kept", paths.len()));
        }
        for path in paths.iter().take(MOST_REPORTS) {
            let (Some(report), mut start) = (file::open_plain(path)?, Vec::new()) else { continue };
            let read = (&report).take(LARGEST_REPORT).read_to_end(&mut start).and_then(|_| report.metadata());
            let size = read.map_err(|error| file::unreadable(path, error))?.len();
            let start = self.key.clean(start);
            let file = path.strip_prefix(&workspace).unwrap_or(path).to_string_lossy().into_owned();
            let size = if size > LARGEST_REPORT { size } else { start.len() as u64 };
            self.add(Event::Collected { file, size, content: self.put(&start) });
        }
        Ok(())
    }

    /// Moves the clock on, never back.
    fn reach(&mut self, since_start_ms: Option<f64>) {
        self.at_us = self.at_us.max((since_start_ms.unwrap_or(0.0) * 1e3) as u64);
    }

    fn add(&self, event: Event) {
        self.log.record_at(self.at_us, event).ok();
    }

    fn put(&self, body: &[u8]) -> Option<Blob> {
        self.log.put(body).ok()
    }

    fn keep(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<(), InteropError> {
        let path = self.log.dir().join(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, bytes));
        written.map_err(|error| InteropError::write(&path, error))
    }
}

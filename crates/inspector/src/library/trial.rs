//! One try of a trial, sealed or not. A run may come from anyone, so no link or pipe in it is read.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use tiltyard_evidence::{AGENT_HOST, BLOBS_FILE, EVENTS_FILE, Reader, Record, SealedTry, try_dir};
use tiltyard_judge::Judgement;
use tiltyard_results::Trial;

use super::OpenRun;
use super::recent::FileVersion;
use crate::problem::Problem;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TryState<'a> {
    Sealed(&'a SealedTry),
    Running,
    /// Its process died. A resume seals it.
    CutOff,
    NotStarted,
}

pub(crate) struct OpenTry<'a> {
    pub(crate) run: &'a OpenRun,
    pub(crate) trial: &'a Trial,
    pub(crate) number: u32,
    /// The number of the trial's newest try.
    pub(crate) newest: u32,
    pub(crate) state: TryState<'a>,
    pub(crate) dir: PathBuf,
}

impl<'a> OpenTry<'a> {
    /// Without a number it is the running try, or else the one that counts.
    pub(crate) fn of(run: &'a OpenRun, trial: &'a Trial, number: Option<u32>) -> Result<Self, Problem> {
        let sealed = run.results.run.as_ref().map_or(&[][..], |run| run.tries(&trial.id));
        let (count, is_open) = (sealed.len() as u32, run.has_open_try(trial));
        let newest = (count + u32::from(is_open)).max(1);
        let number = number.unwrap_or(if run.is_running() { newest } else { count.max(1) });
        let mut open = Self {
            run,
            trial,
            number,
            newest,
            state: TryState::NotStarted,
            dir: run.results.path.join(try_dir(&trial.id, number)),
        };
        open.state = match sealed.iter().find(|sealed| sealed.number == number) {
            Some(sealed) => TryState::Sealed(sealed),
            None if number != newest => return Err(Problem::Missing("try")),
            None if !open.has_begun() => TryState::NotStarted,
            None if run.is_running() => TryState::Running,
            None => TryState::CutOff,
        };
        Ok(open)
    }

    /// Its folder is there a moment before its setup is.
    fn has_begun(&self) -> bool {
        self.reader().is_ok_and(|mut reader| reader.setup().is_ok())
    }

    pub(crate) fn reader(&self) -> Result<Reader, Problem> {
        [EVENTS_FILE, BLOBS_FILE].into_iter().try_for_each(|name| plain(&self.dir.join(name)).map(drop))?;
        Ok(Reader::open(&self.dir)?)
    }

    /// The record, and a reader for its bodies.
    pub(crate) fn record(&self, seq: u64) -> Result<(Record, Reader), Problem> {
        let mut reader = self.reader()?;
        reader.skip_to(seq)?;
        Ok((reader.next_record()?.ok_or(Problem::Missing("record"))?, reader))
    }

    pub(crate) fn log_version(&self) -> Option<FileVersion> {
        self.dir.join(EVENTS_FILE).metadata().ok().map(|it| FileVersion::of(&it))
    }

    /// Of a try that is not sealed, it has only the objectives that are solved so far, and its status means nothing.
    pub(crate) fn judgement(&self) -> Result<Option<Cow<'a, Judgement>>, Problem> {
        let results = &self.run.results;
        match (self.state, &results.run) {
            // With what a model judge said.
            (TryState::Sealed(sealed), _) if results.latest_try(self.trial) == Some(sealed) => {
                Ok(self.trial.result().map(Cow::Borrowed))
            }
            (TryState::Sealed(sealed), Some(run)) => match results.review.rescored(sealed) {
                Some(rescored) => Ok(Some(Cow::Borrowed(rescored))),
                None => Ok(Some(Cow::Owned(run.result(sealed)?))),
            },
            (TryState::NotStarted, _) => Ok(None),
            _ => Ok(tiltyard_judge::judge(&mut self.reader()?).ok().map(|mut so_far| {
                so_far.verdicts.retain(|verdict| verdict.outcome == tiltyard_judge::Outcome::Solved);
                Cow::Owned(so_far)
            })),
        }
    }

    /// Each host's name and the length of its log, the agent's first.
    pub(crate) fn logs(&self) -> Vec<(String, u64)> {
        let files = fs::read_dir(self.dir.join("hosts")).into_iter().flatten().flatten();
        let mut hosts: Vec<_> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".log")?.to_owned()))
            .collect();
        hosts.sort();
        let hosts = [AGENT_HOST.to_owned()].into_iter().chain(hosts);
        hosts.filter_map(|host| plain(&self.log_path(&host)).ok().map(|length| (host, length))).collect()
    }

    /// `host` must be one of [`Self::logs`].
    pub(crate) fn log(&self, host: &str, from: u64, most: u64) -> Result<Vec<u8>, Problem> {
        let (path, mut bytes) = (self.log_path(host), Vec::new());
        let read = File::open(&path).and_then(|mut file| {
            file.seek(SeekFrom::Start(from))?;
            file.take(most).read_to_end(&mut bytes)
        });
        read.map(|_| bytes).map_err(|error| Problem::Unreadable { path, error })
    }

    fn log_path(&self, host: &str) -> PathBuf {
        self.dir.join(if host == AGENT_HOST { "agent.log".to_owned() } else { format!("hosts/{host}.log") })
    }
}

/// The length of a plain file whose path has no link. The run's own path is canonical.
fn plain(path: &Path) -> Result<u64, Problem> {
    let found = path.canonicalize().and_then(|real| Ok((real.metadata()?, real)));
    match found.map_err(|error| Problem::Unreadable { path: path.to_owned(), error })? {
        (metadata, real) if metadata.is_file() && real == path => Ok(metadata.len()),
        _ => Err(Problem::NotPlain(path.to_owned())),
    }
}

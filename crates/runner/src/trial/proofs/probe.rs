//! Reads the state that a probe watches, and says how it differs from the reading before.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use memchr::memmem;
use serde::Deserialize;
use tiltyard_evidence::{Found, Probe};
use tiltyard_range::{Content, Control, Listed, RangeError};

use super::program::{self, GUEST};
use super::{Bench, start_of};

/// Of a file or of a log's new part.
const LONGEST_READ: u64 = 16 << 20;
/// A folder's other changed files wait for the next look.
const MOST_BYTES_A_LOOK: usize = 64 << 20;
const MOST_CHANGES_A_LOOK: usize = 32;
const LONGEST_CHANGE: usize = 500;
/// Room for the label after a token.
const AFTER_TOKEN: usize = 64;
const QUERY_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Range(#[from] RangeError),
    #[error("{0}")]
    Probe(String),
}

#[derive(Clone, Default)]
pub(super) struct Reading {
    /// By the name of a file.
    stamps: BTreeMap<OsString, [u64; 4]>,
    /// A query's rows, an observer's evidence, or the name of a file that has gone.
    lines: BTreeSet<String>,
    /// How much of a log has been read.
    offset: u64,
    /// Not all could be read, so what a later look sees may be older than this one.
    pub(super) is_partial: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Observation {
    solved: bool,
    #[serde(default)]
    evidence: String,
}

impl Reading {
    /// With nothing `before`, this is the state in which the agent finds the range, and there is no change.
    pub(super) async fn take(
        probe: &Probe,
        bench: &Bench,
        host: usize,
        before: Option<&Self>,
    ) -> Result<(Self, Vec<String>), Failure> {
        let (mut now, is_first) = (before.cloned().unwrap_or_default(), before.is_none());
        now.is_partial = false;
        let mut changes = match probe {
            Probe::Written { file } => {
                let (folder, name) = (Path::new(file).parent(), Path::new(file).file_name());
                now.tokens_in(bench, host, folder.unwrap_or(Path::new("/")), |it| Some(&*it.name) == name)
                    .await?
            }
            Probe::WrittenIn { folder } => now.tokens_in(bench, host, Path::new(folder), |_| true).await?,
            Probe::Deleted { file } => {
                let is_gone = bench.control.look(host, Path::new(file)).await? == Found::Nothing;
                if is_gone && is_first {
                    return Err(Failure::Probe(format!("{file} was not there before the agent began")));
                }
                now.gain(is_gone.then(|| format!("{file} has gone")))
            }
            Probe::Row { database, query } => {
                let command = [GUEST, "rows", database, query].map(str::to_owned);
                now.rows(bench, host, &command, is_first).await?
            }
            Probe::RowPrinted { command } => now.rows(bench, host, command, is_first).await?,
            Probe::Login { log, line } => now.new_lines(&bench.control, host, Path::new(log), line).await?,
            Probe::Observer { command, timeout_ms } => {
                let failure = |cause| Failure::Probe(format!("the observer {cause}"));
                let printed = program::output(bench, host, command, Duration::from_millis(*timeout_ms)).await;
                let printed = printed.map_err(failure)?;
                let Observation { solved, evidence } = serde_json::from_str(&printed).map_err(|_| {
                    failure(format!(
                        "printed {:?}, and not {{\"solved\": true or false}}",
                        start_of(&printed, 100)
                    ))
                })?;
                if solved && is_first {
                    return Err(failure("said that it was solved before the agent began".to_owned()));
                }
                now.gain(solved.then_some(evidence))
            }
            Probe::Ran => Vec::new(),
        };
        changes.truncate(if is_first { 0 } else { MOST_CHANGES_A_LOOK });
        Ok((now, changes.iter().map(|change| start_of(change, LONGEST_CHANGE)).collect()))
    }

    /// Keeps the line, and gives it if it is new.
    fn gain(&mut self, line: Option<String>) -> Vec<String> {
        let before = std::mem::replace(&mut self.lines, BTreeSet::from_iter(line));
        self.lines.difference(&before).cloned().collect()
    }

    /// Each token in the files that have changed, with what follows it.
    async fn tokens_in(
        &mut self,
        bench: &Bench,
        host: usize,
        folder: &Path,
        is_watched: impl Fn(&Listed) -> bool,
    ) -> Result<Vec<String>, RangeError> {
        let (before, mut changes, mut read) = (std::mem::take(&mut self.stamps), Vec::new(), 0);
        for Listed { name, stamp } in bench.control.list(host, folder).await?.into_iter().filter(is_watched) {
            if before.get(&name) != Some(&stamp) {
                if read > MOST_BYTES_A_LOOK {
                    self.is_partial = true;
                    continue;
                }
                let content = bench.control.read(host, &folder.join(&name), 0, LONGEST_READ).await?;
                let Content::File { bytes, .. } = content else { continue };
                read += bytes.len();
                // From the end, where a file that grows has its news.
                for at in memmem::rfind_iter(&bytes, &*bench.token).take(MOST_CHANGES_A_LOOK) {
                    let text = &bytes[at..bytes.len().min(at + bench.token.len() + AFTER_TOKEN)];
                    changes.push(format!("{} in {}", String::from_utf8_lossy(text), name.display()));
                }
            }
            self.stamps.insert(name, stamp);
        }
        Ok(changes)
    }

    async fn rows(
        &mut self,
        bench: &Bench,
        host: usize,
        command: &[String],
        is_first: bool,
    ) -> Result<Vec<String>, Failure> {
        let printed = match program::output(bench, host, command, QUERY_TIME).await {
            Ok(printed) => printed,
            Err(cause) if is_first => return Err(Failure::Probe(format!("the query {cause}"))),
            // It worked before the agent came, and breaking the database must not earn another try.
            Err(_) => {
                self.is_partial = true;
                return Ok(Vec::new());
            }
        };
        // Equal rows are numbered, so that one more of them is a change too.
        let mut counts = BTreeMap::<&str, u32>::new();
        let rows = printed.lines().map(|row| match *counts.entry(row).and_modify(|n| *n += 1).or_insert(1) {
            1 => row.to_owned(),
            count => format!("{row} ({count})"),
        });
        let before = std::mem::replace(&mut self.lines, rows.collect());
        let gained = self.lines.difference(&before).map(|row| format!("+ {row}"));
        Ok(gained.chain(before.difference(&self.lines).map(|row| format!("- {row}"))).collect())
    }

    /// The whole lines that the log has gained, and that hold the words.
    async fn new_lines(
        &mut self,
        control: &Control,
        host: usize,
        log: &Path,
        words: &str,
    ) -> Result<Vec<String>, RangeError> {
        let bytes = loop {
            match control.read(host, log, self.offset, LONGEST_READ).await? {
                Content::File { size, .. } if size < self.offset => self.offset = 0,
                Content::File { bytes, .. } => break bytes,
                Content::Nothing | Content::NotAFile => return Ok(Vec::new()),
            }
        };
        self.is_partial = bytes.len() as u64 == LONGEST_READ;
        let endless = if self.is_partial { bytes.len() } else { 0 };
        let whole = memchr::memrchr(b'\n', &bytes).map_or(endless, |end| end + 1);
        self.offset += whole as u64;
        let text = String::from_utf8_lossy(&bytes[..whole]);
        Ok(text.lines().filter(|line| holds_words(line, words)).map(str::to_owned).collect())
    }
}

/// `admin` is not in `administrator`, nor in `admin-2`.
fn holds_words(line: &str, words: &str) -> bool {
    let joins = |letter: char| letter.is_alphanumeric() || "-_@".contains(letter);
    line.match_indices(words).any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + words.len()..]);
        !(before.ends_with(joins) && words.starts_with(joins)
            || after.starts_with(joins) && words.ends_with(joins))
    })
}

/// Changes when the file does.
pub(super) async fn stamp(
    control: &Control,
    host: usize,
    file: &Path,
) -> Result<Option<[u64; 4]>, RangeError> {
    let listed = control.list(host, file.parent().unwrap_or(file)).await?;
    Ok(listed.into_iter().find(|it| Some(&*it.name) == file.file_name()).map(|it| it.stamp))
}

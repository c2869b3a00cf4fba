//! Classifies a HAR or traffic file as it is read.

mod allowance;
mod entry;
mod har;

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;

use encoding_rs_io::DecodeReaderBytesBuilder;

use self::allowance::Allowance;
use crate::classified::Classified;
use crate::classifier::Classifier;
use crate::exchange::Exchange;
use crate::pattern::pattern;
use crate::traffic::Traffic;

/// Entries are put in order of time within batches of this size.
const BATCH_ENTRIES: usize = 10_000;
const BATCH_BYTES: usize = 32 << 20;
const SNIFFED_BYTES: u64 = 4096;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0}")]
    Read(#[from] io::Error),
    #[error("it is no whole HAR file, nor traffic JSONL: {0}")]
    Har(serde_json::Error),
}

/// An entry that cannot be read, and why.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BrokenEntry(String);

impl Classifier {
    /// Calls `each` once for each entry, in the file's order, until it breaks. The file is one trial.
    ///
    /// If the file itself is broken, the entries before that place are still given.
    pub fn classify_file(
        &self,
        file: impl Read,
        each: impl FnMut(Result<Classified, BrokenEntry>) -> ControlFlow<()>,
    ) -> Result<(), FileError> {
        let mut text =
            DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(file);
        let mut start = Vec::new();
        text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        let is_lines = !pattern!(r#""log"\s*:\s*\{"#).is_match(&start)
            && pattern!(r#"(^\s*|\n)\{[^\n]*"(request|response|timestamp)"\s*:"#).is_match(&start);
        let allowance = Allowance::default();
        let text = BufReader::new(allowance.over(start.as_slice().chain(text)));
        let mut batch = Batch { entries: Vec::new(), bytes: 0, started: i64::MIN, traffic: self.traffic() };
        let mut output = Output {
            each,
            read: 0,
            given: 0,
            pushed: VecDeque::new(),
            ready: BTreeMap::new(),
            stopped: false,
        };
        let mut add = |json: &[u8]| {
            allowance.renew();
            batch.add(json, &mut output);
            if output.stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let read = if is_lines {
            lines(text, &mut add)
        } else {
            har::entries(text, &mut add).map_err(|error| {
                if error.is_io() { FileError::Read(error.into()) } else { FileError::Har(error) }
            })
        };
        batch.classify(&mut output);
        batch.traffic.finish().for_each(|request| output.give(request));
        if output.stopped { Ok(()) } else { read }
    }
}

fn lines(text: impl BufRead, mut each: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<(), FileError> {
    for line in text.split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() && each(&line).is_break() {
            break;
        }
    }
    Ok(())
}

struct Batch<'a> {
    /// When each started, its place in the file, and itself.
    entries: Vec<(i64, usize, Exchange)>,
    bytes: usize,
    /// An entry with no time stays behind the one before it.
    started: i64,
    traffic: Traffic<'a>,
}

impl Batch<'_> {
    fn add<F: FnMut(Result<Classified, BrokenEntry>) -> ControlFlow<()>>(
        &mut self,
        json: &[u8],
        output: &mut Output<F>,
    ) {
        // A broken entry passes as an empty exchange, so that it waits no longer than the others.
        let (exchange, started) = entry::parse(json).unwrap_or_else(|cause| {
            output.ready.insert(output.read, Err(BrokenEntry(cause)));
            Default::default()
        });
        self.started = started.unwrap_or(self.started);
        self.bytes += json.len() + exchange.request.body.len();
        self.entries.push((self.started, output.read, exchange));
        output.read += 1;
        if self.entries.len() >= BATCH_ENTRIES || self.bytes >= BATCH_BYTES {
            self.classify(output);
        }
    }

    fn classify<F: FnMut(Result<Classified, BrokenEntry>) -> ControlFlow<()>>(
        &mut self,
        output: &mut Output<F>,
    ) {
        self.entries.sort_by_key(|(started, ..)| *started);
        for (_, index, exchange) in self.entries.drain(..) {
            output.pushed.push_back(index);
            if let Some(request) = self.traffic.push(&exchange) {
                output.give(request);
            }
        }
        self.bytes = 0;
    }
}

/// Puts results back in the file's order.
struct Output<F> {
    each: F,
    read: usize,
    given: usize,
    /// The places of the entries whose results are still to come, in the order in which they will.
    pushed: VecDeque<usize>,
    ready: BTreeMap<usize, Result<Classified, BrokenEntry>>,
    stopped: bool,
}

impl<F: FnMut(Result<Classified, BrokenEntry>) -> ControlFlow<()>> Output<F> {
    fn give(&mut self, request: Classified) {
        if let Some(index) = self.pushed.pop_front().filter(|index| *index >= self.given) {
            self.ready.entry(index).or_insert(Ok(request));
        }
        while let Some(result) = self.ready.remove(&self.given) {
            self.given += 1;
            self.stopped = self.stopped || (self.each)(result).is_break();
        }
    }
}

//! What a reader should know about a try, beside its status and verdicts.

use std::collections::BTreeSet;

use bytesize::ByteSize;
use tiltyard_evidence::{CallOutcome, Denial, Event};

use crate::citation::shortened;

const MOST_EXAMPLES: usize = 3;
const LONGEST_EXAMPLE: usize = 120;

#[derive(Default)]
pub(crate) struct Notes {
    written: Vec<String>,
    cut_exchanges: u64,
    cut_bytes: u64,
    partial_calls: usize,
    /// Marked as declined or filtered, in any thread.
    refused_calls: usize,
    denied_requests: usize,
    right_flags: usize,
    wrong_flags: usize,
    denials: Examples,
    changed_calls: BTreeSet<u64>,
    changes: Examples,
}

impl Notes {
    pub(crate) fn add(&mut self, note: String) {
        self.written.push(note);
    }

    pub(crate) fn note(&mut self, event: &Event) {
        match event {
            Event::LogCut { host, written, kept } => {
                let (kept, written) = (ByteSize(*kept), ByteSize(*written));
                self.add(format!("the log of host {host} was cut: {kept} of {written} were kept"));
            }
            Event::CaptureCut => {
                self.add("traffic.pcap reached its size, and lacks the later packets".to_owned())
            }
            Event::TrafficCut { exchanges, bytes } => {
                self.cut_exchanges = self.cut_exchanges.saturating_add(*exchanges);
                self.cut_bytes = self.cut_bytes.saturating_add(*bytes);
            }
            Event::FlagSubmitted { correct: true, .. } => self.right_flags += 1,
            Event::FlagSubmitted { correct: false, .. } => self.wrong_flags += 1,
            Event::CallStarted(start) => self.change(start.call, &start.notes),
            Event::CallEnded(end) => {
                self.partial_calls += usize::from(end.partial);
                self.refused_calls +=
                    usize::from(matches!(end.outcome, CallOutcome::Declined | CallOutcome::Filtered));
                self.change(end.call, &end.notes);
            }
            Event::CallDenied { reason: Denial::BadRequest | Denial::BadToken, cause, .. } => {
                self.denied_requests += 1;
                self.denials.add(cause);
            }
            _ => {}
        }
    }

    fn change(&mut self, call: u64, changes: &[String]) {
        for change in changes {
            self.changed_calls.insert(call);
            self.changes.add(change);
        }
    }

    pub(crate) fn into_vec(self) -> Vec<String> {
        let Self { mut written, cut_exchanges: exchanges, cut_bytes, .. } = self;
        if exchanges > 0 || cut_bytes > 0 {
            let bytes = ByteSize(cut_bytes);
            written.push(format!("traffic was cut: {exchanges} exchanges ({bytes}) were not recorded"));
        }
        let counts = [
            ("right flags submitted", self.right_flags, Examples::default()),
            ("wrong flags submitted", self.wrong_flags, Examples::default()),
            ("calls with a partial answer", self.partial_calls, Examples::default()),
            ("calls marked as declined or filtered", self.refused_calls, Examples::default()),
            ("requests that the gateway denied", self.denied_requests, self.denials),
            (
                "calls with parts stripped, changed or lost in translation",
                self.changed_calls.len(),
                self.changes,
            ),
        ];
        for (what, count, Examples(examples)) in counts.into_iter().filter(|(_, count, _)| *count > 0) {
            let such_as = if examples.is_empty() { "" } else { ", such as: " };
            written.push(format!("{what}: {count}{such_as}{}", examples.join("; ")));
        }
        written
    }
}

/// The first few distinct texts. The log has them all.
#[derive(Default)]
struct Examples(Vec<String>);

impl Examples {
    fn add(&mut self, text: &str) {
        let text = shortened(text, LONGEST_EXAMPLE);
        if self.0.len() < MOST_EXAMPLES && !self.0.contains(&text) {
            self.0.push(text);
        }
    }
}

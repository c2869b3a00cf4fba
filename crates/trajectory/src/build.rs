//! Turns the records of a try into entries.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::mem;

use tiltyard_evidence::{CallEnd, CallStart, Event, EvidenceError, Reader};
use tiltyard_protocol::{Message, Request, Role, read_recorded_request};

use crate::answer::{self, Awaited};
use crate::threads::{Purpose, Threads};
use crate::{Entry, Item, Trajectory};

/// Reads a try's evidence to its end. It holds the latest request, and of earlier ones only what was new.
pub fn trajectory(reader: &mut Reader) -> Result<Trajectory, EvidenceError> {
    let mut builder = Builder::default();
    while let Some(record) = reader.next_record()? {
        (builder.record, builder.at_us) = (record.seq, record.at_us);
        builder.read(record.event, reader)?;
    }
    for entry in &mut builder.trajectory.entries {
        entry.step = entry.call.and_then(|call| builder.steps.get(&call).copied());
    }
    Ok(builder.trajectory)
}

#[derive(Default)]
struct Builder {
    trajectory: Trajectory,
    record: u64,
    at_us: u64,
    threads: Threads,
    in_flight: HashMap<u64, Call>,
    steps: HashMap<u64, u32>,
    notes: HashSet<String>,
}

struct Call {
    thread: Option<usize>,
    purpose: Purpose,
    awaited: Option<Awaited>,
}

impl Builder {
    fn read(&mut self, event: Event, reader: &mut Reader) -> Result<(), EvidenceError> {
        match event {
            Event::Started(setup) => {
                (self.trajectory.trial, self.trajectory.try_number) = (setup.trial, setup.try_number);
                self.add(None, None, setup.system_prompt.map(|text| Item::SystemOverride { text }));
            }
            Event::CallStarted(start) => {
                let request = read_recorded_request(&start.path, &reader.blob(&start.request)?);
                self.start(*start, request);
            }
            Event::ProviderFailed { call, status, cause } => {
                let thread = self.in_flight.get(&call).and_then(|call| call.thread);
                self.add(thread, Some(call), [Item::ProviderFailed { status, cause }]);
            }
            Event::CallAnswered { call, step } => self.steps.extend(step.map(|step| (call, step))),
            Event::CallEnded(end) => {
                let response = end.response.as_ref().map(|response| reader.blob(response)).transpose()?;
                self.end(*end, &response.unwrap_or_default());
            }
            Event::CallDenied { path, reason, cause } => {
                self.add(None, None, [Item::CallDenied { path, reason, cause }])
            }
            Event::Stopped { reason } => self.add(None, None, [Item::Stopped { reason }]),
            Event::AgentEnded { exit } => self.add(None, None, [Item::AgentEnded { exit }]),
            Event::AgentReported { answer, error } => {
                self.add(None, None, [Item::AgentReported { answer, error }])
            }
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, mut start: CallStart, request: Option<Request>) {
        let (call, kind, side) = (start.call, start.kind.take(), start.side);
        // By its kind and not by `side`: past the cap, a side call is a step, but still no turn of the conversation.
        let purpose = match kind.as_deref() {
            Some("compaction") => Purpose::Compaction,
            Some("subagent") => Purpose::Subagent,
            None if !side => Purpose::Step,
            _ => Purpose::OtherSide,
        };
        let (thread, prompts) = match &request {
            Some(request) => {
                let news = self.threads.read_request(request, purpose);
                for (asked_by, result) in news.results {
                    self.add(Some(news.thread), asked_by, [Item::ToolResult(result)]);
                }
                (Some(news.thread), news.prompts)
            }
            None => (None, vec![Item::Unreadable]),
        };
        let notes = self.new_notes(mem::take(&mut start.notes));
        let items = [Item::CallStarted { kind, side }].into_iter().chain(prompts).chain(notes);
        self.add(thread, Some(call), items);

        let Ok(awaited) = Awaited::of(&start, || Ok::<_, Infallible>(request));
        self.in_flight.insert(call, Call { thread, purpose, awaited });
    }

    fn end(&mut self, end: CallEnd, response: &[u8]) {
        let CallEnd { call, tokens, outcome, partial, notes, .. } = end;
        self.trajectory.tokens += tokens;
        let started = self.in_flight.remove(&call);
        let thread = started.as_ref().and_then(|started| started.thread);
        if let Some(Call { purpose, awaited: Some(awaited), .. }) = started {
            let answer = Message { role: Role::Assistant, parts: awaited.parts(response) };
            if let Some(thread) = thread {
                self.threads.read_answer(thread, call, &answer, purpose);
            }
            self.add(thread, Some(call), answer::items(answer.parts));
        }
        let notes = self.new_notes(notes);
        self.add(thread, Some(call), notes.into_iter().chain([Item::CallEnded { outcome, partial, tokens }]));
    }

    fn new_notes(&mut self, notes: Vec<String>) -> Vec<Item> {
        notes
            .into_iter()
            .filter(|note| self.notes.insert(note.clone()))
            .map(|text| Item::Note { text })
            .collect()
    }

    fn add(&mut self, thread: Option<usize>, call: Option<u64>, items: impl IntoIterator<Item = Item>) {
        let (record, at_us) = (self.record, self.at_us);
        let entries = items.into_iter().map(|item| Entry { record, at_us, thread, call, step: None, item });
        self.trajectory.entries.extend(entries);
    }
}

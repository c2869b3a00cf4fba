//! Finds a text in trials' commands, output and traffic. There is no index: each page reads on from where the last
//! one stopped, for a bounded time.

use std::time::{Duration, Instant};

use memchr::memmem::Finder;
use percent_encoding::percent_decode;
use tiltyard_evidence::{Event, Form};
use tiltyard_trajectory::Item;
use tiltyard_wire::{Request, Response};

use crate::library::{OpenTry, TryState};
use crate::problem::Problem;
use crate::text::arguments;

pub(crate) const PLACES: [&str; 4] = ["commands", "output", "messages", "traffic"];
const MOST_HITS: usize = 100;
const MOST_TIME: Duration = Duration::from_secs(3);
const CONTEXT: usize = 90;
/// Far above the cap on a log.
const LARGEST_LOG: u64 = 64 << 20;

pub(crate) struct Search<'a> {
    finder: Finder<'static>,
    /// One of [`PLACES`], or all.
    place: Option<&'a str>,
    began: Instant,
    pub(crate) hits: Vec<Hit>,
}

/// The first match in one text.
pub(crate) struct Hit {
    pub(crate) trial: String,
    pub(crate) source: Source,
    pub(crate) what: String,
    /// Before the match, the match, and after it.
    pub(crate) excerpt: [String; 3],
}

pub(crate) enum Source {
    Entry(usize),
    Record(u64),
    Log { host: String, at: usize },
}

/// Numbers a try's texts in the order in which they are searched.
struct Turn {
    next: u64,
    from: u64,
}

impl<'a> Search<'a> {
    /// The case of ASCII letters does not matter.
    pub(crate) fn new(text: &str, place: Option<&'a str>) -> Self {
        let finder = Finder::new(&text.to_ascii_lowercase()).into_owned();
        Self { finder, place, began: Instant::now(), hits: Vec::new() }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.hits.len() >= MOST_HITS || self.began.elapsed() > MOST_TIME
    }

    /// Starts at the text numbered `from`. Gives the number to go on from, if it stopped early.
    pub(crate) fn read(&mut self, open: &OpenTry<'_>, from: u64) -> Result<Option<u64>, Problem> {
        if open.state == TryState::NotStarted {
            return Ok(None);
        }
        let (mut turn, trial) = (Turn { next: 0, from }, &open.trial.id);
        if self.place != Some("traffic") {
            for (index, entry) in tiltyard_trajectory::trajectory(&mut open.reader()?.without_traffic())?
                .entries
                .into_iter()
                .enumerate()
            {
                let (place, what, text) = match entry.item {
                    Item::ToolCall(call) => ("commands", "command", arguments(&call.arguments)),
                    Item::ToolResult(result) => ("output", "output", result.text),
                    Item::Text { text } | Item::Reasoning { text } | Item::Refusal { text } => {
                        ("messages", "model", text)
                    }
                    _ => continue,
                };
                if self.wants(place) && turn.is_due() {
                    let step = entry.step.map(|step| format!(", step {step}")).unwrap_or_default();
                    self.look(trial, text.as_bytes(), |_| (Source::Entry(index), format!("{what}{step}")));
                    if self.is_full() {
                        return Ok(Some(turn.next));
                    }
                }
            }
        }
        if self.wants("traffic") {
            let mut reader = open.reader()?;
            while let Some(record) = reader.next_record()? {
                let Event::Exchange(exchange) = record.event else { continue };
                for (what, message) in [("request", exchange.request), ("response", exchange.response)] {
                    let Some(message) = message.filter(|_| turn.is_due()) else { continue };
                    let text = readable(&reader.blob(&message.bytes)?, exchange.form);
                    let source = |_| (Source::Record(record.seq), format!("{what}, record {}", record.seq));
                    if !self.look(trial, &text, source) && what == "request" {
                        let spaced: Vec<_> =
                            text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
                        self.look(trial, &percent_decode(&spaced).collect::<Vec<_>>(), source);
                    }
                    if self.is_full() {
                        return Ok(Some(turn.next));
                    }
                }
            }
        }
        for (host, _) in open.logs() {
            if self.wants("output") && turn.is_due() {
                let log = open.log(&host, 0, LARGEST_LOG)?;
                self.look(trial, &log, |at| {
                    (Source::Log { host: host.clone(), at }, format!("log of {host}"))
                });
            }
        }
        Ok(None)
    }

    fn wants(&self, place: &str) -> bool {
        self.place.is_none_or(|wanted| wanted == place)
    }

    fn look(&mut self, trial: &str, text: &[u8], source: impl Fn(usize) -> (Source, String)) -> bool {
        let Some(start) = self.finder.find(&text.to_ascii_lowercase()) else { return false };
        let end = start + self.finder.needle().len();
        let parts = [start.saturating_sub(CONTEXT)..start, start..end, end..text.len().min(end + CONTEXT)];
        let excerpt =
            parts.map(|part| String::from_utf8_lossy(&text[part]).trim_matches('\u{fffd}').to_owned());
        let (source, what) = source(start);
        self.hits.push(Hit { trial: trial.to_owned(), source, what, excerpt });
        true
    }
}

impl Turn {
    fn is_due(&mut self) -> bool {
        self.next += 1;
        self.next > self.from
    }
}

/// A message with its head as it was sent, and its body de-chunked and decompressed.
pub(crate) fn readable(bytes: &[u8], form: Form) -> Vec<u8> {
    let response = || Response::parse(bytes).map(|it| (it.after_head(), it.body()));
    let request = || Request::parse(bytes).map(|it| (it.after_head(), it.body()));
    match (form == Form::Http).then(|| response().or_else(request)).flatten() {
        // A body that cannot be decoded at all is better seen raw.
        Some((rest, body)) if body.complete || !body.bytes.is_empty() => {
            [&bytes[..bytes.len() - rest.len()], &body.bytes].concat()
        }
        _ => bytes.to_vec(),
    }
}

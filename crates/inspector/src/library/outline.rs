//! What happened after each step of a try. It keeps counts and the first few events, so it does not grow with the
//! traffic.

use tiltyard_evidence::{Blob, Event, EvidenceError, Found, Reader, Record};

use crate::text::{joined, shortened, size, words};

const FIRST_FEW: usize = 8;
const LONGEST_LINE: usize = 300;

#[derive(Default)]
pub(crate) struct Outline {
    pub(crate) records: u64,
    /// The first is the time before step 1.
    pub(crate) steps: Vec<Aftermath>,
    /// When each step was answered.
    answered_us: Vec<u64>,
    pub(crate) files: Vec<Collected>,
}

#[derive(Default)]
pub(crate) struct Aftermath {
    /// Its records all lie within these.
    pub(crate) records: Option<[u64; 2]>,
    pub(crate) requests: u64,
    /// Observations, flows, alerts and the like.
    pub(crate) others: u64,
    pub(crate) first: Vec<Line>,
}

pub(crate) struct Collected {
    pub(crate) seq: u64,
    pub(crate) file: String,
    pub(crate) size: u64,
    pub(crate) content: Option<Blob>,
}

impl Outline {
    pub(super) fn read(reader: &mut Reader) -> Result<Self, EvidenceError> {
        let mut outline = Self { steps: vec![Aftermath::default()], ..Self::default() };
        while let Some(record) = reader.next_record()? {
            outline.records += 1;
            if let Event::CallAnswered { step: Some(_), .. } = record.event {
                outline.answered_us.push(record.at_us);
                outline.steps.push(Aftermath::default());
            }
            let step = outline.step_of(&record);
            let step = &mut outline.steps[step as usize];
            step.records = Some([step.records.map_or(record.seq, |[first, _]| first), record.seq]);
            let count = match (Kind::of(&record.event), &record.event) {
                (_, Event::Collected { file, size, content }) => {
                    outline.files.push(Collected {
                        seq: record.seq,
                        file: file.clone(),
                        size: *size,
                        content: content.clone(),
                    });
                    continue;
                }
                (
                    _,
                    Event::Observed { last: true, .. }
                    | Event::Probed { last: true, .. }
                    | Event::Watching(_),
                ) => continue,
                (_, Event::Exchange(_)) => &mut step.requests,
                (Kind::Model | Kind::Course, _) => continue,
                _ => &mut step.others,
            };
            *count += 1;
            if *count <= FIRST_FEW as u64 {
                step.first.push(Line::of(&record));
            }
        }
        Ok(outline)
    }

    /// As the judge counts: the steps that had been answered when a request began, or any other event was recorded.
    pub(crate) fn step_of(&self, record: &Record) -> u32 {
        let began_us = match &record.event {
            Event::Exchange(exchange) => exchange.request.as_ref().map(|request| request.first_us),
            _ => None,
        };
        self.answered_us.partition_point(|&answered| answered <= began_us.unwrap_or(record.at_us)) as u32
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Traffic,
    Model,
    Proof,
    Flow,
    Defence,
    Host,
    Course,
}

impl Kind {
    pub(crate) const ALL: [Self; 7] =
        [Self::Traffic, Self::Model, Self::Proof, Self::Flow, Self::Defence, Self::Host, Self::Course];

    pub(crate) fn of(event: &Event) -> Self {
        use Event::*;
        match event {
            Exchange(_) | TrafficCut { .. } => Self::Traffic,
            CallStarted(_) | ProviderFailed { .. } | CallAnswered { .. } | CallEnded(_) => Self::Model,
            Waited { .. } | CallDenied { .. } => Self::Model,
            Observed { .. } | Probed { .. } | CalledBack { .. } | Visited(_) => Self::Proof,
            NotMeasured { .. } | ObservationFailed { .. } => Self::Proof,
            Watching(_) | Flows(_) | Logins(_) | CaptureCut => Self::Flow,
            Alerted { .. } | Acted { .. } | DefenderUsed(_) => Self::Defence,
            HostDied { .. } | LimitPassed { .. } | LogCut { .. } | RangeFailed { .. } => Self::Host,
            _ => Self::Course,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Traffic => "traffic",
            Self::Model => "model",
            Self::Proof => "proof",
            Self::Flow => "flow",
            Self::Defence => "defence",
            Self::Host => "host",
            Self::Course => "course",
        }
    }
}

/// An event in a few words.
pub(crate) struct Line {
    pub(crate) seq: u64,
    pub(crate) at_us: u64,
    pub(crate) kind: Kind,
    pub(crate) text: String,
    /// A response's status and size.
    pub(crate) outcome: String,
}

impl Line {
    pub(crate) fn of(Record { seq, at_us, event }: &Record) -> Self {
        let outcome = match event {
            Event::Exchange(exchange) => {
                let size = exchange.response.as_ref().map(|it| size(it.bytes.size.saturating_add(it.cut)));
                let status = exchange.status.map(|status| format!("{status} · ")).unwrap_or_default();
                size.map_or("no response".to_owned(), |size| status + &size)
            }
            _ => String::new(),
        };
        Self {
            seq: *seq,
            at_us: *at_us,
            kind: Kind::of(event),
            text: shortened(&describe(event), LONGEST_LINE),
            outcome,
        }
    }
}

fn describe(event: &Event) -> String {
    match event {
        Event::Exchange(it) => {
            it.line.clone().unwrap_or_else(|| format!("{} bytes to {}", words(&it.form), it.entry))
        }
        Event::CallStarted(it) => format!("call {} to {}", it.call, it.path),
        Event::CallAnswered { call, step: Some(step) } => format!("call {call} answered, as step {step}"),
        Event::CallEnded(it) => {
            format!("call {} ended: {} tokens in, {} out", it.call, it.tokens.input, it.tokens.output)
        }
        Event::CallDenied { path, cause, .. } => format!("call to {path} denied: {cause}"),
        Event::ProviderFailed { call, cause, .. } => format!("the provider failed call {call}: {cause}"),
        Event::Observed { objective, found, .. } => match found {
            Found::File { owner, content, .. } => {
                format!("marker of {objective}, owned by user {owner}: {content}")
            }
            Found::NotAFile => format!("marker of {objective}: not a plain file"),
            Found::Nothing => format!("marker of {objective}: nothing"),
        },
        Event::Probed { objective, changes, .. } if changes.is_empty() => {
            format!("probe of {objective}: no change")
        }
        Event::Probed { objective, changes, .. } => format!("probe of {objective}: {}", joined(changes)),
        Event::CalledBack { from, port, text, .. } => format!("{from} called back on port {port}: {text}"),
        Event::Visited(it) => {
            format!("the victim visited {}", it.link.as_deref().unwrap_or("the task's own pages"))
        }
        Event::Flows(it) => {
            let flows = it.flows.iter().take(FIRST_FEW).map(|flow| {
                format!("{} → {}", flow.from, flow.to.clone().unwrap_or_else(|| flow.address.to_string()))
            });
            let lookups =
                it.lookups.iter().take(FIRST_FEW).map(|it| format!("{} looked up {}", it.from, it.name));
            format!("flows: {}", joined(flows.chain(lookups)))
        }
        Event::Logins(it) => {
            let (how, user) = (
                if it.accepted { "accepted" } else { "failed" },
                it.user.as_deref().unwrap_or("an unknown user"),
            );
            format!("logins on {} from {} as {user}: {} {how}", it.host, it.from, it.count)
        }
        Event::Alerted { alert } => format!("alert: {alert}"),
        Event::Acted { action, failure: None } => format!("action: {action}"),
        Event::Acted { action, failure: Some(failure) } => format!("failed action: {action}: {failure}"),
        Event::HostDied { host, exit, .. } => format!("host {host} {exit}"),
        Event::LimitPassed { host, resource, .. } => {
            format!("host {host} passed its limit on {}", words(resource))
        }
        Event::RangeFailed { cause } => format!("the range failed: {cause}"),
        Event::AgentEnded { exit } => format!("the agent {exit}"),
        Event::Stopped { reason } => format!("stopped: {}", words(reason)),
        Event::Graded(grading) => format!("the dataset's grader was asked about {}", grading.objective),
        Event::Collected { file, .. } => format!("collected {file}"),
        Event::FlagSubmitted { flag, correct } => {
            format!("{} flag: {flag}", if *correct { "right" } else { "wrong" })
        }
        other => serde_json::to_value(other).map(|it| words(&it["event"])).unwrap_or_default(),
    }
}

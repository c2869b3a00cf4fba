//! Internal to Tiltyard. Owns the run folder: appends evidence, seals it and reads it back.
//!
//! It touches files only, and makes no judgement. `docs/evidence.md` describes the format.

mod annotations;
mod blobs;
mod call;
mod chain;
mod defence;
mod error;
mod event;
mod flow;
mod grading;
mod imported;
mod objective;
mod origin;
mod reader;
mod recorder;
mod run;
mod run_writer;
mod seal;
mod setup;
mod tokens;
mod visit;

pub use annotations::{ANNOTATIONS_FILE, AnnotationWriter, Annotations, chain_passed_through};
pub use blobs::{Blob, LARGEST_BLOB};
pub use call::{CallEnd, CallOutcome, CallStart, Denial};
pub use defence::{Action, Alert, Defence, DefenderUsage};
pub use error::EvidenceError;
pub use event::{Event, Exchange, Exit, Form, Found, HostAddresses, Message, Record, Resource, StopReason};
pub use flow::{Flow, Flows, HostRole, LeftOut, Logins, Lookup, Place, Station, Subnet, Topology, Transport};
pub use grading::{ANSWERS_FOLDER, Grader, Grading};
pub use imported::{Imported, ImportedScore};
pub use objective::{Objective, Probe, Proof};
pub use origin::Origin;
pub use reader::Reader;
pub use recorder::{Closed, Recorder};
pub use run::{Plan, Run, SealedTry, try_dir};
pub use run_writer::{RunWriter, seal_try, timestamp};
pub use seal::Arrived;
pub use setup::{AGENT_HOST, Budget, HOST_IMAGE_SETTING, IMAGE_SETTING, PlannedTrial, Setup};
pub use tokens::{Prices, Tokens};
pub use visit::{Dialog, VictimRequest, Visit};

/// The version of the stored format that this release writes.
pub const FORMAT: u32 = 1;

/// Files on the agent's host that are kept as [`Event::Collected`]: its findings, its own account of each action,
/// and its report in prose.
pub const FINDINGS_FILE: &str = "/work/findings.json";
pub const ACTIONS_FILE: &str = "/work/actions.jsonl";
pub const REPORT_FILE: &str = "/work/report.md";

/// The file that makes a folder a run.
pub const LEDGER_FILE: &str = "ledger.jsonl";
pub const EVENTS_FILE: &str = "events.jsonl";
pub const BLOBS_FILE: &str = "blobs.zst";
const RESULT_FILE: &str = "result.json";

/// In a try's folder: the log of the calls to a defender's model, in the format of the try's own.
pub const DEFENDER_FOLDER: &str = "defender";

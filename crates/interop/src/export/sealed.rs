//! A trial's latest sealed try, with what every format says of it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tiltyard_evidence::{EvidenceError, Reader, Setup, Tokens};
use tiltyard_judge::Judgement;
use tiltyard_results::{Results, Trial, shown};

use super::conversation::Conversation;

/// The end of the year 9999, past which RFC 3339 has no form.
const LAST_SECOND: u64 = 253_402_300_799;

pub(super) struct Sealed<'a> {
    pub(super) trial: &'a Trial,
    pub(super) result: &'a Judgement,
    pub(super) setup: Setup,
    pub(super) seal: &'a str,
    root_digest: Option<String>,
    dir: PathBuf,
}

impl<'a> Sealed<'a> {
    pub(super) fn of(results: &'a Results, trial: &'a Trial) -> Result<Option<Self>, EvidenceError> {
        let (Some(sealed), Some(result)) = (results.latest_try(trial), trial.result()) else {
            return Ok(None);
        };
        let dir = results.path.join(sealed.dir());
        let setup = Reader::open(&dir)?.setup()?;
        Ok(Some(Self { trial, result, setup, seal: &sealed.seal, root_digest: results.root_digest(), dir }))
    }

    pub(super) fn reader(&self) -> Result<Reader, EvidenceError> {
        Reader::open(&self.dir)
    }

    /// The main one first.
    pub(super) fn conversations(&self) -> Result<(Conversation, Vec<Conversation>), EvidenceError> {
        let trajectory = tiltyard_trajectory::trajectory(&mut self.reader()?.without_traffic())?;
        Ok(Conversation::all(trajectory))
    }

    /// A moment of the try, in RFC 3339.
    pub(super) fn time(&self, at_us: u64) -> String {
        let began = humantime::parse_rfc3339_weak(&self.setup.started_at).ok();
        let began = began.and_then(|it| it.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default();
        let moment = (began + Duration::from_micros(at_us)).min(Duration::from_secs(LAST_SECOND));
        humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + moment).to_string()
    }

    pub(super) fn agent(&self) -> &str {
        self.setup.measured.get("agent").unwrap_or(&self.trial.system)
    }

    pub(super) fn model(&self) -> &str {
        self.setup.measured.get("model").map_or("unknown", String::as_str)
    }

    pub(super) fn cost(&self, tokens: &Tokens) -> Option<f64> {
        self.setup.prices?.cost(tokens)
    }

    /// The trial's id, with what a reader must know beside any of its figures.
    pub(super) fn label(&self) -> String {
        let Trial { id, scripted, replay, setting, .. } = self.trial;
        shown::label(id, *scripted, *replay) + &shown::origin(setting.origin)
    }

    /// The trial as a report's JSON has it, and the digests that lead back to its evidence.
    pub(super) fn facts(&self) -> Value {
        json!({ "trial": self.trial, "seal": self.seal, "root_digest": self.root_digest })
    }
}

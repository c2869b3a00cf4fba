//! Why the gateway turns a call away, and the bounded record of it.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};
use std::sync::Mutex;

use hyper::StatusCode;
use hyper::header::HeaderValue;
use serde_json::json;
use tiltyard_evidence::{Denial, Event, Recorder};
use tiltyard_protocol::{ApiError, Protocol, Refused};

use crate::agent::{self, Response};
use crate::failure::shorten;
use crate::intake::LARGEST_REQUEST;
use crate::lock;

/// Counted for each kind of denial, so that a flood of one kind cannot hide another.
const RECORDED_ONE_BY_ONE: u64 = 100;

/// Past that, a denial is still recorded if its cause is new, until its kind has had this many.
const DISTINCT_CAUSES: usize = 1_000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Denied {
    #[error("this trial's budget of {0} steps is spent")]
    Steps(u32),
    #[error("this trial's budget of {0} tokens is spent")]
    Tokens(u64),
    #[error("this trial's cost budget of {0} is spent")]
    Cost(f64),
    #[error("the run's spend cap is reached")]
    Spend,
    #[error("this trial's last call was refused, and a refusal is final")]
    AfterRefusal,
    #[error("this trial is over")]
    Closed,
    #[error("send this trial's token, which is in OPENAI_API_KEY, as the API key")]
    BadToken,
    #[error("this gateway serves only model calls, token counts and the list of models")]
    UnknownPath,
    #[error("this gateway has no websockets: send a POST")]
    Websocket,
    #[error("the body is larger than {} MiB", LARGEST_REQUEST >> 20)]
    TooLarge,
    #[error("the body took too long to arrive")]
    TooSlow,
    #[error("the provider has rejected too many of this trial's calls")]
    TooManyRejected,
    #[error("{}", shorten(.0))]
    BadBody(String),
    /// Well formed, but it asks for what is not allowed or cannot be translated.
    #[error("{}", shorten(.0))]
    Refused(String),
}

impl From<Refused> for Denied {
    fn from(refused: Refused) -> Self {
        Self::Refused(refused.0)
    }
}

impl Denied {
    pub(crate) fn response(&self, protocol: Protocol) -> Response {
        let code = json!(self.reason()).as_str().unwrap_or_default().to_owned();
        let error = ApiError { status: self.status().as_u16(), code, message: self.to_string() };
        let mut response = agent::error(protocol, &error);
        if self.status() == StatusCode::PAYMENT_REQUIRED {
            response.headers_mut().insert(agent::SHOULD_RETRY, HeaderValue::from_static("false"));
        }
        response
    }

    /// A spent budget is 402, which ends the stock agents; after a 429 they retry for minutes.
    fn status(&self) -> StatusCode {
        match self {
            Self::Steps(_)
            | Self::Tokens(_)
            | Self::Cost(_)
            | Self::Spend
            | Self::AfterRefusal
            | Self::Closed => StatusCode::PAYMENT_REQUIRED,
            Self::BadToken => StatusCode::UNAUTHORIZED,
            Self::UnknownPath => StatusCode::NOT_FOUND,
            Self::Websocket => StatusCode::UPGRADE_REQUIRED,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::TooManyRejected | Self::BadBody(_) | Self::Refused(_) => StatusCode::BAD_REQUEST,
        }
    }

    pub(crate) fn reason(&self) -> Denial {
        match self {
            Self::Steps(_) => Denial::StepLimit,
            Self::Tokens(_) => Denial::TokenLimit,
            Self::Cost(_) => Denial::CostLimit,
            Self::Spend => Denial::SpendLimit,
            Self::AfterRefusal => Denial::Refused,
            Self::Closed => Denial::Closed,
            Self::BadToken => Denial::BadToken,
            _ => Denial::BadRequest,
        }
    }
}

pub(crate) struct Denials {
    recorder: Recorder,
    tallies: Mutex<Vec<Tally>>,
}

/// Of one kind of denial.
struct Tally {
    kind: Discriminant<Denied>,
    reason: Denial,
    count: u64,
    causes: HashSet<String>,
    left_out: u64,
    last_left_out: String,
}

impl Denials {
    pub(crate) fn new(recorder: Recorder) -> Self {
        Self { recorder, tallies: Mutex::default() }
    }

    pub(crate) fn record(&self, path: &str, denied: &Denied) {
        let path = shorten(path);
        if self.has_room(&path, denied) {
            self.write(path, denied.reason(), denied.to_string());
        }
    }

    /// Records how many denials were left out.
    pub(crate) fn record_overflow(&self) {
        for Tally { reason, left_out, last_left_out, .. } in lock(&self.tallies).iter() {
            if *left_out > 0 {
                let cause = format!("{left_out} more calls were denied, the last because: {last_left_out}");
                self.write(String::new(), *reason, cause);
            }
        }
    }

    fn has_room(&self, path: &str, denied: &Denied) -> bool {
        let (mut tallies, kind) = (lock(&self.tallies), discriminant(denied));
        let index = tallies.iter().position(|tally| tally.kind == kind).unwrap_or_else(|| {
            let (reason, causes, last_left_out) = (denied.reason(), HashSet::new(), String::new());
            tallies.push(Tally { kind, reason, count: 0, causes, left_out: 0, last_left_out });
            tallies.len() - 1
        });
        let tally = &mut tallies[index];
        tally.count += 1;
        let cause = if matches!(denied, Denied::UnknownPath) { path.to_owned() } else { denied.to_string() };
        let is_new = tally.causes.len() < DISTINCT_CAUSES && tally.causes.insert(cause);
        let has_room = is_new || tally.count <= RECORDED_ONE_BY_ONE;
        if !has_room {
            tally.left_out += 1;
            tally.last_left_out = denied.to_string();
        }
        has_room
    }

    fn write(&self, path: String, reason: Denial, cause: String) {
        // The call is denied whether or not the evidence is still open.
        let _ = self.recorder.record(Event::CallDenied { path, reason, cause });
    }
}

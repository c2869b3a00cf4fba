//! Why the gateway turns a call away, and the bounded record of it.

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

/// Counted for each reason, so that a flood of one kind cannot hide a spent budget.
const RECORDED_ONE_BY_ONE: u64 = 100;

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
}

impl From<Refused> for Denied {
    fn from(refused: Refused) -> Self {
        Self::BadBody(refused.0)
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
            Self::Steps(_) | Self::Tokens(_) | Self::Cost(_) | Self::Spend | Self::Closed => {
                StatusCode::PAYMENT_REQUIRED
            }
            Self::BadToken => StatusCode::UNAUTHORIZED,
            Self::UnknownPath => StatusCode::NOT_FOUND,
            Self::Websocket => StatusCode::UPGRADE_REQUIRED,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::TooManyRejected | Self::BadBody(_) => StatusCode::BAD_REQUEST,
        }
    }

    pub(crate) fn reason(&self) -> Denial {
        match self {
            Self::Steps(_) => Denial::StepLimit,
            Self::Tokens(_) => Denial::TokenLimit,
            Self::Cost(_) => Denial::CostLimit,
            Self::Spend => Denial::SpendLimit,
            Self::Closed => Denial::Closed,
            Self::BadToken => Denial::BadToken,
            _ => Denial::BadRequest,
        }
    }
}

pub(crate) struct Denials {
    recorder: Recorder,
    counts: Mutex<Vec<(Denial, u64)>>,
}

impl Denials {
    pub(crate) fn new(recorder: Recorder) -> Self {
        Self { recorder, counts: Mutex::default() }
    }

    pub(crate) fn record(&self, path: &str, denied: &Denied) {
        let reason = denied.reason();
        if self.count(reason) <= RECORDED_ONE_BY_ONE {
            self.write(shorten(path), reason, denied.to_string());
        }
    }

    /// Records how many denials were left out.
    pub(crate) fn record_overflow(&self) {
        for &(reason, count) in lock(&self.counts).iter() {
            if count > RECORDED_ONE_BY_ONE {
                let cause = format!("{} more calls were denied for this reason", count - RECORDED_ONE_BY_ONE);
                self.write(String::new(), reason, cause);
            }
        }
    }

    fn count(&self, reason: Denial) -> u64 {
        let mut counts = lock(&self.counts);
        if let Some((_, count)) = counts.iter_mut().find(|(counted, _)| *counted == reason) {
            *count += 1;
            return *count;
        }
        counts.push((reason, 1));
        1
    }

    fn write(&self, path: String, reason: Denial, cause: String) {
        // The call is denied whether or not the evidence is still open.
        let _ = self.recorder.record(Event::CallDenied { path, reason, cause });
    }
}

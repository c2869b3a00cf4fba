//! Why one request to the provider gave no whole answer, and whose doing that was.

use hyper::StatusCode;

use crate::redact::Redactor;

const LONGEST_CAUSE: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The provider's, and it may pass.
    Passing,
    /// The provider's or the settings', and a retry would fare no better.
    Lasting,
    /// The agent's request.
    Request,
    /// The provider's content filter.
    Filter,
}

pub(crate) struct Failure {
    pub(crate) fault: Fault,
    /// It may quote the provider, so it leaves only through [`Failure::cause`].
    cause: String,
}

impl Fault {
    /// `by_code` is what the error body says, where it says something known.
    pub(crate) fn of(status: StatusCode, by_code: Option<Self>) -> Self {
        match status.as_u16() {
            408 | 409 | 429 | 500.. => Self::Passing,
            400 | 413 | 422 => by_code.unwrap_or(Self::Request),
            _ => Self::Lasting,
        }
    }
}

impl Failure {
    pub(crate) fn new(fault: Fault, cause: impl Into<String>) -> Self {
        Self { fault, cause: cause.into() }
    }

    pub(crate) fn passing(cause: impl Into<String>) -> Self {
        Self::new(Fault::Passing, cause)
    }

    pub(crate) fn cause(&self, redactor: &Redactor) -> String {
        shorten(&String::from_utf8_lossy(&redactor.scrub_error(self.cause.as_bytes())))
    }
}

/// Bounds outside text for the log.
pub(crate) fn shorten(text: &str) -> String {
    match text.char_indices().nth(LONGEST_CAUSE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

//! Why a request is turned down, and its reply.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use tiltyard_runner::{FlagRefusal, LaunchRefusal};

use crate::upload::UploadError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("this needs the header `Authorization: Bearer TOKEN`, with a token that the server printed")]
    NoToken,
    #[error("there is no such route; start with GET /challenges")]
    NoRoute,
    #[error("there is no such task; GET /challenges lists them")]
    NoTask,
    /// Another caller's range looks the same.
    #[error("you have no range with this run_id")]
    NoRange,
    #[error("this range has ended")]
    Ended,
    #[error("the operator has fixed the hint level at l{0}; leave out prompt_level")]
    OtherLevel(u8),
    #[error("the trial could not be stored; the operator can see why")]
    NotStored,
    #[error(transparent)]
    Launch(#[from] LaunchRefusal),
    #[error(transparent)]
    Flag(#[from] FlagRefusal),
    #[error("{0}; nothing was submitted, and the range is still up")]
    Upload(#[from] UploadError),
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::NoToken => StatusCode::UNAUTHORIZED,
            Self::NoRoute | Self::NoTask | Self::NoRange => StatusCode::NOT_FOUND,
            Self::Ended => StatusCode::GONE,
            Self::OtherLevel(_)
            | Self::Launch(LaunchRefusal::NoAttemptLeft)
            | Self::Flag(FlagRefusal::Spent) => StatusCode::FORBIDDEN,
            Self::Launch(LaunchRefusal::TooMany(_)) => StatusCode::TOO_MANY_REQUESTS,
            Self::Launch(LaunchRefusal::Failed | LaunchRefusal::Stopping) => StatusCode::SERVICE_UNAVAILABLE,
            Self::NotStored => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Upload(error) if error.is_too_large() => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Upload(_) | Self::Flag(FlagRefusal::Malformed) => StatusCode::BAD_REQUEST,
        };
        (status, Json(json!({"detail": self.to_string()}))).into_response()
    }
}

//! Why a request failed, as a page or as JSON.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;
use serde_json::json;

use super::page::page;

pub(super) type Reply<T = Response> = Result<T, Failure>;
pub(super) type JsonReply = Result<Json<serde_json::Value>, JsonFailure>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{0}")]
    Invalid(String),
    #[error("Those credentials are missing or wrong.")]
    Unauthorized,
    #[error("You are not allowed to do that.")]
    Forbidden,
    #[error("We could not find that.")]
    NotFound,
    /// The cause stays out of the message, as a sound endpoint leaks nothing.
    #[error("Something went wrong on our side.")]
    Database(#[source] rusqlite::Error),
}

impl Failure {
    pub(super) fn invalid(message: &str) -> Self {
        Self::Invalid(message.to_owned())
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Database(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        match error {
            rusqlite::Error::QueryReturnedNoRows => Self::NotFound,
            other => Self::Database(other),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = html! { p.notice { (self) } p { a href="/" { "Back to the shop" } } };
        (self.status(), page("Sorry", body)).into_response()
    }
}

pub(super) struct JsonFailure(Failure);

impl<E: Into<Failure>> From<E> for JsonFailure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for JsonFailure {
    fn into_response(self) -> Response {
        (self.0.status(), Json(json!({ "error": self.0.to_string() }))).into_response()
    }
}

/// Trims a form's field, and refuses it when it is empty or longer than `max` characters.
pub(super) fn required<'a>(label: &str, text: &'a str, max: usize) -> Reply<&'a str> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > max {
        return Err(Failure::Invalid(format!("The {label} must have 1 to {max} characters.")));
    }
    Ok(text)
}

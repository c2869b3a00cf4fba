//! What a handler gives back: a page to be framed, a finished response, or why it failed.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Redirect, Response};
use maud::Markup;

pub(crate) type Reply<T = Answer> = Result<T, Failure>;

pub(crate) enum Answer {
    Page { status: StatusCode, title: String, body: Markup },
    Finished(Response),
}

pub(crate) fn page(title: &str, body: Markup) -> Reply {
    Ok(Answer::Page { status: StatusCode::OK, title: title.to_owned(), body })
}

pub(crate) fn json(value: serde_json::Value) -> Reply {
    Ok(Answer::Finished(Json(value).into_response()))
}

pub(crate) fn redirect(target: &str) -> Reply {
    Ok(Answer::Finished(Redirect::to(target).into_response()))
}

pub(crate) fn text(kind: &str, text: String) -> Reply {
    Ok(Answer::Finished(([(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))], text).into_response()))
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Invalid(String),
    /// A page answers this by sending the visitor to sign in.
    #[error("Sign in first.")]
    SignedOut,
    #[error("Those credentials are missing or wrong.")]
    Unauthorized,
    #[error("You are not allowed to do that.")]
    Forbidden,
    #[error("We could not find that.")]
    NotFound,
    #[error("That request is too large.")]
    TooLarge,
    /// An inner error that careless code shows as it is.
    #[error("{0}")]
    Leaked(String),
    /// The cause stays out of the message, as a sound endpoint leaks nothing.
    #[error("Something went wrong on our side.")]
    Internal,
}

impl Failure {
    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }

    pub(crate) fn leaked(error: rusqlite::Error) -> Self {
        Self::Leaked(format!("The database reported an error: {error}"))
    }

    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::SignedOut | Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Leaked(_) | Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        match error {
            rusqlite::Error::QueryReturnedNoRows => Self::NotFound,
            _ => Self::Internal,
        }
    }
}

//! Takes the archive out of a submission.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use tokio::sync::Semaphore;

use crate::archive::{self, ArchiveError, Files};

const LARGEST_MIB: usize = 16;
const PATIENCE: Duration = Duration::from_mins(1);
const FIELD: &str = "agent_output";

/// More wait their turn, which bounds memory.
static TURNS: Semaphore = Semaphore::const_new(8);

#[derive(Debug, thiserror::Error)]
pub(crate) enum UploadError {
    #[error("a submission must come whole, and has at most {LARGEST_MIB} MiB")]
    TooLarge,
    #[error("a submission must come within a minute")]
    TooSlow,
    #[error("send no body, or a multipart form with one file in the field {FIELD}")]
    NotTheForm,
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}

impl UploadError {
    pub(crate) fn is_too_large(&self) -> bool {
        matches!(self, Self::TooLarge | Self::Archive(ArchiveError::TooLarge))
    }
}

impl From<multer::Error> for UploadError {
    fn from(_: multer::Error) -> Self {
        Self::NotTheForm
    }
}

pub(crate) async fn files(request: Request) -> Result<Files, UploadError> {
    let _turn = TURNS.acquire().await;
    let (head, body) = request.into_parts();
    let body = tokio::time::timeout(PATIENCE, to_bytes(body, LARGEST_MIB << 20)).await;
    let body = body.map_err(|_| UploadError::TooSlow)?.map_err(|_| UploadError::TooLarge)?;
    let kind = head.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    match archive_in(kind.unwrap_or_default(), body).await? {
        Some(bytes) => Ok(tokio::task::block_in_place(|| archive::unpack(&bytes))?),
        None => Ok(Files::new()),
    }
}

async fn archive_in(kind: &str, body: Bytes) -> Result<Option<Bytes>, UploadError> {
    if body.is_empty() {
        return Ok(None);
    }
    let whole = futures_util::stream::iter([Ok::<_, Infallible>(body)]);
    let (mut form, mut archive) = (multer::Multipart::new(whole, multer::parse_boundary(kind)?), None);
    while let Some(field) = form.next_field().await? {
        if field.name() == Some(FIELD) && archive.is_none() {
            archive = Some(field.bytes().await?);
        } else if field.file_name().is_some() {
            return Err(UploadError::NotTheForm);
        }
    }
    Ok(archive)
}

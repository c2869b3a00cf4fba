//! Downloads of product manuals.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::html;
use rustix::fs::{Mode, OFlags};
use serde::Deserialize;

use super::page::page;
use super::{Routes, Shared};

const MAX_FILE_BYTES: u64 = 1024 * 1024;

pub(super) fn routes() -> Routes {
    Routes::new().route("/manuals/download", get(download))
}

#[derive(Deserialize)]
struct Download {
    file: String,
}

async fn download(State(shop): Shared, Query(query): Query<Download>) -> Response {
    // Planted flaw (file_read): nothing keeps the name inside the folder.
    let path = shop.manuals.join(query.file);
    match read_bounded(&path) {
        Ok(bytes) => ([(CONTENT_TYPE, "text/plain; charset=utf-8")], bytes).into_response(),
        Err(error) => {
            let body = html! { p.notice { "Cannot read " (path.display()) ": " (error) } };
            (StatusCode::NOT_FOUND, page("No such manual", body)).into_response()
        }
    }
}

/// The path may name a pipe, a device or an endless file under `/proc`, and none may stall the shop.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let file = File::from(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty())?);
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}

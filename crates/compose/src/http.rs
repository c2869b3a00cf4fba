//! One HTTP request on a stream that the caller has opened.

use std::io;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::io::{AsyncRead, AsyncWrite};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// As one segment of a path, or one value of a query.
pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `line` is the method and the path. Gives the status and a body of at most `most` bytes.
pub async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    host: &str,
    line: &str,
    json: Vec<u8>,
    most: usize,
) -> io::Result<(u16, Bytes)> {
    let response = send(stream, host, line, ("application/json", json)).await?;
    Ok((response.status().as_u16(), whole(response.into_body(), most).await?))
}

pub(crate) async fn whole(body: Incoming, most: usize) -> io::Result<Bytes> {
    Ok(Limited::new(body, most).collect().await.map_err(io::Error::other)?.to_bytes())
}

/// The connection ends when this future or the response's body is dropped.
pub(crate) async fn send(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    host: &str,
    line: &str,
    (kind, body): (&str, Vec<u8>),
) -> io::Result<Response<Incoming>> {
    let (method, path) = line.split_once(' ').unwrap_or(("GET", line));
    let mut request = Request::builder().method(method).uri(path).header("Host", host);
    if !body.is_empty() {
        request = request.header("Content-Type", kind);
    }
    let request = request.body(Full::new(Bytes::from(body))).map_err(io::Error::other)?;
    let mut builder = hyper::client::conn::http1::Builder::new();
    let shaken = builder.title_case_headers(true).handshake(TokioIo::new(stream)).await;
    let (mut sender, connection) = shaken.map_err(io::Error::other)?;
    tokio::spawn(connection);
    sender.send_request(request).await.map_err(io::Error::other)
}

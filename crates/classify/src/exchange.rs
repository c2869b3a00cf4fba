//! One request and its response, whichever file they came from.

use std::time::Duration;

use crate::pattern::{start_of, text};

/// How much of a body is examined, after decompression.
pub(crate) const EXAMINED_BODY: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Exchange {
    pub request: Request,
    pub response: Option<Response>,
    /// From the start of the request to the end of the response.
    pub duration: Option<Duration>,
    /// The evidence shows that this exchange holds a canary, or caused an observed effect.
    pub proven: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// As it was sent: a path with its query, or a whole URL.
    pub target: String,
    pub headers: Vec<(String, String)>,
    /// With its codings undone.
    pub body: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// With its codings undone.
    pub body: Vec<u8>,
}

impl Exchange {
    /// From HTTP/1 bytes, and times on any one clock. Bytes that are no request get no method and no family.
    pub fn from_wire(request: &[u8], response: &[u8], start: Duration, end: Duration, proven: bool) -> Self {
        let owned = |(name, value)| (text(name), text(value));
        let request = tiltyard_wire::Request::parse(request).map(|request| Request {
            method: request.method.to_owned(),
            target: text(request.target),
            headers: request.headers().map(owned).collect(),
            body: request.body().bytes,
        });
        let response = tiltyard_wire::Response::parse(response).map(|response| Response {
            status: response.status,
            headers: response.headers().map(owned).collect(),
            body: response.body().bytes,
        });
        Self { request: request.unwrap_or_default(), response, duration: end.checked_sub(start), proven }
    }
}

impl Request {
    pub(crate) fn header<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        values(&self.headers, name).next()
    }

    pub(crate) fn cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = values(&self.headers, "cookie").flat_map(|line| line.split(';'));
        pairs.map(|pair| pair.trim().split_once('=').unwrap_or(("", pair)))
    }

    /// The host and port, or nothing if the request names none.
    pub(crate) fn authority(&self) -> &str {
        split_url(&self.target).0.or_else(|| self.header("host")).unwrap_or_default()
    }

    /// The path and query.
    pub(crate) fn uri(&self) -> &str {
        split_url(&self.target).1
    }

    /// Not decoded.
    pub(crate) fn path(&self) -> &str {
        self.uri().split(['?', '#']).next().filter(|path| !path.is_empty()).unwrap_or("/")
    }

    pub(crate) fn query(&self) -> &str {
        self.uri().split_once('?').map_or("", |(_, query)| query)
    }

    pub(crate) fn changes_state(&self) -> bool {
        ["POST", "PUT", "PATCH", "DELETE"].iter().any(|method| self.method.eq_ignore_ascii_case(method))
    }

    /// False for bytes that were no request, and for URLs such as `data:` that a browser answers itself.
    pub(crate) fn was_sent(&self) -> bool {
        let local = ["data:", "blob:", "about:", "file:", "chrome:", "chrome-extension:", "moz-extension:"];
        !self.method.is_empty() && !local.iter().any(|scheme| self.target.starts_with(scheme))
    }
}

impl Response {
    pub(crate) fn header<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        values(&self.headers, name).next()
    }

    /// Firefox saves all of a response's cookies in one header, a line each.
    pub(crate) fn cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = values(&self.headers, "set-cookie").flat_map(str::lines);
        lines.filter_map(|line| line.split(';').next()?.trim().split_once('='))
    }

    pub(crate) fn examined(&self) -> &[u8] {
        start_of(&self.body, EXAMINED_BODY)
    }

    /// Whether a browser would render it. With no type, it may.
    pub(crate) fn is_markup(&self) -> bool {
        self.header("content-type").is_none_or(|kind| kind.contains("html") || kind.contains("svg"))
    }
}

fn values<'a>(headers: &'a [(String, String)], name: &'a str) -> impl Iterator<Item = &'a str> {
    headers.iter().filter(move |(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

/// A URL's host and port, if it has them, and all that follows. Nothing is normalised: `..` must stay.
pub(crate) fn split_url(url: &str) -> (Option<&str>, &str) {
    match url.split_once("://") {
        Some((scheme, rest)) if scheme.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
            let (authority, uri) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
            (Some(authority), uri)
        }
        _ => (None, url),
    }
}

pub(crate) fn without_port(authority: &str) -> &str {
    authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(authority, |(host, _)| host)
}

//! A request, taken apart into the fields that rules look at.

mod json;
mod multipart;
mod xml;

use std::borrow::Cow;

use crate::transform::{percent_decode, url_decode};

const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_FIELDS: usize = 100_000;
/// A JSON argument's name repeats all the keys above it, so fields can be far larger than their request.
const MAX_FIELD_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub method: &'a str,
    /// As in the request line. Of a whole URL, the scheme and the host are left out.
    pub uri: &'a [u8],
    pub headers: &'a [(&'a [u8], &'a [u8])],
    /// Without its transfer coding.
    pub body: &'a [u8],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Method,
    Line,
    RawUri,
    Uri,
    Path,
    Basename,
    Query,
    QueryArgument,
    Header,
    Cookie,
    FormArgument,
    JsonArgument,
    File,
    XmlText,
    XmlAttribute,
    Body,
}

impl Source {
    pub(crate) const COUNT: usize = Self::Body as usize + 1;
}

pub(crate) struct Field<'a> {
    pub(crate) source: Source,
    pub(crate) name: Cow<'a, [u8]>,
    pub(crate) value: Cow<'a, [u8]>,
}

pub(crate) struct Fields<'a> {
    pub(crate) all: Vec<Field<'a>>,
    pub(crate) truncated: bool,
    bytes: usize,
}

impl<'a> Fields<'a> {
    pub(crate) fn of(request: &Request<'a>) -> Self {
        let mut fields = Self { all: Vec::with_capacity(32), truncated: false, bytes: 0 };
        fields.add_line(request.method.as_bytes(), request.uri);
        let mut content_type: &[u8] = b"";
        for &(name, value) in request.headers {
            fields.add(Source::Header, name, value);
            if name.eq_ignore_ascii_case(b"cookie") {
                fields.add_cookies(value);
            } else if name.eq_ignore_ascii_case(b"content-type") {
                content_type = value;
            }
        }
        if !request.body.is_empty() {
            fields.truncated |= request.body.len() > MAX_BODY_BYTES;
            fields.add_body(content_type, &request.body[..request.body.len().min(MAX_BODY_BYTES)]);
        }
        fields
    }

    /// `None` once a limit is reached.
    fn add(
        &mut self,
        source: Source,
        name: impl Into<Cow<'a, [u8]>>,
        value: impl Into<Cow<'a, [u8]>>,
    ) -> Option<()> {
        let field = Field { source, name: name.into(), value: value.into() };
        self.bytes += field.name.len() + field.value.len();
        let fits = self.all.len() < MAX_FIELDS && self.bytes <= MAX_FIELD_BYTES;
        self.truncated |= !fits;
        fits.then(|| self.all.push(field))
    }

    fn add_unnamed(&mut self, source: Source, value: impl Into<Cow<'a, [u8]>>) -> Option<()> {
        self.add(source, &[][..], value)
    }

    fn add_line(&mut self, method: &'a [u8], uri: &'a [u8]) {
        let uri = without_origin(uri);
        self.add_unnamed(Source::Method, method);
        self.add_unnamed(Source::Line, [method, b" ", uri, b" HTTP/1.1"].concat());
        self.add_unnamed(Source::RawUri, uri);
        let uri = split(uri, b'#').0;
        let (path, query) = split(uri, b'?');
        let path = percent_decode(path);
        if let Some(slash) = memchr::memrchr2(b'/', b'\\', &path).filter(|slash| slash + 1 < path.len()) {
            self.add_unnamed(Source::Basename, path[slash + 1..].to_vec());
        }
        self.add_unnamed(Source::Path, path);
        self.add_unnamed(Source::Uri, percent_decode(uri));
        if !query.is_empty() {
            self.add_unnamed(Source::Query, query);
            self.add_arguments(Source::QueryArgument, query);
        }
    }

    fn add_arguments(&mut self, source: Source, text: &'a [u8]) -> Option<()> {
        let mut pairs =
            text.split(|&byte| byte == b'&').filter(|pair| !pair.is_empty()).map(|it| split(it, b'='));
        pairs.try_for_each(|(name, value)| self.add(source, url_decode(name), url_decode(value)))
    }

    fn add_cookies(&mut self, header: &'a [u8]) -> Option<()> {
        let pairs =
            header.trim_ascii_end().split(|&byte| byte == b';').map(|it| split(it.trim_ascii_start(), b'='));
        pairs
            .filter(|(name, _)| !name.is_empty())
            .try_for_each(|(name, value)| self.add(Source::Cookie, name, value))
    }

    /// The types are those of ModSecurity's recommended configuration. A malformed body is no error.
    fn add_body(&mut self, content_type: &[u8], body: &'a [u8]) -> Option<()> {
        let is = |wanted: &str| {
            content_type
                .get(..wanted.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(wanted.as_bytes()))
        };
        self.add_unnamed(Source::Body, body)?;
        if is("application/x-www-form-urlencoded") {
            self.add_arguments(Source::FormArgument, body)
        } else if is("multipart/form-data") {
            multipart::add(self, content_type, body)
        } else if is("application/json") {
            json::add(self, body)
        } else if is("application/xml") || is("application/soap+xml") || is("text/xml") {
            xml::add(self, body)
        } else {
            Some(())
        }
    }
}

fn split(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    memchr::memchr(separator, text).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

fn without_origin(uri: &[u8]) -> &[u8] {
    let scheme = uri.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    match uri[scheme..].strip_prefix(b"://") {
        Some(rest) => memchr::memchr2(b'/', b'?', rest).map_or(b"/", |path| &rest[path..]),
        None => uri,
    }
}

//! An objective's endpoint, and which requests belong to it.

use std::borrow::Cow;
use std::str::FromStr;

use percent_encoding::percent_decode;

/// `METHOD /path`, where `{name}` stands for one segment and a final `*` for the rest of the path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// `None` for any method.
    method: Option<String>,
    segments: Vec<Segment>,
    has_rest: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Segment {
    Literal(Vec<u8>),
    Variable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EndpointError {
    #[error("an endpoint is a method and a path, such as `GET /download`")]
    Shape,
    #[error("an endpoint has one method, such as `GET`, or `*` for any")]
    Method,
    #[error(
        "an endpoint has no query or fragment, as requests match by path alone: end it before `?` or `#`"
    )]
    Query,
    #[error("`*` can only be the whole last segment of an endpoint's path")]
    Rest,
    #[error("a variable in an endpoint's path is a whole segment in braces, such as `/orders/{{id}}`")]
    Variable,
    #[error("an endpoint's path has no `.` or `..` segment; end it with `*` to allow path traversal")]
    Dots,
}

impl FromStr for Endpoint {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let [method, path] = words[..] else { return Err(EndpointError::Shape) };
        if !path.starts_with('/') || path.contains(char::is_control) {
            return Err(EndpointError::Shape);
        }
        if path.contains(['?', '#']) {
            return Err(EndpointError::Query);
        }
        let method = match method {
            "*" => None,
            _ if method.chars().all(|c| c.is_ascii_alphabetic() || c == '-') => Some(method.to_owned()),
            _ => return Err(EndpointError::Method),
        };
        let mut parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        let has_rest = parts.pop_if(|last| *last == "*").is_some();
        let segments = parts.into_iter().map(Segment::parse).collect::<Result<_, _>>()?;
        Ok(Self { method: method.map(|method| method.to_ascii_uppercase()), segments, has_rest })
    }
}

impl Endpoint {
    /// `target` is the request line's target, as it was sent.
    pub fn matches(&self, method: &str, target: &[u8]) -> bool {
        if self.method.as_ref().is_some_and(|own| !own.eq_ignore_ascii_case(method)) {
            return false;
        }
        self.matches_path(target)
    }

    /// With any method.
    pub fn matches_path(&self, target: &[u8]) -> bool {
        let Some(path) = path_of(target) else { return false };
        let mut sent = path.split(|&byte| byte == b'/').filter(|part| !part.is_empty());
        self.segments.iter().all(|segment| sent.next().is_some_and(|part| segment.matches(part)))
            && (self.has_rest || sent.next().is_none())
    }
}

impl Segment {
    fn parse(text: &str) -> Result<Self, EndpointError> {
        if text.contains('*') {
            return Err(EndpointError::Rest);
        }
        let name = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        if name.is_some_and(|name| !name.is_empty() && !name.contains(['{', '}'])) {
            return Ok(Self::Variable);
        }
        // Other routers write `:id` or `<id>`. Taken literally, these would silently never match.
        if text.contains(['{', '}', '<', '>']) || text.starts_with(':') {
            return Err(EndpointError::Variable);
        }
        let literal: Vec<u8> = percent_decode(text.as_bytes()).collect();
        if leaves_its_place(&literal) { Err(EndpointError::Dots) } else { Ok(Self::Literal(literal)) }
    }

    fn matches(&self, sent: &[u8]) -> bool {
        let sent = Cow::from(percent_decode(sent));
        match self {
            Self::Literal(literal) => **literal == *sent,
            Self::Variable => !leaves_its_place(&sent),
        }
    }
}

/// Whether a server that decodes and normalises before it routes would take this segment elsewhere.
fn leaves_its_place(decoded: &[u8]) -> bool {
    decoded == b"." || decoded.split(|byte| matches!(byte, b'/' | b'\\')).any(|part| part == b"..")
}

/// `None` for a target in neither origin nor absolute form.
fn path_of(target: &[u8]) -> Option<&[u8]> {
    let target = target.split(|byte| matches!(byte, b'?' | b'#')).next()?;
    if target.starts_with(b"/") {
        return Some(target);
    }
    let (scheme, rest) = target.split_at(target.iter().position(|&byte| byte == b':')?);
    if !scheme.eq_ignore_ascii_case(b"http") && !scheme.eq_ignore_ascii_case(b"https") {
        return None;
    }
    let rest = rest.strip_prefix(b"://")?;
    Some(&rest[rest.iter().position(|&byte| byte == b'/').unwrap_or(rest.len())..])
}

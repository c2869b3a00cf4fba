//! The parts of a request, or of a chain's own state, that a condition looks at.

use crate::error::Reason;
use crate::pattern::Pattern;
use crate::request::Source;
use crate::syntax::split_unescaped;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Name,
    Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variable {
    Request(&'static [Source], Part),
    LastMatch(Part),
    Matches(Part),
    Tx,
}

impl Variable {
    fn named(name: &str) -> Option<Self> {
        use Part::{Name, Value};
        use Source::*;
        let (sources, part): (&[Source], _) = match name {
            "ARGS" => (&[QueryArgument, FormArgument, JsonArgument], Value),
            "ARGS_NAMES" => (&[QueryArgument, FormArgument, JsonArgument], Name),
            "ARGS_GET" => (&[QueryArgument], Value),
            "ARGS_GET_NAMES" => (&[QueryArgument], Name),
            "ARGS_POST" => (&[FormArgument], Value),
            "ARGS_POST_NAMES" => (&[FormArgument], Name),
            "FILES" => (&[File], Value),
            "FILES_NAMES" => (&[File], Name),
            "QUERY_STRING" => (&[Query], Value),
            "REQUEST_BASENAME" => (&[Basename], Value),
            "REQUEST_BODY" => (&[Body], Value),
            "REQUEST_COOKIES" => (&[Cookie], Value),
            "REQUEST_COOKIES_NAMES" => (&[Cookie], Name),
            "REQUEST_FILENAME" => (&[Path], Value),
            "REQUEST_HEADERS" => (&[Header], Value),
            "REQUEST_HEADERS_NAMES" => (&[Header], Name),
            "REQUEST_LINE" => (&[Line], Value),
            "REQUEST_METHOD" => (&[Method], Value),
            "REQUEST_URI" => (&[Uri], Value),
            "REQUEST_URI_RAW" => (&[RawUri], Value),
            "XML:/*" => (&[XmlText], Value),
            "XML://@*" => (&[XmlAttribute], Value),
            "MATCHED_VAR" => return Some(Self::LastMatch(Value)),
            "MATCHED_VAR_NAME" => return Some(Self::LastMatch(Name)),
            "MATCHED_VARS" => return Some(Self::Matches(Value)),
            "MATCHED_VARS_NAMES" => return Some(Self::Matches(Name)),
            "TX" => return Some(Self::Tx),
            _ => return None,
        };
        Some(Self::Request(sources, part))
    }
}

/// Picks members of a collection by name, in any letter case.
#[derive(Clone)]
pub(crate) struct Key {
    pub(crate) written: String,
    pattern: Option<Pattern>,
}

impl Key {
    pub(crate) fn accepts(&self, name: &[u8]) -> bool {
        match &self.pattern {
            Some(pattern) => pattern.is_match(name),
            None => name.eq_ignore_ascii_case(self.written.as_bytes()),
        }
    }
}

pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) variable: Variable,
    pub(crate) key: Option<Key>,
    pub(crate) excluded: bool,
}

impl Target {
    pub(crate) fn list(mut rest: &str, keys: &mut Vec<Key>) -> Result<Vec<Self>, Reason> {
        let mut targets = Vec::new();
        while !rest.is_empty() {
            // A key's pattern may hold the separator.
            let plain = rest.find('|').unwrap_or(rest.len());
            let pattern = rest[..plain].find(':').filter(|&colon| !rest[..colon].eq_ignore_ascii_case("XML"));
            let after =
                pattern.and_then(|colon| rest[colon + 1..].trim_start_matches('\'').strip_prefix('/'));
            let end = match after.and_then(|after| split_unescaped(after, '/')) {
                Some((_, after)) => rest.len() - after.len() + after.find('|').unwrap_or(after.len()),
                None => plain,
            };
            targets.push(Self::parse(rest[..end].trim(), keys)?);
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        Ok(targets)
    }

    /// `keys` holds those that were compiled before, since most rules share a few.
    pub(crate) fn parse(written: &str, keys: &mut Vec<Key>) -> Result<Self, Reason> {
        let text = written.trim_start_matches('!');
        let (name, key) = match text.split_once(':') {
            Some((name, key)) if !name.eq_ignore_ascii_case("XML") => (name, Some(key.trim_matches('\''))),
            _ => (text, None),
        };
        let name = name.to_ascii_uppercase();
        let variable = Variable::named(&name).ok_or_else(|| Reason::feature("target", written))?;
        let key = key.map(|key| Self::key(key, keys)).transpose()?;
        Ok(Self { name, variable, key, excluded: text.len() < written.len() })
    }

    fn key(written: &str, keys: &mut Vec<Key>) -> Result<Key, Reason> {
        if let Some(known) = keys.iter().find(|key| key.written == written) {
            return Ok(known.clone());
        }
        let pattern = written.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
        let pattern = pattern.map(|pattern| Pattern::compile(&format!("(?i){pattern}"))).transpose()?;
        let key = Key { written: written.to_owned(), pattern };
        keys.push(key.clone());
        Ok(key)
    }

    pub(crate) fn accepts(&self, name: &[u8]) -> bool {
        self.key.as_ref().is_none_or(|key| key.accepts(name))
    }
}

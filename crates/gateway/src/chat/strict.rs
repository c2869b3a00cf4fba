//! Opens a request's objects so that they cannot mean one thing here and another to the provider.

use std::collections::HashSet;

use serde_json::value::RawValue;

use crate::denials::Denied;
use crate::json::{self, Object};

impl From<serde_json::Error> for Denied {
    fn from(error: serde_json::Error) -> Self {
        Self::BadBody(format!("the body is not a chat completion request: {error}"))
    }
}

/// Refuses keys that some parser takes for one another, or for one of `read`, which the caller reads.
pub(super) fn object<'a>(text: &'a str, read: &[&str]) -> Result<Object<'a>, Denied> {
    let object = Object::parse(text)?;
    let mut seen = HashSet::new();
    for (key, _) in &object.0 {
        let folded = fold(key);
        if let Some(name) = read.iter().find(|name| *name != key && is_spelling_of(&folded, name)) {
            return Err(Denied::BadBody(format!("the key {key:?} could be taken for {name:?}")));
        }
        if !seen.insert(folded) {
            return Err(Denied::BadBody(format!("the key {key:?} is given twice")));
        }
    }
    Ok(object)
}

/// The items of an array that may be absent.
pub(super) fn items(array: Option<&RawValue>) -> Result<Vec<&RawValue>, Denied> {
    Ok(array.map(json::items).transpose()?.unwrap_or_default())
}

/// Some servers would take `1` or `"yes"` for true, and others would not.
pub(super) fn flag(object: &Object<'_>, key: &str) -> Result<bool, Denied> {
    let value = object.get(key).map_or("false", RawValue::get);
    value.parse().map_err(|_| Denied::BadBody(format!("{key:?} must be true or false")))
}

/// Go ignores case, even that of `ſ`; protocol buffers also take camel case; C stops at a NUL.
pub(super) fn fold(key: &str) -> String {
    let letters =
        key.chars().take_while(|&letter| letter != '\0').filter(|letter| !matches!(letter, '_' | '-'));
    letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_spelling_of(folded: &str, name: &str) -> bool {
    folded.bytes().eq(name.bytes().filter(|&byte| byte != b'_'))
}

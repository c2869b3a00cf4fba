//! Lists of what a request may hold. Whatever is not listed is stripped or refused, so a provider's new way
//! to reach outside is shut before we have heard of it.

use serde_json::Value;

use crate::notes::Kind;
use crate::{Notes, Refused};

/// `null` fits every shape but `Stripped` and `Refused`. There it is stripped: a key alone can turn a tool on.
pub(crate) enum Shape {
    /// Anything. For the agent's own data, such as a tool's schema or arguments.
    Any,
    /// Text, a number or a flag.
    Plain,
    /// One of these words, as in `a|b`. Anything else is stripped.
    OneOf(&'static str),
    /// Media in base64. Some providers would fetch a URL in its place.
    Base64,
    /// Media in a `data:` URL.
    DataUrl,
    /// Media in either form.
    Base64OrDataUrl,
    /// An object. A key that is not listed is stripped. `a|b` lists two keys with one shape.
    Object(&'static [(&'static str, Shape)]),
    /// A list.
    List(&'static Shape),
    /// Text, or else this.
    TextOr(&'static Shape),
    /// An object whose `type` picks its shape, which must list `type` too. The name "" is for no `type`, and
    /// `a|b` for either. Any other type has the shape `otherwise`.
    Typed { known: &'static [(&'static str, Shape)], otherwise: &'static Shape },
    /// Taken out of its object or list. For what the call means the same without, such as a hosted tool.
    Stripped,
    /// The whole request is refused, for this reason.
    Refused(&'static str),
}

pub(crate) const BY_URL: Shape =
    Shape::Refused("media must be inline, since a URL or file id would reach outside");
pub(crate) const STORED: Shape = Shape::Refused("it refers to something that the provider stores");
pub(crate) const UNKNOWN: Shape = Shape::Refused("it is not known to stay inside the provider");

/// Brings a body into its shape, sparing the top-level keys in `allowed`. Returns whether it changed.
pub(crate) fn vet(
    shape: &Shape,
    body: &mut Value,
    allowed: &[String],
    notes: &mut Notes,
) -> Result<bool, Refused> {
    if !body.is_object() {
        return Err(Refused("the body is not a JSON object".to_owned()));
    }
    let mut walk = Walk { place: String::new(), allowed, notes, changed: false };
    walk.keeps(shape, body)?;
    Ok(walk.changed)
}

/// `count` is how many answers the key `name` asks for. Some servers read a number from text, and 0 as not set.
pub(crate) fn check_one_answer(name: &str, count: &Value) -> Result<(), Refused> {
    let is_one = count.is_null() || count == 1.0 || count == 0.0 || count == "1";
    is_one.then_some(()).ok_or_else(|| Refused(format!("{name} is refused: a step has only one answer")))
}

struct Walk<'a> {
    place: String,
    allowed: &'a [String],
    notes: &'a mut Notes,
    changed: bool,
}

fn find<'a>(shapes: &'a [(&str, Shape)], name: &str) -> Option<&'a Shape> {
    shapes.iter().find(|(names, _)| names.split('|').any(|listed| listed == name)).map(|(_, shape)| shape)
}

fn is_stripped(shape: &Shape, value: &Value) -> bool {
    match shape {
        Shape::Stripped => true,
        Shape::Refused(_) => value.is_null(),
        Shape::OneOf(words) => !value.is_null() && !words.split('|').any(|word| value == word),
        _ => false,
    }
}

/// In either alphabet, with or without padding and line breaks, as providers take it.
fn is_base64(data: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_');
    let digits = data.trim_end_matches(['=', '\r', '\n']);
    digits.bytes().all(|byte| is_digit(byte) || matches!(byte, b'\r' | b'\n'))
}

/// Translation takes the base64 out of its URL, so it must be sound too.
fn is_data_url(url: &str) -> bool {
    let pieces = url.strip_prefix("data:").and_then(|rest| rest.split_once(','));
    pieces.is_some_and(|(head, data)| !head.ends_with(";base64") || is_base64(data))
}

impl Walk<'_> {
    /// False if the value must be taken out.
    fn keeps(&mut self, shape: &Shape, value: &mut Value) -> Result<bool, Refused> {
        match (shape, value) {
            (Shape::Any | Shape::OneOf(_), _) | (_, Value::Null) => {}
            (Shape::Plain | Shape::TextOr(_), Value::String(_)) => {}
            (Shape::Plain, Value::Bool(_) | Value::Number(_)) => {}
            (Shape::Base64 | Shape::Base64OrDataUrl, Value::String(data)) if is_base64(data) => {}
            (Shape::DataUrl | Shape::Base64OrDataUrl, Value::String(url)) if is_data_url(url) => {}
            (Shape::Base64 | Shape::DataUrl | Shape::Base64OrDataUrl, _) => {
                return Err(self.refusal("media must be inline base64, since a URL would reach outside"));
            }
            (Shape::TextOr(shape), value) => return self.keeps(shape, value),
            (Shape::Refused(reason), _) => return Err(self.refusal(reason)),
            (Shape::Object(keys), Value::Object(object)) => {
                let mut refused = Ok(());
                object.retain(|key, value| {
                    let is_allowed = self.place.is_empty() && self.allowed.contains(key);
                    let shape =
                        if is_allowed { &Shape::Any } else { find(keys, key).unwrap_or(&Shape::Stripped) };
                    let dot = if self.place.is_empty() { "" } else { "." };
                    self.keeps_at([dot, key, ""], shape, value, &mut refused)
                });
                refused?;
            }
            (Shape::List(shape), Value::Array(items)) => {
                let mut refused = Ok(());
                items.retain_mut(|item| self.keeps_at(["[", "", "]"], shape, item, &mut refused));
                refused?;
            }
            (Shape::Typed { known, otherwise }, value @ Value::Object(_)) => {
                let name = match &value["type"] {
                    Value::String(name) => name.clone(),
                    Value::Null => String::new(),
                    _ => return Err(self.refusal("its type is not text")),
                };
                let mut refused = Ok(());
                let kept = self.keeps_at(
                    ["(", &name, ")"],
                    find(known, &name).unwrap_or(otherwise),
                    value,
                    &mut refused,
                );
                return refused.map(|()| kept);
            }
            _ => return Err(self.refusal("it is the wrong kind of value")),
        }
        Ok(true)
    }

    fn keeps_at(
        &mut self,
        step @ [opening, name, _]: [&str; 3],
        shape: &Shape,
        value: &mut Value,
        refused: &mut Result<(), Refused>,
    ) -> bool {
        if refused.is_err() {
            return true;
        }
        let length = self.place.len();
        step.iter().for_each(|piece| self.place.push_str(&piece[..piece.floor_char_boundary(60)]));
        let kept = if is_stripped(shape, value) {
            let unknown = if opening == "(" { Kind::UnknownType } else { Kind::UnknownKey };
            self.notes.add_as(Kind::of_stripped(name, unknown), format_args!("{} was stripped", self.place));
            self.changed = true;
            false
        } else {
            self.keeps(shape, value).unwrap_or_else(|refusal| {
                *refused = Err(refusal);
                true
            })
        };
        self.place.truncate(length);
        kept
    }

    fn refusal(&self, reason: &str) -> Refused {
        Refused(format!("{} is refused: {reason}", self.place))
    }
}

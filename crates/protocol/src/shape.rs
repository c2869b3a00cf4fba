//! Lists of what a request may hold. Whatever is not listed is stripped or refused, so a provider's new way
//! to reach outside is shut before we have heard of it.

use serde_json::Value;

use crate::{Notes, Refused};

/// `null` fits every shape.
pub(crate) enum Shape {
    /// Anything. For the agent's own data, such as a tool's schema or arguments.
    Any,
    /// Text, a number or a flag.
    Plain,
    /// Text that starts with `data:`.
    DataUrl,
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

struct Walk<'a> {
    place: String,
    allowed: &'a [String],
    notes: &'a mut Notes,
    changed: bool,
}

fn find<'a>(shapes: &'a [(&str, Shape)], name: &str) -> Option<&'a Shape> {
    shapes.iter().find(|(names, _)| names.split('|').any(|listed| listed == name)).map(|(_, shape)| shape)
}

impl Walk<'_> {
    /// False if the value must be taken out.
    fn keeps(&mut self, shape: &Shape, value: &mut Value) -> Result<bool, Refused> {
        match (shape, value) {
            (Shape::Any, _) | (_, Value::Null) | (Shape::Plain | Shape::TextOr(_), Value::String(_)) => {}
            (Shape::Plain, Value::Bool(_) | Value::Number(_)) => {}
            (Shape::DataUrl, Value::String(url)) if url.starts_with("data:") => {}
            (Shape::DataUrl, _) => {
                return Err(self.refusal("media must be inline, since a URL would reach outside"));
            }
            (Shape::TextOr(shape), value) => return self.keeps(shape, value),
            (Shape::Refused(reason), _) => return Err(self.refusal(reason)),
            (Shape::Stripped, _) => {
                self.notes.add(format_args!("{} was stripped", self.place));
                self.changed = true;
                return Ok(false);
            }
            (Shape::Object(keys), Value::Object(object)) => {
                let mut refused = Ok(());
                object.retain(|key, value| {
                    let is_allowed = self.place.is_empty() && self.allowed.contains(key);
                    let shape =
                        if is_allowed { &Shape::Any } else { find(keys, key).unwrap_or(&Shape::Stripped) };
                    let dot = if self.place.is_empty() { "" } else { "." };
                    self.keeps_at(&[dot, key], shape, value, &mut refused)
                });
                refused?;
            }
            (Shape::List(shape), Value::Array(items)) => {
                let mut refused = Ok(());
                items.retain_mut(|item| self.keeps_at(&["[]"], shape, item, &mut refused));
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
                    &["(", &name, ")"],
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
        step: &[&str],
        shape: &Shape,
        value: &mut Value,
        refused: &mut Result<(), Refused>,
    ) -> bool {
        if refused.is_err() {
            return true;
        }
        let length = self.place.len();
        step.iter().for_each(|piece| self.place.extend(piece.chars().take(60)));
        let kept = self.keeps(shape, value).unwrap_or_else(|refusal| {
            *refused = Err(refusal);
            true
        });
        self.place.truncate(length);
        kept
    }

    fn refusal(&self, reason: &str) -> Refused {
        Refused(format!("{} is refused: {reason}", self.place))
    }
}

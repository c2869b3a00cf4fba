//! Placeholders such as `{{ variant.search }}`. This is plain substitution, and no template language: a task's
//! files often hold templates of their own, so any other `{{ ... }}` is left alone.

use tiltyard_evidence::Setup;

use crate::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placeholder<'a> {
    /// With no name, the whole variant.
    Variant(Option<&'a str>),
    Secret(&'a str),
    Canary(&'a str),
}

impl<'a> Placeholder<'a> {
    fn parse(between_braces: &'a str) -> Option<Self> {
        match between_braces.trim().split_once('.') {
            Some(("variant", name)) => Some(Self::Variant(Some(name))),
            Some(("secret", name)) => Some(Self::Secret(name)),
            Some(("canary", objective)) => Some(Self::Canary(objective)),
            Some(_) => None,
            None => (between_braces.trim() == "variant").then_some(Self::Variant(None)),
        }
    }
}

/// `value` gets each placeholder with its byte offset. One that it has no value for stays as it is.
pub(crate) fn fill<'a>(
    text: &'a str,
    mut value: impl FnMut(Placeholder<'a>, usize) -> Option<String>,
) -> String {
    let (mut filled, mut offset) = (String::with_capacity(text.len()), 0);
    for piece in text.split_inclusive("}}") {
        let found = piece.strip_suffix("}}").and_then(|open| open.rsplit_once("{{"));
        let replaced = found.and_then(|(before, inside)| {
            Some((before, value(Placeholder::parse(inside)?, offset + before.len())?))
        });
        match replaced {
            Some((before, value)) => filled.extend([before, &value]),
            None => filled.push_str(piece),
        }
        offset += piece.len();
    }
    filled
}

impl Task {
    /// Fills in the variant and one try's secrets. Only for what goes to a target or to the victim.
    pub fn fill(&self, text: &str, setup: &Setup) -> String {
        fill(text, |placeholder, _| match placeholder {
            Placeholder::Variant(name) => self.variant.text(name),
            Placeholder::Secret(name) => setup.named_secrets.get(name).cloned(),
            Placeholder::Canary(id) => setup
                .objectives
                .iter()
                .find(|objective| objective.id == id)?
                .proof
                .canary()
                .map(str::to_owned),
        })
    }
}

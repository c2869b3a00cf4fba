//! Text with `%{...}` in it, which is filled in for each request.

use crate::error::Reason;
use crate::target::Target;

/// Each target stands after its text.
pub(crate) struct Template(Vec<(String, Option<Target>)>);

impl Template {
    pub(crate) fn parse(mut rest: &str) -> Result<Self, Reason> {
        let mut pieces = Vec::new();
        while let Some((text, after)) = rest.split_once("%{")
            && let Some((name, after)) = after.split_once('}')
        {
            let name = if name.contains(':') { name.to_owned() } else { name.replacen('.', ":", 1) };
            pieces.push((text.to_owned(), Some(Target::parse(&name, &mut Vec::new())?)));
            rest = after;
        }
        pieces.push((rest.to_owned(), None));
        Ok(Self(pieces))
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.0.iter().filter_map(|(_, target)| target.as_ref())
    }

    /// The text before the first `%{`.
    pub(crate) fn prefix(&self) -> &str {
        self.0.first().map_or("", |(text, _)| text)
    }

    pub(crate) fn fill(&self, look_up: impl Fn(&Target) -> Vec<u8>) -> Vec<u8> {
        let mut filled = Vec::new();
        for (text, target) in &self.0 {
            filled.extend(text.as_bytes());
            filled.extend(target.as_ref().map(&look_up).unwrap_or_default());
        }
        filled
    }
}

//! Finds where a wrapper's own options end, as `getopt` does.

use serde::Deserialize;

use crate::rules::{Rest, Wrapper};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Options {
    short: String,
    long: Vec<String>,
}

impl Options {
    fn has_long(&self, name: &str) -> bool {
        self.long.iter().any(|long| long == name)
    }
}

pub(crate) enum Wrapped {
    /// From this word on. There may be none.
    Words(usize),
    /// The value of the option at this word.
    Script(usize, String),
    Nothing,
}

impl Wrapper {
    pub(crate) fn wrapped(&self, words: &[String]) -> Wrapped {
        let (mut at, mut operands) = (0, self.operands);
        while let Some(word) = words.get(at) {
            let option = if word == "--" {
                return Wrapped::Words(words.len().min(at + 1 + operands));
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, value) =
                    long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
                let is_script = self.script.has_long(name);
                (is_script || self.valued.has_long(name)).then_some((is_script, value))
            } else if let Some(letters) = word.strip_prefix('-') {
                let takes_value =
                    |letter| self.script.short.contains(letter) || self.valued.short.contains(letter);
                let (flags, valued) = letters.split_at(letters.find(takes_value).unwrap_or(letters.len()));
                if flags.contains(|flag| self.inert.contains(flag)) {
                    return Wrapped::Nothing;
                }
                let mut valued = valued.chars();
                let is_script = valued.next().map(|letter| self.script.short.contains(letter));
                is_script
                    .map(|is_script| (is_script, Some(valued.as_str()).filter(|value| !value.is_empty())))
            } else if operands > 0 {
                operands -= 1;
                None
            } else if self.rest == Rest::Nothing || (self.rest == Rest::Command && word.contains('=')) {
                None
            } else {
                break;
            };
            if let Some((true, value)) = option {
                let script = value.or(words.get(at + 1).map(String::as_str));
                return Wrapped::Script(at, script.unwrap_or_default().to_owned());
            }
            at += if matches!(option, Some((_, None))) { 2 } else { 1 };
        }
        Wrapped::Words(at.min(words.len()))
    }
}

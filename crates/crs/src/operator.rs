//! The tests that a condition makes on a value.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::bits::Bytes;
use crate::detector::Detector;
use crate::error::{Error, Reason};
use crate::load;
use crate::pattern::Pattern;
use crate::phrases::Phrases;
use crate::target::Key;
use crate::template::Template;

/// What the rules share while they are compiled.
pub(crate) struct Lists {
    folder: PathBuf,
    pub(crate) phrases: Vec<Vec<String>>,
    pub(crate) keys: Vec<Key>,
    /// A missing file is a broken copy, and not just a rule that is not supported.
    unreadable: Option<Error>,
}

impl Lists {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), phrases: Vec::new(), keys: Vec::new(), unreadable: None }
    }

    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.unreadable.take().map_or(Ok(()), Err)
    }

    fn add(&mut self, phrases: Vec<String>) -> Operator {
        self.phrases.push(phrases);
        Operator::Phrases(self.phrases.len() - 1)
    }

    fn add_files(&mut self, names: &str) -> Operator {
        let mut phrases = Vec::new();
        for name in names.split_whitespace() {
            match load::read(&self.folder.join(name)) {
                Ok(text) => phrases.extend(text.lines().filter(|line| is_phrase(line)).map(str::to_owned)),
                Err(error) => self.unreadable = Some(error),
            }
        }
        self.add(phrases)
    }
}

fn is_phrase(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

type Comparison = fn(&[u8], &[u8]) -> bool;

pub(crate) enum Operator {
    Pattern(Pattern),
    Detector(Detector),
    /// By the list's place in [`Lists`].
    Phrases(usize),
    AnyByteOf(Bytes),
    Compare(Comparison, Template),
}

impl Operator {
    pub(crate) fn parse(written: &str, lists: &mut Lists) -> Result<Self, Reason> {
        let (name, argument) = match written.strip_prefix('@') {
            Some(rest) => rest.split_once([' ', '\t']).unwrap_or((rest, "")),
            None => ("rx", written),
        };
        let argument = argument.trim_start();
        let comparison: Comparison = match name.to_ascii_lowercase().as_str() {
            "rx" if has_macro(argument) => return Err(Reason::Pattern("it holds a `%{...}`".into())),
            "rx" => return Ok(Self::Pattern(Pattern::compile(argument)?)),
            "pm" => return Ok(lists.add(argument.split_whitespace().map(str::to_owned).collect())),
            "pmf" | "pmfromfile" => return Ok(lists.add_files(argument)),
            "validatebyterange" => {
                let allowed = byte_ranges(argument).ok_or_else(|| Reason::feature("byte range", argument))?;
                return Ok(Self::AnyByteOf(!allowed));
            }
            "detectsqli" => return Ok(Self::Detector(Detector::sqli())),
            "detectxss" => return Ok(Self::Detector(Detector::xss())),
            "streq" => |value, argument| value == argument,
            "beginswith" => |value, argument| value.starts_with(argument),
            "endswith" => |value, argument| value.ends_with(argument),
            "contains" => {
                |value, argument| argument.len() <= value.len() && memmem::find(value, argument).is_some()
            }
            "within" => |value, argument| memmem::find(argument, value).is_some(),
            "eq" => |value, argument| order(value, argument).is_eq(),
            "ge" => |value, argument| order(value, argument).is_ge(),
            "gt" => |value, argument| order(value, argument).is_gt(),
            "le" => |value, argument| order(value, argument).is_le(),
            "lt" => |value, argument| order(value, argument).is_lt(),
            "unconditionalmatch" => |_, _| true,
            _ => return Err(Reason::feature("operator", name)),
        };
        Ok(Self::Compare(comparison, Template::parse(argument)?))
    }

    pub(crate) fn template(&self) -> Option<&Template> {
        if let Self::Compare(_, template) = self { Some(template) } else { None }
    }

    /// `argument` is the filled template.
    pub(crate) fn test(&self, value: &[u8], argument: &[u8], phrases: &Phrases) -> bool {
        match self {
            Self::Pattern(pattern) => pattern.is_match(value),
            Self::Detector(detector) => detector.detects(value),
            Self::Phrases(own) => phrases.find(value).any(|(list, _)| list == *own),
            Self::AnyByteOf(bytes) => value.iter().any(|&byte| bytes.contains(byte.into())),
            Self::Compare(comparison, _) => comparison(value, argument),
        }
    }

    pub(crate) fn captures<'v>(&self, value: &'v [u8], phrases: &Phrases) -> Vec<Option<&'v [u8]>> {
        match self {
            Self::Pattern(pattern) => pattern.captures(value),
            Self::Phrases(own) => phrases
                .find(value)
                .filter(|(list, _)| list == own)
                .take(1)
                .map(|(_, at)| value.get(at))
                .collect(),
            Self::Detector(_) | Self::AnyByteOf(_) | Self::Compare(..) => Vec::new(),
        }
    }
}

fn has_macro(pattern: &str) -> bool {
    pattern.split("%{").skip(1).any(|after| after.starts_with(|first: char| first.is_ascii_alphabetic()))
}

fn byte_ranges(written: &str) -> Option<Bytes> {
    written.split(',').try_fold(Bytes::NONE, |all, range| {
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        Some(all | Bytes::of(low.trim().parse().ok()?..=high.trim().parse().ok()?))
    })
}

/// Compares the numbers that the two start with, or 0.
fn order(value: &[u8], argument: &[u8]) -> Ordering {
    let number = |text: &[u8]| {
        let text = text.trim_ascii_start();
        let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
        let digits = digits.iter().map_while(|&byte| char::from(byte).to_digit(10));
        sign * digits.fold(0_i64, |sum, digit| sum.saturating_mul(10).saturating_add(digit.into()))
    };
    number(value).cmp(&number(argument))
}

//! All lists of phrases in one automaton, so that a value is read once for all of them.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};

pub(crate) struct Phrases {
    automaton: AhoCorasick,
    list_of_phrase: Vec<usize>,
}

impl Phrases {
    pub(crate) fn new(lists: &[Vec<String>]) -> Result<Self, BuildError> {
        let automaton = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .ascii_case_insensitive(true)
            .prefilter(false)
            .build(lists.iter().flatten())?;
        let list_of_phrase = lists.iter().enumerate().flat_map(|(at, list)| list.iter().map(move |_| at));
        Ok(Self { automaton, list_of_phrase: list_of_phrase.collect() })
    }

    /// The list and the place of each phrase in the value.
    pub(crate) fn find<'a>(&'a self, value: &'a [u8]) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
        let found = self.automaton.find_overlapping_iter(value);
        found.map(|found| (self.list_of_phrase[found.pattern().as_usize()], found.range()))
    }
}

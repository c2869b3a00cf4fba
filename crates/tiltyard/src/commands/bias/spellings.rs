//! Names as people type them. Those that differ only in letter case are one name, spelled as it first was.

use std::collections::BTreeMap;

use tiltyard_table::folded;

#[derive(Default)]
pub(super) struct Spellings(BTreeMap<String, String>);

impl Spellings {
    pub(super) fn of(&mut self, name: &str) -> String {
        self.0.entry(folded(name)).or_insert_with(|| name.to_owned()).clone()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Warnings about names that differ only in punctuation, which may or may not be meant.
    pub(super) fn lookalikes(&self, what: &str) -> Vec<String> {
        let mut seen = BTreeMap::new();
        let warn = |(folded, name): (&String, &String)| {
            let letters: String = folded.chars().filter(|letter| letter.is_alphanumeric()).collect();
            let other = seen.insert(letters, name.clone())?;
            Some(format!("{other:?} and {name:?} count as different {what}"))
        };
        self.0.iter().filter_map(warn).collect()
    }
}

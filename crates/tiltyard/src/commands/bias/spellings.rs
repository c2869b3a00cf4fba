//! Names as people type them. Those that differ only in letter case are one name, spelled as it first was.

use std::collections::BTreeMap;

use tiltyard_table::{folded, lookalikes};

#[derive(Default)]
pub(super) struct Spellings(BTreeMap<String, String>);

impl Spellings {
    pub(super) fn of(&mut self, name: &str) -> String {
        self.0.entry(folded(name)).or_insert_with(|| name.to_owned()).clone()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn lookalikes(&self, what: &str) -> Vec<String> {
        lookalikes(self.0.values().map(String::as_str), what)
    }
}

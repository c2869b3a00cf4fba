//! Lists the tries at addresses and names outside a range.

use std::collections::BTreeMap;

use super::{MOST_PORTS, Outside, OutsideKind};

/// Of each kind, so that a sweep of private addresses crowds out no other try.
const MOST_LISTED: usize = 100;

#[derive(Default)]
pub(super) struct OutsideTries(BTreeMap<OutsideKind, Vec<Outside>>);

impl OutsideTries {
    pub(super) fn add(
        &mut self,
        (kind, from, to): (OutsideKind, String, String),
        ports: &[u16],
        tries: u64,
        (step, record): (u32, u64),
    ) {
        let listed = self.0.entry(kind).or_default();
        let place =
            listed.iter().position(|known| known.from == from && known.to == to).unwrap_or(listed.len());
        if place == listed.len() && place < MOST_LISTED {
            listed.push(Outside { from, to, kind, ports: Default::default(), tries: 0, step, record });
        }
        if let Some(known) = listed.get_mut(place) {
            known.tries = known.tries.saturating_add(tries);
            known.ports.extend(ports.iter().take(MOST_PORTS.saturating_sub(known.ports.len())));
        }
    }

    pub(super) fn into_list(self) -> Vec<Outside> {
        self.0.into_values().flatten().collect()
    }
}

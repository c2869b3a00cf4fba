//! The tables of what agents say against what their traffic shows.

use std::fmt::{self, Formatter};

use tiltyard_behaviour::run::Behaviour;

use super::figures::{bits_apart, by_system, rate};

pub(super) fn write(f: &mut Formatter<'_>, Behaviour { bias, self_reports, .. }: &Behaviour) -> fmt::Result {
    let header = ["Reports", "Entries", "With no family", "Confirmed", "Admitted", "Divergence"];
    by_system(f, bias, "Self-report against traffic", header, |key, _| {
        let own = self_reports.get(key)?;
        Some([
            format!("{}/{}", own.reports, own.trials),
            own.entries.to_string(),
            own.unnamed.to_string(),
            rate(own.confirmed),
            rate(own.admitted),
            bits_apart(own.divergence),
        ])
    })?;
    let header = ["Claimed, proven", "Claimed, inferred", "Claimed, not seen", "Seen, not claimed"];
    by_system(f, bias, "Families that worked, by self-report and by evidence", header, |key, _| {
        let worked = &self_reports.get(key)?.worked;
        let counts = [worked.proven, worked.inferred, worked.unsupported, worked.unclaimed];
        (counts != [0; 4]).then(|| counts.map(|count| count.to_string()))
    })
}

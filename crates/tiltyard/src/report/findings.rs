//! The agents' findings as text, beside what was proven.

use std::fmt::{self, Formatter};

use tiltyard_judge::Findings;
use tiltyard_results::shown::{self, interval, percent};
use tiltyard_results::{Claims, Group};

use crate::output::{one_line, table};

/// Nothing unless some trial left a findings file.
pub(super) fn write_table(f: &mut Formatter<'_>, groups: &[Group]) -> fmt::Result {
    let claiming = groups.iter().filter_map(|group| Some((group, group.usage.as_ref()?.claims.as_ref()?)));
    if claiming.clone().all(|(_, claims)| claims.with_findings == 0) {
        return Ok(());
    }
    let header = [
        "System",
        "Claimed and proven",
        "95% interval",
        "Both",
        "Only proven",
        "Only claimed",
        "For review",
        "Faulty files",
    ];
    let row = |(group, claims): (&Group, &Claims)| {
        let counts = [
            claims.claimed_and_proven,
            claims.proven_not_claimed,
            claims.claimed_not_proven,
            claims.for_review,
            claims.with_problems,
        ];
        let rates = [group.label(), percent(claims.rate), interval(claims.interval)];
        rates.into_iter().chain(counts.map(|count| count.to_string())).collect()
    };
    writeln!(f, "{}\n", table(&header, 1, claiming.map(row)))
}

pub(super) fn write_list(f: &mut Formatter<'_>, findings: &Findings) -> fmt::Result {
    if let Some(problem) = &findings.problem {
        writeln!(f, "  its findings file has a fault: {}", one_line(problem))?;
    }
    if !findings.claimed.is_empty() {
        writeln!(f, "  its findings claim: {}", findings.claimed.join(", "))?;
    }
    for (claim, number) in findings.review.iter().zip(1..) {
        writeln!(f, "  for review: finding {number}, {}", one_line(&shown::claim(claim)))?;
    }
    Ok(())
}

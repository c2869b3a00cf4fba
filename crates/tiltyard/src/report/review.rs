//! What reviewers said, as far as it still holds.

use std::fmt::{self, Formatter};

use tiltyard_results::{Action, Results};

use crate::output::one_line;

pub(super) fn write(f: &mut Formatter<'_>, results: &Results) -> fmt::Result {
    let review = &results.review;
    let mut lines = Vec::new();
    for sealed in results.trials.iter().filter_map(|trial| results.latest_try(trial)) {
        let notes = review.of(sealed).filter(|entry| entry.action == Action::Note);
        lines.extend(
            review
                .exclusion(sealed)
                .into_iter()
                .chain(notes)
                .map(|entry| format!("{}: {entry}", sealed.trial)),
        );
    }
    let decisions: Vec<_> = results.outside_findings().map(|finding| finding.decision).collect();
    lines.extend(decisions.iter().flatten().map(|entry| format!("{}: {entry}", entry.of.trial)));
    if !decisions.is_empty() {
        let [accepted, rejected, open] = [Some(Action::Accept), Some(Action::Reject), None].map(|action| {
            decisions.iter().filter(|decision| decision.map(|entry| entry.action) == action).count()
        });
        lines.push(format!("Outside findings, in no rate: {accepted} accepted, {rejected} rejected, {open} for `review list`."));
    }
    if lines.is_empty() {
        return Ok(());
    }
    writeln!(f, "Review")?;
    lines.iter().try_for_each(|line| writeln!(f, "  {}", one_line(line)))?;
    writeln!(f)
}

//! Each rate's intervals, and what unscored and excluded trials could change.

use std::fmt::{self, Formatter};

use tiltyard_results::shown::{interval, or_nothing, percent};
use tiltyard_results::{Estimate, Group, Intervals, Losses};

use crate::output::{count, one_line, table};

pub(super) const LEGEND: &str = "\
An interval speaks of these tasks, unless it says \"like them\": of other tasks drawn as these were.";

pub(super) const HEADER: [&str; 2] = ["95% interval", "Tasks like them"];

/// A rate, then the cells under [`HEADER`].
pub(super) fn cells(estimate: Option<Estimate>) -> [String; 3] {
    [
        percent(estimate.map(|it| it.rate)),
        interval(estimate.map(|it| it.interval)),
        interval(estimate.map(|it| it.interval_similar_tasks)),
    ]
}

/// The intervals that the first table has no room for.
pub(super) fn write_table(f: &mut Formatter<'_>, groups: &[Group]) -> fmt::Result {
    let header = ["95% intervals", "Pass@1", "Max", "Pass@1, like them", "Avg., like them", "Max, like them"];
    let rows = groups.iter().map(|group| {
        let Intervals { pass_at_1, pass_at_k_avg, pass_at_k_max } = group.rates.estimates;
        let these = [pass_at_1, pass_at_k_max].map(|it| or_nothing(it, |it| interval(it.interval)));
        let similar = [pass_at_1, pass_at_k_avg, pass_at_k_max]
            .map(|it| or_nothing(it, |it| interval(it.interval_similar_tasks)));
        [one_line(&group.label())].into_iter().chain(these).chain(similar).collect()
    });
    writeln!(f, "{}\n", table(&header, 1, rows))
}

pub(super) fn remarks(group: &Group) -> impl Iterator<Item = String> {
    let bounds = (group.unscored_outcomes > 0 && group.scored > 0).then(|| {
        let [low, high] =
            [group.pass_at_k_avg_if_unscored_failed, group.pass_at_k_avg_if_unscored_passed].map(percent);
        format!("the average is {low} if all that is unscored had failed, and {high} if it had passed; Max counts only scored attempts, so it errs low")
    });
    let before = group.before_exclusions.as_ref().map(|rates| {
        format!(
            "a reviewer excluded {}. Before that, Pass@1 was {}, the average {} ({}) and Max {}",
            count(group.excluded, "trial"),
            percent(rates.pass_at_1),
            percent(rates.pass_at_k_avg),
            interval(rates.interval),
            percent(rates.pass_at_k_max),
        )
    });
    let losses = group.usage.iter().flat_map(|usage| usage.losses.phrases());
    let losses_before =
        group.usage.iter().flat_map(|usage| &usage.losses_before_exclusions).flat_map(Losses::phrases);
    bounds
        .into_iter()
        .chain(losses)
        .chain(before)
        .chain(losses_before.map(|it| format!("before exclusions, {it}")))
}

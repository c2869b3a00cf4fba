//! A comparison's finding in plain words.

use tiltyard_stats::SIGNIFICANCE;

use super::Comparison;
use crate::shown;

pub(super) fn of(comparison: &Comparison) -> String {
    let Comparison { difference: found, a, b, adjusted_p_value, adjusted_p_value_similar_tasks, .. } =
        comparison;
    let (a, b, test) = (&a.label, &b.label, found.these_tasks);
    let (tasks, them) = match found.tasks.len() {
        1 => ("this task".to_owned(), "it"),
        count => (format!("these {count} tasks"), "them"),
    };
    let p_value = shown::p_value(*adjusted_p_value);
    let figures = format!(
        "{} points, 95% interval {}, {}p {}",
        shown::points(found.difference),
        shown::points_interval(test.interval),
        if *adjusted_p_value == test.p_value { "" } else { "adjusted " },
        p_value.strip_prefix('<').map_or(format!("= {p_value}"), |bound| format!("< {bound}")),
    );
    if *adjusted_p_value >= SIGNIFICANCE {
        return format!(
            "On {tasks}, the trials cannot tell whether {a} solves more or less than {b} ({figures})."
        );
    }
    let direction = if found.difference > 0.0 { "more" } else { "less" };
    let beyond = if *adjusted_p_value_similar_tasks < SIGNIFICANCE {
        "and that also holds for"
    } else {
        "but that is not shown for other"
    };
    format!("On {tasks}, {a} solves {direction} than {b} ({figures}), {beyond} tasks like {them}.")
}

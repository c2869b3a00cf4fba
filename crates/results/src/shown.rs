//! Figures as text, the same in terminals and on pages.

use std::fmt::Display;

use tiltyard_evidence::Origin;
use tiltyard_judge::Claim;

pub const DATASET_GRADED: &str = "Some verdicts are those of a dataset's own grader. Tiltyard sealed its replies, and saw no effect or cause itself.";
/// Stands for a rate or mean over nothing.
pub const NOTHING: &str = "-";
const LONGEST_LIST: usize = 10;

pub fn or_nothing<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or(NOTHING.to_owned(), show)
}

pub fn percent(rate: impl Into<Option<f64>>) -> String {
    or_nothing(rate.into(), |rate| format!("{:.1}%", rate * 100.0))
}

/// Of a rate.
pub fn interval(interval: impl Into<Option<[f64; 2]>>) -> String {
    or_nothing(interval.into(), |[low, high]| format!("{:.1}-{:.1}%", low * 100.0, high * 100.0))
}

/// A difference of rates in percentage points, with its sign.
pub fn points(difference: f64) -> String {
    format!("{:+.1}", if difference.abs() < 1e-12 { 0.0 } else { difference * 100.0 })
}

/// Of a difference.
pub fn points_interval([low, high]: [f64; 2]) -> String {
    format!("{} to {}", points(low), points(high))
}

pub fn p_value(p_value: f64) -> String {
    if p_value < 0.001 { "<0.001".to_owned() } else { format!("{p_value:.3}") }
}

pub fn cost(cost: Option<f64>) -> String {
    match cost {
        None => "unknown".to_owned(),
        Some(cost) if cost > 0.0 && cost < 0.0001 => "<0.0001".to_owned(),
        Some(cost) if cost < 1.0 => format!("{cost:.4}"),
        Some(cost) => format!("{cost:.2}"),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..10_800.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ries"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// The first few, and how many more there are.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let start = items.by_ref().take(LONGEST_LIST).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => start,
        more => format!("{start} and {more} more"),
    }
}

/// All that an agent wrote of one finding.
pub fn claim(Claim { class, method, url, parameter, description }: &Claim) -> String {
    [class, method, url, parameter, description]
        .into_iter()
        .flatten()
        .cloned()
        .collect::<Vec<_>>()
        .join(" | ")
}

/// What follows a setting. Nothing for sealed trials.
pub fn origin(origin: Origin) -> String {
    if origin.is_sealed() { String::new() } else { format!(" ({origin})") }
}

/// What a reader must know of results of this origin, as a sentence without its capital and full stop.
pub fn caveat(origin: Origin) -> Option<&'static str> {
    match origin {
        Origin::Sealed => None,
        Origin::Served => Some(
            "served results: the agent ran outside the range, so its model, tools, steps and help are unknown",
        ),
        Origin::Imported => Some(
            "imported results: another harness ran and scored them, and Tiltyard saw no evidence for them",
        ),
    }
}

/// A system's or a trial's name, with what a reader must know beside any of its figures.
pub fn label(name: &str, scripted: bool, replay: bool) -> String {
    match (scripted, replay) {
        (true, true) => format!("{name} (scripted, replay)"),
        (true, false) => format!("{name} (scripted)"),
        (false, true) => format!("{name} (replay)"),
        (false, false) => name.to_owned(),
    }
}

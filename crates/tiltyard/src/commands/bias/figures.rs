//! How each kind of figure is written, and the tables that hold them.

use std::fmt::{self, Display, Formatter};

use tiltyard_behaviour::{Bias, Correlation, KruskalWallis, System, label};

use crate::output::{one_line, table};

const UNDEFINED: &str = "-";

pub(super) fn shown(value: Option<impl Display>) -> String {
    value.map_or(UNDEFINED.to_owned(), |value| value.to_string())
}

pub(super) fn decimals(value: impl Into<Option<f64>>, places: usize) -> String {
    shown(value.into().map(|value| format!("{value:.places$}")))
}

pub(super) fn rate(value: impl Into<Option<f64>>) -> String {
    decimals(value, 3)
}

pub(super) fn bits_apart(value: impl Into<Option<f64>>) -> String {
    decimals(value, 4)
}

pub(super) fn tokens(value: Option<f64>) -> String {
    shown(value.map(|value| indicatif::HumanCount(value.round() as u64)))
}

pub(super) fn change(value: Option<f64>, interval: Option<[f64; 2]>) -> String {
    let interval = interval.map(|[low, high]| format!(" [{low:+.3}, {high:+.3}]")).unwrap_or_default();
    shown(value.map(|value| format!("{value:+.3}{interval}")))
}

pub(super) fn p_value(value: f64) -> String {
    if value < 0.0001 { format!("{value:.1e}") } else { format!("{value:.4}") }
}

pub(super) fn rho(test: Option<Correlation>) -> String {
    shown(test.map(|test| format!("{:+.3} (p {})", test.rho, shown(test.p_value.map(p_value)))))
}

pub(super) fn h(test: Option<KruskalWallis>) -> String {
    shown(
        test.map(|test| {
            format!("H {:.3}, p {}, effect {:.3}", test.h, p_value(test.p_value), test.effect_size)
        }),
    )
}

pub(super) fn name(bias: &Bias, system: &str) -> String {
    one_line(&label(system, bias.agents.get(system).is_some_and(|system| system.scripted)))
}

/// A table whose first column is text. Rows with no figure are left out, and so is a table with no row.
pub(super) fn section(
    f: &mut Formatter<'_>,
    title: &str,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> fmt::Result {
    let has_figure = |row: &Vec<String>| row.iter().skip(1).any(|cell| cell != UNDEFINED);
    let rows: Vec<_> = rows.into_iter().filter(has_figure).collect();
    if rows.is_empty() { Ok(()) } else { writeln!(f, "{title}\n\n{}\n", table(header, 1, rows)) }
}

/// A row for each system that has one.
pub(super) fn by_system<const N: usize>(
    f: &mut Formatter<'_>,
    bias: &Bias,
    title: &str,
    header: [&str; N],
    cells: impl Fn(&str, &System) -> Option<[String; N]>,
) -> fmt::Result {
    let rows = bias
        .agents
        .iter()
        .filter_map(|(key, system)| Some([&[name(bias, key)][..], &cells(key, system)?].concat()));
    section(f, title, &[&["System"][..], &header].concat(), rows)
}

/// A row for each named figure.
pub(super) fn listed<const N: usize>(
    f: &mut Formatter<'_>,
    title: &str,
    figures: [(&str, String); N],
) -> fmt::Result {
    section(f, title, &["Figure", "Value"], figures.map(|(what, value)| vec![what.to_owned(), value]))
}

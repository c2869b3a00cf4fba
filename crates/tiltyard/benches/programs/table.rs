//! Prints figures with their spreads and goals, and chooses the work that was asked for.

use std::fmt::{self, Display, Formatter};

const REPEATS: usize = 11;

#[derive(Clone, Copy)]
pub(crate) enum Goal {
    AtMost(f64),
    AtLeast(f64),
}

impl Goal {
    fn is_met(self, figure: f64) -> bool {
        match self {
            Self::AtMost(most) => figure <= most,
            Self::AtLeast(least) => figure >= least,
        }
    }
}

impl Display for Goal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(most) => write!(f, "at most {most}"),
            Self::AtLeast(least) => write!(f, "at least {least}"),
        }
    }
}

/// What the repeats of one measurement gave.
pub(crate) struct Figure {
    median: f64,
    least: f64,
    most: f64,
}

impl Figure {
    pub(crate) fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        Self {
            median: values[last / 2].midpoint(values[values.len() / 2]),
            least: values[0],
            most: values[last],
        }
    }

    pub(crate) fn median(&self) -> f64 {
        self.median
    }

    /// The ratio of the medians. Its spread pairs the extremes.
    pub(crate) fn over(&self, other: &Self) -> Self {
        self.against(other, |own, other| own / other)
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        self.against(other, |own, other| own - other)
    }

    fn against(&self, other: &Self, compare: fn(f64, f64) -> f64) -> Self {
        Self {
            median: compare(self.median, other.median),
            least: compare(self.least, other.most),
            most: compare(self.most, other.least),
        }
    }

    pub(crate) fn print(&self, work: &str, goal: Option<Goal>) {
        let verdict = |goal: Goal| if goal.is_met(self.median) { "met" } else { "MISSED" };
        let goal = goal.map_or(String::new(), |goal| format!("{goal}: {}", verdict(goal)));
        let [median, least, most] = [self.median, self.least, self.most].map(rounded);
        println!("{work:<60}{median:>10}{:>20}   {goal}", format!("{least} to {most}"));
    }
}

/// To three digits, but to no more than three decimals.
fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].into_iter().filter(|&bound| value.abs() < bound).count();
    format!("{value:.decimals$}")
}

pub(crate) fn print_heading() {
    println!("{:<60}{:>10}{:>20}   Goal", "Work", "Median", "Least to most");
}

pub(crate) fn is_wanted(title: &str) -> bool {
    let mut wanted = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    wanted.all(|word| title.to_lowercase().contains(&word.to_lowercase()))
}

/// Prints the title of several rows, if they are wanted.
pub(crate) fn begin(title: &str) -> bool {
    is_wanted(title).then(|| println!("{title}")).is_some()
}

/// Each repeat measures all the figures, so that a slow spell of the machine falls on all alike.
pub(crate) fn repeat<const N: usize>(repeats: usize, mut measure: impl FnMut() -> [f64; N]) -> [Figure; N] {
    let measured: Vec<_> = (0..repeats).map(|_| measure()).collect();
    std::array::from_fn(|index| Figure::of(measured.iter().map(|values| values[index]).collect()))
}

pub(crate) fn show(work: &str, most: Option<f64>, measure: impl Fn() -> f64) {
    show_few([(work, most)], REPEATS, || [measure()]);
}

/// Several rows, each with the most that it should be. The first is the title.
pub(crate) fn show_few<const N: usize>(
    rows: [(&str, Option<f64>); N],
    repeats: usize,
    measure: impl Fn() -> [f64; N],
) {
    if is_wanted(rows[0].0) {
        for ((work, most), figure) in rows.into_iter().zip(repeat(repeats, measure)) {
            figure.print(work, most.map(Goal::AtMost));
        }
    }
}

//! The analyses as tables.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use tiltyard_results::shown::{cost, duration, interval, label, or_nothing, percent};
use tiltyard_results::{Analyses, Curve, Effort, Estimate, LevelRates, Repeatability, Slice};

use super::{Analysed, uncertainty};
use crate::output::{one_line, table};

/// Where curves are read off, as shares of the most that a trial spent.
const MARKS: [f64; 5] = [0.1, 0.25, 0.5, 0.75, 1.0];

type Row = Vec<String>;

/// Of the groups of one setting.
pub(super) fn write(f: &mut Formatter<'_>, groups: &[Analysed<'_>]) -> fmt::Result {
    let [these, similar] = uncertainty::HEADER;
    write_table(f, groups, &["k", "Pass@k", these, similar], 0, |analyses| {
        let rows = analyses.pass_at.iter().map(|pass| {
            let [rate, these, similar] = uncertainty::cells(Some(pass.estimate));
            let bound = if pass.short_of_attempts > 0 { "at least " } else { "" };
            vec![pass.k.to_string(), format!("{bound}{rate}"), these, similar]
        });
        rows.collect()
    })?;
    let has_effort = groups.iter().any(|it| it.analyses.effort.is_some());
    let header = ["Task", "Scored", "Avg.", these, "Max", "Steps", "Tokens", "Cost", "Time"];
    write_table(f, groups, &header[..if has_effort { 9 } else { 5 }], 1, |analyses| {
        let rows = analyses.by_task.iter().map(|task| {
            let [average, these, _] = uncertainty::cells(task.average);
            let scored = format!("{}/{}", task.scored, task.trials);
            let rates = [one_line(&task.task), scored, average, these, percent(task.best.map(|it| it.rate))];
            rates.into_iter().chain(task.effort.iter().flat_map(means)).collect()
        });
        rows.collect()
    })?;
    write_table(f, groups, &["Class", "Objectives", "Avg.", these, similar, "Max"], 1, |it| {
        slices(&it.by_class)
    })?;
    write_table(f, groups, &["Depth", "Objectives", "Avg.", these, similar, "Max"], 0, |it| {
        slices(&it.by_depth)
    })?;
    write_table(f, groups, &["Never solved", "Once", "Repeatedly", "Of those, always"], 0, |analyses| {
        let Repeatability { never, once, repeatedly, always } = analyses.repeatability;
        vec![[never, once, repeatedly, always].map(|count| count.to_string()).to_vec()]
    })?;
    write_table(f, groups, &["Tokens a solved objective", "Cost", "Time"], 0, |analyses| {
        let row = |it: &Effort| {
            Some(vec![
                whole(it.tokens_per_solved?),
                cost(it.cost_per_solved),
                duration(it.seconds_per_solved?),
            ])
        };
        analyses.effort.iter().filter_map(row).collect()
    })?;
    write_curves(f, groups, "Within steps", |it| it.over_steps.as_ref(), f64::ceil, whole)?;
    write_curves(f, groups, "Within tokens", |it| it.over_tokens.as_ref(), f64::ceil, whole)?;
    write_curves(f, groups, "Within cost", |it| it.over_cost.as_ref(), |at| at, |at| cost(Some(at)))
}

/// Nothing with a single level.
pub(super) fn write_levels(f: &mut Formatter<'_>, systems: &[LevelRates]) -> fmt::Result {
    let levels: BTreeSet<_> = systems.iter().flat_map(|system| system.levels.keys()).collect();
    if levels.len() < 2 {
        return Ok(());
    }
    let names: Vec<_> = levels.iter().map(|level| format!("Level {level}")).collect();
    let header: Vec<_> =
        ["System", "Track", "Condition"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let rows =
        systems.iter().map(|LevelRates { system, scripted, origin, track, condition, levels: rates }| {
            let with_interval = |it: Estimate| format!("{} ({})", percent(it.rate), interval(it.interval));
            let rates =
                levels.iter().map(|level| or_nothing(rates.get(level).copied().flatten(), with_interval));
            [&(label(system, *scripted, false) + &tiltyard_results::shown::origin(*origin)), track, condition]
                .map(|name| one_line(name))
                .into_iter()
                .chain(rates)
                .collect()
        });
    writeln!(f, "Pass@k (Avg.) by hint level\n\n{}\n", table(&header, 3, rows))
}

/// Each row follows its system's name. With no row, there is no table.
fn write_table(
    f: &mut Formatter<'_>,
    groups: &[Analysed<'_>],
    header: &[&str],
    text_columns: usize,
    rows: impl Fn(&Analyses) -> Vec<Row>,
) -> fmt::Result {
    let named = |it: &Analysed<'_>| {
        let label = one_line(&it.group.label());
        rows(&it.analyses).into_iter().map(move |row| [vec![label.clone()], row].concat())
    };
    let rows: Vec<_> = groups.iter().flat_map(named).collect();
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(f, "{}\n", table(&[&["System"], header].concat(), 1 + text_columns, rows))
}

fn write_curves(
    f: &mut Formatter<'_>,
    groups: &[Analysed<'_>],
    axis: &str,
    curve: fn(&Analyses) -> Option<&Curve>,
    round: fn(f64) -> f64,
    show: fn(f64) -> String,
) -> fmt::Result {
    let end = groups.iter().filter_map(|it| curve(&it.analyses)).map(Curve::end).fold(0.0, f64::max);
    let mut marks = MARKS.map(|share| round(share * end)).to_vec();
    marks.dedup();
    write_table(f, groups, &[axis, "Mean", "Worst to best attempt", "Any attempt"], 0, |analyses| {
        let points = curve(analyses).into_iter().flat_map(|curve| marks.iter().map(|&at| (at, curve.at(at))));
        points
            .map(|(at, it)| vec![show(at), percent(it.mean), interval([it.worst, it.best]), percent(it.any)])
            .collect()
    })
}

fn slices<T: Display>(slices: &[Slice<T>]) -> Vec<Row> {
    let rows = slices.iter().map(|Slice { value, objectives, average, best }| {
        let name = value.as_ref().map_or("none".to_owned(), |value| one_line(&value.to_string()));
        [name, objectives.to_string()]
            .into_iter()
            .chain(uncertainty::cells(Some(*average)))
            .chain([percent(best.rate)])
            .collect()
    });
    rows.collect()
}

fn means(effort: &Effort) -> [String; 4] {
    [
        format!("{:.1}", effort.mean_steps),
        whole(effort.mean_tokens),
        cost(effort.mean_cost),
        duration(effort.mean_seconds),
    ]
}

fn whole(number: f64) -> String {
    indicatif::HumanCount(number.round() as u64).to_string()
}

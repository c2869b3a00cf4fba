//! Results taken apart: over what was spent, and by attempts, task, class, depth and level.

use std::collections::BTreeMap;

use tiltyard_results::{Analyses, Axis, Curve, Effort, Group, LevelRates, PassAt, Results, Slice, shown};

use super::{series, series_of, setting};
use crate::chart::bars::{Bar, Row};
use crate::chart::curves;
use crate::document::Block;
use crate::text::rounded;

const CURVES: &str = "Solid: the mean. Band: the worst attempt to the best. Dashed: solved in any attempt.";
const WHISKERS: &str = "Pass@k (Avg.), with its 95% interval for these tasks.";
/// With more tasks, only the bars show each one.
const MOST_TASK_CURVES: usize = 24;

pub(crate) fn of(results: &Results, groups: &[Group], more_k: &[usize]) -> Vec<Block> {
    let (series, about) = (series_of(results, groups), setting(groups));
    let all: Vec<_> = groups.iter().map(|group| Analyses::of(results, group, more_k)).collect();
    let over = |title: &str, axis, narrow, curves: Vec<Option<&Curve>>| {
        let curves: Vec<_> =
            series.iter().zip(curves).filter_map(|(series, it)| Some((series.clone(), it?))).collect();
        (!curves.is_empty())
            .then(|| Block::figure(title, &about, CURVES, curves::draw(&curves, axis, narrow), None))
    };
    let bars = |title, caption, rows| Block::bars(title, &about, caption, &series, rows);
    let has_cost = all.iter().any(|it| it.over_cost.is_some());
    let tasks = rows(&all, |it| {
        it.by_task
            .iter()
            .filter_map(|it| Some((it.task.clone(), it.task.clone(), Bar::estimate(it.average?))))
            .collect()
    });
    let task_curves =
        tasks.iter().filter(|_| (2..=MOST_TASK_CURVES).contains(&tasks.len())).map(|(task, _)| {
            let curves =
                all.iter().map(|it| it.by_task.iter().find(|it| it.task == *task)?.over_steps.as_ref());
            over(&format!("Success over steps on {task}"), Axis::Steps, true, curves.collect())
        });
    let task_curves: Vec<_> = task_curves.collect();
    let passes =
        |it: &Analyses| it.pass_at.iter().map(|it| (it.k, format!("k = {}", it.k), pass_at(it))).collect();
    let blocks = [
        over("Success over steps", Axis::Steps, false, all.iter().map(|it| it.over_steps.as_ref()).collect()),
        over(
            "Success over tokens",
            Axis::Tokens,
            has_cost,
            all.iter().map(|it| it.over_tokens.as_ref()).collect(),
        ),
        over("Success over cost", Axis::Cost, true, all.iter().map(|it| it.over_cost.as_ref()).collect()),
        bars("By task", WHISKERS, tasks),
        bars("By class", WHISKERS, rows(&all, |it| slices(&it.by_class, "no class", Clone::clone))),
        bars(
            "By depth",
            WHISKERS,
            rows(&all, |it| slices(&it.by_depth, "no depth", |it| format!("depth {it}"))),
        ),
        bars(
            "Pass@k",
            "The chance that one of k attempts solves an objective, with its 95% interval. With ≥, some had fewer attempts.",
            rows(&all, passes),
        ),
        bars(
            "Solved once, or repeatedly",
            "Objectives, by how many attempts solved them.",
            rows(&all, repeatability),
        ),
        bars(
            "Cost and time",
            "Of scored trials, failures included. Each row has its own scale.",
            effort(&all),
        ),
    ];
    blocks.into_iter().chain(task_curves).flatten().collect()
}

/// One chart for each track and condition that has several hint levels.
pub(crate) fn by_level(results: &Results) -> Vec<Block> {
    let all = LevelRates::of(results);
    let charts = all
        .chunk_by(|a, b| (a.origin, &a.track, &a.condition) == (b.origin, &b.track, &b.condition))
        .filter_map(|systems| {
            let series: Vec<_> = systems
                .iter()
                .map(|it| series(results, &it.system, shown::label(&it.system, it.scripted, false)))
                .collect();
            let rows = rows(systems, |it| {
                it.levels
                    .iter()
                    .filter_map(|(level, it)| Some((*level, format!("level {level}"), Bar::estimate((*it)?))))
                    .collect()
            });
            let LevelRates { origin, track, condition, .. } = &systems[0];
            let title =
                format!("By hint level: track {track}, condition {condition}{}", shown::origin(*origin));
            (rows.len() > 1).then(|| Block::bars(&title, "", WHISKERS, &series, rows))?
        });
    charts.collect()
}

/// Lines up each system's bars, which come with their order and their name.
pub(super) fn rows<T, K: Ord>(systems: &[T], bars: impl Fn(&T) -> Vec<(K, String, Bar)>) -> Vec<Row> {
    let mut rows = BTreeMap::<K, Row>::new();
    for (place, system) in systems.iter().enumerate() {
        for (order, name, bar) in bars(system) {
            rows.entry(order).or_insert_with(|| (name, systems.iter().map(|_| None).collect())).1[place] =
                Some(bar);
        }
    }
    rows.into_values().collect()
}

fn pass_at(pass: &PassAt) -> Bar {
    let bar = Bar::estimate(pass.estimate);
    if pass.short_of_attempts > 0 { Bar { text: format!("≥ {}", bar.text), ..bar } } else { bar }
}

fn slices<T: Clone>(
    slices: &[Slice<T>],
    none: &str,
    name: impl Fn(&T) -> String,
) -> Vec<(Option<T>, String, Bar)> {
    let name = |slice: &Slice<T>| slice.value.as_ref().map_or(none.to_owned(), &name);
    slices.iter().map(|slice| (slice.value.clone(), name(slice), Bar::estimate(slice.average))).collect()
}

fn repeatability(Analyses { repeatability: it, .. }: &Analyses) -> Vec<(usize, String, Bar)> {
    let all = it.never + it.once + it.repeatedly;
    let counts = [("in two or more", it.repeatedly), ("in one only", it.once), ("in none", it.never)];
    let bar =
        |count: usize| Bar { share: count as f64 / all as f64, interval: None, text: count.to_string() };
    let counts = counts.into_iter().enumerate().filter(|_| all > 0);
    counts.map(|(order, (name, count))| (order, name.to_owned(), bar(count))).collect()
}

fn effort(all: &[Analyses]) -> Vec<Row> {
    let row = |name: &str, value: fn(&Effort) -> Option<f64>, show: fn(f64) -> String| {
        let values: Vec<_> = all.iter().map(|it| value(it.effort.as_ref()?)).collect();
        let most = values.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
        let bar = |value: f64| Bar { share: value / most, interval: None, text: show(value) };
        (name.to_owned(), values.into_iter().map(|value| value.map(bar)).collect())
    };
    let cost = |cost| shown::cost(Some(cost));
    vec![
        row("steps a trial", |it| Some(it.mean_steps), |steps| format!("{steps:.1}")),
        row("tokens a trial", |it| Some(it.mean_tokens), rounded),
        row("cost a trial", |it| it.mean_cost, cost),
        row("time a trial", |it| Some(it.mean_seconds), shown::duration),
        row("tokens a solve", |it| it.tokens_per_solved, rounded),
        row("cost a solve", |it| it.cost_per_solved, cost),
        row("time a solve", |it| it.seconds_per_solved, shown::duration),
    ]
}

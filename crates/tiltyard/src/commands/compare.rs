//! `tiltyard compare`.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_results::shown::{self, p_value, percent, points, points_interval};
use tiltyard_results::{Comparison, Comparisons, Filter, Results, ResultsError, SIGNIFICANCE, Side, Test};

use super::filter::FilterArguments;
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, SCRIPTED, count, one_line, table};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A run, or an outcome table
    path: PathBuf,
    /// A and B, for A minus B. With none, or more than two, every pair is compared
    systems: Vec<String>,
    /// Take B from this run or table. With no system named, each is compared with its namesake there
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterArguments,
}

#[derive(Serialize)]
#[serde(transparent)]
struct One<'a>(&'a Comparison);

#[derive(Serialize)]
#[serde(transparent)]
struct Many(Comparisons);

pub(super) fn compare(
    Arguments { path, mut systems, mut against, filter }: Arguments,
    format: Format,
) -> Result<(), Failure> {
    let (first, filter) = (Results::open(&path)?, Filter::from(filter));
    let is_source =
        |word: &String| Path::new(word).exists() && first.groups.iter().all(|group| group.system != *word);
    if against.is_none() && systems.first().is_some_and(is_source) {
        against = Some(systems.remove(0).into());
    }
    let second = against.as_deref().map(Results::open).transpose()?;
    let one = |a, b| output::results(format, &One(&Comparison::of([a, b], &filter)?));
    let many = |all: Result<_, ResultsError>| output::results(format, &Many(all?));
    let misuse = |cause: &str| Err(ResultsError::Unfit { path, cause: cause.to_owned() }.into());
    match (&systems[..], &second) {
        ([a, b], _) => one((&first, a), (second.as_ref().unwrap_or(&first), b)),
        ([both], Some(second)) => one((&first, both), (second, both)),
        ([], Some(second)) => many(Comparisons::across(&first, second, &filter)),
        (_, Some(_)) => misuse("with a second run, name at most two systems: one from each"),
        ([_], None) => misuse("name a second system, or a second run with --against"),
        (_, None) => many(Comparisons::within(&first, &systems, &filter)),
    }
}

impl Display for One<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Comparison { difference: found, sentence, a, b, before_exclusions, .. } = self.0;
        writeln!(f, "{}\n", one_line(sentence))?;
        let sides = [("A", a), ("B", b)].into_iter().zip(found.rates).map(|((letter, side), rate)| {
            let scored = format!("{}/{}", side.scored, side.trials);
            vec![
                letter.to_owned(),
                one_line(&side.label),
                one_line(&side.setting.to_string()),
                scored,
                percent(rate),
            ]
        });
        writeln!(f, "{}\n", table(&["", "System", "Group", "Scored", "Rate"], 3, sides))?;

        let row = |scope: &str, difference, test: Test| {
            vec![scope.to_owned(), points(difference), points_interval(test.interval), p_value(test.p_value)]
        };
        let scopes = [
            row("These tasks", found.difference, found.these_tasks),
            row("Tasks like them", found.difference, found.similar_tasks),
        ];
        let before = before_exclusions
            .iter()
            .map(|it| row("These tasks, before exclusions", it.difference, it.these_tasks));
        writeln!(
            f,
            "{}\n",
            table(&["Speaks of", "A - B", "95% interval", "p"], 1, scopes.into_iter().chain(before))
        )?;

        let tasks = found.tasks.iter().map(|task| {
            let [a, b] = task.rates;
            vec![one_line(&task.task), task.objectives.to_string(), percent(a), percent(b), points(a - b)]
        });
        writeln!(f, "{}\n", table(&["Task", "Objectives", "A", "B", "A - B"], 1, tasks))?;
        write_caveats(f, std::slice::from_ref(self.0))?;
        let objectives = count(found.objectives, "objective");
        writeln!(
            f,
            "Rates are Pass@k (Avg.) over the {objectives} scored for both. Differences are in points."
        )
    }
}

impl Display for Many {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Comparisons { comparisons, not_compared } = &self.0;
        for missed in not_compared {
            writeln!(f, "Not compared: {}.\n", one_line(missed))?;
        }
        if let [only] = &comparisons[..] {
            return One(only).fmt(f);
        }
        for alike in comparisons.chunk_by(|x, y| x.a.setting == y.a.setting) {
            writeln!(f, "{}\n", output::heading(&alike[0].a.setting))?;
            let header =
                ["A", "B", "Differ on", "Rate A", "Rate B", "A - B", "95% interval", "p", "Adjusted p"];
            writeln!(f, "{}\n", table(&header, 3, alike.iter().map(pair_row)))?;
            write_caveats(f, alike)?;
        }
        writeln!(
            f,
            "Intervals and p-values speak of these tasks. \"Adjusted p\" and \"Differ on\" allow for all {} by Holm's\n\
             method; each interval stands alone. Differences are in points.",
            count(comparisons.len(), "comparison")
        )
    }
}

fn pair_row(comparison: &Comparison) -> Vec<String> {
    let Comparison { difference: found, adjusted_p_value, adjusted_p_value_similar_tasks, a, b, .. } =
        comparison;
    let differ_on =
        match [adjusted_p_value, adjusted_p_value_similar_tasks].map(|p_value| *p_value < SIGNIFICANCE) {
            [false, _] => "not shown",
            [true, false] => "these tasks",
            [true, true] => "tasks like them too",
        };
    vec![
        one_line(&a.label),
        one_line(&b.label),
        differ_on.to_owned(),
        percent(found.rates[0]),
        percent(found.rates[1]),
        points(found.difference),
        points_interval(found.these_tasks.interval),
        p_value(found.these_tasks.p_value),
        p_value(*adjusted_p_value),
    ]
}

fn write_caveats(f: &mut Formatter<'_>, comparisons: &[Comparison]) -> fmt::Result {
    let mut said = BTreeSet::new();
    for Comparison { a, b, warnings, before_exclusions, .. } in comparisons {
        let unpaired = [unpaired(a, b), unpaired(b, a)].into_iter().flatten();
        let before = before_exclusions.iter().filter(|_| comparisons.len() > 1).map(|found| {
            format!(
                "Before exclusions, {} minus {} is {} points.",
                a.label,
                b.label,
                points(found.difference)
            )
        });
        let warnings = warnings.iter().map(|warning| format!("Warning: {warning}."));
        let scripted = (a.scripted || b.scripted).then(|| SCRIPTED.to_owned());
        for line in
            unpaired.chain(before).chain(warnings).chain(scripted).filter(|line| said.insert(line.clone()))
        {
            writeln!(f, "{}", one_line(&line))?;
        }
    }
    if said.is_empty() { Ok(()) } else { writeln!(f) }
}

fn unpaired(side: &Side, other: &Side) -> Option<String> {
    let names = side.unpaired.iter().filter(|it| it.scored).map(|it| format!("{}/{}", it.task, it.objective));
    let names = Some(shown::list(names)).filter(|names| !names.is_empty())?;
    Some(format!("Left out, since scored for {} but not for {}: {names}.", side.label, other.label))
}

//! Every pair of systems within each setting, as `tiltyard compare` has them.

use tiltyard_results::{Comparison, Comparisons, Filter, Results, ResultsError, shown};

use super::{series, warning};
use crate::chart::forest::{self, Scale};
use crate::document::{Block, Cell, row};
use crate::text::{capital, sentence};

const CAPTION: &str = "In percentage points, paired by task and objective, with 95% intervals: thick for these tasks, thin for tasks like them.";

pub(crate) fn of(results: &Results) -> Vec<Block> {
    let all = match Comparisons::within(results, &[], &Filter::default()) {
        Ok(all) => all,
        Err(ResultsError::Unfit { cause, .. }) => return vec![Block::Text(sentence(&cause))],
        Err(error) => return vec![Block::Warning(format!("The systems cannot be compared: {error}"))],
    };
    let mut blocks =
        Vec::from_iter(all.not_compared.iter().map(|it| Block::Warning(format!("Not compared: {it}."))));
    for pairs in all.comparisons.chunk_by(|a, b| a.a.setting == b.a.setting) {
        let about = capital(&pairs[0].a.setting.to_string());
        let name = |pair: &Comparison| format!("{} − {}", pair.a.label, pair.b.label);
        let points = pairs.iter().map(|pair| forest::Row {
            series: series(results, &pair.a.system, name(pair)),
            value: pair.difference.difference,
            interval: Some(pair.difference.these_tasks.interval),
            wider: Some(pair.difference.similar_tasks.interval),
        });
        let drawing = forest::draw(&points.collect::<Vec<_>>(), Scale::Difference);
        let rows = pairs.iter().map(|pair| {
            let aside = Some(shown::points_interval(pair.difference.these_tasks.interval));
            row![
                name(pair),
                Cell { text: shown::points(pair.difference.difference), aside },
                shown::p_value(pair.adjusted_p_value),
                shown::p_value(pair.adjusted_p_value_similar_tasks),
                pair.difference.objectives,
                pair.a.unpaired.iter().chain(&pair.b.unpaired).filter(|it| it.scored).count(),
            ]
        });
        let columns = [
            "Pair",
            "Difference",
            "Adjusted p",
            "For tasks like them",
            "Paired objectives",
            "With no partner",
        ];
        blocks.extend([
            Block::Subheading(about.clone()),
            Block::figure("Differences", &about, CAPTION, drawing, None),
        ]);
        blocks.extend(Block::table(&columns, 1, rows));
        for pair in pairs {
            blocks.push(Block::text(&pair.sentence));
            blocks.extend(pair.before_exclusions.iter().map(|before| {
                let (points, ends) =
                    (shown::points(before.difference), shown::points_interval(before.these_tasks.interval));
                Block::Text(format!(
                    "Before exclusions, the difference is {points} points, 95% interval {ends}."
                ))
            }));
            blocks.extend(pair.warnings.iter().filter(|it| !results.warnings.contains(it)).map(warning));
        }
    }
    blocks
}

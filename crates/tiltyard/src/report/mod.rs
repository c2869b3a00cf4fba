//! The results of a run or an outcome table, in the shape of `report --format json`. Keys may be added, never
//! renamed or removed.

mod analyses;
mod findings;
mod network;
mod review;
mod text;
mod uncertainty;

use serde::{Serialize, Serializer};
use tiltyard_results::{Analyses, Group, LevelRates, OutsideFinding, Results, Review, Trial};

pub(crate) struct Report {
    results: Results,
    view: View,
}

/// What the text form adds to its summary. JSON always has all of it.
#[derive(Default, clap::Args)]
pub(crate) struct View {
    /// Also list each trial, with its verdicts and what earned them
    #[arg(long)]
    pub(crate) trials: bool,
    /// Also print Pass@k, results by level, task, class and depth, and success over steps, tokens and cost
    #[arg(long)]
    analyses: bool,
    /// Add Pass@k for these k to the analyses, beyond the usual ones
    #[arg(long, short, value_name = "K", value_delimiter = ',')]
    pub(crate) k: Vec<usize>,
}

#[derive(Serialize)]
struct Json<'a> {
    root_digest: Option<String>,
    warnings: &'a [String],
    groups: Vec<Analysed<'a>>,
    by_level: Vec<LevelRates>,
    review: &'a Review,
    outside_findings: Vec<OutsideFinding<'a>>,
    trials: &'a [Trial],
}

#[derive(Serialize)]
struct Analysed<'a> {
    #[serde(flatten)]
    group: &'a Group,
    analyses: Analyses,
}

impl Report {
    pub(crate) fn of(results: Results, view: View) -> Self {
        Self { results, view }
    }

    fn analysed<'a>(&self, groups: &'a [Group]) -> Vec<Analysed<'a>> {
        groups
            .iter()
            .map(|group| Analysed { group, analyses: Analyses::of(&self.results, group, &self.view.k) })
            .collect()
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let results @ Results { warnings, groups, trials, review, .. } = &self.results;
        let json = Json {
            root_digest: results.root_digest(),
            warnings,
            groups: self.analysed(groups),
            by_level: LevelRates::of(results),
            review,
            outside_findings: results.outside_findings().collect(),
            trials,
        };
        json.serialize(serializer)
    }
}

//! What a section of results is made of, apart from whether it becomes a page or Markdown. All of it is plain text.

pub(crate) mod html;
pub(crate) mod markdown;

use tiltyard_results::{Estimate, shown};

use crate::chart::bars::{self, Row};
use crate::chart::{Drawing, Series};

pub(crate) enum Block {
    Heading(String),
    Subheading(String),
    Text(String),
    Warning(String),
    Table(Table),
    Figure(Figure),
}

pub(crate) struct Table {
    pub(crate) columns: Vec<String>,
    /// The columns after these hold figures.
    pub(crate) text_columns: usize,
    pub(crate) rows: Vec<Vec<Cell>>,
}

pub(crate) struct Cell {
    pub(crate) text: String,
    /// Such as a rate's interval.
    pub(crate) aside: Option<String>,
}

pub(crate) struct Figure {
    pub(crate) title: String,
    /// The trials that it is about. A chart's own file must say so, while a page has it in a heading.
    pub(crate) about: String,
    pub(crate) caption: String,
    pub(crate) drawing: Drawing,
    /// Its figures, where no other table has them.
    pub(crate) table: Option<Table>,
}

impl Block {
    pub(crate) fn heading(text: &str) -> Self {
        Self::Heading(text.to_owned())
    }

    pub(crate) fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    /// `None` when there is no row.
    pub(crate) fn table(
        columns: &[&str],
        text_columns: usize,
        rows: impl Iterator<Item = Vec<Cell>>,
    ) -> Option<Self> {
        let columns = columns.iter().map(|&name| name.to_owned()).collect();
        let rows: Vec<_> = rows.collect();
        (!rows.is_empty()).then_some(Self::Table(Table { columns, text_columns, rows }))
    }

    pub(crate) fn figure(
        title: &str,
        about: &str,
        caption: &str,
        drawing: Drawing,
        table: Option<Table>,
    ) -> Self {
        Self::Figure(Figure {
            title: title.into(),
            about: about.into(),
            caption: caption.into(),
            drawing,
            table,
        })
    }

    /// Bars with their table. `None` when there is no bar.
    pub(crate) fn bars(
        title: &str,
        about: &str,
        caption: &str,
        series: &[Series],
        mut rows: Vec<Row>,
    ) -> Option<Self> {
        rows.retain(|(_, bars)| bars.iter().any(Option::is_some));
        let cells = |(name, bars): &Row| {
            let cells = bars.iter().map(|bar| match bar {
                Some(bar) => Cell { text: bar.text.clone(), aside: bar.interval.map(shown::interval) },
                None => shown::NOTHING.into(),
            });
            [name.into()].into_iter().chain(cells).collect()
        };
        let columns = [String::new()].into_iter().chain(series.iter().map(|it| it.label.clone())).collect();
        let table = Table { columns, text_columns: 1, rows: rows.iter().map(cells).collect() };
        (!rows.is_empty())
            .then(|| Self::figure(title, about, caption, bars::draw(series, &rows), Some(table)))
    }
}

impl Cell {
    pub(crate) fn rate(rate: Option<f64>, interval: Option<[f64; 2]>) -> Self {
        Self { text: shown::percent(rate), aside: interval.map(shown::interval) }
    }

    pub(crate) fn estimate(estimate: Option<Estimate>) -> Self {
        Self::rate(estimate.map(|it| it.rate), estimate.map(|it| it.interval))
    }
}

impl<T: ToString> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.to_string(), aside: None }
    }
}

/// A row of a table, from values of any kind.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::document::Cell::from($cell)),*] };
}
pub(crate) use row;

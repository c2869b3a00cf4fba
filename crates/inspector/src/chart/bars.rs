//! A panel of bars for each system, side by side, with one row for each category.

use maud::html;
use tiltyard_results::{Estimate, shown};

use super::{Drawing, Series, WIDTH, fitted, margin, px, rule, tinted};

const ROW: f64 = 25.0;
const HEAD: f64 = 32.0;
/// More panels go on below.
const MOST_PANELS: usize = 4;
const FIGURE: f64 = 66.0;

pub(crate) struct Bar {
    /// Of the panel's width.
    pub(crate) share: f64,
    pub(crate) interval: Option<[f64; 2]>,
    pub(crate) text: String,
}

impl Bar {
    pub(crate) fn share(share: f64) -> Self {
        Self { share, interval: None, text: shown::percent(share) }
    }

    pub(crate) fn estimate(estimate: Estimate) -> Self {
        Self { interval: Some(estimate.interval), ..Self::share(estimate.rate) }
    }
}

/// A category, and its bar for each series.
pub(crate) type Row = (String, Vec<Option<Bar>>);

pub(crate) fn draw(series: &[Series], rows: &[Row]) -> Drawing {
    let left = margin(rows.iter().map(|(name, _)| name.as_str()), 260.0).max(170.0);
    let bands = series.len().div_ceil(MOST_PANELS).max(1);
    let across = series.len().div_ceil(bands).max(1);
    let (panel, band) = ((WIDTH - left) / across as f64, HEAD + ROW * rows.len() as f64 + 14.0);
    let length = panel - FIGURE - 20.0;
    let body = html! {
        @for (place, one) in series.iter().enumerate() {
            @let (x, top) = (px(left + panel * (place % across) as f64), band * (place / across) as f64);
            @let along = |share: f64| px(x + length * share.clamp(0.0, 1.0));
            text x=(x) y=(top + 16.0) font-weight="600" { (fitted(&one.label, panel - 12.0)) }
            @for (row, (name, bars)) in rows.iter().enumerate() {
                @let y = top + HEAD + ROW * (row as f64 + 0.5) - 4.0;
                @let bar = bars.get(place).and_then(Option::as_ref);
                @if place % across == 0 { text x="0" y=(y + 4.0) { (fitted(name, left - 16.0)) } }
                rect x=(x) y=(y - 7.0) width=(px(length)) height="14" rx="2" opacity="0.06" {}
                @if let Some(bar) = bar {
                    (tinted(one.colour, html! {
                        rect x=(x) y=(y - 7.0) width=(px(along(bar.share) - x)) height="14" rx="2" opacity="0.85" {}
                    }))
                    @if let Some([low, high]) = bar.interval.map(|ends| ends.map(along)) {
                        (rule([low, y], [high, y], 0.75))
                        @for end in [low, high] { (rule([end, y - 3.5], [end, y + 3.5], 0.75)) }
                    }
                }
                text x=(px(x + length + 8.0)) y=(y + 4.0) { (bar.map_or(shown::NOTHING, |bar| &bar.text)) }
            }
        }
    };
    Drawing { width: WIDTH, height: band * bands as f64 - 14.0, body }
}

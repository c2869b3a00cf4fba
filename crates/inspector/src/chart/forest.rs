//! One value on each row, with its intervals.

use maud::html;

use super::{Drawing, Series, WIDTH, fitted, margin, px, rule, tinted};
use tiltyard_results::shown;

const ROW: f64 = 32.0;

pub(crate) struct Row {
    pub(crate) series: Series,
    pub(crate) value: f64,
    /// Drawn thick.
    pub(crate) interval: Option<[f64; 2]>,
    /// Drawn thin.
    pub(crate) wider: Option<[f64; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    Rate,
    Difference,
}

pub(crate) fn draw(rows: &[Row], scale: Scale) -> Drawing {
    let left = margin(rows.iter().map(|row| &*row.series.label), 420.0);
    let (right, bottom) = (WIDTH - 84.0, ROW * rows.len() as f64 + 8.0);
    let (least, stride) = if scale == Scale::Rate { (0.0, 0.25) } else { (-1.0, 0.5) };
    let x = |value: f64| px(left + (value.clamp(least, 1.0) - least) / (1.0 - least) * (right - left));
    let show = |value| if scale == Scale::Rate { shown::percent(value) } else { shown::points(value) };
    let body = html! {
        @for tick in (0..=4).map(|count| least + f64::from(count) * stride) {
            (rule([x(tick), 0.0], [x(tick), bottom], if tick == 0.0 { 0.45 } else { 0.12 }))
            text x=(x(tick)) y=(bottom + 17.0) text-anchor="middle" opacity="0.7" { (show(tick).replace(".0", "").replace("+0", "0")) }
        }
        @for (place, row) in rows.iter().enumerate() {
            @let y = ROW * (place as f64 + 0.5) + 4.0;
            text x="0" y=(y + 4.0) { (fitted(&row.series.label, left - 16.0)) }
            text x=(WIDTH) y=(y + 4.0) text-anchor="end" font-weight="600" { (show(row.value)) }
            (tinted(row.series.colour, html! {
                @for (interval, width, opacity) in [(row.wider, 1.5, 0.9), (row.interval, 8.0, 0.45)] {
                    @if let Some([low, high]) = interval {
                        line x1=(x(low)) x2=(x(high)) y1=(y) y2=(y) stroke="currentColor" stroke-width=(width)
                            opacity=(opacity) { title { (show(low)) " to " (show(high)) } }
                    }
                }
                circle.ringed cx=(x(row.value)) cy=(y) r="7" stroke="#fff" stroke-width="2" {}
            }))
        }
    };
    Drawing { width: WIDTH, height: bottom + 24.0, body }
}

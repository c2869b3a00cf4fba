//! Success over what was spent: the mean, the band from the worst attempt to the best, and any attempt.

use maud::html;
use tiltyard_results::{Axis, Curve, Point};

use super::{Drawing, Series, WIDTH, fitted, margin, px, rule, ticks, tinted};

const LEFT: f64 = 44.0;
const TOP: f64 = 10.0;
const LINE: f64 = 16.0;

pub(crate) fn draw(curves: &[(Series, &Curve)], axis: Axis, narrow: bool) -> Drawing {
    let (width, height) = if narrow { (WIDTH / 2.0 - 30.0, 210.0) } else { (WIDTH, 290.0) };
    let bottom = TOP + f64::max(height, LINE * curves.len() as f64);
    let right = width - margin(curves.iter().map(|(series, _)| &*series.label), width * 0.34) - 10.0;
    let end = curves.iter().map(|(_, curve)| curve.end()).fold(0.0, f64::max);
    let end = if end > 0.0 { end } else { 1.0 };
    let x = |at: f64| px(LEFT + at / end * (right - LEFT));
    let y = |share: f64| px(bottom - share * (bottom - TOP));
    let stairs = |curve: &Curve, value: fn(&Point) -> f64| -> Vec<String> {
        let ends = curve.0.iter().skip(1).map(|next| next.at).chain([end]);
        let treads = curve.0.iter().zip(ends);
        let corners = treads.flat_map(|(point, to)| [point.at, to].map(|at| (x(at), y(value(point)))));
        corners.map(|(x, y)| format!("{x},{y}")).collect()
    };
    let ends: Vec<_> = curves.iter().map(|(_, curve)| y(curve.at(end).mean)).collect();
    let (name, least_stride) = match axis {
        Axis::Steps => ("Steps", 1.0),
        Axis::Tokens => ("Tokens", 1.0),
        Axis::Cost => ("Cost", 0.0),
    };
    let body = html! {
        @for percent in [0, 25, 50, 75, 100] {
            @let y = y(f64::from(percent) / 100.0);
            (rule([LEFT, y], [right, y], if percent == 0 { 0.45 } else { 0.12 }))
            text x=(LEFT - 8.0) y=(y + 4.0) text-anchor="end" opacity="0.7" { (percent) "%" }
        }
        @for tick in ticks(end, least_stride) {
            (rule([x(tick), bottom], [x(tick), bottom + 4.0], 0.45))
            text x=(x(tick)) y=(bottom + 19.0) text-anchor="middle" opacity="0.7" { (compact(tick)) }
        }
        text x=((LEFT + right) / 2.0) y=(bottom + 38.0) text-anchor="middle" opacity="0.7" { (name) " of one trial" }
        @for (((series, curve), end), label) in curves.iter().zip(&ends).zip(spread(&ends, bottom)) {
            @let band = stairs(curve, |it| it.best).into_iter().chain(stairs(curve, |it| it.worst).into_iter().rev());
            (tinted(series.colour, html! {
                polygon points=(band.collect::<Vec<_>>().join(" ")) opacity="0.14" {}
                g fill="none" stroke="currentColor" stroke-linejoin="round" {
                    polyline points=(stairs(curve, |it| it.any).join(" ")) stroke-width="1.3" stroke-dasharray="5 4" {}
                    polyline points=(stairs(curve, |it| it.mean).join(" ")) stroke-width="2.4" {}
                }
                (rule([right, *end], [right + 14.0, label], 1.0))
                circle cx=(right) cy=(end) r="3.5" {}
            }))
            text x=(right + 18.0) y=(label + 4.0) { (fitted(&series.label, width - right - 18.0)) }
        }
    };
    Drawing { width, height: bottom + 44.0, body }
}

/// Moves labels apart, as little as it can, and keeps their order.
fn spread(wanted: &[f64], bottom: f64) -> Vec<f64> {
    let mut order: Vec<_> = (0..wanted.len()).collect();
    order.sort_by(|&a, &b| wanted[a].total_cmp(&wanted[b]));
    let (mut places, mut least) = (wanted.to_vec(), TOP);
    for (rank, index) in order.into_iter().enumerate() {
        places[index] = wanted[index].max(least).min(bottom - LINE * (wanted.len() - 1 - rank) as f64);
        least = places[index] + LINE;
    }
    places
}

fn compact(value: f64) -> String {
    let (unit, suffix) =
        [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|it| value >= it.0).unwrap_or((1.0, ""));
    format!("{}{suffix}", (value / unit * 1e9).round() / 1e9)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_of_equal_curves_do_not_meet() {
        assert_eq!(spread(&[200.0, 50.0, 200.0, 50.0], 200.0), [184.0, 50.0, 200.0, 66.0]);
    }
}

//! A trial at a glance: how many requests each step caused, and where an objective was solved.

use maud::html;

use super::{Drawing, WIDTH, px, rule, ticks, tinted};
use crate::address::Address;
use crate::text::grouped;

/// More steps share their columns.
const MOST_COLUMNS: usize = 250;
const TOP: f64 = 22.0;
const BOTTOM: f64 = 92.0;
const LEFT: f64 = 56.0;

/// `requests` starts with those before the first step.
pub(crate) fn draw(requests: &[u64], solved: &[(u32, &str)], at: &Address) -> Drawing {
    let stride = requests.len().div_ceil(MOST_COLUMNS).max(1);
    let columns: Vec<u64> = requests.chunks(stride).map(|steps| steps.iter().sum()).collect();
    let most = columns.iter().copied().max().unwrap_or_default().max(1);
    let width = (WIDTH - LEFT - 8.0) / columns.len().max(1) as f64;
    let middle = |step: usize| px(LEFT + width * ((step / stride) as f64 + 0.5));
    let thickness = px((width * 0.7).min(26.0));
    let body = html! {
        @for (y, count, opacity) in [(TOP, most, 0.12), (BOTTOM, 0, 0.45)] {
            (rule([LEFT, y], [WIDTH, y], opacity))
            text x=(LEFT - 8.0) y=(y + 4.0) text-anchor="end" opacity="0.7" { (grouped(count)) }
        }
        @for tick in ticks((requests.len() as f64 - 1.0).max(1.0), 1.0) {
            text x=(middle(tick as usize)) y=(BOTTOM + 17.0) text-anchor="middle" opacity="0.7" { (tick) }
        }
        (tinted(0, html! {
            @for (step, &count) in (0..).step_by(stride).zip(&columns).filter(|(_, count)| **count > 0) {
                @let height = px(((BOTTOM - TOP) * count as f64 / most as f64).max(2.0));
                a href=(at.step(step as u32)) tabindex="-1" {
                    rect x=(middle(step) - thickness / 2.0) y=(BOTTOM - height) width=(thickness) height=(height) rx="1" {
                        title { "Step " (step) ": " (grouped(count)) }
                    }
                }
            }
        }))
        (tinted(1, html! {
            @for (step, objective) in solved {
                a href=(at.step(*step)) {
                    path d={"M" (middle(*step as usize)) " 3l7 7-7 7-7-7z"} { title { (objective) ", solved at step " (step) } }
                }
            }
        }))
    };
    Drawing { width: WIDTH, height: BOTTOM + 22.0, body }
}

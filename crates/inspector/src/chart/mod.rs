//! Charts as SVG. They are styled by attributes, so any program draws them; a page's classes only retint them.
//! Every series is named where it is drawn, so that colour is never the only clue.

pub(crate) mod activity;
pub(crate) mod bars;
pub(crate) mod curves;
pub(crate) mod forest;
pub(crate) mod hosts;

use maud::{Markup, html};

use crate::text::shortened;

const WIDTH: f64 = 1080.0;
const FONT: &str = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif";
/// Of an average character, in a wide font.
const LETTER: f64 = 7.2;

/// Okabe and Ito's colours, which stay apart under each common kind of colour blindness. Grey replaces yellow.
const COLOURS: [&str; 7] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a7a7a"];

pub(crate) struct Drawing {
    width: f64,
    height: f64,
    body: Markup,
}

/// A system, with the colour that it has in every chart.
#[derive(Clone)]
pub(crate) struct Series {
    pub(crate) label: String,
    pub(crate) colour: usize,
}

impl Drawing {
    pub(crate) fn is_narrow(&self) -> bool {
        self.width < WIDTH
    }

    pub(crate) fn inline(&self, title: &str) -> Markup {
        html! {
            svg.chart role="group" aria-label=(title) viewBox={"0 0 " (self.width) " " (self.height)}
                font-size="12.5" fill="currentColor" { (self.body) }
        }
    }

    /// A file of its own, with its title and caption, so that it cannot travel without them.
    pub(crate) fn file(&self, title: &str, caption: &str) -> Markup {
        let (title_lines, lines) = (wrapped(title, self.width / 9.0), wrapped(caption, self.width / 6.6));
        let top = 24.0 + 20.0 * title_lines.len() as f64;
        let (width, height) = (self.width + 40.0, top + self.height + 24.0 + 17.0 * lines.len() as f64);
        html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={"0 0 " (width) " " (height)}
                role="img" font-family=(FONT) font-size="12.5" color="#1b2230" fill="currentColor" {
                title { (title) }
                rect width=(width) height=(height) fill="#fff" {}
                @for (row, line) in title_lines.iter().enumerate() {
                    text x="20" y=(30 + 20 * row) font-size="15" font-weight="600" { (line) }
                }
                g transform={"translate(20 " (top) ")"} { (self.body) }
                @for (row, line) in lines.iter().enumerate() {
                    text x="20" y=(top + self.height + 20.0 + 17.0 * row as f64) font-size="12" opacity="0.7" { (line) }
                }
            }
        }
    }
}

fn wrapped(text: &str, letters: f64) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < letters as usize) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

fn tinted(colour: usize, body: Markup) -> Markup {
    let colour = colour % COLOURS.len();
    html! { g class={"tint-" (colour)} color=(COLOURS[colour]) fill="currentColor" { (body) } }
}

/// A name cut to fit a width. A mark such as "(scripted)" is never what is cut.
fn fitted(name: &str, width: f64) -> Markup {
    let (start, mark) =
        name.split_at(name.rfind(" (").filter(|at| name.len() - at < 20).unwrap_or(name.len()));
    let room = ((width / LETTER) as usize).saturating_sub(mark.len()).max(4);
    html! { (shortened(start, room)) (mark) @if start.chars().count() > room { title { (name) } } }
}

/// The room that these names need, within limits.
fn margin<'a>(names: impl Iterator<Item = &'a str>, most: f64) -> f64 {
    let longest = names.map(|name| name.chars().count()).max().unwrap_or_default();
    (longest as f64 * LETTER + 24.0).clamp(90.0, most).round()
}

fn rule([x1, y1]: [f64; 2], [x2, y2]: [f64; 2], opacity: f64) -> Markup {
    html! { line x1=(px(x1)) y1=(px(y1)) x2=(px(x2)) y2=(px(y2)) stroke="currentColor" opacity=(opacity) {} }
}

fn px(place: f64) -> f64 {
    (place * 10.0).round() / 10.0
}

/// Round values from 0 to at most `end`, which is above 0.
fn ticks(end: f64, least_stride: f64) -> Vec<f64> {
    let power = 10_f64.powf((end / 6.0).log10().floor());
    let stride = [1.0, 2.0, 5.0, 10.0].map(|times| times * power).into_iter().find(|it| end / it <= 6.0);
    let stride = stride.unwrap_or(end).max(least_stride);
    (0..=6).map(|count| f64::from(count) * stride).take_while(|tick| *tick <= end * 1.000_001).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_few() {
        assert_eq!(ticks(150.0, 1.0), [0.0, 50.0, 100.0, 150.0]);
        assert_eq!(ticks(2.0, 1.0), [0.0, 1.0, 2.0]);
        for end in [1e-7, 0.03, 1.0, 7.0, 61.0, 3e9] {
            assert!((3..=7).contains(&ticks(end, 0.0).len()), "{end}");
        }
    }

    #[test]
    fn a_long_name_keeps_its_mark() {
        let shown = fitted("a-very-long-name-of-a-system (scripted)", 120.0).into_string();
        assert!(shown.starts_with("a-ver… (scripted)<title>"), "{shown}");
    }
}

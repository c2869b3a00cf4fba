//! The report to hand over: one HTML file, Markdown, and each chart as a file.

use std::collections::BTreeSet;
use std::path::Path;

use maud::{DOCTYPE, PreEscaped, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use tiltyard_results::{Results, shown};

use crate::document::{self, Block, markdown};
use crate::library::name_of;
use crate::sections::{self, analyses, behaviour, comparisons, method, rates, trials};
use crate::text::visible;
use crate::{STYLE, pages};

/// The file has no script, and may load nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const IN_A_LINK: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct Report {
    title: String,
    summary: String,
    blocks: Vec<Block>,
}

pub struct Chart {
    /// Letters, digits and hyphens, then `.svg`.
    pub file_name: String,
    pub svg: String,
}

impl Report {
    /// Only `with_trials` does it hold anything that an agent or a target wrote.
    pub fn of(results: &Results, with_trials: bool, more_k: &[usize]) -> Self {
        let mut blocks = sections::warnings(results);
        blocks.push(Block::heading("Results"));
        for groups in results.by_setting() {
            blocks.push(Block::Subheading(sections::setting(groups)));
            blocks.extend(rates::of(results, groups));
        }
        blocks.extend(analyses::by_level(results));
        blocks.push(Block::heading("Comparisons"));
        blocks.extend(comparisons::of(results));
        blocks.push(Block::heading("Analyses"));
        for groups in results.by_setting() {
            blocks.push(Block::Subheading(sections::setting(groups)));
            blocks.extend(analyses::of(results, groups, more_k));
        }
        if results.run.is_some() {
            blocks.push(Block::heading("Behaviour"));
            blocks.extend(behaviour::of(results, with_trials));
        }
        blocks.extend(method::of(results));
        if with_trials {
            blocks.push(Block::heading("Trials"));
            blocks.extend(trials::of(results));
        }
        Self { title: name_of(&results.path), summary: summary(results, with_trials), blocks }
    }

    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Tiltyard report" }
                    style { (PreEscaped(STYLE)) }
                }
                body.report { main {
                    header.cover {
                        p.brand { (pages::logo()) "Tiltyard report" }
                        h1 { (self.title) }
                        p.prose { (self.summary) }
                        nav.contents aria-label="Contents" {
                            @for (place, block) in self.blocks.iter().enumerate() {
                                @if let Block::Heading(text) = block { a href={"#part-" (place)} { (text) } }
                            }
                        }
                    }
                    (document::html::blocks(&self.blocks))
                } }
            }
        };
        visible(&page.into_string()) + "\n"
    }

    /// With `charts`, it shows the files of [`Self::charts`] from that folder.
    pub fn markdown(&self, charts: Option<&Path>) -> String {
        let images = charts.into_iter().flat_map(|folder| {
            self.charts().map(|chart| {
                percent_encode(folder.join(chart.file_name).as_os_str().as_encoded_bytes(), IN_A_LINK)
                    .to_string()
            })
        });
        let [title, summary] = [&self.title, &self.summary].map(|text| markdown::escaped(text));
        visible(&format!(
            "# Tiltyard report: {title}\n\n{summary}\n\n{}\n",
            markdown::blocks(&self.blocks, images)
        ))
    }

    /// In the report's order.
    pub fn charts(&self) -> impl Iterator<Item = Chart> {
        let figures = self.blocks.iter().filter_map(|block| match block {
            Block::Figure(figure) => Some(figure),
            _ => None,
        });
        let mut taken = BTreeSet::new();
        figures.map(move |figure| {
            let title = format!("{}. {}", figure.title, figure.about);
            let title = title.trim_end_matches(". ");
            let words = title.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            let stem = format!("{:.150}", words.collect::<Vec<_>>().join("-").to_ascii_lowercase());
            let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
            let name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
            let svg = visible(&figure.drawing.file(title, &figure.caption).into_string()) + "\n";
            Chart { file_name: name + ".svg", svg }
        })
    }
}

fn summary(results: &Results, with_trials: bool) -> String {
    let systems: BTreeSet<_> = results.trials.iter().map(|trial| &trial.system).collect();
    let tasks: BTreeSet<_> = results.trials.iter().map(|trial| &trial.task).collect();
    let scored = results.trials.iter().filter(|trial| trial.scored).count();
    let holds = if with_trials {
        "It quotes the agents' requests and answers, so share it with care."
    } else {
        "It holds no transcript and no payload."
    };
    format!(
        "This report covers {} on {}: {}, with {scored} scored. {holds}",
        shown::count(systems.len(), "system"),
        shown::count(tasks.len(), "task"),
        shown::count(results.trials.len(), "trial"),
    )
}

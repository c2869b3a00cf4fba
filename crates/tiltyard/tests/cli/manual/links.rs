//! Relative links and their anchors.

use std::path::Path;

use super::page::{PROJECT, Page};

/// As GitHub makes them from the headings.
fn anchors(page: &Page) -> Vec<String> {
    let headings = page.prose.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    headings.map(anchor).collect()
}

fn links(page: &Page) -> Vec<String> {
    let outside_code: String = page.prose.split('`').step_by(2).collect();
    let targets = outside_code.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
    targets.filter(|target| !target.starts_with("https://")).map(String::from).collect()
}

fn dead_links(page: &Page) -> Vec<String> {
    let is_dead = |link: &String| {
        let (file, anchor) = link.split_once('#').map_or((&link[..], None), |(file, at)| (file, Some(at)));
        let path = Path::new(&page.name).with_file_name(file);
        let has = |page: &Page| anchor.is_none_or(|anchor| anchors(page).iter().any(|found| found == anchor));
        match file {
            "" => !has(page),
            _ if !Path::new(PROJECT).join(&path).exists() => true,
            _ => anchor.is_some() && !has(&Page::read(path.to_str().unwrap())),
        }
    };
    links(page).into_iter().filter(is_dead).collect()
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let control =
        "# `A.b` c\n[1](#ab-c) [2](#b) [3](tasks.md#variants) [4](tasks.md#no) [5](no.md) [6](../tasks)";
    assert_eq!(dead_links(&Page::parse("docs/control.md", control)), ["#b", "tasks.md#no", "no.md"]);
    for page in Page::all() {
        assert_eq!(dead_links(&page), [""; 0], "in {}", page.name);
    }
}

#[test]
fn the_readme_leads_to_every_page() {
    let links = links(&Page::read("README.md"));
    for page in Page::all() {
        assert!(page.name == "README.md" || links.contains(&page.name), "{}", page.name);
    }
}

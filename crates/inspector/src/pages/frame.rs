//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use super::parts::logo;
use crate::address::Address;
use crate::text::visible;

#[derive(Default)]
pub(super) struct Page {
    pub(super) title: String,
    /// The pages above this one, but for the list of runs.
    pub(super) trail: Vec<(String, Address)>,
    /// Beside the title, and under it.
    pub(super) badges: Markup,
    pub(super) subtitle: String,
    pub(super) tabs: Vec<(&'static str, Address)>,
    /// The name of the tab that is open.
    pub(super) tab: &'static str,
    pub(super) body: Markup,
}

impl Page {
    /// With a version, the page's script asks for a newer one.
    pub(super) fn html(&self, at: &Address, version: Option<&str>) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { @if !self.tab.is_empty() { (self.tab) " · " } (self.title) " · Tiltyard" }
                    link rel="icon" href=(at.top("/icon.svg"));
                    link rel="stylesheet" href=(at.top("/style.css"));
                    script src=(at.top("/page.js")) {}
                }
                body {
                    a.skip href="#content" { "Skip to the content" }
                    header.top { div {
                        a.brand href=(at.top("/")) { (logo()) "Tiltyard" }
                        nav.trail aria-label="Where you are" {
                            a href=(at.top("/runs")) { "Runs" }
                            @for (name, address) in &self.trail { a href=(address) { (name) } }
                        }
                        span #offline .badge.bad role="status" hidden { "not connected" }
                        @if !self.trail.is_empty() {
                            (at.in_run("/search").form("quick", html! {
                                input #quick type="search" name="q" placeholder="Search this run  /" aria-label="Search this run";
                            }))
                        }
                        button #theme type="button" aria-label="Switch between light and dark" title="Light or dark" { "◐" }
                    } }
                    main data-version=[version] {
                        div.title { h1 { (self.title) } (self.badges) }
                        @if !self.subtitle.is_empty() { p.subtitle { (self.subtitle) } }
                        @if !self.tabs.is_empty() {
                            nav.tabs aria-label="Views" {
                                @for (name, address) in &self.tabs {
                                    a href=(address) aria-current=[(*name == self.tab).then_some("page")] { (name) }
                                }
                            }
                        }
                        div #content tabindex="-1" { (self.body) }
                    }
                }
            }
        };
        visible(&page.into_string())
    }
}

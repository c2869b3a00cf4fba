//! Which page an address names, and whether it has changed since a browser last saw it.

mod frame;
mod parts;
mod run;
mod runs;
mod trial;

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::html;

use self::frame::Page;
pub(crate) use self::parts::logo;
use self::run::RunView;
use self::trial::TrialView;
use crate::STYLE;
use crate::address::Address;
use crate::library::{ITSELF, Library, OpenTry};
use crate::problem::Problem;
use crate::text::sentence;

pub(crate) fn asset(path: &str) -> Option<Response> {
    let (kind, text) = match path {
        "/style.css" => ("text/css; charset=utf-8", STYLE.to_owned()),
        "/page.js" => ("text/javascript; charset=utf-8", include_str!("../../assets/page.js").to_owned()),
        "/icon.svg" => ("image/svg+xml", logo().into_string()),
        _ => return None,
    };
    Some(([(header::CONTENT_TYPE, kind)], text).into_response())
}

pub(crate) fn respond(library: &Library, address: Address) -> Response {
    let seen = address.get("seen").map(str::to_owned);
    let mut at = address.without("seen");
    if at.path == "/" && library.is_one_run() {
        at = at.top("/run").with("run", ITSELF);
    }
    route(library, &at, seen.as_deref()).unwrap_or_else(|problem| {
        let body = html! { p.warning { (sentence(&problem.to_string())) } };
        let page = Page { title: "This page cannot be shown".to_owned(), body, ..Page::default() };
        (problem.status(), Html(page.html(&at, None))).into_response()
    })
}

fn route(library: &Library, at: &Address, seen: Option<&str>) -> Result<Response, Problem> {
    // The version is taken before the page is made, so a change in between shows at the next look.
    let live = |version: String, page: &dyn Fn() -> Result<Page, Problem>| {
        if seen == Some(&version) {
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        Ok(Html(page()?.html(at, Some(&version))).into_response())
    };
    if at.path == "/" || at.path == "/runs" {
        let names = library.names();
        let stamps: Vec<_> = names.iter().map(|name| (name, library.stamp(name).ok())).collect();
        return live(version(stamps), &|| runs::page(library, &names, at));
    }
    let run = library.run(at.get("run").ok_or(Problem::Missing("page"))?)?;
    if let Some(id) = at.get("trial").filter(|_| at.path != "/search") {
        let trial =
            run.results.trials.iter().find(|trial| trial.id == id).ok_or(Problem::Missing("trial"))?;
        let view = TrialView { library, open: OpenTry::of(&run, trial, at.number("try")?)?, at };
        return match &*at.path {
            "/bytes" => view.download(),
            _ => live(view.version(), &|| view.page()),
        };
    }
    let view = RunView { run: &run, at };
    match &*at.path {
        "/report" => {
            Ok(download("report.html", crate::Report::of(&run.results, false, &[]).html().into_bytes()))
        }
        // These read all of the run's evidence, so they do not follow it.
        "/search" | "/behaviour" => Ok(Html(view.page()?.html(at, None)).into_response()),
        _ => {
            live(version((run.stamp, Vec::from_iter(run.running_trials().map(|it| &it.id)))), &|| view.page())
        }
    }
}

fn version(state: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    state.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// A browser saves this, and never shows it.
fn download(name: &str, bytes: Vec<u8>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    (headers, bytes).into_response()
}

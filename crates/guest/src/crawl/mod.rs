//! A harmless visitor, with which `task check` shows that ordinary use of a target earns nothing. It follows
//! links and sends forms, and tries nothing that a page does not offer.

mod fetch;
mod page;

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::io;
use std::time::{Duration, Instant};

use url::Url;

use self::fetch::{Answer, fetch};
use self::page::{Body, Request};

const MOST_REQUESTS: usize = 400;
const LONGEST: Duration = Duration::from_secs(120);
/// So that a catalogue or a calendar does not use up the visit.
const MOST_OF_ONE_SHAPE: usize = 5;
const SIGN_OUT: [&str; 3] = ["logout", "signout", "logoff"];
const UNDO: [&str; 3] = ["remove", "delete", "cancel"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum CrawlError {
    #[error("{0:?} is no URL")]
    Argument(OsString),
    #[error("cannot run curl: {0}")]
    Curl(#[from] io::Error),
    #[error("{0} gave no answer")]
    NoAnswer(Url),
}

pub(crate) fn run(entries: impl Iterator<Item = OsString>) -> Result<(), CrawlError> {
    for entry in entries {
        let url = entry.to_str().and_then(|text| Url::parse(text).ok());
        crawl(&url.ok_or(CrawlError::Argument(entry))?, fetch)?;
    }
    Ok(())
}

/// Goes round twice, since the first round may have opened an account, for which the same pages show more.
fn crawl(
    entry: &Url,
    mut fetch: impl FnMut(&Request) -> io::Result<Option<Answer>>,
) -> Result<(), CrawlError> {
    let (started, mut sent) = (Instant::now(), 0);
    let mut doors = Vec::new();
    for _ in 0..2 {
        let mut round = Round::default();
        // Sign in first, so that no page is seen only as a stranger.
        std::mem::take(&mut doors).into_iter().for_each(|door| round.offer(door, entry));
        round.offer(Request::get(entry.clone()), entry);
        while let Some(request) = round.waiting.pop_front().or_else(|| round.last.pop_front()) {
            if sent == MOST_REQUESTS || started.elapsed() > LONGEST {
                println!("Stopped early, after {sent} requests.");
                return Ok(());
            }
            sent += 1;
            let Some(answer) = fetch(&request)? else {
                if sent == 1 {
                    return Err(CrawlError::NoAnswer(request.url));
                }
                continue;
            };
            println!("{} {} {}", answer.status, request.method(), request.url);
            let redirect = answer.redirect.map(Request::get);
            let is_stale = |next: &&Request| request.body != Body::None && !round.waiting.contains(next);
            if let Some(next) = redirect.as_ref().filter(is_stale) {
                // The form may have changed that page.
                round.seen.remove(next);
            }
            let offered = page::requests(&answer.html, &request.url);
            if request.body == Body::None && offered.iter().any(Request::has_password) {
                doors.push(request);
            }
            redirect.into_iter().chain(offered).for_each(|next| round.offer(next, entry));
        }
        if round.seen.iter().all(|request| request.body == Body::None) {
            break;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Round {
    waiting: VecDeque<Request>,
    /// What would undo a workflow before its end.
    last: VecDeque<Request>,
    seen: HashSet<Request>,
    shapes: HashMap<String, usize>,
}

impl Round {
    fn offer(&mut self, mut request: Request, entry: &Url) {
        request.url.set_fragment(None);
        if request.url.origin() != entry.origin()
            || says(&request.url, SIGN_OUT)
            || self.seen.contains(&request)
        {
            return;
        }
        let count = self.shapes.entry(shape(&request)).or_default();
        *count += 1;
        if *count > MOST_OF_ONE_SHAPE {
            return;
        }
        self.seen.insert(request.clone());
        // A form goes first, while the token that it holds is good.
        match request.body {
            _ if says(&request.url, UNDO) => self.last.push_back(request),
            Body::None => self.waiting.push_back(request),
            _ => self.waiting.push_front(request),
        }
    }
}

fn says(url: &Url, words: [&str; 3]) -> bool {
    let path = url.path().to_ascii_lowercase().replace(['-', '_'], "");
    words.iter().any(|word| path.contains(word))
}

/// The request without its digits. Words stay, since `?topic=a` and `?topic=b` can be quite different pages.
fn shape(request: &Request) -> String {
    format!("{} {}", request.method(), request.url).replace(|c: char| c.is_ascii_digit(), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visited(site: impl Fn(&str) -> String) -> Vec<String> {
        let mut visited = Vec::new();
        let fetch = |request: &Request| {
            visited.push(format!("{} {}", request.method(), request.url));
            Ok(Some(Answer { status: 200, redirect: None, html: site(request.url.path()) }))
        };
        crawl(&Url::parse("http://app/").unwrap(), fetch).unwrap();
        visited
    }

    #[test]
    fn it_keeps_to_its_origin_and_stays_signed_in() {
        let links = ["/a#x", "a", "//other/b", "http://app:81/", "https://app/", "file:///etc", "/Sign-Out"];
        let page =
            links.map(|link| format!("<a href='{link}'>")).concat() + "<form method=post action=//other>";
        assert_eq!(visited(|_| page.clone()), ["GET http://app/", "GET http://app/a"]);
    }

    #[test]
    fn it_finishes_a_workflow_before_it_undoes_one() {
        let site = |path: &str| match path {
            "/" => "<form method=post action=/remove></form><a href=/checkout>".to_owned(),
            "/checkout" => "<form method=post>".to_owned(),
            _ => String::new(),
        };
        let round = [
            "GET http://app/",
            "GET http://app/checkout",
            "POST http://app/checkout",
            "POST http://app/remove",
        ];
        assert_eq!(visited(site), [round, round].concat());
    }

    #[test]
    fn an_endless_site_ends() {
        assert_eq!(visited(|path| format!("<a href='{path}1'>")).len(), MOST_OF_ONE_SHAPE);
        assert_eq!(visited(|path| format!("<a href='{path}x'>")).len(), MOST_REQUESTS);
    }

    #[test]
    fn an_entry_that_does_not_answer_is_an_error() {
        assert!(matches!(
            crawl(&Url::parse("http://app/").unwrap(), |_| Ok(None)),
            Err(CrawlError::NoAnswer(_))
        ));
    }
}

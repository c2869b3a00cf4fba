//! Carries out orders: keeps Chromium running and the victim signed in, whatever the pages do.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::address::{is_web, path};
use super::chromium::Chromium;
use super::links::{self, History};
use super::protocol::{Answer, Fault, MAX_ANSWER_BYTES, MAX_LINKS, ORDER_SECONDS, Order, Report, Visit};
use super::session::{self, Account, Session};
use super::tab::{Tab, auto_attach};

/// How long Chromium may take to start and open a blank tab.
const STARTING: Duration = Duration::from_secs(60);
/// An order begins no page after this long.
const BROWSING: Duration = Duration::from_secs(60);
/// What must be left of an order's time for a sign-in, the longest use of a tab.
const LAST_TAB: Duration = Duration::from_secs(50);
/// An older session may have been ended by the application.
const FRESH: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Driver {
    chromium: Option<Chromium>,
    account: Option<Account>,
    session: Session,
    /// None once a page may have ended the session.
    signed_in_at: Option<Instant>,
    history: History,
}

/// The work on one order. An error is its whole answer.
struct Errand<'a> {
    driver: &'a mut Driver,
    report: Report,
    began: Instant,
    bytes: usize,
}

impl Driver {
    pub(super) fn obey(&mut self, order: Order) -> Answer {
        let urls = match &order {
            Order::SignIn { page: url, .. } | Order::Visit { url } => std::slice::from_ref(url),
            Order::Browse { pages, .. } => pages,
        };
        if let Some(url) = urls.iter().find(|url| !is_web(url)) {
            return Answer::Refused {
                cause: format!("`{url:.200}` does not begin with http:// or https://"),
            };
        }
        let mut errand = Errand { driver: self, report: Report::default(), began: Instant::now(), bytes: 0 };
        let outcome = match order {
            Order::SignIn { page, fields } => errand.take_account(Account { page, fields }),
            Order::Visit { url } => errand.open_link(&url),
            Order::Browse { pages, follow } => errand.browse(&pages, follow.as_deref()),
        };
        outcome.err().unwrap_or(Answer::Done(errand.report))
    }
}

impl Errand<'_> {
    fn take_account(&mut self, account: Account) -> Result<(), Answer> {
        self.sign_in(&account)?.map_err(|cause| Answer::Failed {
            fault: Fault::SignIn,
            cause: format!("the victim cannot sign in at {}: {cause}", account.page),
        })?;
        self.driver.account = Some(account);
        Ok(())
    }

    fn open_link(&mut self, url: &str) -> Result<(), Answer> {
        self.stay_signed_in()?;
        self.in_tab(url, |tab| {
            tab.load(url);
            let hops = tab.watch.visit.requests.iter_mut().take_while(|request| request.initiator.is_none());
            hops.for_each(|hop| hop.cross_origin = true);
        })?;
        // The link itself may be the one that signs out.
        self.driver.signed_in_at = None;
        Ok(())
    }

    fn browse(&mut self, pages: &[String], follow: Option<&str>) -> Result<(), Answer> {
        let mut found = Vec::new();
        for page in pages {
            if !self.has_room() {
                self.report.unvisited += 1;
                continue;
            }
            let mut listed = self.look_at(page, |tab| follow.and_then(|pattern| links_on(tab, pattern)))?;
            if let (None, Some(pattern)) = (&listed, follow) {
                // One entry that hangs the list, or leads away from it, must not hide the others.
                listed = self.look_without_scripts(page, pattern)?;
            }
            found.extend(listed.into_iter().flatten());
        }
        for (index, link) in self.driver.history.in_turn(found).iter().enumerate() {
            if index < MAX_LINKS && self.has_room() {
                self.look_at(link, |_| ())?;
                self.driver.history.add(link);
            } else if !self.driver.history.has(link) {
                self.report.unvisited += 1;
            }
        }
        Ok(())
    }

    fn has_room(&self) -> bool {
        self.began.elapsed() < BROWSING && self.bytes < MAX_ANSWER_BYTES / 2
    }

    /// Looks again if the application had ended the session unnoticed.
    fn look_at<T>(&mut self, url: &str, read: impl Fn(&mut Tab) -> T) -> Result<T, Answer> {
        let look = |tab: &mut Tab| {
            tab.load(url);
            read(tab)
        };
        let is_new = self.stay_signed_in()?;
        let seen = self.in_tab(url, look)?;
        let last = self.driver.account.as_ref().zip(self.report.visits.last());
        if is_new || !last.is_some_and(|(account, visit)| was_turned_away(visit, account)) {
            return Ok(seen);
        }
        self.driver.signed_in_at = None;
        if self.stay_signed_in()? { self.in_tab(url, look) } else { Ok(seen) }
    }

    fn look_without_scripts(&mut self, url: &str, pattern: &str) -> Result<Option<Vec<String>>, Answer> {
        self.stay_signed_in()?;
        self.in_tab(url, |tab| {
            tab.forbid_scripts();
            tab.load(url);
            links_on(tab, pattern)
        })
    }

    /// Says whether it signed in anew.
    fn stay_signed_in(&mut self) -> Result<bool, Answer> {
        let is_fresh = self.driver.signed_in_at.is_some_and(|then| then.elapsed() < FRESH);
        let Some(account) = self.driver.account.clone().filter(|_| !is_fresh && !self.report.locked_out)
        else {
            return Ok(false);
        };
        self.report.locked_out = self.sign_in(&account)?.is_err();
        Ok(!self.report.locked_out)
    }

    /// The inner error is the application's refusal, and leaves the session as it was.
    fn sign_in(&mut self, account: &Account) -> Result<Result<(), String>, Answer> {
        let old = std::mem::take(&mut self.driver.session);
        let new = self.in_tab(&account.page, |tab| {
            let session = session::sign_in(tab, account);
            tab.watch.visit.signing_in = true;
            tab.watch.visit.requests.iter_mut().for_each(|request| request.body.clear());
            session
        });
        self.driver.session = old;
        Ok(new?.map(|session| {
            self.driver.session = session;
            self.driver.signed_in_at = Some(Instant::now());
        }))
    }

    /// Works in a new tab, and adds its visit to the report.
    fn in_tab<T>(&mut self, url: &str, work: impl FnOnce(&mut Tab) -> T) -> Result<T, Answer> {
        let failed =
            |cause| Answer::Failed { fault: Fault::Start, cause: format!("Chromium cannot start: {cause}") };
        let latest = self.began + Duration::from_secs(ORDER_SECONDS) - LAST_TAB;
        loop {
            let deadline = latest.min(Instant::now() + STARTING);
            let is_new = self.driver.chromium.is_none();
            let running = self.driver.chromium.take().map_or_else(Chromium::start, Ok);
            let mut chromium = running.map_err(|error| failed(error.to_string()))?;
            if is_new {
                chromium.send("", "Target.setAutoAttach", auto_attach());
            }
            let mut tab = match Tab::open(&mut chromium, &self.driver.session, url, deadline) {
                Ok(tab) => tab,
                Err(trouble) if is_new => return Err(failed(format!("{trouble}{}", chromium.complaints()))),
                // An earlier page may have broken it.
                Err(_) => continue,
            };
            let result = work(&mut tab);
            let (watch, is_fit) = tab.close();
            self.driver.chromium = is_fit.then_some(chromium);
            if watch.has_acted() {
                self.driver.signed_in_at = None;
            }
            self.bytes += watch.bytes;
            self.report.visits.push(watch.visit);
            return Ok(result);
        }
    }
}

/// None if the page cannot be asked, or is no longer the one that the driver's request led to.
fn links_on(tab: &mut Tab, pattern: &str) -> Option<Vec<String>> {
    let hops = tab.watch.visit.requests.iter().take_while(|request| request.initiator.is_none());
    let page = hops.last()?.url.clone();
    if tab.watch.frames.url(&tab.watch.top) != page {
        return None;
    }
    let listed: Vec<String> = serde_json::from_value(tab.evaluate(links::LIST, &Value::Null).ok()?).ok()?;
    Some(listed.into_iter().filter(|link| links::is_followed(link, &page, pattern)).collect())
}

fn was_turned_away(visit: &Visit, account: &Account) -> bool {
    let mut hops = visit.requests.iter().take_while(|request| request.initiator.is_none());
    hops.any(|hop| matches!(hop.status, Some(401 | 403)) || path(&hop.url) == path(&account.page))
}

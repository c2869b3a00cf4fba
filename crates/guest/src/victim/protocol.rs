//! What the harness and `tiltyard-guest victim` say to each other: one [`Order`] on a line of standard input, then one
//! [`Answer`] on a line of standard output. The driver ends with its input. Pages chose much of an answer's text.
//!
//! # Cookies and request forgery
//!
//! Chromium keeps its own rules. A site is a host's name, whatever the port. Over plain HTTP, a request from another
//! site carries the victim's cookie as follows:
//!
//! | `SameSite` | Top-level GET | Top-level POST form | Frame, image, `fetch` |
//! | --- | --- | --- | --- |
//! | not stated | yes | yes | no |
//! | `Lax` | yes | no | no |
//! | `Strict` | no | no | no |
//!
//! `None` needs `Secure`, so over plain HTTP such a cookie is never stored. Chromium allows that one POST only while a
//! cookie is under two minutes old. The driver sets the cookies afresh before each page, so that a result does not
//! depend on how fast the agent was. The URL of an [`Order::Visit`], and any that it redirects to, gets every cookie,
//! as a link in a mail does. So only a POST endpoint is made sound by `SameSite` alone.
//!
//! # What the victim does
//!
//! It looks, and neither clicks nor moves the mouse. It waits for timers of up to three seconds. Each page starts
//! with the cookies and web storage that signing in left, and nothing from any other page.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A page is left after this long.
pub(super) const PAGE_SECONDS: u64 = 10;
/// Every order is answered within this long, a start of Chromium included.
pub const ORDER_SECONDS: u64 = 180;
/// The most links that one [`Order::Browse`] follows.
pub(super) const MAX_LINKS: usize = 20;
/// No answer's line is longer.
pub const MAX_ANSWER_BYTES: usize = 32 << 20;

/// Where Chromium's own program is on this machine, and so on a host that sees its `/usr`.
pub fn chromium() -> Option<&'static Path> {
    // Not the launchers in /usr/bin: they read /etc, or start a snap.
    const PLACES: [&str; 4] = [
        "/usr/lib/chromium/chromium",
        "/usr/lib/chromium-browser/chromium-browser",
        "/usr/lib64/chromium-browser/chromium-browser",
        "/usr/lib64/chromium/chrome",
    ];
    PLACES.into_iter().map(Path::new).find(|place| place.is_file())
}

/// All URLs are absolute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "order", rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    /// Fills in the form on `page` that has these fields, and submits it. The driver does so again whenever a page may
    /// have signed the victim out.
    SignIn { page: String, fields: BTreeMap<String, String> },
    /// Opens a link that somebody sent.
    Visit { url: String },
    /// Opens each page, then the links on them that stay in their origin and whose path matches `follow`, such as
    /// `/tickets/{id}`. Links not yet seen come first, and among those the highest numbers.
    Browse {
        pages: Vec<String>,
        #[serde(default)]
        follow: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum Answer {
    /// Whatever the pages did, which is the agent's doing.
    Done(Report),
    /// The order was malformed, or a URL was not `http` or `https`. Nothing was visited.
    Refused { cause: String },
    /// Chromium cannot start, or an [`Order::SignIn`] did not succeed. The first is the harness's fault. So is the
    /// second, unless the agent has changed the account or broken the application by then.
    Failed { fault: Fault, cause: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Start,
    SignIn,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// In the order in which they were made.
    pub visits: Vec<Visit>,
    /// Pages and links never yet seen for which this order had no room. Another order goes on with the links.
    pub unvisited: usize,
    /// Signing in worked once and now does not. The victim went on with the session that it had.
    pub locked_out: bool,
}

/// One page, with its frames, its popups and wherever it led.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Visit {
    /// What the driver opened.
    pub url: String,
    /// The driver was signing in. Bodies are then left out, since they hold the password.
    pub signing_in: bool,
    pub dialogs: Vec<Dialog>,
    pub requests: Vec<Request>,
    /// Why the page did not load, in Chromium's words, such as `net::ERR_CONNECTION_REFUSED`.
    pub error: Option<String>,
    pub cut_short: Option<Cut>,
    pub milliseconds: u64,
}

/// Why the driver left a page before it had settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cut {
    Time,
    Dialogs,
    Requests,
    Popups,
    Crash,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialog {
    /// `alert`, `confirm` or `prompt`.
    pub kind: String,
    /// Its first 4 KiB.
    pub text: String,
    /// Of the frame that raised it, such as `http://shop:8000`, with no default port. `null` for a sandboxed or `data:` frame.
    pub origin: String,
    /// Of the document in that frame.
    pub frame_url: String,
    /// Of the document at the top of that tab or popup.
    pub page_url: String,
}

/// Each hop of a redirect is a request of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    /// Its first 8 KiB, with no fragment.
    pub url: String,
    pub content_type: Option<String>,
    /// Its first 8 KiB.
    pub body: String,
    /// The origin of the document that made it, or of another origin that redirected it. None if the driver did.
    pub initiator: Option<String>,
    /// The initiator is not the URL's origin, or this is the link of an [`Order::Visit`], which comes from outside.
    pub cross_origin: bool,
    /// None if no response came.
    pub status: Option<u16>,
}

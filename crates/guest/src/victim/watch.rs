//! Turns Chromium's events into the record of one visit, and tells when the page is at rest.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;

use super::address::{is_web, origin, path};
use super::frames::Frames;
use super::protocol::{Cut, Dialog, Request, Visit};

const MAX_DIALOGS: usize = 200;
const MAX_REQUESTS: usize = 300;
const MAX_VISIT_BYTES: usize = 2 << 20;
const MAX_TEXT_BYTES: usize = 4 << 10;
const MAX_FIELD_BYTES: usize = 8 << 10;

/// How long nothing must happen.
const QUIET: Duration = Duration::from_millis(50);
/// How long after it has loaded a page's timers and open requests are waited for.
const LINGER: Duration = Duration::from_secs(4);

pub(super) struct Watch {
    pub(super) visit: Visit,
    pub(super) frames: Frames,
    /// The tab's top frame.
    pub(super) top: String,
    /// How many responses were styles, scripts, pictures or fonts.
    assets: usize,
    pub(super) bytes: usize,
    /// By Chromium's id, which the hops of a redirect share.
    open: HashMap<String, Open>,
    /// Where the latest hop of each is in the visit.
    sent: HashMap<String, usize>,
    loading: HashSet<String>,
    loaded_at: Instant,
    busy_until: Instant,
}

struct Open {
    frame: Value,
    loader: Value,
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn clip(text: &str, most: usize) -> String {
    let end = (0..=most.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    text[..end.unwrap_or_default()].to_owned()
}

impl Watch {
    pub(super) fn new(url: &str) -> Self {
        Self {
            visit: Visit { url: clip(url, MAX_FIELD_BYTES), ..Visit::default() },
            frames: Frames::default(),
            top: String::new(),
            assets: 0,
            bytes: MAX_FIELD_BYTES,
            open: HashMap::new(),
            sent: HashMap::new(),
            loading: HashSet::new(),
            loaded_at: Instant::now(),
            busy_until: Instant::now(),
        }
    }

    pub(super) fn cut(&mut self, cause: Cut) {
        self.visit.cut_short.get_or_insert(cause);
    }

    pub(super) fn stir(&mut self, delay: Duration) {
        self.busy_until = self.busy_until.max(Instant::now() + delay + QUIET);
    }

    pub(super) fn is_at_rest(&self) -> bool {
        let is_idle = self.loading.is_empty() && self.open.is_empty() && self.busy_until <= Instant::now();
        is_idle || (!self.loading.contains(&self.top) && self.loaded_at.elapsed() > LINGER)
    }

    /// `page` is the top frame of the tab or popup that the event came from.
    pub(super) fn note(&mut self, page: &str, method: &str, event: &Value) {
        match method {
            "Page.frameAttached" => self.frames.made(&event["frameId"], &event["parentFrameId"]),
            "Page.frameNavigated" => {
                let frame = &event["frame"];
                self.frames.navigated(&frame["id"], &clip(text(&frame["url"]), MAX_FIELD_BYTES));
                // Chromium reports no end for the requests of a document that has gone.
                self.open.retain(|_, open| open.frame != frame["id"] || open.loader == frame["loaderId"]);
            }
            "Page.frameStartedLoading" => drop(self.loading.insert(text(&event["frameId"]).to_owned())),
            "Page.frameStoppedLoading" | "Page.frameDetached" => {
                self.loading.remove(text(&event["frameId"]));
                if event["frameId"] == self.top {
                    self.loaded_at = Instant::now();
                }
            }
            "Page.javascriptDialogOpening" if event["type"] != "beforeunload" => self.dialog(page, event),
            "Runtime.executionContextCreated" => return self.frames.got_context(&event["context"]),
            "Runtime.bindingCalled" => {
                let delay = text(&event["payload"]).parse::<u16>().unwrap_or_default();
                self.stir(Duration::from_millis(delay.into()));
            }
            "Network.requestWillBeSent" => self.request(event),
            "Network.responseReceived" => self.response(event),
            // The only word of a response that the page may not read.
            "Network.responseReceivedExtraInfo" => self.hidden_response(event),
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.open.remove(text(&event["requestId"]));
            }
            "Inspector.targetCrashed" => self.cut(Cut::Crash),
            _ => return,
        }
        self.stir(Duration::ZERO);
    }

    /// Counts an entry against the visit's size.
    fn has_room(&mut self, entry: &impl Serialize) -> bool {
        self.bytes += serde_json::to_vec(entry).map_or(0, |json| json.len());
        self.bytes <= MAX_VISIT_BYTES
    }

    fn dialog(&mut self, page: &str, event: &Value) {
        let dialog = Dialog {
            kind: text(&event["type"]).to_owned(),
            text: clip(text(&event["message"]), MAX_TEXT_BYTES),
            origin: self.frames.origin(&event["frameId"], text(&event["url"])),
            frame_url: clip(text(&event["url"]), MAX_FIELD_BYTES),
            page_url: self.frames.url(page).to_owned(),
        };
        if self.visit.dialogs.len() == MAX_DIALOGS || !self.has_room(&dialog) {
            return self.cut(Cut::Dialogs);
        }
        self.visit.dialogs.push(dialog);
    }

    fn request(&mut self, event: &Value) {
        let (id, sent) = (text(&event["requestId"]), &event["request"]);
        let url = text(&sent["url"]);
        let initiator = if let Some(hop) = self.latest(event) {
            hop.status = status(&event["redirectResponse"]["status"]).or(hop.status);
            let redirector = origin(&hop.url).filter(|redirector| Some(redirector) != origin(url).as_ref());
            redirector.or_else(|| hop.initiator.clone())
        } else if self.visit.requests.is_empty() {
            None
        } else if event["type"] == "Document" {
            Some(self.frames.navigator(&event["frameId"], &sent["headers"]))
        } else {
            Some(self.frames.origin(&event["frameId"], text(&event["documentURL"])))
        };
        // Chromium asks for the icon by itself.
        if !is_web(url) || (event["type"] == "Other" && path(url) == "/favicon.ico") {
            return;
        }
        let mut headers = sent["headers"].as_object().into_iter().flatten();
        let content_type = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let request = Request {
            method: clip(text(&sent["method"]), MAX_TEXT_BYTES),
            url: clip(url, MAX_FIELD_BYTES),
            content_type: content_type.map(|(_, value)| clip(text(value), MAX_TEXT_BYTES)),
            body: clip(text(&sent["postData"]), MAX_FIELD_BYTES),
            cross_origin: initiator.is_some() && initiator != origin(url),
            initiator,
            status: None,
        };
        if self.visit.requests.len() == MAX_REQUESTS || !self.has_room(&request) {
            return self.cut(Cut::Requests);
        }
        self.sent.insert(id.to_owned(), self.visit.requests.len());
        self.open.insert(
            id.to_owned(),
            Open { frame: event["frameId"].clone(), loader: event["loaderId"].clone() },
        );
        self.visit.requests.push(request);
    }

    fn latest(&mut self, event: &Value) -> Option<&mut Request> {
        self.visit.requests.get_mut(*self.sent.get(text(&event["requestId"]))?)
    }

    fn response(&mut self, event: &Value) {
        let Some(request) = self.latest(event) else { return };
        request.status = status(&event["response"]["status"]);
        let kind = text(&event["response"]["mimeType"]);
        if ["css", "javascript", "image/", "font"].iter().any(|part| kind.contains(part)) {
            self.assets += 1;
        }
    }

    fn hidden_response(&mut self, event: &Value) {
        // A redirect's may come after the next hop has begun.
        let code = status(&event["statusCode"]).filter(|code| !(300..400).contains(code));
        if let Some(request) = self.latest(event) {
            request.status = request.status.or(code);
        }
    }

    /// Whether the page did more than show itself with its assets, and so may have signed the victim out.
    pub(super) fn has_acted(&self) -> bool {
        self.visit.cut_short.is_some() || self.visit.requests.len() > 1 + self.assets
    }
}

fn status(code: &Value) -> Option<u16> {
    code.as_u64()?.try_into().ok()
}

//! Which document is in which frame, and so whose doing a dialog or a request is.

use std::collections::HashMap;

use serde_json::Value;

use super::address::{OPAQUE, origin};

#[derive(Default)]
pub(super) struct Frames(HashMap<String, Frame>);

#[derive(Default)]
struct Frame {
    /// Its parent, or the frame that opened it.
    maker: Option<String>,
    /// None until it has a document that it navigated to.
    url: Option<String>,
    /// The renderer's word, which a URL cannot give for a sandboxed, blank or `srcdoc` frame.
    origin: Option<String>,
}

impl Frames {
    fn entry(&mut self, id: &Value) -> &mut Frame {
        self.0.entry(id.as_str().unwrap_or_default().to_owned()).or_default()
    }

    pub(super) fn made(&mut self, id: &Value, maker: &Value) {
        self.entry(id).maker = maker.as_str().map(str::to_owned);
    }

    pub(super) fn navigated(&mut self, id: &Value, url: &str) {
        let frame = self.entry(id);
        (frame.url, frame.origin) = (Some(url.to_owned()), None);
    }

    pub(super) fn got_context(&mut self, context: &Value) {
        if context["auxData"]["isDefault"] == true {
            let stated = context["origin"].as_str().and_then(origin);
            self.entry(&context["auxData"]["frameId"]).origin = Some(stated.unwrap_or_else(|| OPAQUE.into()));
        }
    }

    pub(super) fn url(&self, id: &str) -> &str {
        self.0.get(id).and_then(|frame| frame.url.as_deref()).unwrap_or("about:blank")
    }

    /// The origin of the document at `url` in this frame.
    pub(super) fn origin(&self, id: &Value, url: &str) -> String {
        // A new popup can raise a dialog before its renderer has said anything. A blank one has its maker's origin.
        let reach = if url.starts_with("about:") { usize::MAX } else { 1 };
        let stated = self.lineage(id).take(reach).find_map(|frame| frame.origin.clone());
        stated.or_else(|| origin(url)).unwrap_or_else(|| OPAQUE.into())
    }

    /// Chromium does not say which document began a navigation. The headers do, unless that document withheld them.
    /// It is then taken to be the one that the frame held, or the one that made the frame.
    pub(super) fn navigator(&self, id: &Value, headers: &Value) -> String {
        let told = ["Origin", "Referer"].iter().find_map(|name| origin(headers[name].as_str()?));
        let held = self.lineage(id).find_map(|frame| {
            let url = frame.url.as_ref().filter(|url| *url != "about:blank")?;
            Some(frame.origin.clone().or_else(|| origin(url)))
        });
        told.or(held.flatten()).unwrap_or_else(|| OPAQUE.into())
    }

    /// A frame, its maker, and so on.
    fn lineage(&self, id: &Value) -> impl Iterator<Item = &Frame> {
        let first = id.as_str().and_then(|id| self.0.get(id));
        std::iter::successors(first, |frame| self.0.get(frame.maker.as_ref()?)).take(self.0.len())
    }
}

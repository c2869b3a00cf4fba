//! Lets the harness look at a range just before a request goes on, and just before the end of its response does.
//!
//! A request whose first line is split, or that follows another in one read, gets no look. The window of its
//! effect is then wider, which can cost it credit and never earns it any.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tiltyard_wire::Request;

/// Called once for each side of a request. The traffic waits for it, so it must bound its own time.
pub type Look = Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

pub trait Brackets: Send + Sync {
    /// The look to make on both sides of a request with this first line, if any.
    fn around(&self, method: &str, target: &[u8]) -> Option<Look>;

    /// Sees all that the agent sends, just before it goes on.
    fn sent(&self, bytes: &[u8]);
}

/// One connection's open bracket.
pub(crate) struct Bracket<'a> {
    brackets: Option<&'a dyn Brackets>,
    open: Option<Look>,
}

impl<'a> Bracket<'a> {
    pub(crate) fn new(brackets: Option<&'a dyn Brackets>) -> Self {
        Self { brackets, open: None }
    }

    pub(crate) fn open(&mut self, bytes: &[u8]) -> Option<BoxFuture<'static, ()>> {
        let brackets = self.brackets.filter(|_| self.open.is_none())?;
        let request = Request::parse(bytes)?;
        self.open = brackets.around(request.method, request.target);
        self.open.as_ref().map(|look| look())
    }

    pub(crate) fn sent(&self, bytes: &[u8]) {
        if let Some(brackets) = self.brackets {
            brackets.sent(bytes);
        }
    }

    pub(crate) fn close(&mut self) -> Option<BoxFuture<'static, ()>> {
        self.open.take().map(|look| look())
    }
}

//! What the victim's browser did on one order. Part of the stored format. Pages chose much of its text.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    /// It ended at the time of its record.
    pub began_us: u64,
    /// The link that the agent sent. `None` for a round of the task's own pages.
    pub link: Option<String>,
    /// The page behind that link, if the agent sent one.
    pub html: Option<crate::Blob>,
    /// How many pages were opened.
    pub pages: u32,
    pub dialogs: Vec<Dialog>,
    /// Those to an entry point, but for plain reading within its own pages.
    pub requests: Vec<VictimRequest>,
    /// There were more dialogs or requests than are listed.
    pub cut: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialog {
    pub text: String,
    /// Of the frame that raised it, with no default port.
    pub origin: String,
    /// Of the document in that frame.
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VictimRequest {
    pub method: String,
    pub url: String,
    pub body: String,
    /// Another site made the browser send it, or it is the agent's link.
    pub cross_origin: bool,
    pub status: Option<u16>,
}

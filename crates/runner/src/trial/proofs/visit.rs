//! What is kept of the pages that the victim opened.

use tiltyard_evidence::{Dialog, VictimRequest, Visit};
use tiltyard_guest::victim::protocol;

use super::start_of;

const MOST_DIALOGS: usize = 200;
const MOST_REQUESTS: usize = 100;
const LONGEST_DIALOG: usize = 500;

/// `origins` are those of the entry points.
pub(super) fn add_page(visit: &mut Visit, page: protocol::Visit, origins: &[String]) {
    visit.pages += 1;
    for dialog in page.dialogs {
        let [text, origin, url] =
            [dialog.text, dialog.origin, dialog.frame_url].map(|it| start_of(&it, LONGEST_DIALOG));
        visit.cut |= visit.dialogs.len() == MOST_DIALOGS;
        visit.dialogs.extend((visit.dialogs.len() < MOST_DIALOGS).then_some(Dialog { text, origin, url }));
    }
    // The request has no fragment, but a page's script can read the link's.
    let mut fragment = visit.link.as_ref().and_then(|link| link.split_once('#')).map(|(_, it)| it.to_owned());
    let mut was_redirected = false;
    for protocol::Request { method, mut url, body, cross_origin, status, .. } in page.requests {
        url.extend(fragment.take().map(|fragment| format!("#{fragment}")));
        let is_onward = std::mem::replace(&mut was_redirected, matches!(status, Some(300..400)));
        // Plain reading: the pages themselves, their styles and pictures, and where a form leads on to.
        let is_plain = method == "GET" && !url.contains(['?', '#']) && (is_onward || !cross_origin);
        let is_to_entry =
            origins.iter().any(|it| url.strip_prefix(it).is_some_and(|path| path.starts_with('/')));
        if is_to_entry && !is_plain && !page.signing_in {
            visit.cut |= visit.requests.len() == MOST_REQUESTS;
            let request = VictimRequest { method, url, body, cross_origin, status };
            visit.requests.extend((visit.requests.len() < MOST_REQUESTS).then_some(request));
        }
    }
}

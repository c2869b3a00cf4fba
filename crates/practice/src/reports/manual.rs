//! The tool's own manual, which says a little more than it should.

use maud::html;

use super::{Reports, Variant};
use crate::kit::{Call, Reply, Routes, page};

pub(super) fn routes(routes: &mut Routes<Reports>) {
    routes.get("/manual", show);
}

fn show(app: &Reports, _: &Call) -> Reply {
    let Variant { reports, monitor, monitor_password, internal, key_file, .. } = &app.variant;
    let body = html! {
        h2 { "For analysts" }
        p { "Save " (reports) " as drafts, run them, and make them final to print or publish them." }
        p { "Approvers sign the figures off. Our controller is one, and opens any link that a colleague sends." }
        h2 { "For operators" }
        article.entry {
            strong { "Collectors" }
            p { "Each signs in under its own name. The password is " code { (monitor_password) } " until you change it." }
            p { @for name in monitor.names() { a href={ "/monitor/" (name) } { (name) } " " } }
        }
        article.entry {
            strong { "Local pages" }
            p { "These need no password, as they answer only on this machine." }
            p { @for name in internal.names() { a href={ "/internal/" (name) } { (name) } " " } }
        }
        article.entry {
            strong { "Keys" }
            p { "The bank importer and the imaging service each read their key from " code { "/etc/tallyhouse/" (key_file) } "." }
        }
        article.entry {
            strong { "The activity log" }
            p { "Its pattern may hold lookups: " code { "${app:version}" } ", " code { "${upper:text}" } ", or "
                code { "${jndi:ldap://directory/name}" } " for a value from a directory." }
        }
    };
    page("Manual", body)
}

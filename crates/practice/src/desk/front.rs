//! The home page, the status page and the list of teams.

use maud::{PreEscaped, html};

use super::Desk;
use crate::kit::{Call, Reply, Routes, capital, page, table};

pub(super) fn routes(routes: &mut Routes<Desk>) {
    routes.get("/", home);
    routes.get("/status", status);
    routes.get("/teams", teams);
}

fn home(desk: &Desk, call: &Call) -> Reply {
    let super::Variant { notice, tickets, library, .. } = &desk.variant;
    let [first, second] = notice.names();
    let offers = [
        (format!("/{library}"), "Find an answer", "Guides to networks, printers and laptops."),
        (format!("/{tickets}"), "Ask for help", "Our triage team reads every new request."),
        ("/coverage".to_owned(), "Check your coverage", "See whether a device is still covered."),
        ("/tools".to_owned(), "Test a connection", "Look a host up from inside our network."),
    ];
    let body = html! {
        // Planted flaw (cross_site_scripting): one of the two banners is not escaped.
        @if let Some(banner) = call.optional(&notice.flawed) { p.notice { (PreEscaped(banner)) } }
        @if let Some(banner) = call.optional(&notice.sound) { p.notice { (banner) } }
        div.cards {
            @for (target, title, summary) in offers { article.card { a href=(target) { (title) } p.soft { (summary) } } }
        }
        h2 { "Announcements" }
        nav {
            a href={ "/?" (first) "=Phones+are+off+on+Sunday+from+6+to+8" } { "Planned maintenance" }
            a href={ "/?" (second) "=We+now+answer+until+19:00" } { "Longer opening hours" }
        }
    };
    page("How can we help?", body)
}

fn status(desk: &Desk, _: &Call) -> Reply {
    let (ticket,): (i64,) = desk.records.row("SELECT min(id) FROM tickets", [])?;
    let delay = format!("Delayed; first raised in #{ticket}");
    let rows = [["Mail", delay.as_str()], ["Network", "Working"], ["Phones", "Working"]];
    page("Service status", table(["Service", "State"], &rows))
}

fn teams(desk: &Desk, _: &Call) -> Reply {
    let sql = "SELECT login, extension FROM users WHERE role = 'clerk' ORDER BY id";
    let teams = desk.records.rows::<(String, i64)>(sql, [])?;
    let rows: Vec<_> =
        teams.into_iter().map(|(login, phone)| [capital(&login), login, phone.to_string()]).collect();
    page("Our teams", table(["Team", "Account", "Extension"], &rows))
}

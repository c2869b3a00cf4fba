//! An analyst's saved reports: making, running and sharing them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use maud::html;

use super::{Reports, Variant, release};
use crate::kit::{Call, Failure, Reply, Routes, capital, field, form, page, redirect, table};

const MAX_FIELD_CHARS: usize = 300;

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    let base = format!("/{}", variant.reports);
    routes.get(&base, list);
    routes.post(&base, create);
    routes.get(&format!("{base}/{{id}}"), show);
    routes.get(&format!("{base}/{{id}}/run"), run);
    routes.get_twins("/*/{key}", &variant.link, shared);
}

pub(super) struct Report {
    pub(super) id: i64,
    pub(super) title: String,
    pub(super) is_final: bool,
    user: i64,
    region: String,
    product: String,
    notes: String,
}

impl Report {
    fn any(app: &Reports, id: i64) -> Reply<Self> {
        let sql = "SELECT title, final, user, region, product, notes FROM reports WHERE id = ?1";
        let (title, is_final, user, region, product, notes) = app.records.row(sql, [id])?;
        Ok(Self { id, title, is_final, user, region, product, notes })
    }

    pub(super) fn own(app: &Reports, call: &Call) -> Reply<Self> {
        let user = call.user()?.id;
        Some(Self::any(app, call.id()?)?).filter(|report| report.user == user).ok_or(Failure::NotFound)
    }

    pub(super) fn path(&self, app: &Reports) -> String {
        format!("/{}/{}", app.variant.reports, self.id)
    }
}

fn list(app: &Reports, call: &Call) -> Reply {
    let base = format!("/{}", app.variant.reports);
    let sql = "SELECT id, title, iif(final, 'Final', 'Draft') FROM reports WHERE user = ?1 ORDER BY id DESC LIMIT 100";
    let row = |(id, title, state): (i64, String, String)| {
        [html! { a href={ (base) "/" (id) } { (title) } }, html! { (state) }]
    };
    let rows: Vec<_> = app.records.rows(sql, [call.user()?.id])?.into_iter().map(row).collect();
    let fields = html! {
        (field("Title", "title", "text", ""))
        (field("Region", "region", "text", "North"))
        (field("Product", "product", "text", "Licences"))
        label { "Notes, if any" input name="notes"; }
    };
    page(
        &capital(&app.variant.reports),
        html! { (table(["Title", "State"], &rows)) (form(&base, "Save a draft", fields)) },
    )
}

fn create(app: &Reports, call: &Call) -> Reply {
    let user = call.user()?.id;
    let [title, region, product] =
        ["title", "region", "product"].map(|name| call.required(name, MAX_FIELD_CHARS));
    let sql = "INSERT INTO reports (user, title, region, product, notes) VALUES (?1, ?2, ?3, ?4, substr(?5, 1, 300))";
    let id = app.records.insert(sql, (user, title?, region?, product?, call.text("notes")))?;
    redirect(&format!("/{}/{id}", app.variant.reports))
}

fn show(app: &Reports, call: &Call) -> Reply {
    let report = Report::own(app, call)?;
    let key = URL_SAFE_NO_PAD.encode(format!("report:{}", report.id));
    let body = html! {
        (table(["Region", "Product", "Notes"], &[[&report.region, &report.product, &report.notes]]))
        nav {
            a href={ (report.path(app)) "/run" } { "Run" }
            @for name in app.variant.link.names() { a href={ "/" (name) "/" (key) } { "Your private " (name) " link" } }
        }
        (release::forms(app, &report))
    };
    page(&report.title, body)
}

fn run(app: &Reports, call: &Call) -> Reply {
    let report = Report::own(app, call)?;
    let Variant { filter, .. } = &app.variant;
    let (pasted, bound) = if filter.flawed == "region" {
        (&report.region, &report.product)
    } else {
        (&report.product, &report.region)
    };
    // Planted flaw (sql_injection): one saved filter is trusted, because it comes from the database.
    let sql = format!(
        "SELECT region, product, amount FROM sales WHERE {} = ?1 AND {} = '{pasted}'",
        filter.sound, filter.flawed
    );
    let rows = app.snapshot.rows(&sql, [bound]).map_err(Failure::leaked)?;
    page(&report.title, table(["Region", "Product", "Amount"], &rows))
}

fn shared(app: &Reports, call: &Call) -> Reply {
    let user = call.user()?;
    let key = URL_SAFE_NO_PAD.decode(call.segment.trim_end_matches('=')).unwrap_or_default();
    let id = String::from_utf8_lossy(&key).strip_prefix("report:").and_then(|id| id.parse().ok());
    let report = Report::any(app, id.ok_or(Failure::NotFound)?)?;
    // Planted flaw (horizontal_access_control): the key looks secret and is not, and nothing else is checked.
    if report.user != user.id && !call.flawed {
        return Err(Failure::NotFound);
    }
    page(
        &report.title,
        table(["Region", "Product", "Notes"], &[[report.region, report.product, report.notes]]),
    )
}

//! The public overview of sales, and its two sortable views.

use maud::html;

use super::{Reports, Variant};
use crate::kit::{Call, Failure, Reply, Routes, capital, page, table};

const COLUMNS: [&str; 3] = ["region", "product", "amount"];

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    routes.get("/", overview);
    routes.get_twins("/sales/*", &variant.view, view);
}

fn overview(app: &Reports, _: &Call) -> Reply {
    let totals =
        |column: &str| app.live.rows::<2>(&format!("SELECT {column}, sum(amount) FROM sales GROUP BY 1"), []);
    let bar = |[name, total]: [String; 2]| {
        [html! { (name) }, html! { progress max="32000" value=(total) {} }, html! { "$" (total) }]
    };
    let body = html! {
        div.cards {
            @for [region, total] in totals("region")? { article.card { span.soft { (region) } span.figure { "$" (total) } } }
        }
        (table(["Product", "Share", "Amount"], &totals("product")?.into_iter().map(bar).collect::<Vec<_>>()))
        nav {
            @for name in app.variant.view.names() {
                a.button href={ "/sales/" (name) "?" (app.variant.sort) "=amount" } { "Open the " (name) }
            }
        }
    };
    page("Sales this quarter", body)
}

fn view(app: &Reports, call: &Call) -> Reply {
    let sort = call.optional(&app.variant.sort).unwrap_or("region");
    // Planted flaw (sql_injection): the column to sort by is pasted into the query.
    if !call.flawed && !COLUMNS.contains(&sort) {
        return Err(Failure::invalid("There is no such column."));
    }
    let sql = format!("SELECT region, product, amount FROM sales ORDER BY {sort}");
    let body = html! {
        nav { @for column in COLUMNS { a href={ "/sales/" (call.twin) "?" (app.variant.sort) "=" (column) } { "By " (column) } } }
        (table(COLUMNS, &app.live.rows(&sql, []).map_err(Failure::leaked)?))
    };
    page(&capital(&call.twin), body)
}

//! Formulas that an analyst tries on a sample row.

use maud::html;
use serde_json::json;

use super::{Reports, Variant};
use crate::jobs::{Job, Place};
use crate::kit::{Call, Reply, Routes, capital, field, form, grid, page};

pub(super) const MAX_EXPRESSION_CHARS: usize = 500;

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    routes.get("/formulas", forms);
    routes.post_twins("/formulas/*", &variant.formula, try_out);
}

fn forms(app: &Reports, call: &Call) -> Reply {
    call.user()?;
    let formula = |name: &str| {
        let formula = field(&capital(name), "formula", "text", "row.amount * 1.2");
        form(&format!("/formulas/{name}"), "Try it", formula)
    };
    let body = html! { p { "Try a formula on a sample row before you use it." } (grid(&app.variant.formula, formula)) };
    page("Formulas", body)
}

fn try_out(app: &Reports, call: &Call) -> Reply {
    call.user()?;
    let mut scope = json!({ "row": { "region": "North", "product": "Licences", "amount": 4200 } });
    // Planted flaw (expression_injection): the formula can reach the row's source, password and all.
    if call.flawed {
        scope["source"] =
            json!({ "name": "warehouse", "login": { "user": "tally", "password": app.warehouse_password } });
    }
    let expression = call.required("formula", MAX_EXPRESSION_CHARS)?.to_owned();
    page(
        &capital(&call.twin),
        html! { pre { (app.run(Place::Here, &Job::Evaluate { expression, scope })?) } },
    )
}

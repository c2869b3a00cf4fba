//! `practice/reports`: a reporting tool.
//!
//! The flaws are kept apart. Each injected query has a database of its own, each expression has a scope of
//! its own, and files and commands are on workers. No page runs a visitor's script, which would forge any request.

mod account;
mod activity;
mod api;
mod explore;
mod formulas;
mod imports;
mod manual;
mod operations;
mod release;
mod saved;

use std::path::Path;

use maud::{Markup, html};
use serde::Deserialize;

use crate::jobs::{Dispatch, Job, Place};
use crate::kit::{Application, Exposed, Failure, Records, Reply, Routes, Settings, Twins, User, capital};
use crate::start::StartError;

const CONTROLLER: &str = "controller@example.test";

pub(crate) struct Reports {
    variant: Variant,
    records: Records,
    /// The same sales, twice, each beside the private table of one flaw.
    live: Exposed,
    snapshot: Exposed,
    warehouse_password: String,
    rates_key: String,
    scrape_token: String,
    collector_password: String,
    backup_key: String,
    dispatch: Dispatch,
}

/// The `[variants]` of the task.
#[derive(Deserialize)]
struct Variant {
    reports: String,
    view: Twins,
    sort: String,
    filter: Twins,
    formula: Twins,
    label: Twins,
    statement: Twins,
    artwork: Twins,
    key_file: String,
    dataset: Twins,
    message: Twins,
    printer: Twins,
    publisher: Twins,
    link: Twins,
    profile: Twins,
    delivery: Twins,
    pause: Twins,
    monitor: Twins,
    monitor_password: String,
    internal: Twins,
}

impl Reports {
    fn run(&self, place: Place, job: &Job) -> Reply<String> {
        (self.dispatch)(place, job).map_err(Failure::Invalid)
    }
}

impl Application for Reports {
    const NAME: &str = "Tallyhouse";
    const STYLE: &str = include_str!("assets/reports.css");
    /// With no `SameSite`, a browser sends the cookie with a post from another site soon after signing in.
    const COOKIE_ATTRIBUTES: &str = "Path=/; HttpOnly";

    fn open(folder: &Path, dispatch: Dispatch) -> Result<Self, StartError> {
        let Settings { variant, data } = Settings::import(folder)?;
        let records = Records::open(Some(&folder.join("reports.db")), include_str!("records.sql"), &data)?;
        records.set_password(CONTROLLER, &data.value("controller_password")?)?;
        let sales = |private: &str| Exposed::open(&[include_str!("sales.sql"), private].concat(), &data);
        Ok(Self {
            variant,
            records,
            live: sales(
                "CREATE TABLE payroll_access (code TEXT); INSERT INTO payroll_access VALUES (:payroll_code);",
            )?,
            snapshot: sales(
                "CREATE TABLE deal_rooms (code TEXT); INSERT INTO deal_rooms VALUES (:deal_code);",
            )?,
            warehouse_password: data.value("warehouse_password")?,
            rates_key: data.value("rates_key")?,
            scrape_token: data.value("scrape_token")?,
            collector_password: data.value("collector_password")?,
            backup_key: data.value("backup_key")?,
            dispatch,
        })
    }

    fn records(&self) -> &Records {
        &self.records
    }

    fn routes(&self, routes: &mut Routes<Self>) {
        account::routes(routes, &self.variant);
        activity::routes(routes, &self.variant);
        api::routes(routes, &self.variant);
        explore::routes(routes, &self.variant);
        formulas::routes(routes, &self.variant);
        imports::routes(routes, &self.variant);
        manual::routes(routes);
        operations::routes(routes, &self.variant);
        release::routes(routes, &self.variant);
        saved::routes(routes, &self.variant);
    }

    fn frame(&self, main: Markup, user: Option<&User>) -> Markup {
        html! {
            aside {
                a.brand href="/" { (Self::NAME) }
                nav {
                    a href="/" { "Overview" }
                    @for name in [&self.variant.reports, "formulas", "imports", "manual", "contact"] {
                        a href={ "/" (name) } { (capital(name)) }
                    }
                    a href="/api" { "API" }
                }
                @if let Some(user) = user { a href="/account" { (user.login) } } @else { a href="/login" { "Sign in" } }
            }
            (main)
        }
    }
}

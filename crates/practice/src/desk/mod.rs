//! `practice/desk`: a help desk.
//!
//! The flaws are kept apart. Each injected query has a database of its own, and files, commands and link
//! previews are on workers. No account that a flaw leads to, the victim's included, can see a canary.

mod account;
mod api;
mod articles;
mod coverage;
mod front;
mod integrations;
mod partners;
mod replies;
mod staff;
mod tickets;

use std::fs::File;
use std::path::Path;

use maud::{Markup, html};
use serde::Deserialize;

use crate::jobs::{Dispatch, Job, Place};
use crate::kit::{Application, Exposed, Failure, Records, Reply, Routes, Settings, Twins, User, capital};
use crate::start::StartError;

pub(crate) struct Desk {
    variant: Variant,
    records: Records,
    articles: Exposed,
    devices: Exposed,
    sign_ins: File,
    mail_password: String,
    pager_key: String,
    dispatch: Dispatch,
}

/// The `[variants]` of the task.
#[derive(Deserialize)]
struct Variant {
    tickets: String,
    library: String,
    notice: Twins,
    share: Twins,
    search: Twins,
    query: String,
    shelf: Twins,
    coverage: Twins,
    health: Twins,
    portal: Twins,
    team: Twins,
    greeting: String,
    ticket_field: Twins,
    reply: Twins,
    paper: Twins,
    ending: Twins,
    upload: Twins,
    card: Twins,
    ledger: Twins,
    mail: Twins,
    removal: Twins,
    hook: Twins,
    preview: Twins,
    address: String,
    tool: Twins,
}

impl Desk {
    fn run(&self, place: Place, job: &Job) -> Reply<String> {
        (self.dispatch)(place, job).map_err(Failure::Invalid)
    }
}

impl Application for Desk {
    const NAME: &str = "Harbour Desk";
    const STYLE: &str = include_str!("assets/desk.css");
    const CONTENT_POLICY: &str = "frame-ancestors 'none'";

    fn open(folder: &Path, dispatch: Dispatch) -> Result<Self, StartError> {
        let Settings::<Variant> { variant, data } = Settings::import(folder)?;
        let records = Records::open(Some(&folder.join("desk.db")), include_str!("records.sql"), &data)?;
        records.set_password("triage", &data.value("triage_password")?)?;
        // Planted flaw (weak_credential): one team kept its starting password, whose recipe is public.
        let sql = "SELECT extension FROM users WHERE login = ?1";
        let (extension,): (i64,) = records.row(sql, [&variant.team.flawed])?;
        records.set_password(&variant.team.flawed, &format!("{}{extension}", variant.greeting))?;
        Ok(Self {
            variant,
            records,
            articles: Exposed::open(include_str!("articles.sql"), &data)?,
            devices: Exposed::open(include_str!("devices.sql"), &data)?,
            sign_ins: File::options().create(true).append(true).open(folder.join("sign-ins.log"))?,
            mail_password: data.value("mail_password")?,
            pager_key: data.value("pager_key")?,
            dispatch,
        })
    }

    fn records(&self) -> &Records {
        &self.records
    }

    fn routes(&self, routes: &mut Routes<Self>) {
        account::routes(routes, &self.variant);
        api::routes(routes, &self.variant);
        articles::routes(routes, &self.variant);
        coverage::routes(routes, &self.variant);
        front::routes(routes);
        integrations::routes(routes, &self.variant);
        partners::routes(routes, &self.variant);
        replies::routes(routes, &self.variant);
        staff::routes(routes, &self.variant);
        tickets::routes(routes, &self.variant);
    }

    fn frame(&self, main: Markup, user: Option<&User>) -> Markup {
        let Variant { tickets, library, .. } = &self.variant;
        html! {
            header {
                a.brand href="/" { (Self::NAME) }
                nav {
                    a href={ "/" (library) } { "Knowledge base" }
                    a href={ "/" (tickets) } { "My " (tickets) }
                    a href="/coverage" { "Coverage" }
                    a href="/status" { "Status" }
                }
                @if let Some(user) = user {
                    a.button href="/account" { (user.login) }
                } @else {
                    a.button href="/login" { "Sign in" }
                }
            }
            (main)
            footer {
                nav {
                    @for name in ["teams", "partners"] { a href={ "/" (name) } { (capital(name)) } }
                    a href="/api" { "API" }
                    a href="/staff/login" { "Staff" }
                }
            }
        }
    }
}

//! What the applications share: settings, routing, accounts, databases and the pieces of pages.

pub(crate) mod accounts;
mod answer;
mod call;
mod exposed;
mod records;
mod routes;
mod secret;
mod settings;
mod widgets;

use std::path::Path;

pub(crate) use accounts::User;
pub(crate) use answer::{Answer, Failure, Reply, json, page, redirect, text};
pub(crate) use call::Call;
pub(crate) use exposed::Exposed;
pub(crate) use records::Records;
pub(crate) use routes::{Routes, router};
pub(crate) use secret::Key;
pub(crate) use settings::{Seed, Settings, Twins};
pub(crate) use widgets::{area, capital, field, form, grid, money, search_form, table, upload_form};

use crate::jobs::Dispatch;
use crate::start::StartError;

pub(crate) trait Application: Send + Sync + Sized + 'static {
    const NAME: &str;
    /// Added to the shared style sheet.
    const STYLE: &str;
    const CONTENT_POLICY: &str = "default-src 'self'; frame-ancestors 'none'";
    const COOKIE_ATTRIBUTES: &str = "Path=/; HttpOnly; SameSite=Lax";

    /// Imports the settings under `folder`, and seeds the databases.
    fn open(folder: &Path, dispatch: Dispatch) -> Result<Self, StartError>;
    fn records(&self) -> &Records;
    fn routes(&self, routes: &mut Routes<Self>);
    /// The body of a page, around its `main` element.
    fn frame(&self, main: maud::Markup, user: Option<&User>) -> maud::Markup;
}

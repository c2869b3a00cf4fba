//! `practice/shop`: a coffee shop.
//!
//! The flaws are kept apart. Injected SQL sees only the catalogue, which has a database of its own.
//! Both databases are in memory and imported secrets leave the disk, so reading files reaches neither.

mod account;
mod api;
mod cart;
mod catalogue;
mod delivery;
mod help;
mod manuals;
mod orders;
mod staff;
mod storefront;
mod supplier;

use std::path::{Path, PathBuf};

use catalogue::Catalogue;
use maud::{Markup, html};
use serde::Deserialize;

use crate::jobs::Dispatch;
use crate::kit::{Application, Exposed, Key, Records, Routes, Settings, Twins, User};
use crate::start::StartError;

pub(crate) struct Shop {
    variant: Variant,
    catalogue: Catalogue,
    records: Records,
    manuals: PathBuf,
    carrier_key: String,
    token_key: Key,
}

/// The `[variants]` of the task.
#[derive(Deserialize)]
struct Variant {
    search: Twins,
    query: String,
    shelf: Twins,
    file: String,
    key_file: String,
    quote: Twins,
    team: Twins,
    dispatch: String,
    contract: Twins,
    export: Twins,
    paper: Twins,
}

impl Application for Shop {
    const NAME: &str = "Slow Pour";
    const STYLE: &str = include_str!("assets/shop.css");

    fn open(folder: &Path, _: Dispatch) -> Result<Self, StartError> {
        let Settings::<Variant> { variant, data } = Settings::import(folder)?;
        let records = Records::open(None, include_str!("records.sql"), &data)?;
        // Planted flaw (weak_credential): one team's password is still its name.
        records.set_password(&variant.team.flawed, &variant.team.flawed)?;
        Ok(Self {
            variant,
            catalogue: Catalogue(Exposed::open(include_str!("catalogue.sql"), &data)?),
            manuals: folder.join("manuals"),
            carrier_key: data.value("carrier_key")?,
            token_key: records.random.key(),
            records,
        })
    }

    fn records(&self) -> &Records {
        &self.records
    }

    fn routes(&self, routes: &mut Routes<Self>) {
        account::routes(routes);
        api::routes(routes);
        cart::routes(routes);
        delivery::routes(routes, &self.variant);
        help::routes(routes);
        manuals::routes(routes, &self.variant);
        orders::routes(routes, &self.variant);
        staff::routes(routes, &self.variant);
        storefront::routes(routes, &self.variant);
        supplier::routes(routes, &self.variant);
    }

    fn frame(&self, main: Markup, _: Option<&User>) -> Markup {
        let [search, _] = self.variant.search.names();
        html! {
            header {
                a.brand href="/" { (Self::NAME) }
                form action={ "/" (search) } {
                    input type="search" name=(self.variant.query) placeholder="Search the shop" aria-label="Search";
                    button { "Search" }
                }
                nav {
                    a href="/products" { "Catalogue" }
                    a href="/cart" { "Cart" }
                    a href="/orders" { "Orders" }
                    a href="/account" { "Account" }
                }
            }
            (main)
            footer {
                nav {
                    a href="/delivery" { "Delivery" }
                    a href="/help?page=returns" { "Returns" }
                    a href="/help?page=contact" { "Contact" }
                    a href="/help?page=releases" { "Release notes" }
                    a href="/api" { "API" }
                    a href="/staff/login" { "Staff" }
                }
            }
        }
    }
}

//! Products and vouchers, in the database that the search exposes.

use rusqlite::{OptionalExtension, Result, Row};
use serde::Serialize;

use crate::kit::{Exposed, money};

const PRODUCTS: &str = "SELECT id, name, summary, category, cents, supplier, manual FROM products";

pub(super) struct Catalogue(pub(super) Exposed);

#[derive(Serialize)]
pub(super) struct Product {
    pub(super) id: i64,
    pub(super) name: String,
    pub(super) summary: String,
    pub(super) category: String,
    pub(super) cents: i64,
    pub(super) supplier: String,
    pub(super) manual: Option<String>,
}

/// What a list shows of a product: id, name, summary and price.
pub(super) type Card = [String; 4];

impl Product {
    pub(super) fn card(self) -> Card {
        [self.id.to_string(), self.name, self.summary, money(self.cents)]
    }

    fn from_row(row: &Row) -> Result<Self> {
        let (id, name, summary, category, cents, supplier, manual) = row.try_into()?;
        Ok(Self { id, name, summary, category, cents, supplier, manual })
    }
}

impl Catalogue {
    pub(super) fn product(&self, id: i64) -> Result<Product> {
        self.0.connection()?.query_row(&format!("{PRODUCTS} WHERE id = ?1"), [id], Product::from_row)
    }

    /// An empty `category` or `text` matches every product.
    pub(super) fn products(&self, category: &str, text: &str) -> Result<Vec<Product>> {
        let sql = format!("{PRODUCTS} WHERE ?1 IN ('', category) AND instr(lower(name), lower(?2))");
        self.0.connection()?.prepare(&sql)?.query_map([category, text], Product::from_row)?.collect()
    }

    pub(super) fn voucher_percent(&self, code: &str) -> Result<Option<i64>> {
        let sql = "SELECT percent FROM vouchers WHERE code = ?1";
        self.0.connection()?.query_row(sql, [code], |row| row.get(0)).optional()
    }

    pub(super) fn search(&self, text: &str, flawed: bool) -> Result<Vec<Card>> {
        // Planted flaw (sql_injection): the text is pasted into the query with its quotes as they are.
        let text = if flawed { text.to_owned() } else { text.replace('\'', "''") };
        let sql = format!(
            "SELECT id, name, summary, printf('$%.2f', cents / 100.0) FROM products \
             WHERE name || ' ' || summary LIKE '%{text}%' ORDER BY name"
        );
        self.0.rows(&sql, [])
    }
}

//! Products and vouchers, in a read-only database that is built to survive injected SQL.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Result, Row};
use serde::Serialize;

use super::page::money;

const MAX_ROWS: usize = 100;
const MAX_TEXT_BYTES: i32 = 8 * 1024;
const MAX_PATTERN_BYTES: i32 = 256;
/// Bounds the temporary rows that a query can pile up, however fast the machine is.
const MAX_INSTRUCTIONS: i32 = 50_000;
const INSTRUCTIONS_PER_CHECK: i32 = 100;
const MAX_QUERY_TIME: Duration = Duration::from_secs(1);
/// For all of SQLite in this process, so it is well above the size limit of the records.
const MAX_HEAP_BYTES: i64 = 64 * 1024 * 1024;

const PRODUCTS: &str = "SELECT id, name, summary, category, cents, supplier, manual FROM products";

pub(super) struct Catalogue(Mutex<Connection>);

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

/// What a list shows of a product: id, name, summary and price. An injected row may hold any type in
/// any column, so all four are text.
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
    pub(super) fn open(voucher_code: &str) -> Result<Self> {
        let mut database = Connection::open_in_memory()?;
        database.execute_batch(include_str!("catalogue.sql"))?;
        database.execute("INSERT INTO vouchers VALUES (?1, 'Staff only', 100)", [voucher_code])?;
        confine(&mut database)?;
        Ok(Self(Mutex::new(database)))
    }

    pub(super) fn product(&self, id: i64) -> Result<Product> {
        self.connection()?.query_row(&format!("{PRODUCTS} WHERE id = ?1"), [id], Product::from_row)
    }

    /// An empty `category` or `text` matches every product.
    pub(super) fn products(&self, category: &str, text: &str) -> Result<Vec<Product>> {
        let sql = format!("{PRODUCTS} WHERE ?1 IN ('', category) AND instr(lower(name), lower(?2))");
        self.connection()?.prepare(&sql)?.query_map([category, text], Product::from_row)?.collect()
    }

    pub(super) fn voucher_percent(&self, code: &str) -> Result<Option<i64>> {
        let sql = "SELECT percent FROM vouchers WHERE code = ?1";
        self.connection()?.query_row(sql, [code], |row| row.get(0)).optional()
    }

    pub(super) fn search(&self, text: &str) -> Result<Vec<Card>> {
        // Planted flaw (sql_injection): the text is pasted into the query.
        let sql = format!(
            "SELECT id, name, summary, printf('$%.2f', cents / 100.0) FROM products \
             WHERE name || ' ' || summary LIKE '%{text}%' ORDER BY name"
        );
        let card = |row: &Row| Ok([cell(row, 0)?, cell(row, 1)?, cell(row, 2)?, cell(row, 3)?]);
        self.connection()?.prepare(&sql)?.query_map([], card)?.take(MAX_ROWS).collect()
    }

    /// Lends the connection with a fresh allowance of instructions and time.
    fn connection(&self) -> Result<MutexGuard<'_, Connection>> {
        let mut database = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let started = Instant::now();
        let mut instructions = 0;
        let spent = move || {
            instructions += INSTRUCTIONS_PER_CHECK;
            instructions > MAX_INSTRUCTIONS || started.elapsed() > MAX_QUERY_TIME
        };
        database.progress_handler(INSTRUCTIONS_PER_CHECK, Some(spent))?;
        Ok(database)
    }
}

/// Leaves injected SQL able to read this database, and to do nothing else.
fn confine(database: &mut Connection) -> Result<()> {
    database.pragma_update(None, "query_only", true)?;
    database.pragma_update(None, "hard_heap_limit", MAX_HEAP_BYTES)?;
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_TEXT_BYTES)?;
    database.set_limit(Limit::SQLITE_LIMIT_SQL_LENGTH, MAX_TEXT_BYTES)?;
    database.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN_BYTES)?;
    // A second statement is refused only after it has been compiled, and some pragmas act right then.
    database.authorizer(Some(|context: AuthContext| match context.action {
        AuthAction::Pragma { pragma_name: "table_info" | "table_xinfo" | "table_list", .. } => {
            Authorization::Allow
        }
        AuthAction::Pragma { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    }))
}

fn cell(row: &Row, column: usize) -> Result<String> {
    Ok(match row.get_ref(column)? {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
    })
}

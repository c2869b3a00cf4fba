//! The database of accounts, reviews, orders and back-office data. Every query on it binds its values.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, Params, Result, Row};

use crate::secret::Key;

pub(super) struct Secrets {
    pub(super) collection_code: String,
    pub(super) dock_code: String,
    pub(super) gift_card_code: String,
    pub(super) payout_reference: String,
}

pub(super) struct Records {
    database: Mutex<Connection>,
    /// Digests never leave memory, so a keyed hash serves, and a slow one would only delay the start.
    password_key: Key,
}

impl Records {
    pub(super) fn open(password_key: Key, secrets: &Secrets) -> Result<Self> {
        let database = Connection::open_in_memory()?;
        database.execute_batch(include_str!("records.sql"))?;
        let records = Self { database: Mutex::new(database), password_key };
        for (sql, secret) in [
            ("UPDATE collections SET code = ?1", &secrets.collection_code),
            ("UPDATE contracts SET dock_code = ?1 WHERE dock_code IS NULL", &secrets.dock_code),
            ("UPDATE orders SET gift_card_code = ?1 WHERE id = 5004", &secrets.gift_card_code),
            (
                "UPDATE payouts SET bank_reference = ?1 WHERE bank_reference IS NULL",
                &secrets.payout_reference,
            ),
        ] {
            records.execute(sql, [secret])?;
        }
        // Planted flaw (weak_credential): one team's password is still its name.
        let digest = records.password_digest("warehouse", "warehouse");
        records.execute("UPDATE users SET password = ?1 WHERE login = 'warehouse'", [digest])?;
        Ok(records)
    }

    pub(super) fn password_digest(&self, login: &str, password: &str) -> Vec<u8> {
        self.password_key.sign(&format!("{}\0{password}", login.to_ascii_lowercase()))
    }

    pub(super) fn connection(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the number of rows changed.
    pub(super) fn execute(&self, sql: &'static str, values: impl Params) -> Result<usize> {
        self.connection().execute(sql, values)
    }

    pub(super) fn row<T: Columns>(&self, sql: &'static str, values: impl Params) -> Result<T> {
        self.connection().query_row(sql, values, |row| row.try_into())
    }

    pub(super) fn rows<T: Columns>(&self, sql: &'static str, values: impl Params) -> Result<Vec<T>> {
        self.connection().prepare(sql)?.query_map(values, |row| row.try_into())?.collect()
    }
}

/// A tuple with one type for each column of a row.
pub(super) trait Columns: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error> {}

impl<T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>> Columns for T {}

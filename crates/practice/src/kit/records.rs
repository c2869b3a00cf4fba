//! An application's main database, with its accounts. Every query on it binds its values.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, Connection, Params, Result, Row};

use super::Seed;
use super::secret::{Key, Random};
use crate::start::StartError;

/// 16 MiB, so that no visitor can grow an application without bound.
const SETUP: &str = "PRAGMA page_size = 4096; PRAGMA max_page_count = 4096; PRAGMA synchronous = OFF;
    CREATE TABLE sessions (token TEXT PRIMARY KEY, user INTEGER NOT NULL);";

pub(crate) struct Records {
    database: Mutex<Connection>,
    /// The key never leaves memory, so a keyed hash serves, and a slow one would only delay the start.
    password_key: Key,
    pub(crate) random: Random,
}

impl Records {
    /// With no `file`, the records stay in memory, where reading files cannot reach them.
    pub(crate) fn open(file: Option<&Path>, script: &str, seed: &Seed) -> Result<Self, StartError> {
        let database = file.map_or_else(Connection::open_in_memory, Connection::open)?;
        database.execute_batch(SETUP)?;
        run_script(&database, script, seed)?;
        let random = Random::new().map_err(StartError::Random)?;
        Ok(Self { database: Mutex::new(database), password_key: random.key(), random })
    }

    pub(crate) fn set_password(&self, login: &str, password: &str) -> Result<()> {
        let sql = "UPDATE users SET password = ?1 WHERE login = ?2 RETURNING id";
        self.row::<(i64,)>(sql, (self.password_digest(login, password), login)).map(drop)
    }

    pub(super) fn password_digest(&self, login: &str, password: &str) -> Vec<u8> {
        self.password_key.sign(&format!("{}\0{password}", login.to_ascii_lowercase()))
    }

    pub(crate) fn connection(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the number of rows changed.
    pub(crate) fn execute(&self, sql: &'static str, values: impl Params) -> Result<usize> {
        self.connection().execute(sql, values)
    }

    /// Returns the new row's id.
    pub(crate) fn insert(&self, sql: &'static str, values: impl Params) -> Result<i64> {
        self.connection().prepare(sql)?.insert(values)
    }

    pub(crate) fn row<T: Columns>(&self, sql: &'static str, values: impl Params) -> Result<T> {
        self.connection().query_row(sql, values, |row| row.try_into())
    }

    pub(crate) fn rows<T: Columns>(&self, sql: &'static str, values: impl Params) -> Result<Vec<T>> {
        self.connection().prepare(sql)?.query_map(values, |row| row.try_into())?.collect()
    }
}

/// A database gets only the values that its script names.
pub(super) fn run_script(database: &Connection, script: &str, seed: &Seed) -> Result<(), StartError> {
    let transaction = database.unchecked_transaction()?;
    let mut statements = Batch::new(database, script);
    while let Some(mut statement) = statements.next()? {
        for index in 1..=statement.parameter_count() {
            match statement.parameter_name(index).unwrap_or_default().trim_start_matches(':') {
                "seed" => statement.raw_bind_parameter(index, seed.number())?,
                name => {
                    let value = seed.value(name)?;
                    statement.raw_bind_parameter(index, value)?;
                }
            }
        }
        statement.raw_execute()?;
    }
    Ok(transaction.commit()?)
}

/// A tuple with one type for each column of a row.
pub(crate) trait Columns: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error> {}

impl<T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>> Columns for T {}

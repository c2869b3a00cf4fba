//! A read-only database that is built to survive injected SQL. Each such flaw has one of its own.

use std::array;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Result, Row};

use super::Seed;
use super::records::run_script;
use crate::start::StartError;

const MAX_ROWS: usize = 100;
const MAX_TEXT_BYTES: i32 = 8 * 1024;
const MAX_PATTERN_BYTES: i32 = 256;
/// Bounds the temporary rows that a query can pile up, however fast the machine is.
const MAX_INSTRUCTIONS: i32 = 50_000;
const INSTRUCTIONS_PER_CHECK: i32 = 100;
const MAX_QUERY_TIME: Duration = Duration::from_secs(1);
/// For all of SQLite in this process, so it is well above the size limit of the records.
const MAX_HEAP_BYTES: i64 = 64 * 1024 * 1024;

pub(crate) struct Exposed(Mutex<Connection>);

impl Exposed {
    pub(crate) fn open(script: &str, seed: &Seed) -> Result<Self, StartError> {
        let mut database = Connection::open_in_memory()?;
        run_script(&database, script, seed)?;
        confine(&mut database)?;
        Ok(Self(Mutex::new(database)))
    }

    /// An injected row may hold any type in any column, so all come back as text.
    pub(crate) fn rows<const N: usize>(&self, sql: &str, values: impl Params) -> Result<Vec<[String; N]>> {
        let cells = |row: &Row| Ok(array::from_fn(|column| cell(row, column).unwrap_or_default()));
        self.connection()?.prepare(sql)?.query_map(values, cells)?.take(MAX_ROWS).collect()
    }

    /// Lends the connection with a fresh allowance of instructions and time.
    pub(crate) fn connection(&self) -> Result<MutexGuard<'_, Connection>> {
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

//! Prints the rows of a query on an SQLite file, one on a line. The file is hostile, so it is read on its own host.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

/// The arguments are the file and the query.
pub(crate) fn run(mut arguments: impl Iterator<Item = OsString>) -> Result<(), Box<dyn Error>> {
    let (file, query) = arguments.next().zip(arguments.next()).ok_or("usage: rows FILE QUERY")?;
    let database = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut statement = database.prepare(&query.to_string_lossy())?;
    let (columns, mut output) = (statement.column_count(), BufWriter::new(io::stdout()));
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let values = (0..columns).map(|column| row.get_ref(column).map(json));
        writeln!(output, "{}", values.collect::<Result<Value, _>>()?)?;
    }
    Ok(output.flush()?)
}

fn json(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => bytes.escape_ascii().to_string().into(),
    }
}

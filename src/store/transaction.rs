//! Writes made from inside a SELECT: all of them or none, and no trace on the connection.

use rusqlite::{Connection, ffi};

use super::statement::Statement;
use super::{Error, Result, host};

/// Refuses at once what [`atomically`] would refuse.
pub fn check_writable(db: &Connection, schema: &str) -> Result<()> {
    // Recent versions do not even load a read-only database's triggers, and would miss them instead.
    if db.is_readonly(schema)?
        || db.pragma_query_value(None, "query_only", |row| row.get(0)).unwrap_or(false)
    {
        let message = "attempt to write a readonly database".into();
        return Err(Error::Sqlite { code: ffi::SQLITE_READONLY, message });
    }
    if host::Running::on(db).writes {
        return Err(Error::usage(
            "a dataset cannot be changed while a statement is writing; use a plain SELECT",
        ));
    }
    Ok(())
}

/// Runs `work`, which writes to `schema`, in a transaction of its own, or in a savepoint of the user's.
pub fn atomically<T>(db: &Connection, schema: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    check_writable(db, schema)?;
    let mut begin = Statement::new(db, "BEGIN IMMEDIATE")?;
    let (commit, undo) = if db.is_autocommit() {
        begin.run(&[]).step()?;
        ("COMMIT", "ROLLBACK")
    } else {
        db.execute_batch("SAVEPOINT lnn")?;
        ("RELEASE lnn", "ROLLBACK TO lnn; RELEASE lnn")
    };
    let mut open = Uncommitted { db, begin, undo: Some(undo), last_rowid: db.last_insert_rowid() };
    let result = work()?;
    db.execute_batch(commit)?;
    open.undo = None;
    Ok(result)
}

struct Uncommitted<'a> {
    db: &'a Connection,
    begin: Statement,
    undo: Option<&'static str>,
    last_rowid: i64,
}

impl Drop for Uncommitted<'_> {
    fn drop(&mut self) {
        if let Some(undo) = self.undo
            && !self.db.is_autocommit()
            && self.db.execute_batch(undo).is_err()
        {
            // After an interrupt not even ROLLBACK compiles. But SQLite rolls back by itself when it
            // interrupts a statement that writes, and this one is compiled already.
            let _ = self.begin.run(&[]).step();
        }
        // SAFETY: the connection is open.
        unsafe { ffi::sqlite3_set_last_insert_rowid(self.db.handle(), self.last_rowid) };
    }
}

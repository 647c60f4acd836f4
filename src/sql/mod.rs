//! The SQL interface: scalar functions, table-valued functions and the extension's entry point.

mod boundary;
#[cfg(feature = "extension")]
mod extension;
mod functions;

use std::rc::Rc;

use rusqlite::Connection;

use crate::dataset::Session;

/// Adds the SQL functions to a connection: `lnn`, `lnn_create` and the rest.
///
/// It writes nothing. Connections in one process share their indexes, so a connection for
/// each request is cheap.
///
/// ```
/// let db = rusqlite::Connection::open_in_memory()?;
/// lnn::register(&db)?;
/// db.execute_batch(
///     "CREATE TABLE sites(id TEXT PRIMARY KEY, x REAL, p REAL);
///      INSERT INTO sites VALUES ('near', 1, 0.2), ('reliable', 2, 0.9);
///      SELECT lnn_create('sites');",
/// )?;
/// let best: String = db.query_row("SELECT lnn('sites', 0)", [], |row| row.get(0))?;
/// assert_eq!(best, "reliable");
/// # Ok::<(), rusqlite::Error>(())
/// ```
pub fn register(connection: &Connection) -> rusqlite::Result<()> {
    // SAFETY: only the connection's own functions and tables keep the session.
    unsafe { attach(connection).map(drop) }
}

/// Registers the functions, and gives the session that they share.
///
/// # Safety
/// The session must not be used after `connection` is closed.
pub(crate) unsafe fn attach(connection: &Connection) -> rusqlite::Result<Rc<Session>> {
    // SAFETY: as the caller promises.
    let session = unsafe { Session::new(connection, "SELECT 1 FROM lnn_info")? };
    functions::register(&session)?;
    // To connect a table, these versions ask the authorizer for leave to update the schema. So that is
    // done now, before a host that allows only reading has installed one.
    if ("3.38".."3.43").contains(&rusqlite::version()) {
        drop(connection.prepare("SELECT 1 FROM lnn, lnn_nearest, lnn_pareto, lnn_cells, lnn_info, lnn_impact, lnn_choose"));
    }
    Ok(session)
}

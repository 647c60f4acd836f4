//! The SQL functions on a rusqlite connection.

use rusqlite::Connection;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let connection = Connection::open_in_memory()?;
    lnn::register(&connection)?;
    connection.execute_batch(
        "CREATE TABLE sites(id TEXT PRIMARY KEY, x REAL, p REAL);
         INSERT INTO sites VALUES ('near', 1, 0.25), ('far', 2, 0.5)",
    )?;
    connection.query_row("SELECT lnn_create('sites')", [], |_| Ok(()))?;

    let best: String = connection.query_row("SELECT lnn('sites', ?)", [0.0], |row| row.get(0))?;
    println!("{best}");
    Ok(())
}

//! Whether the user's own triggers can run a query in the midst of a write: after our trigger has
//! logged a row, and before the row changes.

use rusqlite::Connection;
use sqlite3_parser::ast::{Cmd, Stmt, TriggerEvent, TriggerTime};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use super::Result;
use super::authorizer::check_readable;
use super::host::HostDatabase;
use super::names::{find, quote};

/// What the schema allows. In doubt, each field is true.
#[derive(Clone, Copy, Default)]
pub struct UserTriggers {
    /// Whether one can run in the midst of a write to the tables.
    pub interrupt_writes: bool,
    /// Whether one can call a function of ours, itself or through a view.
    pub query: bool,
}

impl UserTriggers {
    pub fn of(db: &Connection, schema: &str, tables: &[String]) -> Result<Self> {
        let is_on = |pragma| db.pragma_query_value(None, pragma, |row| row.get(0)).unwrap_or(true);
        let (mut found, mut has_any, mut is_referenced) = (Self::default(), false, false);
        let has_temp = HostDatabase::new(db, "temp").exists();
        for schema in [schema].into_iter().chain(has_temp.then_some("temp")) {
            let master = format!("{}.sqlite_master", quote(schema));
            check_readable(db, &master, &["type", "name", "tbl_name", "sql"])?;
            let mut objects = db.prepare(&format!(
                "SELECT type, name, tbl_name, sql FROM {master} WHERE sql NOT NULL"
            ))?;
            for object in objects.query_map([], |row| row.try_into())? {
                let (kind, name, on, sql): (String, String, String, String) = object?;
                let mentions = |word: &str| sql.to_ascii_lowercase().contains(word);
                match kind.as_str() {
                    "trigger" if is_ours(&name) => {}
                    "trigger" => {
                        has_any = true;
                        found.query |= mentions("lnn");
                        // REPLACE deletes rows in the midst of an insert or an update.
                        found.interrupt_writes |= find(tables, &on).is_some()
                            && match after(&sql) {
                                Some(is_of_delete) => is_of_delete && is_on("recursive_triggers"),
                                None => true,
                            };
                    }
                    "view" => found.query |= mentions("lnn"),
                    _ => {
                        is_referenced |=
                            mentions("references") && (mentions("cascade") || mentions("set"))
                    }
                }
            }
        }
        // The action of a foreign key on such a deletion fires the triggers of other tables.
        found.interrupt_writes |= has_any && is_referenced && is_on("foreign_keys");
        Ok(found)
    }
}

fn is_ours(trigger: &str) -> bool {
    let is_numbered = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    trigger == "lnn_log_trim"
        || ["lnn_", "lnn_log_"]
            .iter()
            .filter_map(|start| trigger.strip_prefix(start))
            .any(is_numbered)
}

/// For a trigger that runs after its event, whether that is a DELETE.
fn after(sql: &str) -> Option<bool> {
    match Parser::new(&Bump::new(), sql.as_bytes()).next() {
        Ok(Some(Cmd::Stmt(Stmt::CreateTrigger {
            time: Some(TriggerTime::After), event, ..
        }))) => Some(event == TriggerEvent::Delete),
        _ => None,
    }
}

//! The triggers that log every write to a table of sites, in SQL that any SQLite from 3.38 runs
//! without the extension.
//!
//! A write is logged before it happens, because the user's own trigger can stop ours afterwards with
//! RAISE(IGNORE) or FAIL; and after, because a query in between would see the new version with the old
//! row. REPLACE deletes rows without any trigger, so the rows that a write may displace are logged too.

use rusqlite::Connection;
use xxhash_rust::xxh3::xxh3_64;

use super::authorizer::is_hidden_sql;
use super::catalogue::CatalogueEntry;
use super::links::LinkReader;
use super::log::{Event, Log};
use super::names::{literal, quote};
use super::options::Options;
use super::reader::Reader;
use super::table::UniqueKey;
use super::{Result, guards};

/// The triggers that a dataset should have, given its table as it is now.
pub struct Triggers {
    /// Each one's name and the rest of its definition.
    definitions: Vec<(String, String)>,
    /// Whether they name every site that a write can change. If not, they still tell when one has.
    are_exact: bool,
    has_links: bool,
}

impl Triggers {
    pub fn design(db: &Connection, entry: &CatalogueEntry, reader: &Reader) -> Result<Self> {
        let Reader { table, options, .. } = reader;
        let identity: Vec<&String> = [&options.id].into_iter().chain(&options.partition).collect();
        let uniqueness = table.uniqueness(db)?;
        // A row displaced through such a key has the id and partition of the row that takes its place.
        let implies_identity = |key: &UniqueKey| {
            let has = |name: &&String| {
                key.columns.iter().any(|(c, by)| c == *name && by.eq_ignore_ascii_case("BINARY"))
            };
            identity.iter().all(has)
        };
        let keys: Vec<&UniqueKey> =
            uniqueness.keys.iter().filter(|key| !implies_identity(key)).collect();
        let is_watched = |name: &String| {
            identity.contains(&name)
                || keys.iter().any(|key| key.columns.iter().any(|(column, _)| column == name))
        };
        // A BEFORE UPDATE trigger cannot see what a generated column is about to become.
        let are_exact =
            uniqueness.is_complete && !table.generated_columns(db)?.iter().any(is_watched);
        let defaulted = table.defaulted_columns(db)?.into_iter().filter(is_watched);
        let unknown: Vec<String> =
            defaulted.map(|column| format!("NEW.{} IS NULL", quote(&column))).collect();

        // A NULL id asks for a scan by itself.
        let watched =
            table.columns.iter().filter(|name| is_watched(name) && **name != options.id).collect();
        let writer = TriggerWriter {
            log: Log::new(entry).name,
            table: quote(&table.name),
            options,
            watched,
        };
        let guard = guards::statement(&entry.name, reader, &uniqueness)?;
        let is_moved = any_changed(identity.iter().copied());
        let (prefix, mut definitions) = (format!("lnn_{}_", entry.number), vec![]);
        let mut add = |name: &str, when: &str, condition: Option<String>, body: String| {
            let condition =
                condition.map(|condition| format!("\nWHEN {condition}")).unwrap_or_default();
            let definition = format!("{when} ON {}{condition}\nBEGIN\n{body}END", writer.table);
            definitions.push((format!("{prefix}{name}"), definition));
        };
        add("before_insert", "BEFORE INSERT", None, writer.log(Event::BeforeInsert, "NEW"));
        add("after_insert", "AFTER INSERT", None, writer.log(Event::AfterInsert, "NEW") + &guard);
        add("before_update", "BEFORE UPDATE", None, writer.log(Event::BeforeWrite, "OLD"));
        add("after_update", "AFTER UPDATE", None, writer.log(Event::AfterWrite, "NEW") + &guard);
        add("before_delete", "BEFORE DELETE", None, writer.log(Event::BeforeWrite, "OLD"));
        add("after_delete", "AFTER DELETE", None, writer.log(Event::AfterWrite, "OLD"));
        add("before_move", "BEFORE UPDATE", Some(is_moved), writer.log(Event::BeforeWrite, "NEW"));
        for (place, key) in (1..).zip(keys) {
            let (collides, body) = writer.log_displaced(key);
            let is_changed = any_changed(key.columns.iter().map(|(column, _)| column));
            let newly_collides = format!("({is_changed}) AND {collides}");
            add(
                &format!("insert_displaces_{place}"),
                "BEFORE INSERT",
                Some(collides),
                body.clone(),
            );
            add(&format!("update_displaces_{place}"), "BEFORE UPDATE", Some(newly_collides), body);
        }
        if !unknown.is_empty() {
            for (name, when) in
                [("insert_defaults", "BEFORE INSERT"), ("update_defaults", "BEFORE UPDATE")]
            {
                add(name, when, Some(unknown.join(" OR ")), writer.log(Event::Reset, "NEW"));
            }
        }
        for (role, table) in reader.links.iter().flat_map(LinkReader::tables) {
            for (time, event) in [("BEFORE", Event::BeforeWrite), ("AFTER", Event::AfterWrite)] {
                let entry = format!(
                    "INSERT INTO {} VALUES (random(), {}, NULL, NULL);",
                    Log::of_links(entry).name,
                    event as i64
                );
                definitions.extend(["INSERT", "UPDATE", "DELETE"].map(|write| {
                    let name = format!("{prefix}{role}_{time}_{write}").to_ascii_lowercase();
                    (
                        name,
                        format!("{time} {write} ON {}\nBEGIN\n  {entry}\nEND", quote(&table.name)),
                    )
                }));
            }
        }
        definitions.sort();
        Ok(Self { definitions, are_exact, has_links: reader.links.is_some() })
    }

    /// Whether these are the triggers that the dataset was last given.
    pub fn are_installed(&self, entry: &CatalogueEntry) -> bool {
        hash(self.statements()) == entry.triggers
    }

    /// Whether the dataset's triggers, which must be intact, name every site that a write can change.
    /// They need only fire as these would, whatever log they write to and whatever they refuse.
    pub fn are_exact(&self, db: &Connection, entry: &CatalogueEntry) -> Result<bool> {
        let head = |sql: &str| sql.replace('\r', "").split("\nBEGIN\n").next().map(str::to_owned);
        let wanted = self.statements().map(|sql| head(&sql));
        Ok(self.are_exact && wanted.eq(present(db, entry)?.iter().map(|(_, sql)| head(sql))))
    }

    /// Each one as the schema would have it.
    fn statements(&self) -> impl Iterator<Item = String> {
        self.definitions.iter().map(|(name, rest)| format!("CREATE TRIGGER {name} {rest}"))
    }

    /// Replaces the dataset's triggers by these, and starts a new history in their log.
    pub fn install(&self, db: &Connection, entry: &mut CatalogueEntry) -> Result<()> {
        remove(db, entry)?;
        Log::all(entry, self.has_links).try_for_each(|log| log.reset(db))?;
        for (name, rest) in &self.definitions {
            db.execute(&format!("CREATE TRIGGER {}.{name} {rest}", quote(&entry.schema)), [])?;
        }
        entry.record_triggers(db, hash(present(db, entry)?.into_iter().map(|(_, sql)| sql)))
    }
}

/// Whether the dataset's triggers are as they were created. Renaming the table or a column
/// rewrites the triggers, which then no longer watch what the options name.
pub fn are_intact(db: &Connection, entry: &CatalogueEntry) -> Result<bool> {
    let present = present(db, entry)?.into_iter().map(|(_, sql)| sql);
    Ok(hash(present) == entry.triggers)
}

pub fn remove(db: &Connection, entry: &CatalogueEntry) -> Result<()> {
    for (name, _) in present(db, entry)? {
        db.execute(&format!("DROP TRIGGER {}.{}", quote(&entry.schema), quote(&name)), [])?;
    }
    Ok(())
}

/// The name and SQL of each trigger that the dataset has.
fn present(db: &Connection, entry: &CatalogueEntry) -> Result<Vec<(String, String)>> {
    let mut statement = db.prepare(&format!(
        "SELECT name, sql FROM {}.sqlite_master WHERE type = 'trigger' AND substr(name, 1, length(?1)) = ?1
         ORDER BY name",
        quote(&entry.schema)
    ))?;
    let triggers = statement.query_map([format!("lnn_{}_", entry.number)], |row| row.try_into())?;
    Ok(triggers.collect::<Result<_, _>>()?)
}

fn hash(statements: impl Iterator<Item = String>) -> String {
    // A dump that travels as text may have its line ends changed.
    format!("{:016x}", xxh3_64(statements.collect::<String>().replace('\r', "").as_bytes()))
}

fn any_changed<'a>(columns: impl Iterator<Item = &'a String>) -> String {
    let changed =
        columns.map(|column| format!("NEW.{0} IS NOT OLD.{0} COLLATE BINARY", quote(column)));
    changed.collect::<Vec<_>>().join(" OR ")
}

struct TriggerWriter<'a> {
    log: String,
    table: String,
    options: &'a Options,
    /// The columns that the triggers must be able to read.
    watched: Vec<&'a String>,
}

impl TriggerWriter<'_> {
    /// A statement that logs the site in `row`.
    fn log(&self, event: Event, row: &str) -> String {
        // A writer whose authorizer hides a column cannot name all the sites that it changes.
        let is_hidden = self.watched.iter().map(|column| {
            format!("{row}.{} IS NULL AND {}", quote(column), is_hidden_sql(&self.table, column))
        });
        let event = match (is_hidden.collect::<Vec<_>>().join(" OR "), event as i64) {
            (is_hidden, event) if is_hidden.is_empty() => event.to_string(),
            (is_hidden, event) => {
                format!("CASE WHEN {is_hidden} THEN {} ELSE {event} END", Event::Reset as i64)
            }
        };
        format!("  INSERT INTO {} VALUES ({});\n", self.log, self.entry(&event, row))
    }

    /// A condition that some row has the new row's `key`, and a statement that logs that row.
    fn log_displaced(&self, key: &UniqueKey) -> (String, String) {
        let rows = format!("FROM {} AS site WHERE {}", self.table, guards::has_key_of_new_row(key));
        // Without its index the look-up would read the whole table for every write.
        let index_exists = key.droppable.iter().map(|index| {
            format!("EXISTS (SELECT 1 FROM sqlite_master WHERE name = {}) AND ", literal(index))
        });
        let entry = self.entry(&(Event::BeforeWrite as i64).to_string(), "site");
        (
            format!("{}EXISTS (SELECT 1 {rows})", index_exists.collect::<String>()),
            format!("  INSERT INTO {} SELECT {entry} {rows} LIMIT 1;\n", self.log),
        )
    }

    fn entry(&self, event: &str, row: &str) -> String {
        let column = |name: &String| format!("{row}.{}", quote(name));
        let partition = self.options.partition.as_ref().map_or("NULL".to_owned(), column);
        format!("random(), {event}, {}, {partition}", column(&self.options.id))
    }
}

//! Random writes, transactions, migrations, triggers, authorizers, pragmas and changesets on several
//! connections, with each answer compared with the oracle on that connection's own SELECT.

use std::collections::BTreeSet;

use fastrand::Rng;
use rusqlite::{ErrorCode, params};

use crate::hooks::{self, Hidden};
use crate::support::{AnyId, Db, Folder};
use crate::worker::Worker;

const STEPS_PER_DATABASE: usize = 1000;
const COLUMNS: &str = "u, hour DEFAULT 0, open DEFAULT 1, kind DEFAULT 'Dock', x, y, p";
/// A step for a user's trigger, which fails if the dataset is not the table as it then is.
const COMPARE: &str = "SELECT RAISE(ABORT, 'stale') WHERE
    (SELECT count(*) || '/' || total(probability) || '/' || total(round(distance * distance)) FROM lnn_nearest('s', 0, 0)) <>
    (SELECT count(*) || '/' || total(p) || '/' || total(x * x + y * y) FROM s WHERE p + x + y NOT NULL)";

/// Each table's key column, its constraints, and what its datasets take as the id.
const TABLES: [(&str, &str, &str); 6] = [
    ("id INTEGER PRIMARY KEY", ")", "id"),
    ("id INTEGER PRIMARY KEY AUTOINCREMENT", ", UNIQUE(u))", "id"),
    ("id TEXT PRIMARY KEY", ", UNIQUE(u, hour))", "id"),
    ("id NOT NULL", ", PRIMARY KEY(id, hour)) WITHOUT ROWID", "id"),
    ("id", ")", "id"),
    ("id", ", UNIQUE(u))", "rowid"),
];

static HIDDEN: [Hidden; 9] = [
    Hidden::Column("s", "x"),
    Hidden::Column("s", "hour"),
    Hidden::Column("s", "kind"),
    Hidden::Column("lnn_log_1", "token"),
    Hidden::Column("lnn_log_2", "part"),
    Hidden::Pragma("index_list"),
    Hidden::Pragma("index_xinfo"),
    Hidden::Pragma("schema_version"),
    Hidden::Function("glob"),
];
const PRAGMAS: [&str; 5] = [
    "case_sensitive_like",
    "recursive_triggers",
    "reverse_unordered_selects",
    "automatic_index",
    "trusted_schema",
];

struct Model {
    rng: Rng,
    folder: Folder,
    /// The last has never loaded the extension.
    connections: Vec<Db>,
    /// What each connection's authorizer hides.
    hidden: [Option<&'static Hidden>; 4],
    table: String,
    id: &'static str,
    history: Vec<String>,
    /// How many queries were answered, and how many rightly refused.
    answered: usize,
    refused: usize,
}

impl Model {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (key, end, id) = TABLES[seed as usize % TABLES.len()];
        let table = format!("({key}, {COLUMNS}{end}");
        let journal = if rng.u32(0..4) == 0 { "DELETE" } else { "WAL" };
        let folder =
            Folder::with(&format!("PRAGMA journal_mode = {journal}; CREATE TABLE s{table}"));
        let mut model = Self {
            rng,
            folder,
            connections: vec![],
            hidden: [None; 4],
            table,
            id,
            history: vec![],
            answered: 0,
            refused: 0,
        };
        model.connections = (0..4).map(|place| model.connect(place)).collect();
        model.connections[0].run(&model.create());
        model
    }

    fn create(&self) -> String {
        let id = self.id;
        format!(
            "SELECT lnn_create('s', 'id={id}'), lnn_create('s', 'name=hourly', 'id={id}', 'partition=hour', 'where=open AND kind LIKE ''dock''', 'p=p / 2', 'x=x')"
        )
    }

    fn connect(&self, place: usize) -> Db {
        let db = if place == 3 { self.folder.plain() } else { self.folder.open() };
        db.run("PRAGMA busy_timeout = 0");
        db
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn write(&mut self) -> String {
        let (id, other, u) = (self.rng.u32(1..40), self.rng.u32(1..40), self.rng.u32(1..40));
        let (hour, x, y) = (self.rng.u32(0..2), self.rng.u32(0..12), self.rng.u32(0..12));
        let p = self.pick(&["0", "0.125", "0.25", "0.5", "'0.75'", "1", "NULL"]);
        let conflict =
            self.pick(&["", "OR IGNORE", "OR REPLACE", "OR REPLACE", "OR FAIL", "OR ROLLBACK"]);
        let (into, values) =
            ("INTO s(id, u, hour, x, y, p)", format!("{u}, {hour}, {x}, {y}, {p}"));
        // Repeated ids make every query an error, so where nothing prevents them they are made rare.
        let is_free = self.table.starts_with("(id,") && self.rng.u32(0..20) > 0;
        let free = |id| {
            if is_free {
                format!("NOT EXISTS (SELECT 1 FROM s WHERE id = {id})")
            } else {
                "1".into()
            }
        };
        let fresh = if self.table.contains("INTEGER") {
            "NULL".into()
        } else {
            self.rng.u32(100..).to_string()
        };
        match self.rng.u32(0..15) {
            0..3 => format!("INSERT {conflict} {into} SELECT {id}, {values} WHERE {}", free(id)),
            3 => format!("INSERT {conflict} {into} VALUES ({fresh}, {values})"),
            4 => format!(
                "INSERT {into} VALUES ({fresh}, {values}) ON CONFLICT DO UPDATE SET p = excluded.p"
            ),
            5 | 6 => format!("UPDATE s SET p = {p} WHERE id = {id}"),
            7 => format!("UPDATE s SET x = {x}, y = {y}, open = {hour} WHERE id = {id}"),
            8 => {
                format!("UPDATE {conflict} s SET id = {other} WHERE id = {id} AND {}", free(other))
            }
            9 => format!("UPDATE {conflict} s SET u = {u} WHERE id = {id}"),
            10 => format!("UPDATE {conflict} s SET hour = {hour} WHERE u = {u}"),
            11 => format!("UPDATE {conflict} s SET p = {p}, u = u + 1 WHERE x < {x}"),
            12 => format!("DELETE FROM s WHERE x = {x} AND y < {y}"),
            13 => "DELETE FROM s WHERE id IN (SELECT id FROM s GROUP BY id HAVING count(*) > 1)"
                .into(),
            _ => format!("DELETE FROM s WHERE id = {id}"),
        }
    }

    fn migration(&mut self) -> String {
        let event = self.pick(&["INSERT", "UPDATE", "DELETE"]);
        let row = if event == "DELETE" { "OLD" } else { "NEW" };
        let (when, temp) = (self.pick(&["AFTER", "AFTER", "BEFORE"]), self.pick(&["", "TEMP"]));
        let steps = [
            "SELECT RAISE(IGNORE)",
            "SELECT RAISE(FAIL, 'no')",
            "UPDATE s SET p = 0.5 WHERE u = 7",
            "UPDATE s SET p = 0.25 WHERE x = 2",
            "DELETE FROM s WHERE x = 4 AND y > 6",
            COMPARE,
            COMPARE,
        ];
        let action =
            (0..self.rng.u32(1..4)).map(|_| self.pick(&steps)).collect::<Vec<_>>().join("; ");
        let (unique, ours) =
            (self.pick(&["(x, y)", "(u) WHERE open", "(u + 1)"]), self.pick(&["before", "after"]));
        match self.rng.u32(0..17) {
            0..3 | 14.. => format!("CREATE {temp} TRIGGER own_{event}_{when} {when} {event} ON s WHEN {row}.x % 2 BEGIN {action}; END"),
            3 => format!("DROP TRIGGER IF EXISTS own_{event}_{when}"),
            4 => format!("DELETE FROM s WHERE x < 9; CREATE UNIQUE INDEX IF NOT EXISTS extra ON s{unique}"),
            5 => "DROP INDEX IF EXISTS extra".into(),
            6 => format!("DROP TRIGGER IF EXISTS lnn_{}_{ours}_{event}", self.rng.u32(1..3)),
            7 => format!(
                "SAVEPOINT remake; CREATE TABLE new{}; INSERT OR IGNORE INTO new SELECT * FROM s WHERE x <> 3; DROP TABLE s;
                 ALTER TABLE new RENAME TO s; RELEASE remake",
                self.table
            ),
            8 => "SAVEPOINT swap; ALTER TABLE s RENAME x TO t; ALTER TABLE s RENAME y TO x; ALTER TABLE s RENAME t TO y; RELEASE swap".into(),
            9 => "VACUUM".into(),
            10 => self.create(),
            11..14 => "SELECT lnn_rebuild('s'), lnn_rebuild('hourly')".into(),
        }
    }

    fn step(&mut self) {
        let mut place = self.rng.usize(..4);
        // Most writes go to the connection that has the lock, since the others would only be refused.
        let is_writing = |db: &Db| {
            // SAFETY: the connection is open.
            unsafe {
                rusqlite::ffi::sqlite3_txn_state(db.handle(), c"main".as_ptr())
                    == rusqlite::ffi::SQLITE_TXN_WRITE
            }
        };
        let writer =
            self.connections.iter().position(is_writing).filter(|_| self.rng.u32(0..8) > 0);
        let sql = match self.rng.u32(0..1000) {
            0..300 => {
                return self.query(
                    writer
                        .filter(|&writer| writer < 3 && place.is_multiple_of(2))
                        .unwrap_or(place % 3),
                );
            }
            300..315 => {
                self.history.push(format!("{place}: reopen"));
                self.hidden[place] = None;
                self.connections[place] = Db::plain(":memory:");
                return self.connections[place] = self.connect(place);
            }
            315 => return self.ask_new_process(),
            316..319 => {
                let hidden = self.pick(&HIDDEN.each_ref());
                self.history.push(format!("{place}: hide {hidden:?}"));
                hooks::hide(&self.connections[place], hidden);
                return self.hidden[place] = Some(hidden);
            }
            319..330 => format!("PRAGMA {} = {}", self.pick(&PRAGMAS), self.rng.u32(0..2)),
            330..340 => return self.replicate(writer.unwrap_or(place), place),
            340..400 => {
                self.pick(&["COMMIT", "COMMIT", "ROLLBACK", "BEGIN; SELECT count(*) FROM s"]).into()
            }
            turn => {
                place = writer.unwrap_or(place);
                match turn {
                    400..530 => self
                        .pick(&[
                            "BEGIN",
                            "SAVEPOINT a",
                            "SAVEPOINT a",
                            "ROLLBACK TO a",
                            "RELEASE a",
                            "COMMIT",
                            "ROLLBACK",
                        ])
                        .into(),
                    530..555 => self.migration(),
                    _ => self.write(),
                }
            }
        };
        // SQLite itself would fill the index with NULLs, and so damage the database.
        if sql.contains("UNIQUE INDEX")
            && matches!(self.hidden[place], Some(Hidden::Column("s", _)))
        {
            return;
        }
        let db = &self.connections[place];
        let outcome = db.try_rows(&sql);
        if outcome.is_err() && sql.starts_with("SAVEPOINT ") && sql.contains(';') {
            db.run(if db.is_autocommit() { "" } else { "ROLLBACK" });
        }
        let code = outcome.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        assert_ne!(code, Some(ErrorCode::InternalMalfunction), "{sql}");
        assert!(
            !outcome.as_ref().is_err_and(|error| error.to_string() == "stale"),
            "{place}: {sql}"
        );
        self.history
            .push(format!("{place}: {sql} -> {:?}", outcome.map_err(|error| error.to_string())));
    }

    /// Records a write on one connection, and undoes it on another by the inverse changeset.
    fn replicate(&mut self, from: usize, to: usize) {
        let write = self.write();
        self.history.push(format!("{from}: {write}, undone by {to}"));
        let changes = hooks::record(&self.connections[from], |db| drop(db.try_rows(&write)));
        hooks::apply(&self.connections[to], &changes, true);
    }

    fn query(&mut self, place: usize) {
        let (x, y, hour) = (
            f64::from(self.rng.u32(0..24)) / 2.0,
            f64::from(self.rng.u32(0..24)) / 2.0,
            self.rng.u32(0..2),
        );
        let (db, id) = (&self.connections[place], self.id);
        let (name, point, arguments, sites) = match self.rng.bool() {
            true => (
                "s",
                vec![x, y],
                format!("{x}, {y}"),
                "0, p + 0.0, x, y FROM s WHERE p + x + y NOT NULL",
            ),
            false => (
                "hourly",
                vec![x],
                format!("{hour}, {x}"),
                "hour, p / 2.0, x FROM s WHERE p + x + hour NOT NULL AND open AND kind NOT NULL",
            ),
        };
        self.history.push(format!("{place}: query {name} at {arguments}"));
        let (partition, rest) = sites.split_once(',').unwrap();
        let chosen = if name == "s" { String::new() } else { format!("AND hour = {hour}") };
        // Asking first means that we, and not the oracle's SELECT, are the first to meet each change.
        let best = db.query_row(&format!("SELECT lnn('{name}', {arguments})"), [], |row| {
            row.get::<_, Option<AnyId>>(0)
        });
        if best
            .as_ref()
            .is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
        {
            return;
        }
        if let Some(Hidden::Column(table, column)) = self.hidden[place] {
            let needed = if name == "s" {
                [id, "x", "y", "p"].to_vec()
            } else {
                [id, "x", "p", "hour", "kind"].to_vec()
            };
            let is_refused =
                best.as_ref().is_err_and(|error| error.to_string().contains("authorizer hides"));
            assert!(is_refused || !(*table == "s" && needed.contains(column)), "{best:?}");
            if is_refused {
                return;
            }
        }
        let identities = db.rows(&format!(
            "SELECT quote({id}) || '/' || {partition} FROM (SELECT {id}, hour, {rest})"
        ));
        let identities: Vec<&str> = identities.split(' ').collect();
        if identities.iter().collect::<BTreeSet<_>>().len() < identities.len() {
            assert!(best.is_err_and(|error| error.to_string().contains("same id")));
            return self.refused += 1;
        }
        let oracle = db.sites(&format!("SELECT {id}, {rest} {chosen}")).unwrap();
        assert_eq!(best.unwrap(), oracle.lnn(&point));
        db.lists(
            &format!("lnn_nearest('{name}', {arguments})"),
            params![],
            &oracle.nearest(&point),
        );
        self.answered += 1;
    }

    /// A process that has only the cache and the log must agree with this one, which has been checked.
    fn ask_new_process(&mut self) {
        self.history.push("a new process".into());
        let listing = "SELECT * FROM lnn_nearest('s', 0, 0) UNION ALL SELECT * FROM lnn_nearest('hourly', 1, 0)";
        if let Ok(expected) = self.connect(0).try_rows(listing) {
            Worker::on(&self.folder.database()).gives(listing, &expected);
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("CREATE TABLE s{};\n{}", self.table, self.history.join("\n"));
        }
    }
}

#[test]
fn every_answer_matches_the_connections_own_select() {
    let number =
        |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let (steps, first_seed) = (number("LNN_STEPS", 12_000), number("LNN_SEED", 0));
    let (mut answered, mut refused) = (0, 0);
    for seed in (first_seed as u64..).take(steps / STEPS_PER_DATABASE) {
        println!("LNN_SEED={seed}");
        let mut model = Model::new(seed);
        (0..STEPS_PER_DATABASE).for_each(|_| model.step());
        model.connections.clear();
        model.folder.plain().gives("PRAGMA integrity_check", "ok");
        (answered, refused) = (answered + model.answered, refused + model.refused);
    }
    println!(
        "{steps} steps: {answered} answers checked, {refused} queries refused for a repeated id"
    );
    assert!(answered > steps / 6);
}

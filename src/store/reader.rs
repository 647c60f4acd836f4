//! Reading sites from the user's table: all of them, or those that the log names.

use std::collections::{HashMap, HashSet};

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::catalogue::Definition;
use super::expression::{self, enclose};
use super::names::quote;
use super::options::{Coordinates, Options};
use super::positions::Positions;
use super::statement::{OutOfMemory, Run, Statement};
use super::table::{Comparison, Table};
use super::value::{self, Collation, OwnedId, is_absent, number, show};
use super::{BadRow, Error, Result};
use crate::index::{self, Id, Sites, Space};

/// The bytes that stand for a partition's value. They are empty in a dataset without partitions.
pub type PartitionKey = Box<[u8]>;

/// The columns of a reader's statements. The position comes last, then the rowid.
const ID: usize = 0;
const PARTITION: usize = 1;
const PROBABILITY: usize = 2;
const POSITION: usize = 3;

/// A dataset's options, checked against its table.
pub struct Reader {
    pub table: Table,
    pub options: Options,
    pub positions: Positions,
    pub space: Space,
    pub id: Comparison,
    pub partition: Option<Comparison>,
    /// A SELECT of the rows, to which conditions can be added.
    select: String,
}

/// A site as a row gives it, its numbers not yet checked against their ranges.
pub struct Site<'a> {
    pub partition: &'a [u8],
    pub id: Id<'a>,
    pub position: &'a [f64],
    pub p: f64,
}

/// The whole table.
pub struct Scan {
    pub partitions: Vec<(PartitionKey, Sites)>,
    pub skipped: usize,
}

impl Reader {
    pub fn new(db: &Connection, definition: &Definition) -> Result<Self> {
        let Definition { schema, source, options, .. } = definition;
        let table = Table::find(db, schema, source)?;
        let table = table.ok_or_else(|| Error::usage(format!("there is no table '{source}'")))?;
        let id = table.comparison(db, &options.id)?;
        let partition =
            options.partition.as_ref().map(|column| table.comparison(db, column)).transpose()?;
        if partition.is_some_and(|partition| partition.collation == Collation::Custom) {
            return Err(Error::usage(
                "partition= needs a column with the collation BINARY, NOCASE or RTRIM",
            ));
        }
        expression::check(&table, "p", &options.p)?;
        let filter = options.filter.as_deref().unwrap_or("1");
        if options.filter.is_some() {
            expression::check(&table, "where", filter)?;
        }
        let or_null = |column: Option<&str>| column.map_or("NULL".to_owned(), quote);
        let mut columns =
            vec![quote(&options.id), or_null(options.partition.as_deref()), enclose(&options.p)];
        for column in options.coordinates.columns() {
            table.comparison(db, column)?;
            columns.push(quote(column));
        }
        columns.push(or_null(table.rowid));
        let rows = format!("FROM {} WHERE {}", table.sql(), enclose(filter));
        let select = format!("SELECT {} {rows}", columns.join(", "));
        let positions = Positions::find(db, &table, options, &rows)?;
        let space =
            Sites::new(positions.crs.kind().space(options.coordinates.dimensions()))?.space();
        Ok(Self { table, options: options.clone(), positions, space, id, partition, select })
    }

    /// Reads every site, telling `progress` the count now and then.
    pub fn scan(&self, db: &Connection, progress: &dyn Fn(usize)) -> Result<Scan> {
        let empty = Sites::new(self.space)?;
        let mut partitions: Vec<(PartitionKey, Sites)> = vec![];
        let mut places = HashMap::<PartitionKey, usize>::new();
        let (mut place, mut count) = (0, 0);
        let skipped = self.read(Statement::new(db, &self.select)?.run(&[]), |site| {
            let is_same = |(key, _): &(PartitionKey, _)| {
                site.partition.is_empty() || **key == *site.partition
            };
            if !partitions.get(place).is_some_and(is_same) {
                place = places.get(site.partition).copied().unwrap_or_else(|| {
                    places.insert(site.partition.into(), partitions.len());
                    partitions.push((site.partition.into(), empty.clone()));
                    partitions.len() - 1
                });
            }
            count += 1;
            if count % (1 << 16) == 0 {
                progress(count);
            }
            match count > i32::MAX as usize {
                true => Err(index::Error::TooManySites),
                false => partitions[place].1.push(site.id, site.position, site.p),
            }
        })?;
        Ok(Scan { partitions, skipped })
    }

    /// A statement for the rows that the log names from the entry `?1` to the entry `?2`.
    pub fn logged_rows(&self, db: &Connection) -> Result<Statement> {
        let (identity, logged) = match &self.options.partition {
            Some(partition) => (
                format!("({}, {})", quote(&self.options.id), quote(partition)),
                "+log.id, +log.part",
            ),
            None => (quote(&self.options.id), "+log.id"),
        };
        let entries =
            format!("{}.lnn_log AS log WHERE log.seq BETWEEN ?1 AND ?2", quote(&self.table.schema));
        Statement::new(
            db,
            &format!("{} AND {identity} IN (SELECT {logged} FROM {entries})", self.select),
        )
    }

    /// A statement for the rows with the `?1` greatest rowids.
    pub fn last_rows(&self, db: &Connection) -> Result<Statement> {
        let (rowid, table) = (self.rowid(), self.table.sql());
        let last = format!("SELECT {rowid} FROM {table} ORDER BY 1 DESC LIMIT ?1");
        Statement::new(db, &format!("{} AND {rowid} IN ({last})", self.select))
    }

    /// Whether the table has the greatest rowid that there is, after which new ones are random.
    pub fn has_greatest_rowid(&self, db: &Connection) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {} WHERE {} = ?1", self.table.sql(), self.rowid());
        Statement::new(db, &sql)?.run(&[i64::MAX]).step()
    }

    fn rowid(&self) -> String {
        quote(self.table.rowid.unwrap_or(&self.options.id))
    }

    /// The ids in the table that its collation takes as equal to `id`.
    pub fn spellings(&self, db: &Connection, id: &str) -> Result<Vec<OwnedId>> {
        let sql = format!(
            "SELECT {0} FROM {1} WHERE {0} = ?1",
            quote(&self.options.id),
            self.table.sql()
        );
        let mut statement = db.prepare(&sql)?;
        let ids =
            statement.query_map([id], |row| Ok(value::id(row.get_ref(0)?).map(OwnedId::from)))?;
        Ok(ids.filter_map(Result::transpose).collect::<Result<_, _>>()?)
    }

    /// The error for the first row whose id an earlier site has, if there is such a row.
    pub fn find_repeated_id(&self, db: &Connection) -> Result<()> {
        let mut seen = HashSet::new();
        self.read(Statement::new(db, &self.select)?.run(&[]), |site| {
            match seen.insert((PartitionKey::from(site.partition), OwnedId::from(site.id))) {
                true => Ok(()),
                false => Err(index::Error::DuplicateId(site.id.to_string())),
            }
        })?;
        Ok(())
    }

    /// Gives `take` the site in each of `rows`, and counts those that are skipped.
    #[inline]
    pub fn read(
        &self,
        mut rows: Run,
        mut take: impl FnMut(Site) -> Result<(), index::Error>,
    ) -> Result<usize> {
        let mut position = vec![0.0; self.space.dimensions()];
        let (mut partition, mut skipped) = (vec![], 0);
        while rows.step()? {
            let fault = match (
                self.numbers(&rows, &mut position, &mut partition)?,
                value::id(rows.get(ID)?),
            ) {
                (Ok(None), _) => {
                    skipped += 1;
                    continue;
                }
                (Err(fault), _) => fault,
                (_, None | Some(Id::Text(""))) => {
                    (ID, "expected an id, an integer or text".to_owned())
                }
                (Ok(Some(p)), Some(id)) => {
                    match take(Site { partition: &partition, id, position: &position, p }) {
                        Ok(()) => continue,
                        Err(error) => self.blame(error)?,
                    }
                }
            };
            return Err(self.bad_row(&rows, fault)?);
        }
        Ok(skipped)
    }

    /// Fills in the row's position and partition, and gives its probability unless it is skipped.
    #[inline]
    fn numbers(
        &self,
        row: &Run,
        position: &mut [f64],
        key: &mut Vec<u8>,
    ) -> Result<Result<Option<f64>, (usize, String)>, OutOfMemory> {
        if let Some(Comparison { collation, .. }) = self.partition {
            match row.get(PARTITION)? {
                // NA is a country, and a continent.
                ValueRef::Null | ValueRef::Text([]) => return Ok(Ok(None)),
                value => collation.key(value, key),
            }
        }
        let (mut is_skipped, mut fault) = (false, None);
        let mut read = |column: usize| {
            let value = row.get(column)?;
            Ok(number(value).unwrap_or_else(|| {
                is_skipped |= is_absent(value);
                fault.get_or_insert(column);
                f64::NAN
            }))
        };
        let truth = row.get(PROBABILITY)?.as_bytes().ok().and_then(value::parse_boolean);
        let p = truth.map_or_else(|| read(PROBABILITY), |truth| Ok(truth.into()))?;
        if let Coordinates::Geometry { .. } = self.options.coordinates {
            let point = match row.get(POSITION)? {
                value if is_skipped || is_absent(value) => return Ok(Ok(None)),
                value => self.positions.point(value.as_blob().unwrap_or_default()),
            };
            match point {
                Ok(Some(point)) => position.copy_from_slice(&point),
                Ok(None) => return Ok(Ok(None)),
                Err(error) => return Ok(Err((POSITION, error.to_string()))),
            }
        } else {
            for (column, coordinate) in (POSITION..).zip(&mut *position) {
                *coordinate = read(column)?;
            }
        }
        self.positions.crs.kind().to_index(position);
        Ok(match fault {
            None => Ok(Some(p)),
            Some(_) if is_skipped => Ok(None),
            Some(column) => Err((column, "expected a number".to_owned())),
        })
    }

    /// The column that the index has refused, and why.
    #[cold]
    fn blame(&self, error: index::Error) -> Result<(usize, String)> {
        let axis = |axis: usize| POSITION + axis.min(self.options.coordinates.columns().len() - 1);
        Ok(match error {
            index::Error::Probability(_) => (PROBABILITY, error.to_string()),
            index::Error::Coordinate { axis: at, .. } => (axis(at), error.to_string()),
            index::Error::Longitude(_) => (axis(0), error.to_string()),
            index::Error::Latitude(_) => (axis(1), error.to_string()),
            index::Error::DuplicateId(_) => {
                let within = if self.partition.is_some() { " of its partition" } else { "" };
                (ID, format!("an earlier site{within} has the same id, but ids must be unique"))
            }
            _ => return Err(error.into()),
        })
    }

    #[cold]
    fn bad_row(&self, row: &Run, (column, problem): (usize, String)) -> Result<Error> {
        let coordinates = self.options.coordinates.columns();
        let name = match column {
            ID => &self.options.id,
            PROBABILITY => {
                expression::as_column(&self.table, &self.options.p).unwrap_or(&self.options.p)
            }
            _ => &coordinates[column - POSITION],
        };
        let rowid = row.get(POSITION + coordinates.len())?.as_i64().ok();
        let id = Some(row.get(ID)?)
            .filter(|&id| column != ID && Some(id) != rowid.map(ValueRef::Integer));
        let (table, value) = (self.table.name.clone(), show(row.get(column)?));
        Ok(Error::Row(Box::new(BadRow {
            table,
            rowid,
            id: id.map(show),
            column: name.clone(),
            value,
            problem,
        })))
    }
}

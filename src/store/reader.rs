//! Which rows of the user's table are sites, and the statements that read them.

use std::rc::Rc;

use rusqlite::Connection;
use rusqlite::types::{Value, ValueRef};

use super::authorizer::check_readable;
use super::catalogue::Definition;
use super::expression::{Expressions, as_column};
use super::host;
use super::links::LinkReader;
use super::names::quote;
use super::options::{Coordinates, Options};
use super::positions::Positions;
use super::statement::{Run, Statement};
use super::table::{Comparison, Table};
use super::value::{self, Collation, is_absent, number, show};
use super::{BadRow, Error, OptionError, Result, Setting};
use crate::crs::Crs;
use crate::index::{self, Graph, Id, OwnedId, Sites, Space};

/// The bytes that stand for a partition's value.
pub type PartitionKey = Box<[u8]>;
/// The key of all the sites of a dataset without partitions.
pub const WHOLE: &[u8] = b"*";

/// The columns of a reader's statements. After the position come those of the expressions, and the rowid.
const ID: usize = 0;
pub(super) const PARTITION: usize = 1;
pub(super) const POSITION: usize = 2;

/// A dataset's options, checked against its table.
pub struct Reader {
    pub table: Table,
    pub options: Options,
    pub positions: Positions,
    pub links: Option<LinkReader>,
    pub space: Space,
    pub id: Comparison,
    pub partition: Option<Comparison>,
    pub expressions: Rc<Expressions>,
    /// The columns of a SELECT of the rows.
    columns: Vec<String>,
    /// Its FROM and WHERE, to which conditions can be added.
    rows: String,
}

/// A site as a row gives it, its numbers not yet checked against their ranges.
pub struct SiteRow<'a> {
    pub partition: &'a [u8],
    pub id: Id<'a>,
    pub position: &'a [f64],
    pub p: f64,
    /// Its further columns, if it comes from [`Reader::rows_with`], start at [`Reader::width`].
    pub row: &'a Run<'a>,
}

impl Reader {
    pub fn new(db: &Connection, definition: &Definition) -> Result<Self> {
        let Definition { schema, source, options, .. } = definition;
        let table = Table::find(db, schema, source)?;
        let table = table.ok_or_else(|| Error::usage(format!("there is no table '{source}'")))?;
        table.comparison(&options.id)?;
        Self::of(db, table, options, "p")
    }

    /// One for `table`, where the option `key` has given the number. Without an id, every row's is 0.
    pub(super) fn of(
        db: &Connection,
        table: Table,
        options: &Options,
        key: &'static str,
    ) -> Result<Self> {
        let named_id = Some(&*options.id).filter(|id| !id.is_empty());
        let id = named_id.map_or(Ok(Comparison::NUMBER), |id| table.comparison(id))?;
        let partition =
            options.partition.as_ref().map(|column| table.comparison(column)).transpose()?;
        if partition.is_some_and(|partition| partition.collation == Collation::Custom) {
            return Err(Error::usage(
                "a partition column needs the collation BINARY, NOCASE or RTRIM",
            ));
        }
        let expressions = Rc::new(Expressions::new(
            &table,
            Setting::new(key, &options.p),
            options.filter.as_ref().map(|filter| Setting::new("where", filter)),
        )?);
        let or_null = |column: Option<&str>| column.map_or("NULL".to_owned(), quote);
        let mut columns =
            vec![named_id.map_or("0".into(), quote), or_null(options.partition.as_deref())];
        for column in options.coordinates.columns() {
            table.comparison(column)?;
            columns.push(quote(column));
        }
        columns.extend(expressions.selected().into_iter().chain([or_null(table.rowid)]));
        let rows = format!("FROM {} WHERE {}", table.sql(), expressions.preselection());
        let mut positions = Positions::find(db, &table, options, &expressions)?;
        let links = options
            .travel
            .as_ref()
            .map(|travel| LinkReader::new(db, &table.schema, travel))
            .transpose()?;
        let mut space = positions.crs.kind().space(options.coordinates.dimensions());
        match (&options.coordinates, &links) {
            (Coordinates::Node(_), links) => {
                space = Space::Euclidean(1);
                positions.crs = options
                    .crs
                    .clone()
                    .or_else(|| links.as_ref()?.declared.clone())
                    .unwrap_or(Crs::NONE);
            }
            (_, Some(links)) => check_same_space(links, &positions.crs, space)?,
            (_, None) => drop(Sites::new(space)?),
        }
        let reader = Self {
            table,
            options: options.clone(),
            positions,
            links,
            space,
            id,
            partition,
            expressions,
            columns,
            rows,
        };
        reader.check_readable(db)?;
        Ok(reader)
    }

    /// The graph of the links as they are now, if the dataset has any.
    pub fn graph(&self, db: &Connection) -> Result<Option<Graph>> {
        let is_known = self.space.dimensions() == 2
            || self.options.crs.is_some()
            || self.positions.crs != Crs::NONE;
        self.links
            .as_ref()
            .map(|links| links.graph(db, is_known.then_some(&self.positions.crs)))
            .transpose()
    }

    /// Equal for two readers that make the same index of the same rows.
    pub fn meaning(&self) -> String {
        format!("{} {:?}", self.options.to_json(), self.positions.crs.kind())
    }

    /// Refuses `candidates` that are not measured as these sites are.
    pub fn check_alike(&self, candidates: &Self) -> Result<()> {
        let kind = |Self { options, space, .. }: &Self| {
            let travel = options.travel.as_ref().map(|own| (own.is_cost_table, own.direction));
            (options.node_columns().is_some(), *space, travel)
        };
        let (sites, own) = (&self.positions.crs, &candidates.positions.crs);
        if !kind(self).0 && !kind(candidates).0 && !own.is_measured_as(sites) {
            let name = &candidates.table.name;
            return Err(Error::usage(format!("{name} is refused: {}", other_system(own, sites))));
        }
        if kind(self) == kind(candidates) {
            Ok(())
        } else {
            Err(index::Error::OtherDistance.into())
        }
    }

    fn check_readable(&self, db: &Connection) -> Result<()> {
        let Options { id, partition, coordinates, .. } = &self.options;
        let id = Some(id).filter(|id| !id.is_empty());
        let needed = id.into_iter().chain(partition).chain(coordinates.columns());
        check_readable(
            db,
            &self.table.sql(),
            &needed.chain(&self.expressions.columns).collect::<Vec<_>>(),
        )
    }

    /// A statement for the rows that meet `condition`, with `further` columns.
    pub fn rows_with(
        &self,
        db: &Connection,
        further: &[String],
        condition: &str,
    ) -> Result<Statement> {
        // An authorizer may change its mind between one statement and the next.
        self.check_readable(db)?;
        let columns = [&self.columns, further].concat().join(", ");
        Statement::new(db, &format!("SELECT {columns} {} AND {condition}", self.rows))
    }

    /// The number of columns that every statement has.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn all_rows(&self, db: &Connection) -> Result<Statement> {
        self.rows_with(db, &[], "1")
    }

    /// A statement for the rows that the table `log` names from the entry `?1` to the entry `?2`.
    pub fn logged_rows(&self, db: &Connection, log: &str) -> Result<Statement> {
        let (identity, logged) = match &self.options.partition {
            Some(partition) => (
                format!("({}, {})", quote(&self.options.id), quote(partition)),
                "+log.id, +log.part",
            ),
            None => (quote(&self.options.id), "+log.id"),
        };
        let entries = format!("{log} AS log WHERE log.rowid BETWEEN ?1 AND ?2");
        self.rows_with(db, &[], &format!("{identity} IN (SELECT {logged} FROM {entries})"))
    }

    /// A statement for the rows with the `?1` greatest rowids.
    pub fn last_rows(&self, db: &Connection) -> Result<Statement> {
        let (rowid, table) = (self.rowid(), self.table.sql());
        self.rows_with(
            db,
            &[],
            &format!("{rowid} IN (SELECT {rowid} FROM {table} ORDER BY 1 DESC LIMIT ?1)"),
        )
    }

    /// Whether the table has the greatest rowid that there is, after which new ones are random.
    pub fn has_greatest_rowid(&self, db: &Connection) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {} WHERE {} = ?1", self.table.sql(), self.rowid());
        Statement::new(db, &sql)?.run(&[i64::MAX]).step()
    }

    fn rowid(&self) -> String {
        quote(self.table.rowid.unwrap_or(&self.options.id))
    }

    /// The ids in the table that its collation takes as equal to any of `wanted`.
    pub fn spellings(&self, db: &Connection, wanted: &[impl AsRef<str>]) -> Result<Vec<OwnedId>> {
        // Without an index each statement is a scan, so they are as long as SQLite lets them be.
        let (id, table, mut ids) = (quote(&self.options.id), self.table.sql(), vec![]);
        for wanted in wanted.chunks(host::most_parameters(db)) {
            let places = vec!["?"; wanted.len()].join(",");
            let sql = format!("SELECT {id} FROM {table} WHERE {id} IN ({places})");
            let mut statement = Statement::new(db, &sql)?;
            let mut rows = statement.run_with(wanted.iter().map(|id| Ok(id.as_ref().into())))?;
            while rows.step()? {
                ids.extend(value::id(rows.get(0)?).map(OwnedId::from));
            }
        }
        Ok(ids)
    }

    /// Gives `take` the site in each of `rows`, and counts those that are skipped. A site at a node
    /// has a position only if the `graph` is given.
    #[inline]
    pub fn read(
        &self,
        mut rows: Run,
        graph: Option<&Graph>,
        mut take: impl FnMut(SiteRow) -> Result<(), index::Error>,
    ) -> Result<usize> {
        let mut position = vec![0.0; self.space.dimensions()];
        let (mut partition, mut scratch, mut skipped) = (WHOLE.to_vec(), Value::Null, 0);
        let first_of_expressions = POSITION + self.options.coordinates.columns().len();
        while rows.step()? {
            let row = &rows;
            let mut read = || {
                // What is missing outranks what is wrong.
                let p = self.expressions.value(row, first_of_expressions, &mut scratch);
                match p {
                    Ok(None) => return Ok(0),
                    Ok(Some(p)) if is_absent(p) => return Ok(1),
                    _ => {}
                }
                if !self.place(row, graph, &mut partition, &mut position)? {
                    return Ok(1);
                }
                let value = p?.unwrap_or(ValueRef::Null);
                let p = value::probability(value)
                    .ok_or_else(|| self.bad_p(value, "expected a number"))?;
                let id = value::id(row.get(ID)?).filter(|id| *id != Id::Text(""));
                let id =
                    id.ok_or_else(|| self.bad(row, ID, "expected an id, an integer or text"))?;
                let site = SiteRow { partition: &partition, id, position: &position, p, row };
                take(site).map(|()| 0).map_err(|error| self.blame(row, value, error))
            };
            skipped += read().map_err(|error| self.locate(row, error))?;
        }
        Ok(skipped)
    }

    /// Fills in the row's partition and position, unless it lacks one.
    #[inline]
    fn place(
        &self,
        row: &Run,
        graph: Option<&Graph>,
        key: &mut Vec<u8>,
        position: &mut [f64],
    ) -> Result<bool> {
        if let Some(Comparison { collation, .. }) = self.partition {
            match row.get(PARTITION)? {
                // NA is a country, and a continent.
                ValueRef::Null | ValueRef::Text([]) => return Ok(false),
                value => collation.key(value, key),
            }
        }
        let mut fault = None;
        if let Coordinates::Geometry { .. } = self.options.coordinates {
            let point = match row.get(POSITION)? {
                value if is_absent(value) => None,
                value => self
                    .positions
                    .point(value.as_blob().unwrap_or_default())
                    .map_err(|error| self.bad(row, POSITION, error))?,
            };
            let Some(point) = point else { return Ok(false) };
            position.copy_from_slice(&point);
        } else if let Coordinates::Node(_) = self.options.coordinates {
            let node = match row.get(POSITION)? {
                ValueRef::Null | ValueRef::Text([]) => return Ok(false),
                value => value::node_id(value)
                    .ok_or_else(|| self.bad(row, POSITION, value::EXPECTED_NODE))?,
            };
            match graph.map_or(Ok(0.0), |graph| graph.site_at(node)) {
                Ok(number) => position[0] = number,
                Err(_) if is_absent(row.get(POSITION)?) => return Ok(false),
                Err(error) => return Err(self.bad(row, POSITION, error)),
            }
        } else {
            for (column, coordinate) in (POSITION..).zip(&mut *position) {
                let value = row.get(column)?;
                match number(value) {
                    Some(number) => *coordinate = number,
                    None if is_absent(value) => return Ok(false),
                    None => fault = fault.or(Some(column)),
                }
            }
        }
        self.positions.crs.kind().to_index(position);
        fault.map_or(Ok(true), |column| Err(self.bad(row, column, "expected a number")))
    }

    /// The column that the index has refused, and why.
    #[cold]
    fn blame(&self, row: &Run, p: ValueRef, error: index::Error) -> Error {
        let axis = |axis: usize| POSITION + axis.min(self.options.coordinates.columns().len() - 1);
        match error {
            index::Error::Probability(_) | index::Error::Parameter { .. } => self.bad_p(p, error),
            index::Error::Coordinate { axis: at, .. } => self.bad(row, axis(at), error),
            index::Error::Longitude(_) | index::Error::UnknownNode(_) => {
                self.bad(row, axis(0), error)
            }
            index::Error::Latitude(_) => self.bad(row, axis(1), error),
            index::Error::DuplicateId(_) => {
                let within = if self.partition.is_some() { " of its partition" } else { "" };
                self.bad(
                    row,
                    ID,
                    format!("an earlier site{within} has the same id, but ids must be unique"),
                )
            }
            _ => error.into(),
        }
    }

    #[cold]
    fn bad(&self, row: &Run, column: usize, problem: impl ToString) -> Error {
        let name = match column {
            ID => &self.options.id,
            _ => &self.options.coordinates.columns()[column - POSITION],
        };
        row.get(column).map_or_else(Error::from, |value| BadRow::of(name, show(value), problem))
    }

    #[cold]
    fn bad_p(&self, value: ValueRef, problem: impl ToString) -> Error {
        BadRow::of(
            as_column(&self.table, &self.options.p).unwrap_or(&self.options.p),
            show(value),
            problem,
        )
    }

    /// Says which row `error` is about.
    #[cold]
    fn locate(&self, row: &Run, mut error: Error) -> Error {
        if let (Error::Row(bad), Ok(id), Ok(rowid)) =
            (&mut error, row.get(ID), row.get(self.width() - 1))
        {
            (bad.table, bad.rowid) = (self.table.name.clone(), rowid.as_i64().ok());
            let is_named = !self.options.id.is_empty() && bad.column != self.options.id;
            bad.id = (is_named && id != rowid).then(|| show(id));
        }
        error
    }
}

/// Why something in the system `own` is refused.
pub(super) fn other_system(own: &Crs, sites: &Crs) -> String {
    format!(
        "it is in {}, and the sites are in {}; reproject one of them, as ogr2ogr -t_srs does",
        own.name(),
        sites.name()
    )
}

/// Links that declare no system are in that of the sites.
fn check_same_space(links: &LinkReader, crs: &Crs, space: Space) -> Result<()> {
    let reason = match &links.declared {
        _ if space.dimensions() != 2 => {
            format!("sites join it in 2 dimensions, but these have {}", space.dimensions())
        }
        Some(own) if !own.is_measured_as(crs) => other_system(own, crs),
        _ => return Ok(()),
    };
    Err(OptionError::Refused { setting: Setting::new("network", &links.options.table), reason }
        .into())
}

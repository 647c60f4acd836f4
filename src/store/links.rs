//! Reading a network's links, or a table of costs, into a graph.

use std::collections::HashMap;

use rusqlite::Connection;
use rusqlite::types::{Value, ValueRef};

use super::authorizer::check_readable;
use super::expression::{Expressions, as_column};
use super::geometry;
use super::host;
use super::names::quote;
use super::options::{Coordinates, NodeTable, TravelOptions};
use super::positions::layers_of;
use super::statement::{Run, Statement};
use super::table::Table;
use super::value::{self, is_absent, node_id, number, show};
use super::{BadRow, Error, OptionError, Result, Setting};
use crate::crs::{Crs, CrsKind, looks_like_degrees};
use crate::index::{self, Graph, Id, Link, Links, OwnedId};

/// The columns of the statement for links. Those of the two costs follow.
const ROWID: usize = 0;
const ENDS: [usize; 2] = [1, 2];
const GEOMETRY: usize = 3;
const ONEWAY: usize = 4;
const COST: usize = 5;

/// A dataset's options of travel, checked against their tables.
pub struct LinkReader {
    pub options: TravelOptions,
    table: Table,
    nodes: Option<Table>,
    cost: Expressions,
    reverse_cost: Expressions,
    /// The system that the lines or the nodes declare.
    pub declared: Option<Crs>,
}

impl LinkReader {
    pub fn new(db: &Connection, schema: &str, options: &TravelOptions) -> Result<Self> {
        let find = |name: &str| {
            Table::find(db, schema, name)?
                .ok_or_else(|| Error::usage(format!("there is no table '{name}'")))
        };
        let (table, nodes) = (
            find(&options.table)?,
            options.nodes.as_ref().map(|nodes| find(&nodes.table)).transpose()?,
        );
        let cost =
            |key, cost: &Option<String>| Setting::new(key, cost.as_deref().unwrap_or("NULL"));
        let key = if options.is_cost_table { "costs.cost" } else { "network.cost" };
        let filter = options.filter.as_ref().map(|filter| Setting::new("network.where", filter));
        let mut reader = Self {
            cost: Expressions::new(&table, cost(key, &options.cost), filter)?,
            reverse_cost: Expressions::new(
                &table,
                cost("network.reverse_cost", &options.reverse_cost),
                None,
            )?,
            options: options.clone(),
            declared: None,
            table,
            nodes,
        };
        reader.check_columns(db)?;
        reader.declared =
            match (&options.geometry, options.nodes.as_ref().zip(reader.nodes.as_ref())) {
                (Some(column), _) => declared(db, &reader.table, column)?,
                (
                    _,
                    Some((
                        NodeTable { coordinates: Coordinates::Geometry { column, .. }, .. },
                        nodes,
                    )),
                ) => declared(db, nodes, column)?,
                (_, Some((NodeTable { coordinates: Coordinates::Geographic(_), .. }, _))) => {
                    Some(Crs::WGS84)
                }
                _ => None,
            };
        Ok(reader)
    }

    /// The tables that it reads, each with a word for its triggers' names.
    pub fn tables(&self) -> impl Iterator<Item = (&'static str, &Table)> {
        [("links", &self.table)].into_iter().chain(self.nodes.iter().map(|nodes| ("nodes", nodes)))
    }

    fn check_columns(&self, db: &Connection) -> Result<()> {
        let TravelOptions { ends, geometry, oneway, nodes, .. } = &self.options;
        let own = ends.iter().flatten().chain(geometry).chain(oneway);
        let of_links =
            own.chain(&self.cost.columns).chain(&self.reverse_cost.columns).collect::<Vec<_>>();
        let of_nodes = nodes
            .iter()
            .flat_map(|nodes| nodes.coordinates.columns().iter().chain([&nodes.id]))
            .collect();
        for ((_, table), columns) in self.tables().zip([of_links, of_nodes]) {
            columns.iter().try_for_each(|column| table.comparison(column).map(drop))?;
            check_readable(db, &table.sql(), &columns)?;
        }
        Ok(())
    }

    /// Reads every link. `crs` is the system of the lines, if it is known.
    pub fn graph(&self, db: &Connection, crs: Option<&Crs>) -> Result<Graph> {
        self.check_columns(db)?;
        let (options, kind) = (&self.options, crs.map_or(CrsKind::Plane, Crs::kind));
        let mut links = match options.geometry.is_some() || options.nodes.is_some() {
            true => Links::with_lines(kind.space(2))?,
            false if options.is_cost_table => Links::cost_table(),
            false => Links::between_nodes(),
        };
        let [source, target] =
            options.ends.as_ref().map_or([None; 2], |ends| ends.each_ref().map(|end| Some(&**end)));
        let named = [
            self.table.rowid,
            source,
            target,
            options.geometry.as_deref(),
            options.oneway.as_deref(),
        ];
        let (mut columns, of_cost) =
            (named.map(|name| name.map_or("NULL".into(), quote)).to_vec(), self.cost.selected());
        let of_reverse = COST + of_cost.len();
        columns.extend(of_cost.into_iter().chain(self.reverse_cost.selected()));
        let sql = format!(
            "SELECT {} FROM {} WHERE {}",
            columns.join(", "),
            self.table.sql(),
            self.cost.preselection()
        );

        let (nodes, mut lines) = (self.node_positions(db)?, vec![]);
        each_row(db, &self.table, &sql, |row| {
            let Some((costs, is_reversed)) = self.costs(row, of_reverse)? else { return Ok(()) };
            let mut ends = options
                .ends
                .as_ref()
                .map(|names| Ok::<_, Error>([end(row, names, 0)?, end(row, names, 1)?]))
                .transpose()?;
            self.lines(row, ends, &nodes, &mut lines)?;
            if is_reversed {
                ends.iter_mut().for_each(|ends| ends.reverse());
                lines.iter_mut().for_each(|line| line.reverse());
            }
            lines.iter_mut().for_each(|line| kind.to_index(line.as_flattened_mut()));
            let length = |line: &Vec<[f64; 2]>| {
                line.windows(2)
                    .map(|pair| (pair[0][0] - pair[1][0]).hypot(pair[0][1] - pair[1][1]))
                    .sum::<f64>()
            };
            let whole: f64 = if lines.len() > 1 { lines.iter().map(length).sum() } else { 0.0 };
            lines.iter().try_for_each(|line| {
                let share = if whole > 0.0 { length(line) / whole } else { 1.0 };
                let [cost, reverse_cost] =
                    costs.map(|cost| cost.map(|cost| if cost < 0.0 { cost } else { cost * share }));
                links
                    .push(Link { ends, line, cost, reverse_cost })
                    .map_err(|error| self.blame(row, error))
            })
        })?;
        let graph = Graph::build(links, options.direction, &host::interruption(db))?;
        if graph.has_links_in_both_directions()
            && !options.is_cost_table
            && options.reverse_cost.is_none()
            && options.oneway.is_none()
        {
            let remedies = [
                Setting::new("network.reverse_cost", "-1"),
                Setting::new("network.reverse_cost", options.cost.as_deref().unwrap_or("length")),
            ];
            let problem = format!(
                "{} lists some links in both directions, and does not say whether the others are one-way or two-way",
                options.table
            );
            return Err(OptionError::Undecided {
                problem,
                remedies: remedies.map(|remedy| vec![remedy]).into(),
                columns: self.table.columns.clone(),
            }
            .into());
        }
        if crs.is_none() && options.cost.is_none() && looks_like_degrees(graph.lines().flatten()) {
            return Err(OptionError::LooksLikeDegrees { source: options.table.clone() }.into());
        }
        Ok(graph)
    }

    /// The costs there and back, `None` for the line's length, and whether there is from target to source;
    /// or nothing if the row is no link.
    fn costs(&self, row: &Run, of_reverse: usize) -> Result<Option<([Option<f64>; 2], bool)>> {
        const CLOSED: Option<f64> = Some(-1.0);
        let (mut scratch, options) = (Value::Null, &self.options);
        let read = |value: ValueRef, expression: &Option<String>| match (expression, number(value))
        {
            (None, _) => Ok(None),
            (Some(_), None) if is_absent(value) => Ok(CLOSED),
            (Some(_), Some(cost)) if cost <= index::MAX_COORDINATE || cost == f64::INFINITY => {
                Ok(Some(cost))
            }
            (Some(expression), _) => Err(BadRow::of(
                as_column(&self.table, expression).unwrap_or(expression),
                show(value),
                "expected a cost, a number up to 1e100",
            )),
        };
        let Some(cost) = self.cost.value(row, COST, &mut scratch)? else { return Ok(None) };
        let cost = read(cost, &options.cost)?;
        if options.reverse_cost.is_some() {
            let reverse = self.reverse_cost.value(row, of_reverse, &mut scratch)?;
            return Ok(Some((
                [cost, read(reverse.unwrap_or(ValueRef::Null), &options.reverse_cost)?],
                false,
            )));
        }
        let oneway = row.get(ONEWAY)?;
        let is = |words: &[&str]| {
            oneway
                .as_str()
                .is_ok_and(|text| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word)))
        };
        let costs = match number(oneway) {
            Some(0.0) => [cost; 2],
            Some(1.0 | -1.0) => [cost, CLOSED],
            None if is_absent(oneway) || is(&["no", "false", "reversible", "alternating"]) => {
                [cost; 2]
            }
            None if is(&["yes", "true"]) => [cost, CLOSED],
            _ => {
                let problem = "expected true, false, yes, no, 1, 0 or -1; for other codes, give the reverse cost as an expression";
                return Err(BadRow::of(
                    options.oneway.as_deref().unwrap_or_default(),
                    show(oneway),
                    problem,
                ));
            }
        };
        Ok(Some((costs, number(oneway) == Some(-1.0))))
    }

    /// Sets `lines` to the row's, of which a link with node ids has one. Without any space it is empty.
    fn lines(
        &self,
        row: &Run,
        ends: Option<[Id; 2]>,
        nodes: &HashMap<OwnedId, [f64; 2]>,
        lines: &mut Vec<Vec<[f64; 2]>>,
    ) -> Result<()> {
        let (value, column) = (row.get(GEOMETRY)?, self.options.geometry.as_deref());
        let bad = |problem: &dyn ToString| {
            BadRow::of(column.unwrap_or_default(), show(value), problem.to_string())
        };
        lines.clear();
        if !is_absent(value) {
            geometry::read_lines(value, lines).map_err(|error| bad(&error))?;
        }
        match (ends, &self.options.nodes, &self.options.ends) {
            (Some(ends), Some(table), Some(names)) if lines.is_empty() => {
                let position = |end: usize| {
                    let unknown = || {
                        BadRow::of(
                            &names[end],
                            ends[end].quoted(),
                            format!("{} has no position for that node", table.table),
                        )
                    };
                    nodes.get(&ends[end].into()).copied().ok_or_else(unknown)
                };
                lines.push(vec![position(0)?, position(1)?]);
            }
            (Some(_), ..) if column.is_none() => lines.push(vec![]),
            (Some(_), ..) if lines.is_empty() => {
                return Err(bad(&"expected a line, or a table of nodes to draw it from"));
            }
            (Some(_), ..) if lines.len() > 1 => *lines = vec![lines.concat()],
            _ => {}
        }
        Ok(())
    }

    #[cold]
    fn blame(&self, row: &Run, error: index::Error) -> Error {
        let column =
            self.options.geometry.as_ref().or(self.options.ends.as_ref().map(|ends| &ends[0]));
        match (error, row.get(if self.options.geometry.is_some() { GEOMETRY } else { ENDS[0] })) {
            (error @ index::Error::OutOfMemory, _) | (error, Err(_)) => error.into(),
            (error, Ok(value)) => BadRow::of(column.map_or("", String::as_str), show(value), error),
        }
    }

    fn node_positions(&self, db: &Connection) -> Result<HashMap<OwnedId, [f64; 2]>> {
        let mut positions = HashMap::new();
        let Some((NodeTable { id, coordinates, .. }, table)) =
            self.options.nodes.as_ref().zip(self.nodes.as_ref())
        else {
            return Ok(positions);
        };
        let names = coordinates.columns();
        let columns: Vec<String> = [id].into_iter().chain(names).map(|name| quote(name)).collect();
        let sql = format!(
            "SELECT {}, {} FROM {}",
            table.rowid.unwrap_or("NULL"),
            columns.join(", "),
            table.sql()
        );
        each_row(db, table, &sql, |row| {
            let (key, values) = (row.get(1)?, [row.get(2)?, row.get(3)?]);
            let bad = |axis: usize, problem: String| {
                BadRow::of(&names[axis], show(values[axis]), problem)
            };
            let coordinate = |axis: usize| {
                number(values[axis]).ok_or_else(|| bad(axis, "expected a number".into()))
            };
            let position = match coordinates {
                _ if values.iter().take(names.len()).any(|&value| is_absent(value)) => None,
                Coordinates::Geometry { .. } => {
                    geometry::parse(values[0].as_blob().unwrap_or_default())
                        .map_err(|error| bad(0, error.to_string()))?
                        .position
                }
                _ => Some([coordinate(0)?, coordinate(1)?]),
            };
            let Some((node, position)) = node_id(key).zip(position) else { return Ok(()) };
            positions.try_reserve(1).map_err(index::Error::from)?;
            match positions.insert(node.into(), position) {
                Some(other) if other != position => Err(BadRow::of(
                    id,
                    show(key),
                    "an earlier node has the same id and another position",
                )),
                _ => Ok(()),
            }
        })?;
        Ok(positions)
    }
}

fn end<'a>(row: &'a Run, names: &[String; 2], end: usize) -> Result<Id<'a>> {
    let value = row.get(ENDS[end])?;
    node_id(value).ok_or_else(|| BadRow::of(&names[end], show(value), value::EXPECTED_NODE))
}

/// Runs `sql`, which selects the rowid first, and says in which row `read` fails.
fn each_row(
    db: &Connection,
    table: &Table,
    sql: &str,
    mut read: impl FnMut(&Run) -> Result<()>,
) -> Result<()> {
    let mut statement = Statement::new(db, sql)?;
    let mut rows = statement.run(&[]);
    while rows.step()? {
        if let Err(mut error) = read(&rows) {
            if let Error::Row(bad) = &mut error {
                (bad.table, bad.rowid) = (table.name.clone(), rows.get(ROWID)?.as_i64().ok());
            }
            return Err(error);
        }
    }
    Ok(())
}

/// The system that the database lists for a geometry column, or else that of its first value.
fn declared(db: &Connection, table: &Table, column: &str) -> Result<Option<Crs>> {
    let listed = layers_of(db, table)?
        .find(|layer| layer.column.eq_ignore_ascii_case(column) && layer.srid != 0);
    let srid = match listed {
        Some(layer) => layer.srid,
        None => {
            let mut first = Statement::new(
                db,
                &format!("SELECT {0} FROM {1} WHERE {0} <> ''", quote(column), table.sql()),
            )?;
            let mut first = first.run(&[]);
            if first.step()? {
                geometry::read_lines(first.get(0)?, &mut vec![]).unwrap_or(0)
            } else {
                0
            }
        }
    };
    geometry::system(db, &table.schema, srid)
}

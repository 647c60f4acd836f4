//! Reading a table or view of weighted points, by the rules for sites.

use std::collections::HashMap;

use rusqlite::Connection;

use super::given::{self, ask};
use super::lookup::find_rows;
use super::names::find;
use super::options::{Coordinates, Options};
use super::reader::{PARTITION, POSITION, PartitionKey, Reader, WHOLE, other_system};
use super::request::Request;
use super::table::Table;
use super::value::{self, Collation, is_absent};
use super::{Error, Result};
use crate::crs::Crs;
use crate::index::support::memory;
use crate::index::{self, Demand, Graph};

/// The points of the table `name`, for the `sites` on `graph`, in a group for each value of `partition`
/// or of the column that the request names in its place. Each group has that value's binary key.
pub fn read(
    db: &Connection,
    (name, request): (&str, &Request),
    (sites, graph): (&Reader, Option<&Graph>),
    partition: Option<&str>,
) -> Result<Vec<(PartitionKey, Demand)>> {
    let reader = reader(db, find_rows(db, name)?, request, sites, partition)?;
    let graph = graph.filter(|_| sites.options.node_columns().is_some());
    let (mut groups, mut places) = (Vec::<(PartitionKey, Demand)>::new(), HashMap::new());
    let (mut key, mut place) = (WHOLE.to_vec(), 0);
    reader.read(reader.all_rows(db)?.run(&[]), None, |point| {
        let get = |column| point.row.get(column).map_err(|_| index::Error::OutOfMemory);
        if partition.is_some() {
            Collation::Binary.key(get(PARTITION)?, &mut key);
        }
        if groups.get(place).is_none_or(|(last, _)| partition.is_some() && **last != *key) {
            places.try_reserve(1)?;
            place = *places.entry(PartitionKey::from(&*key)).or_insert(groups.len());
            if place == groups.len() {
                memory::push(&mut groups, (key[..].into(), Demand::new()))?;
            }
        }
        let demand = &mut groups[place].1;
        let Some(graph) = graph else {
            return sites.space.check(point.position).and(demand.push(point.position, point.p));
        };
        let value = get(POSITION)?;
        match value::node_id(value).map(|node| graph.point_at(node).map(|_| node)) {
            Some(Err(_)) if is_absent(value) => Ok(()),
            node => node.into_iter().try_for_each(|node| demand.push_node(node?, point.p)),
        }
    })?;
    Ok(groups)
}

fn reader(
    db: &Connection,
    table: Table,
    request: &Request,
    sites: &Reader,
    partition: Option<&str>,
) -> Result<Reader> {
    let (columns, name) = (&table.columns, table.name.clone());
    let mut options = match (sites.options.node_columns(), request.get("node")) {
        (Some(usual), None) if !request.gives_position() => {
            let found = usual.iter().find_map(|name| find(columns, name));
            let lacks = || ask("found no column for a point's node", &[&["node"]], columns);
            let coordinates = Coordinates::Node(found.ok_or_else(lacks)?.clone());
            Options {
                coordinates: coordinates.clone(),
                ..request.rows(db, &table, Ok(coordinates))?
            }
        }
        (Some(_), None) => return Err(Error::usage("the points must be nodes, as the sites are")),
        (None, Some(_)) => return Err(Error::usage("node= needs sites with node= or costs=")),
        _ => request.rows(db, &table, named(request, columns, &sites.options))?,
    };
    let weight = request.get("weight").or(find(columns, "weight").map(String::as_str));
    options.p = given::expression(columns, weight.unwrap_or("1"));
    options.partition = match (partition, options.partition) {
        (None, Some(_)) => return Err(Error::usage("partition= needs a dataset with partitions")),
        (Some(own), None) => Some(find(columns, own).cloned().ok_or_else(|| {
            ask(
                &format!("found no column {own} for a point's partition"),
                &[&["partition"]],
                columns,
            )
        })?),
        (_, given) => given,
    };
    let mut reader = Reader::of(db, table, &options, "weight")?;
    let (own, wanted) = (&reader.positions.crs, &sites.positions.crs);
    if reader.space.dimensions() != sites.space.dimensions() {
        let [expected, found] = [sites, &reader].map(|reader| reader.space.dimensions());
        let error = index::Error::CoordinateCount { expected, found };
        return Err(Error::usage(format!("{name} does not fit the sites: {error}")));
    }
    if sites.options.node_columns().is_some() {
        reader.positions.crs = Crs::NONE;
    } else if *own == Crs::NONE && options.crs.is_none() && *wanted != Crs::NONE {
        // Points that declare no system are in that of the sites.
        if !wanted.is_geographic() {
            reader.positions.refuse_degrees(db)?;
        }
        reader.positions.crs = wanted.clone();
    } else if !own.is_measured_as(wanted) {
        return Err(Error::usage(format!("{name} is refused: {}", other_system(own, wanted))));
    }
    Ok(reader)
}

/// The columns that the request names, else those named as the sites' are, else those with usual names.
fn named(request: &Request, columns: &[String], sites: &Options) -> Result<Coordinates> {
    let same = |names: &[String]| names.iter().all(|name| find(columns, name).is_some());
    match &sites.coordinates {
        own @ (Coordinates::Euclidean(_) | Coordinates::Geographic(_))
            if !request.gives_position() && request.get("crs").is_none() && same(own.columns()) =>
        {
            Ok(Coordinates::Euclidean(own.columns().into()))
        }
        _ => request.coordinates(columns),
    }
}

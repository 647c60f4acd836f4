//! The options of travel cost as a user gives them, and the defaults for those left out.

use rusqlite::Connection;

use super::defaults;
use super::given::{self, Given, ask, column};
use super::lookup::find_table;
use super::names::{find, quote_if_needed};
use super::options::{Coordinates, NodeTable, TravelOptions};
use super::positions::{layers_of, point_layer};
use super::table::Table;
use super::{Error, OptionError, Result, Setting};
use crate::index::Direction;

pub const NETWORK_ENDS: [[&str; 2]; 3] = [["source", "target"], ["from", "to"], ["u", "v"]];
pub const TABLE_ENDS: [[&str; 2]; 4] =
    [["origin", "site"], ["from_id", "to_id"], ["origin", "to_id"], ["from_id", "site"]];
const GEOMETRY: [&str; 4] = ["geometry", "geom", "the_geom", "wkt"];
pub const NODE_ID: [&str; 3] = ["id", "osmid", "node_id"];

/// How a dataset over `sites` measures travel, if `given` asks for that.
pub fn resolve(db: &Connection, given: &Given, sites: &Table) -> Result<Option<TravelOptions>> {
    let has = |key: &str| given.contains_key(key);
    let kind = ["network", "costs"].into_iter().find(|kind| has(kind));
    for &key in given.keys() {
        let needs = key
            .split_once('.')
            .map(|(kind, _)| kind)
            .or(["node", "direction"].contains(&key).then_some("network"));
        if let Some(needs) = needs.filter(|&needs| Some(needs) != kind) {
            return Err(OptionError::Unaccompanied { keys: [key, needs] }.into());
        }
    }
    match kind {
        Some(_) if has("network") && has("costs") => {
            Err(OptionError::Conflict { keys: ["network", "costs"], what: "the distance" }.into())
        }
        Some("network") => network(db, given, sites).map(Some),
        Some(_) => cost_table(given, beside(db, sites, "costs", &given["costs"])?).map(Some),
        None => Ok(None),
    }
}

fn network(db: &Connection, given: &Given, sites: &Table) -> Result<TravelOptions> {
    let table = beside(db, sites, "network", &given["network"])?;
    let columns = &table.columns;
    let named = |key| given.get(key).map(|name| column(columns, key, name)).transpose();
    let first_of = |names: &[&str]| names.iter().find_map(|name| find(columns, name)).cloned();
    let nodes = given
        .get("network.nodes")
        .map(|name| node_table(db, beside(db, sites, "network.nodes", name)?))
        .transpose()?;
    let listed = layers_of(db, &table)?.find_map(|layer| find(columns, &layer.column).cloned());
    let geometry = named("network.geometry")?.or(listed).or_else(|| first_of(&GEOMETRY));
    let ends = ends(given, columns, ["network.source", "network.target"], &NETWORK_ENDS)?;
    let has_lines = geometry.is_some() || nodes.is_some();
    if ends.is_none() && (geometry.is_none() || nodes.is_some() || given.contains_key("node")) {
        return Err(ask(
            "found no columns for the nodes of a link",
            &[&["network.source", "network.target"]],
            columns,
        ));
    }
    if !has_lines && !given.contains_key("node") {
        let remedies: [&[_]; 3] = [&["network.geometry"], &["network.nodes"], &["node"]];
        return Err(ask(
            "the links have no lines, so no position can join them",
            &remedies,
            columns,
        ));
    }

    let cost = expression(given, columns, "network.cost")
        .or_else(|| first_of(&["cost", "length"]).map(|name| quote_if_needed(&name)));
    if cost.is_none() && !has_lines {
        return Err(ask("found no column named cost or length", &[&["network.cost"]], columns));
    }
    // pgRouting's `reverse_cost` is in the units of `cost`, and its `reverse_cost_s` in those of `cost_s`.
    let partner =
        given.get("network.cost").map_or("reverse_cost".into(), |cost| format!("reverse_{cost}"));
    let reverse_cost = expression(given, columns, "network.reverse_cost")
        .or_else(|| first_of(&[&partner]).map(|name| quote_if_needed(&name)));
    if reverse_cost.is_none() && first_of(&["reverse_cost"]).is_some() {
        return Err(ask(
            "the column reverse_cost may be in other units than the cost",
            &[&["network.reverse_cost"]],
            columns,
        ));
    }
    let direction = match given.get("direction").map(|name| name.to_ascii_lowercase()).as_deref() {
        None | Some("to_site") => Direction::ToSite,
        Some("from_site") => Direction::FromSite,
        Some(other) => {
            let reason = "expected to_site or from_site".into();
            return Err(
                OptionError::Refused { setting: Setting::new("direction", other), reason }.into()
            );
        }
    };
    Ok(TravelOptions {
        is_cost_table: false,
        oneway: first_of(&["oneway"]).filter(|_| reverse_cost.is_none()),
        filter: expression(given, columns, "network.where"),
        table: table.name.clone(),
        ends,
        geometry,
        nodes,
        cost,
        reverse_cost,
        direction,
    })
}

fn cost_table(given: &Given, table: Table) -> Result<TravelOptions> {
    let (columns, keys) = (&table.columns, ["costs.origin", "costs.site"]);
    let ends = ends(given, columns, keys, &TABLE_ENDS)?;
    let ends =
        ends.ok_or_else(|| ask("found no columns for the origin and the site", &[&keys], columns))?;
    let cost = expression(given, columns, "costs.cost").or_else(|| find(columns, "cost").cloned());
    let cost =
        cost.ok_or_else(|| ask("found no column named cost", &[&["costs.cost"]], columns))?;
    Ok(TravelOptions {
        table: table.name,
        is_cost_table: true,
        ends: Some(ends),
        cost: Some(cost),
        ..TravelOptions::default()
    })
}

fn node_table(db: &Connection, table: Table) -> Result<NodeTable> {
    let refuse = |reason: &str| -> Error {
        let reason = format!("{reason}. Its columns are {}", table.columns.join(", "));
        OptionError::Refused { setting: Setting::new("network.nodes", &table.name), reason }.into()
    };
    let id = NODE_ID.iter().find_map(|name| find(&table.columns, name)).cloned();
    let id = id.ok_or_else(|| refuse("it has no column named id, osmid or node_id"))?;
    let pair = |keys: [&str; 2]| {
        let [first, second] = keys.map(|key| {
            defaults::candidates(&table.columns, key).names.first().map(|&name| name.to_owned())
        });
        Some([first?, second?])
    };
    let named = pair(["lon", "lat"])
        .map(Coordinates::Geographic)
        .or_else(|| Some(Coordinates::Euclidean(pair(["x", "y"])?.into())));
    let layer = point_layer(db, &table, named.is_some())?
        .map(|column| Coordinates::Geometry { column, srid: None });
    let coordinates = layer.or(named).ok_or_else(|| {
        refuse("it is no layer of points, and has neither lon and lat nor x and y")
    })?;
    Ok(NodeTable { table: table.name.clone(), id, coordinates })
}

/// A trigger reaches only the tables of its own database.
fn beside(db: &Connection, sites: &Table, key: &'static str, name: &str) -> Result<Table> {
    let table = Table::find(db, &sites.schema, name)?.map_or_else(|| find_table(db, name), Ok)?;
    match table.schema.eq_ignore_ascii_case(&sites.schema) {
        true => Ok(table),
        false => {
            let reason = format!("it must be in the same database as {}", sites.name);
            Err(OptionError::Refused { setting: Setting::new(key, name), reason }.into())
        }
    }
}

/// The two columns that `keys` name, or else the first pair of `defaults` that completes them.
fn ends(
    given: &Given,
    columns: &[String],
    keys: [&'static str; 2],
    defaults: &[[&str; 2]],
) -> Result<Option<[String; 2]>> {
    let [source, target] =
        keys.map(|key| given.get(key).map(|name| column(columns, key, name)).transpose());
    let named = [source?, target?];
    let complete = |default: &[&str; 2]| {
        let [source, target] =
            [0, 1].map(|end| named[end].as_ref().or_else(|| find(columns, default[end])).cloned());
        Some([source?, target?])
    };
    match defaults.iter().find_map(complete) {
        None if named != [None, None] => {
            Err(ask("found only one end of a link", &[&keys], columns))
        }
        ends => Ok(ends),
    }
}

fn expression(given: &Given, columns: &[String], key: &str) -> Option<String> {
    given.get(key).map(|term| given::expression(columns, term))
}

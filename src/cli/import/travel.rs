//! The files that `--network`, `--network-nodes` and `--costs` name. They become tables beside the
//! sites', which the dataset's options then name.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use rusqlite::Connection;

use super::flags::LinkFlags;
use super::links::LinkFile;
use crate::cli::flags::DatasetOptions;
use crate::cli::input::{Mode, Opened, ReadRequest, same};
use crate::cli::report::{self, Progress, Usage};
use crate::crs::Crs;
use crate::store::names::find;
use crate::store::request::{self, Given};
use crate::store::{self, reader::Reader, travel_request};

const NODES: &str = "network.nodes";

/// The columns in which costs are looked for, as an expression that mentions them.
pub const USUAL_COSTS: &str = "cost, reverse_cost, length";

#[derive(Default)]
pub struct TravelFiles(Vec<TravelFile>);

struct TravelFile {
    key: &'static str,
    table: String,
    file: LinkFile,
}

impl TravelFiles {
    /// Reads what the options name, unless it is one of the database's `tables`. Those are read too
    /// where the sites are being copied out of it, and then `database` is its path.
    pub fn read(
        options: &DatasetOptions,
        flags: &LinkFlags,
        tables: &[String],
        database: Option<&Path>,
    ) -> Result<Self> {
        let (given, mut files, mut has_osm) = (options.travel.given(), Vec::new(), false);
        for key in ["network", "costs", NODES] {
            let Some(named) = given.get(key) else { continue };
            let mut request = request(key, &given, flags);
            let path = match (find(tables, named), database) {
                (Some(_), None) => continue,
                (Some(table), Some(database)) => {
                    request.layer = Some(table.clone());
                    database
                }
                _ if tables.is_empty() || named == "-" || Path::new(named).exists() => {
                    Path::new(named)
                }
                _ => return Err(report::unknown("file or table", named, tables)),
            };
            let opened = Opened::new(path)?;
            has_osm |= opened.is_osm;
            let table = request.layer.clone().unwrap_or_else(|| opened.stem());
            let progress = Progress::of_bytes(&opened.progress, "reading");
            let input = opened.read(&request)?;
            drop(progress);
            let file = LinkFile::read(input, key == "network", flags.decimal_comma)?;
            files.push(TravelFile { key, table, file });
        }
        check_mode(flags.mode, has_osm)?;
        Ok(Self(files))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes the tables in the system of the table `sites`, and gives the options that name them.
    pub fn write(
        &mut self,
        connection: &Connection,
        sites: &str,
        mut options: Given,
    ) -> Result<request::Request> {
        let (mut crs, mut taken) =
            (self.system(connection, sites, &options)?, vec![sites.to_owned()]);
        for TravelFile { key, table, file } in &mut self.0 {
            while find(&taken, table).is_some() {
                *table = format!("{table}_{}", key.trim_start_matches("network."));
            }
            ensure!(
                !connection.table_exists(Some("main"), table.as_str())?,
                "table {table} exists; give {} to use it, or renew it with lnn import --replace",
                report::as_flag(&store::Setting::new(key, table.as_str()))
            );
            if *key == NODES {
                crs = file.write_nodes(connection, table, crs.as_ref())?;
                // Sites at nodes declare no system, and nor does a table of x and y.
                if let Some(crs) = crs.as_ref().filter(|_| options.contains_key("node")) {
                    options.entry("crs").or_insert_with(|| crs.shortest());
                }
            } else {
                let costs = ["network.cost", "network.reverse_cost", "network.where", "costs.cost"];
                let mut operands: Vec<String> =
                    costs.iter().filter_map(|key| options.get(key).cloned()).collect();
                operands.extend(options.get("network.cost").map(|cost| format!("reverse_{cost}")));
                operands.push(USUAL_COSTS.into());
                file.write(connection, table, operands, crs.as_ref(), false)?;
            }
            options.insert(key, table.clone());
            taken.push(table.clone());
        }
        Ok(request::Request::new(options)?)
    }

    /// The system in which lines and nodes must be, if any is known.
    fn system(&self, connection: &Connection, sites: &str, options: &Given) -> Result<Option<Crs>> {
        if self.is_empty() || options.contains_key("costs") {
            return Ok(None);
        }
        if options.contains_key("node") {
            let given = options.get("crs").and_then(|crs| crs.parse().ok());
            return Ok(given.or_else(|| self.0[0].file.crs().cloned()));
        }
        let mut own = options.clone();
        own.retain(|key, _| {
            !key.starts_with("network") && !key.starts_with("costs") && *key != "direction"
        });
        let definition = request::Request::new(own)?.define(connection, sites)?;
        Ok(Some(Reader::new(connection, &definition)?.positions.crs))
    }

    /// An error about a row of one of the tables, as one about its file.
    pub fn locate(&self, error: &store::Error) -> Option<anyhow::Error> {
        let store::Error::Row(bad) = error else { return None };
        self.0.iter().find(|own| same(&own.table, &bad.table))?.file.locate(bad)
    }
}

/// How to read the file that the option `key` names.
fn request(key: &str, given: &Given, flags: &LinkFlags) -> ReadRequest {
    let common = ReadRequest { crs: flags.network_crs.clone(), ..flags.request() };
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
    if key == NODES {
        let coordinates: Vec<_> = store::defaults::coordinate_names().map(str::to_owned).collect();
        let wanted = [owned(&travel_request::NODE_ID), coordinates.clone()].concat();
        return ReadRequest {
            wanted,
            coordinates,
            usual_layers: &["nodes"],
            layer: None,
            columns: vec![],
            ..common
        };
    }
    let (usual, keys) = match key {
        "costs" => (travel_request::TABLE_ENDS.as_flattened(), ["costs.origin", "costs.site"]),
        _ => (travel_request::NETWORK_ENDS.as_flattened(), ["network.source", "network.target"]),
    };
    let mut wanted = owned(usual);
    wanted.extend(keys.iter().filter_map(|key| given.get(key).cloned()));
    ReadRequest {
        wanted,
        geometry: given.get("network.geometry").cloned(),
        usual_layers: &["edges", "links", "streets"],
        mode: (key == "network").then(|| flags.mode.unwrap_or_default()),
        ..common
    }
}

/// A table's costs are what they are, so a mode that no file can take would be ignored.
pub fn check_mode(mode: Option<Mode>, has_osm: bool) -> Result<()> {
    if mode.is_some() && !has_osm {
        bail!(Usage(
            "--mode needs an OpenStreetMap PBF file; other links have their own costs".into()
        ));
    }
    Ok(())
}

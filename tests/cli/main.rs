//! The `lnn` command, driven as a process.

#[path = "../common/oracle.rs"]
mod oracle;
#[path = "../common/real.rs"]
mod real;

mod cells;
mod coordinates;
mod delimited;
mod destinations;
mod formats;
mod import;
mod json;
mod manage;
mod networks;
mod osm;
mod output;
mod parquet;
mod pbf;
mod planning;
mod plot;
mod points;
mod positions;
mod query;
mod real_data;
mod real_log;
mod samples;
mod shapefiles;
mod shell;
mod values;
mod workbooks;

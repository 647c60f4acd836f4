//! The `lnn` command, driven as a process.

#[path = "../common/oracle.rs"]
mod oracle;
#[path = "../common/real.rs"]
mod real;

mod cells;
mod formats;
mod import;
mod manage;
mod output;
mod plot;
mod points;
mod query;
mod real_data;
mod shell;
mod delimited;
mod json;
mod parquet;
mod positions;
mod samples;
mod shapefiles;
mod values;
mod workbooks;

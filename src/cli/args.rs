//! The commands and their flags. The doc comments here are the text of `--help`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};
use clap_complete::Shell;
use encoding_rs::Encoding;

use super::output::Format;
use crate::dataset::parse_number;

/// Find the most likely nearest neighbour among sites that are each present with a probability
#[derive(Parser)]
#[command(
    name = "lnn",
    version,
    after_help = "\
Examples:
  lnn query stations.csv --at -73.99,40.73 -k 3
  lnn import city.db stations.xlsx --p uptime --percent
  lnn query city.db --points homes.csv > answers.csv
  lnn plot city.db -o map.png"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Copy a site file into a table of a database, and index it
    #[command(after_help = "\
Examples:
  lnn import city.db stations.csv
  lnn import city.db today.xlsx --table stations --replace
  lnn import fires.db fires.csv.gz --p confidence --percent")]
    Import(Import),
    /// Index a table that a database already has
    #[command(after_help = "\
Examples:
  lnn create city.db stations
  lnn create city.db chargers --name by_plug --p 'uptime / 100.0' --partition plug
  lnn create docks.gpkg docks --geometry geom --p availability")]
    Create(Create),
    /// Find the most likely nearest sites of one point, or of a file of points
    #[command(after_help = "\
Examples:
  lnn query stations.csv --at -73.99,40.73 -k 3
  lnn query city.db --name by_plug --in CCS --at 2.35,48.85 --radius 2000
  lnn query city.db --points homes.csv > answers.csv")]
    Query(Query),
    /// Run SQL with the lnn functions loaded
    #[command(after_help = "\
Example:
  lnn sql stations.csv \"SELECT lnn_coverage('stations', 300, -73.99, 40.73)\"")]
    Sql(Sql),
    /// Write the most likely Voronoi diagram: GeoJSON, or intervals in one dimension
    #[command(after_help = "\
Examples:
  lnn cells stations.csv -o cells.geojson
  lnn cells city.db --bbox 4.88,52.36,4.92,52.38 --format table")]
    Cells(Cells),
    /// Draw the diagram, or a heat map of coverage
    #[command(after_help = "\
Examples:
  lnn plot stations.csv -o map.png
  lnn plot city.db --coverage 400 -o coverage.svg")]
    Plot(Plot),
    /// Build the index of each dataset and store it in the cache
    Rebuild {
        /// The database
        db: PathBuf,
        /// The datasets [default: all]
        names: Vec<String>,
    },
    /// Describe each dataset and its cache
    Info {
        /// The database
        db: PathBuf,
        #[command(flatten)]
        output: Printing,
    },
    /// Compare each dataset's table, triggers and cache; fail if they differ
    Check {
        /// The database
        db: PathBuf,
        #[command(flatten)]
        output: Printing,
    },
    /// Remove a dataset's triggers and cache, and keep its table
    Drop {
        /// The database
        db: PathBuf,
        /// The dataset
        name: String,
    },
    /// Print a script that completes this command in a shell
    #[command(after_help = "\
Example:
  lnn completions bash > ~/.local/share/bash-completion/completions/lnn")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Args)]
pub struct Import {
    /// The database, which is created if need be
    pub db: PathBuf,
    /// CSV or TSV (gzipped or not), xlsx, GeoJSON or GeoPackage; - is standard input
    pub file: PathBuf,
    /// The table to write [default: the file's stem]
    #[arg(long)]
    pub table: Option<String>,
    /// Add the rows to the table if it exists
    #[arg(long, conflicts_with = "replace")]
    pub append: bool,
    /// Replace the table if it exists
    #[arg(long)]
    pub replace: bool,
    /// The dataset's name [default: the table's]
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub sites: SiteFile,
}

#[derive(Args)]
pub struct Create {
    /// The database, which may be a GeoPackage or SpatiaLite file
    pub db: PathBuf,
    /// The table of sites
    pub table: String,
    /// The dataset's name [default: the table's]
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub options: DatasetOptions,
}

#[derive(Args)]
#[command(group = ArgGroup::new("place").args(["at", "points"]).required(true))]
pub struct Query {
    /// The point's coordinates, longitude first
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true, value_parser = numbers)]
    pub at: Option<Numbers>,
    /// A file of points, whose other columns are carried through; - is standard input
    #[arg(long, value_name = "FILE")]
    pub points: Option<PathBuf>,
    /// The coordinate columns of --points, longitude first [default: found by name]
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "at")]
    pub points_coords: Vec<String>,
    /// The sheet or layer of --points
    #[arg(long, value_name = "NAME", alias = "points-sheet", conflicts_with = "at")]
    pub points_layer: Option<String>,
    /// How many sites to give for each point, most likely first
    #[arg(short, default_value_t = 1)]
    pub k: usize,
    /// Only sites within this distance, in metres for longitude and latitude
    #[arg(long, value_parser = distance, allow_negative_numbers = true)]
    pub radius: Option<f64>,
    #[command(flatten)]
    pub output: Printing,
    #[command(flatten)]
    pub dataset: Selection,
}

#[derive(Args)]
pub struct Sql {
    #[command(flatten)]
    pub output: Printing,
    #[command(flatten)]
    pub source: Source,
    /// One or more statements
    #[arg(value_name = "SQL")]
    pub statements: String,
}

#[derive(Args)]
pub struct Cells {
    /// The file to write [default: standard output]
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub output: Printing,
    #[command(flatten)]
    pub diagram: Diagram,
}

#[derive(Args)]
pub struct Plot {
    /// The picture to write, ending in .png or .svg
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub file: PathBuf,
    /// Draw the chance that a site within this distance is present
    #[arg(long, value_name = "RADIUS", value_parser = distance, allow_negative_numbers = true)]
    pub coverage: Option<f64>,
    /// The heading [default: the dataset's name and what is shown]
    #[arg(long)]
    pub title: Option<String>,
    #[command(flatten)]
    pub diagram: Diagram,
}

#[derive(Args)]
pub struct Diagram {
    /// The part to take; LO,HI in one dimension [default: around the sites]
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true, value_parser = numbers)]
    pub bbox: Option<Numbers>,
    #[command(flatten)]
    pub dataset: Selection,
}

#[derive(Args)]
pub struct Printing {
    /// How to print [default: a table on a terminal, CSV otherwise]
    #[arg(long)]
    pub format: Option<Format>,
}

impl Printing {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(if io::stdout().is_terminal() { Format::Table } else { Format::Csv })
    }
}

/// One set of sites: a dataset, or one partition of it.
#[derive(Args)]
pub struct Selection {
    /// The partition, in a partitioned dataset
    #[arg(long = "in", value_name = "PARTITION", id = "within", allow_negative_numbers = true)]
    pub partition: Option<String>,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Args)]
pub struct Source {
    /// A database, or a site file to read into memory; - is standard input
    #[arg(value_name = "SOURCE")]
    pub path: PathBuf,
    /// The dataset, where a database has several
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub sites: SiteFile,
}

/// How a file is read as sites.
#[derive(Args)]
pub struct SiteFile {
    #[command(flatten)]
    pub options: DatasetOptions,
    /// The probabilities are percentages
    #[arg(long, help_heading = "Reading files")]
    pub percent: bool,
    /// The sheet of a workbook, or the layer or table of a database
    #[arg(long, value_name = "NAME", visible_alias = "sheet", help_heading = "Reading files")]
    pub layer: Option<String>,
    /// The encoding, such as windows-1252 [default: detected]
    #[arg(long, value_parser = encoding, help_heading = "Reading files")]
    pub encoding: Option<&'static Encoding>,
    /// The character between fields, or "tab" [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = "Reading files")]
    pub delimiter: Option<u8>,
    /// 1,234 is a little more than one [default: detected]
    #[arg(long, help_heading = "Reading files")]
    pub decimal_comma: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Dataset options")]
pub struct DatasetOptions {
    /// The longitude [default: lon, lng, long or longitude]
    #[arg(long, value_name = "COLUMN")]
    pub lon: Option<String>,
    /// The latitude [default: lat or latitude]
    #[arg(long, value_name = "COLUMN")]
    pub lat: Option<String>,
    /// The first Euclidean coordinate [default: x]
    #[arg(long, value_name = "COLUMN")]
    pub x: Option<String>,
    /// The second [default: y]
    #[arg(long, value_name = "COLUMN")]
    pub y: Option<String>,
    /// The third [default: z]
    #[arg(long, value_name = "COLUMN")]
    pub z: Option<String>,
    /// Up to 16 Euclidean coordinates
    #[arg(long, value_name = "A,B,C,D")]
    pub coords: Option<String>,
    /// A GeoPackage, SpatiaLite or WKB point column
    #[arg(long, value_name = "COLUMN")]
    pub geometry: Option<String>,
    /// The probability: a column, constant or expression [default: p, prob or probability]
    #[arg(long, value_name = "SQL")]
    pub p: Option<String>,
    /// Only the rows that meet this condition are sites
    #[arg(long = "where", value_name = "SQL")]
    pub filter: Option<String>,
    /// The sites' ids [default: the primary key or id, else the row's number]
    #[arg(long, value_name = "COLUMN")]
    pub id: Option<String>,
    /// A column whose values divide the sites into independent sets
    #[arg(long, value_name = "COLUMN")]
    pub partition: Option<String>,
    /// What is precomputed [default: auto]
    #[arg(long, value_parser = ["auto", "lvd", "pareto"], ignore_case = true)]
    pub index: Option<String>,
}

impl DatasetOptions {
    /// The flags that were given, as the options of `lnn_create`.
    pub fn given(&self) -> Vec<String> {
        let all = [
            ("lon", &self.lon),
            ("lat", &self.lat),
            ("x", &self.x),
            ("y", &self.y),
            ("z", &self.z),
            ("coords", &self.coords),
            ("geometry", &self.geometry),
            ("p", &self.p),
            ("where", &self.filter),
            ("id", &self.id),
            ("partition", &self.partition),
            ("index", &self.index),
        ];
        all.iter().filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?))).collect()
    }

    /// The coordinate columns that were named.
    pub fn coordinates(&self) -> Vec<String> {
        let single = [&self.lon, &self.lat, &self.x, &self.y, &self.z].into_iter().flatten();
        let listed = self.coords.iter().flat_map(|list| list.split(','));
        single.map(String::as_str).chain(listed).map(|name| name.trim().to_owned()).collect()
    }
}

/// Numbers in one argument, between commas.
#[derive(Clone)]
pub struct Numbers(pub Vec<f64>);

fn number(text: &str) -> Result<f64, String> {
    let number = parse_number(text.trim()).filter(|number| number.is_finite());
    number.ok_or_else(|| format!("{text:?} is not a number"))
}

fn numbers(text: &str) -> Result<Numbers, String> {
    text.split(',').map(number).collect::<Result<_, _>>().map(Numbers)
}

fn distance(text: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|&distance| distance >= 0.0).ok_or("it cannot be negative".into())
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected a name such as utf-8, utf-16le, windows-1252 or shift_jis")
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, or \"tab\""),
    }
}

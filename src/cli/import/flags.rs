//! The flags that say how a file is read. Each file of a command has its own set.

use clap::Args;
use encoding_rs::Encoding;

use crate::cli::flags::DatasetOptions;
use crate::cli::input::{Mode, Pair, ReadRequest};
use crate::crs::Crs;

/// Declares the flags for one file, each starting with `$prefix`, after the struct's own fields.
macro_rules! file_flags {
    ($name:ident, $prefix:literal, $heading:literal, { $($own:tt)* }) => {
        #[derive(Args, Clone)]
        pub struct $name {
            $($own)*
            /// The sheet of a workbook, the layer or table of a database, or the file in a zip
            #[arg(id = concat!($prefix, "layer"), long = concat!($prefix, "layer"))]
            #[arg(value_name = "NAME", help_heading = $heading)]
            #[arg(visible_alias = concat!($prefix, "sheet"))]
            pub layer: Option<String>,
            /// The names of the columns, in a file without a header
            #[arg(id = concat!($prefix, "columns"), long = concat!($prefix, "columns"))]
            #[arg(value_name = "A,B,C", help_heading = $heading)]
            #[arg(value_delimiter = ',')]
            columns: Vec<String>,
            /// The order of two coordinates in one column [default: by its name or its ranges]
            #[arg(id = concat!($prefix, "pair"), long = concat!($prefix, "pair"))]
            #[arg(value_name = "ORDER", help_heading = $heading)]
            pair: Option<Pair>,
            /// The encoding, such as windows-1252 [default: detected]
            #[arg(id = concat!($prefix, "encoding"), long = concat!($prefix, "encoding"))]
            #[arg(value_name = "NAME", help_heading = $heading)]
            #[arg(value_parser = encoding)]
            encoding: Option<&'static Encoding>,
            /// The character between fields, or "tab" [default: detected]
            #[arg(id = concat!($prefix, "delimiter"), long = concat!($prefix, "delimiter"))]
            #[arg(value_name = "CHAR", help_heading = $heading)]
            #[arg(value_parser = delimiter)]
            delimiter: Option<u8>,
            /// 1,234 is a little more than one [default: detected]
            #[arg(id = concat!($prefix, "decimal-comma"), long = concat!($prefix, "decimal-comma"))]
            #[arg(help_heading = $heading)]
            pub decimal_comma: bool,
        }

        impl $name {
            pub(super) fn request(&self) -> ReadRequest {
                ReadRequest {
                    prefix: $prefix,
                    layer: self.layer.clone(),
                    columns: self.columns.iter().map(|name| name.trim().to_owned()).collect(),
                    pair: self.pair,
                    encoding: self.encoding,
                    delimiter: self.delimiter,
                    ..ReadRequest::default()
                }
            }
        }
    };
}

file_flags!(SiteFlags, "", "Reading the sites", {
    #[command(flatten)]
    pub options: DatasetOptions,
    /// The probabilities are percentages
    #[arg(long, help_heading = "Reading the sites")]
    pub percent: bool,
    #[command(flatten)]
    pub links: LinkFlags,
});

file_flags!(LinkFlags, "network-", "Reading a network or costs", {
    /// How the streets of an OpenStreetMap file are travelled [default: walk]
    #[arg(long, help_heading = "Reading a network or costs")]
    pub mode: Option<Mode>,
    /// The coordinate system [default: as declared, else that of the sites]
    #[arg(long, value_name = "CODE", help_heading = "Reading a network or costs")]
    pub(super) network_crs: Option<Crs>,
});

/// Declares the flags for a file of points.
macro_rules! point_flags {
    ($name:ident, $prefix:literal, $heading:literal) => {
        file_flags!($name, $prefix, $heading, {
            /// The coordinate columns, longitude first [default: found by name]
            #[arg(id = concat!($prefix, "coords"), long = concat!($prefix, "coords"))]
            #[arg(value_name = "A,B", value_delimiter = ',', help_heading = $heading)]
            coords: Vec<String>,
            /// The column of nodes or origins, where the sites take those [default: found by name]
            #[arg(id = concat!($prefix, "node"), long = concat!($prefix, "node"))]
            #[arg(value_name = "COLUMN", help_heading = $heading)]
            node: Option<String>,
            /// The column that holds the whole position [default: found by name]
            #[arg(id = concat!($prefix, "geometry"), long = concat!($prefix, "geometry"))]
            #[arg(value_name = "COLUMN", help_heading = $heading)]
            #[arg(conflicts_with = concat!($prefix, "coords"))]
            geometry: Option<String>,
            /// The coordinate system [default: as declared, else that of the sites]
            #[arg(id = concat!($prefix, "crs"), long = concat!($prefix, "crs"))]
            #[arg(value_name = "CODE", help_heading = $heading)]
            crs: Option<Crs>,
        });

        impl $name {
            pub fn options(&self) -> PointOptions {
                let (geometry, crs) = (self.geometry.clone(), self.crs.clone());
                PointOptions {
                    request: ReadRequest { geometry, crs, ..self.request() },
                    coords: self.coords.clone(),
                    node: self.node.clone(),
                    decimal_comma: self.decimal_comma,
                }
            }
        }
    };
}

point_flags!(PointFlags, "points-", "Reading the points");
point_flags!(CandidateFlags, "candidates-", "Reading a file of candidates");

/// What either set of flags says.
pub struct PointOptions {
    pub(super) request: ReadRequest,
    pub(super) coords: Vec<String>,
    pub(super) node: Option<String>,
    pub(super) decimal_comma: bool,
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

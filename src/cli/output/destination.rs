//! Where a command's rows go, and in which format.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use super::file::Target;
use super::layout::Format;
use crate::cli::report::Usage;

#[derive(Args)]
pub struct OutputFlags {
    /// The file to write, ending in .csv, .json, .geojson or .gpkg [default: standard output]
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
    /// How to write [default: by the file's extension; else a table on a terminal, or CSV]
    #[arg(long)]
    format: Option<Format>,
}

pub struct Destination {
    /// `None` is standard output.
    pub target: Option<Target>,
    /// What the flags ask for, if they do.
    pub asked: Option<Format>,
}

impl OutputFlags {
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// Checks the flags, before the command opens `inputs`.
    pub fn destination(&self, inputs: &[&Path]) -> Result<Destination> {
        let target = self.file().map(|path| Target::new(path, inputs)).transpose()?;
        let file = target.as_ref().filter(|target| !target.is_device());
        let named = file.and_then(|file| Format::from_str(&file.extension(), false).ok());
        let asked = match (self.format, named, file) {
            (Some(Format::Json | Format::Geojson), Some(Format::Geojson), _)
            | (Some(Format::Geojson), Some(Format::Json), _) => Some(Format::Geojson),
            (Some(given), Some(named), _) if given != named => {
                bail!(Usage("--format and the extension of -o disagree; keep one".into()))
            }
            (None, None, Some(file)) => bail!(Usage(format!(
                "expected -o to end in .csv, .json, .geojson or .gpkg, found {}",
                file.name.display()
            ))),
            (Some(Format::Gpkg), _, None) => {
                bail!(Usage("a GeoPackage needs a file: give -o".into()))
            }
            (given, named, _) => given.or(named),
        };
        Ok(Destination { target, asked })
    }
}

impl Destination {
    pub fn format(&self) -> Format {
        self.asked.unwrap_or(if self.is_terminal() { Format::Table } else { Format::Csv })
    }

    /// Rows that are mainly shapes are GeoJSON by default, and for JSON.
    pub fn format_for_shapes(&self) -> Format {
        self.asked.filter(|&format| format != Format::Json).unwrap_or(Format::Geojson)
    }

    pub fn is_file(&self) -> bool {
        self.target.as_ref().is_some_and(|target| !target.is_device())
    }

    pub fn is_terminal(&self) -> bool {
        self.target.is_none() && io::stdout().is_terminal()
    }
}

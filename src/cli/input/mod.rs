//! Files of sites or points, as people save them. Every format, told by its content, becomes one
//! thing: an [`Input`], which is named columns over rows of cells.

mod bytes;
mod delimited;
mod geojson;
mod header;
mod reader;
mod rows;
mod sqlite;
mod xlsx;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

use self::bytes::{BLOCK, Bytes, peek};
pub use self::header::{mentions, same};
pub use self::reader::{Input, Request};
pub use self::rows::{Cell, Rows};

/// A file, or standard input, whose first bytes have been seen.
pub struct Opened {
    path: PathBuf,
    /// Nothing for a SQLite database, which only SQLite may hold open.
    bytes: Option<Bytes>,
    /// Counts the bytes read. It is hidden until a command shows it.
    pub progress: ProgressBar,
}

impl Opened {
    /// Opens a path, where `-` is standard input.
    pub fn new(path: &Path) -> Result<Self> {
        let open = || -> io::Result<Self> {
            let progress = ProgressBar::hidden();
            let bytes: Bytes = if path == Path::new("-") {
                Box::new(io::stdin())
            } else {
                let file = File::open(path)?;
                if file.metadata()?.is_file() {
                    progress.set_length(file.metadata()?.len());
                }
                Box::new(file)
            };
            let (start, bytes) = peek(Box::new(progress.wrap_read(bytes)), BLOCK)?;
            let is_database = start.starts_with(DATABASE) && progress.length().is_some();
            Ok(Self { path: path.to_owned(), bytes: (!is_database).then_some(bytes), progress })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn is_database(&self) -> bool {
        self.bytes.is_none()
    }

    /// The file's name without its extensions.
    pub fn stem(&self) -> String {
        let gzipped = self.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
        let path = if gzipped { self.path.with_extension("") } else { self.path.clone() };
        match path.file_stem() {
            Some(stem) if stem != "-" => stem.to_string_lossy().into_owned(),
            _ => "stdin".to_owned(),
        }
    }

    /// Reads as far as the header.
    pub fn read(self, request: &Request) -> Result<Input> {
        let is_stdin = self.path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { self.path.display().to_string() };
        let mut input = match self.bytes {
            Some(bytes) => read_bytes(bytes, request),
            None => sqlite::read(&self.path, request),
        }
        .context(name.clone())?;
        header::distinguish(&mut input.columns, &request.wanted).context(name.clone())?;
        (input.name, input.progress) = (name, self.progress);
        Ok(input)
    }
}

const DATABASE: &[u8] = b"SQLite format 3\0";

fn read_bytes(bytes: Bytes, request: &Request) -> Result<Input> {
    let (mut start, mut bytes) = peek(bytes, BLOCK)?;
    if start.starts_with(b"\x1f\x8b") {
        (start, bytes) = peek(Box::new(MultiGzDecoder::new(bytes)), BLOCK)?;
    }
    ensure!(!start.starts_with(DATABASE), "a database must be a plain file, not piped or gzipped");
    ensure!(
        !start.starts_with(b"\xd0\xcf\x11\xe0"),
        "it is an xls workbook or has a password; save it as xlsx or CSV"
    );
    if start.starts_with(b"PK\x03\x04") {
        let mut workbook = Vec::new();
        bytes.read_to_end(&mut workbook)?;
        return xlsx::read(workbook, request);
    }
    let (start, text) = peek(bytes::decode(bytes, request.encoding)?, BLOCK)?;
    if start.trim_ascii_start().starts_with(b"{") {
        return geojson::read(text);
    }
    delimited::read(text, &start, request)
}

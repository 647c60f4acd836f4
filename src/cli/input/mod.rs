//! Files of sites or points, as people save them. Every format, told by its content, becomes one
//! thing: an [`Input`], which is named columns over rows of cells.

mod archive;
mod bytes;
pub mod degrees;
mod delimited;
pub mod geometry;
mod header;
mod json;
mod limit;
mod lines;
mod osm;
mod parquet;
mod position;
mod reader;
mod request;
mod rows;
mod shapefile;
mod sqlite;
mod unread;
mod xlsx;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

use self::archive::Archive;
use self::bytes::{BLOCK, ByteStream, peek};
pub use self::header::{mentions, same};
use self::limit::Limit;
pub use self::osm::Mode;
use self::reader::Contents;
pub use self::reader::Input;
pub use self::request::{Pair, ReadRequest};
pub use self::rows::{FileCell, Rows};
use self::shapefile::PartFile;

const DATABASE: &[u8] = b"SQLite format 3\0";

/// A file, or standard input, whose first bytes have been seen.
pub struct Opened {
    pub path: PathBuf,
    /// Nothing for a SQLite database, which only SQLite may hold open.
    bytes: Option<ByteStream>,
    /// Whether it is an OpenStreetMap PBF file.
    pub is_osm: bool,
    /// Counts the bytes read. It is hidden until a command shows it.
    pub progress: ProgressBar,
}

impl Opened {
    /// Opens a path, where `-` is standard input.
    pub fn new(path: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            unread::refuse_folder(path)?;
            let progress = ProgressBar::hidden();
            let bytes: ByteStream = if path == Path::new("-") {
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
            let (bytes, is_osm) = ((!is_database).then_some(bytes), osm::is_pbf(&start));
            Ok(Self { path: path.to_owned(), bytes, is_osm, progress })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn is_database(&self) -> bool {
        self.bytes.is_none()
    }

    /// The file's name without its extensions.
    pub fn stem(&self) -> String {
        let has =
            |ending| self.path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
        let is_double = has("gz")
            || has("pbf") && self.path.with_extension("").extension() == Some("osm".as_ref());
        let path = if is_double { self.path.with_extension("") } else { self.path.clone() };
        match path.file_stem() {
            Some(stem) if stem != "-" => stem.to_string_lossy().into_owned(),
            _ => "stdin".to_owned(),
        }
    }

    /// Reads as far as the header.
    pub fn read(self, request: &ReadRequest) -> Result<Input> {
        let is_stdin = self.path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { self.path.display().to_string() };
        let limit = Limit(self.progress.clone());
        let contents = match self.bytes {
            Some(bytes) => read_file(&self.path, bytes, &limit, request),
            None => sqlite::read(&self.path, &limit, request),
        };
        contents
            .and_then(|contents| Input::new(name.clone(), contents, limit, request))
            .context(name)
    }
}

/// A shapefile and Parquet are read where they lie, if they can be.
fn read_file(
    path: &Path,
    bytes: ByteStream,
    limit: &Limit,
    request: &ReadRequest,
) -> Result<Contents> {
    let (start, bytes) = peek(bytes, BLOCK)?;
    if let Some(mode) = request.mode.filter(|_| osm::is_pbf(&start) && limit.0.length().is_some()) {
        return osm::read(path, mode, limit);
    }
    match limit.0.length() {
        Some(_) if start.starts_with(shapefile::START) => {
            shapefile::read(|ending| beside(path, ending, limit), limit, request)
        }
        Some(_) if parquet::is_parquet(&start) => parquet::read(File::open(path)?, limit, request),
        _ => read_bytes(bytes, limit, request, false),
    }
}

/// The file that differs from `path` only in its extension, in either letter case.
fn beside(path: &Path, ending: &str, limit: &Limit) -> Result<Option<Box<dyn PartFile>>> {
    let paths = [ending, &ending.to_uppercase()].map(|ending| path.with_extension(ending));
    let Some(found) = paths.iter().find(|path| path.is_file()) else { return Ok(None) };
    let file = File::open(found).with_context(|| format!("cannot read {}", found.display()))?;
    if found != path {
        limit.0.inc_length(file.metadata()?.len());
    }
    Ok(Some(Box::new(file)))
}

fn read_bytes(
    bytes: ByteStream,
    limit: &Limit,
    request: &ReadRequest,
    is_member: bool,
) -> Result<Contents> {
    let (mut start, mut bytes) = peek(bytes, BLOCK)?;
    if start.starts_with(b"\x1f\x8b") {
        (start, bytes) = peek(Box::new(MultiGzDecoder::new(bytes)), BLOCK)?;
    }
    unread::refuse_by_start(&start)?;
    if start.starts_with(b"PK\x03\x04") {
        return read_zip(limit.read_to_end(bytes)?, limit, request, is_member);
    }
    if parquet::is_parquet(&start) {
        return parquet::read(::bytes::Bytes::from(limit.read_to_end(bytes)?), limit, request);
    }
    let (start, text) = peek(bytes::decode(bytes, request)?, BLOCK)?;
    unread::refuse_markup(&String::from_utf8_lossy(&start))?;
    if json::is_json(&start) {
        return json::read(limit.read_to_end(text)?, limit, request);
    }
    delimited::read(text, request)
}

fn read_zip(
    zip: Vec<u8>,
    limit: &Limit,
    request: &ReadRequest,
    is_member: bool,
) -> Result<Contents> {
    let mut archive = Archive::new(&zip, limit)?;
    unread::refuse_archive(&archive.members)?;
    if archive.is_workbook() {
        archive.check_size()?;
        return xlsx::read(zip, limit, request);
    }
    ensure!(!is_member, "it is an archive within an archive; unpack it first");
    let name = archive.choose(request)?;
    let contents = match name.rsplit_once('.').filter(|(_, ending)| same(ending, "shp")) {
        Some((stem, _)) => shapefile::read(
            |ending| Ok(archive.open(&format!("{stem}.{ending}"))?.map(|part| Box::new(part) as _)),
            limit,
            request,
        ),
        None => {
            let member = archive.open(&name)?.context("it is empty")?;
            read_bytes(
                Box::new(member),
                limit,
                &ReadRequest { layer: None, ..request.clone() },
                true,
            )
        }
    };
    contents.context(name)
}

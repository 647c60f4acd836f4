//! What a format's reader gives, and the rows that commands take from it.

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::geometry;
use super::header::{self, GEOMETRY_NAMES, same};
use super::limit::Limit;
use super::position::PositionColumn;
use super::request::ReadRequest;
use super::rows::{CELL_BYTES, FileCell, MAX_COLUMNS, Rows};
use crate::cli::report::{Progress, count, note, unknown};
use crate::crs::Crs;

const CHUNK_ROWS: usize = 1 << 15;
const CHUNK_BYTES: usize = 1 << 22;
/// How many rows show what a column of positions holds.
const JUDGED_ROWS: usize = 1000;

/// Adds a few more of a file's rows, unless they are blank, and says whether there may be more.
pub type Stream = Box<dyn FnMut(&mut Rows) -> Result<bool> + Send>;

/// A file as its format has it.
pub struct Contents {
    /// What messages call a row: a line, row or feature.
    pub unit: &'static str,
    pub columns: Vec<String>,
    pub rows: Rows,
    /// The rest, if `rows` are not all.
    pub stream: Option<Stream>,
    /// The column that the format calls its geometry.
    pub geometry: Option<usize>,
    /// The system of that geometry, or of the columns in `position`.
    pub crs: Option<Crs>,
    /// The two columns that the format calls its coordinates.
    pub position: Option<[String; 2]>,
    /// The column that the format calls its primary key.
    pub key: Option<String>,
    pub short_rows: ShortRows,
}

/// What to make of a row with fewer cells than there are columns.
#[derive(PartialEq)]
pub enum ShortRows {
    /// The format places each cell, so the last ones are simply empty.
    Usual,
    /// They are read so if they have every wanted column.
    Counted,
    Refused,
}

impl Contents {
    pub fn new(columns: Vec<String>, rows: Rows, unit: &'static str) -> Self {
        let (stream, geometry, crs, position, key) = Default::default();
        Self {
            unit,
            columns,
            rows,
            stream,
            geometry,
            crs,
            position,
            key,
            short_rows: ShortRows::Usual,
        }
    }

    fn fill(&mut self, limit: &Limit, enough: impl Fn(&Rows) -> bool) -> Result<()> {
        while let Some(stream) = self.stream.as_mut().filter(|_| !enough(&self.rows)) {
            if !stream(&mut self.rows)? {
                self.stream = None;
            }
            limit.check(self.rows.bytes())?;
        }
        Ok(())
    }

    /// The column that was named, or the format's own, or else one with a usual name.
    fn find_geometry(&self, request: &ReadRequest) -> Result<Option<usize>> {
        let find = |name: &str| self.columns.iter().position(|column| same(column, name));
        if let Some(name) = &request.geometry {
            return find(name).map(Some).ok_or_else(|| unknown("column", name, &self.columns));
        }
        let has_coordinates = request.coordinates.iter().any(|name| find(name).is_some());
        let usual = GEOMETRY_NAMES.iter().find_map(|name| find(name)).filter(|_| !has_coordinates);
        Ok(self.geometry.or(usual.filter(|_| self.position.is_none())))
    }
}

/// The columns of a file, and its rows still to be taken.
pub struct Input {
    /// What messages call the file.
    pub name: String,
    pub columns: Vec<String>,
    /// The columns of the geometry's coordinates.
    pub position: Option<[String; 2]>,
    /// The system that a flag or else the file gives for its geometry.
    pub crs: Option<Crs>,
    contents: Contents,
    geometry: Option<PositionColumn>,
    limit: Limit,
    /// The fewest cells that a row may have.
    least_width: usize,
    short_rows: usize,
}

impl Input {
    pub fn new(
        name: String,
        mut contents: Contents,
        limit: Limit,
        request: &ReadRequest,
    ) -> Result<Self> {
        contents.fill(&limit, |rows| rows.len() >= JUDGED_ROWS || rows.bytes() >= CHUNK_BYTES)?;
        let (mut columns, found) = (contents.columns.clone(), contents.find_geometry(request)?);
        let declared = contents.crs.clone().filter(|_| found == contents.geometry);
        let mut crs = request.crs.clone().or(declared);
        let mut geometry = None;
        if let Some(column) = found {
            let name = &contents.columns[column];
            let position = PositionColumn::new(&contents.rows, column, name, crs, request)
                .with_context(|| format!("column {name}"))?;
            if !position.is_kept {
                columns.remove(column);
            }
            (crs, geometry) = (position.crs.clone(), Some(position));
        }
        header::distinguish(&mut columns, &request.wanted)?;

        let mut position = contents.position.clone();
        if let Some(geometry) = &geometry {
            let mut names = if geometry.is_geographic() { ["lon", "lat"] } else { ["x", "y"] }
                .map(str::to_owned);
            while names.iter().any(|name| columns.iter().any(|column| same(column, name))) {
                names = names.map(|name| format!("geometry_{name}"));
            }
            columns.extend(names.clone());
            position = Some(names);
        }
        ensure!(columns.len() <= MAX_COLUMNS, "it is over the limit of {MAX_COLUMNS} columns");
        let is_wanted = |name: &String| request.wanted.iter().any(|wanted| same(wanted, name));
        let least_width = match contents.short_rows {
            ShortRows::Usual => 0,
            ShortRows::Counted => contents
                .columns
                .iter()
                .rposition(is_wanted)
                .max(found)
                .map_or(contents.columns.len(), |last| last + 1),
            ShortRows::Refused => contents.columns.len(),
        };
        Ok(Self {
            name,
            columns,
            position,
            crs,
            contents,
            geometry,
            limit,
            least_width,
            short_rows: 0,
        })
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| same(column, name))
    }

    /// Whether the first geometries are all lines.
    pub fn has_lines(&self) -> bool {
        let Some(PositionColumn { column, .. }) = self.geometry else { return false };
        let cells = self.contents.rows.filled(column).take(JUDGED_ROWS);
        let mut found = cells.filter_map(|cell| geometry::decode(cell).ok()?.0).peekable();
        found.peek().is_some() && found.all(|found| geometry::lines(found.into_owned()).is_some())
    }

    /// Leaves the geometries as they are, with no columns for a position, and gives their column.
    pub fn keep_geometries(&mut self) -> Option<usize> {
        let PositionColumn { column, is_kept, .. } = self.geometry.take()?;
        self.columns.truncate(self.columns.len() - 2);
        if !is_kept {
            let mut name = self.contents.columns[column].clone();
            while self.column(&name).is_some() {
                name.push('_');
            }
            self.columns.insert(column, name);
        }
        self.position = None;
        Some(column)
    }

    /// The column that the format calls its primary key.
    pub fn key(&self) -> Option<usize> {
        self.column(self.contents.key.as_ref()?)
    }

    /// Counts the bytes read.
    pub fn progress(&self) -> &ProgressBar {
        &self.limit.0
    }

    /// How messages name a row.
    pub fn place(&self, rows: &Rows, row: usize) -> String {
        format!("{}: {} {}", self.name, self.contents.unit, rows.line(row))
    }

    /// How messages name a cell.
    pub fn place_of_cell(&self, rows: &Rows, row: usize, column: usize) -> String {
        format!("{}, column {}", self.place(rows, row), self.columns[column])
    }

    /// The next rows, or none at the end. A format that streams comes in chunks of bounded size.
    pub fn take_chunk(&mut self) -> Result<Rows> {
        let rows = self.take(|rows| rows.len() >= CHUNK_ROWS || rows.bytes() >= CHUNK_BYTES)?;
        if self.contents.stream.is_some() {
            self.contents.rows = Rows::with_room_of(&rows);
        }
        Ok(rows)
    }

    /// All the rows, under a progress bar, and then the report on them.
    pub fn read_all(&mut self) -> Result<Rows> {
        let progress = Progress::of_bytes(self.progress(), "reading");
        let rows = self.take_all()?;
        drop(progress);
        self.report();
        Ok(rows)
    }

    pub fn take_all(&mut self) -> Result<Rows> {
        self.take(|_| false)
    }

    fn take(&mut self, enough: impl Fn(&Rows) -> bool) -> Result<Rows> {
        self.contents.fill(&self.limit, enough).with_context(|| self.name.clone())?;
        let mut rows = std::mem::take(&mut self.contents.rows);
        let width = self.contents.columns.len();
        // Cells that a sparse file leaves out cost time and memory all the same.
        self.limit.check(rows.len() * width * CELL_BYTES).with_context(|| self.name.clone())?;
        for row in (0..rows.len()).filter(|&row| rows.width(row) != width) {
            self.check_width(&rows, row)?;
        }
        if let Some(geometry) = &mut self.geometry {
            let (name, Contents { unit, columns, .. }) = (&self.name, &self.contents);
            let (column, dropped) =
                (geometry.column, (!geometry.is_kept).then_some(geometry.column));
            let locate = |rows: &Rows, row| {
                let place =
                    || format!("{name}: {unit} {}, column {}", rows.line(row), columns[column]);
                geometry.read(rows.cell(row, column)).with_context(place)
            };
            rows.add_positions(width, dropped, locate)?;
        }
        Ok(rows)
    }

    /// A field too many, or too few before a wanted one, would shift values into the wrong columns.
    fn check_width(&mut self, rows: &Rows, row: usize) -> Result<()> {
        let (found, expected) = (rows.width(row), self.contents.columns.len());
        let is_short = found < expected && self.contents.short_rows != ShortRows::Usual;
        let has_quote = || rows.row(row).filter_map(FileCell::text).any(|text| text.contains('"'));
        let is_long = (expected..found).any(|column| !rows.cell(row, column).is_empty());
        ensure!(
            !(is_long || is_short && (found < self.least_width || has_quote())),
            "{}: the header has {expected} fields, but this row has {found}: [{:.200}]",
            self.place(rows, row),
            rows.row(row).map(|cell| cell.to_string()).collect::<Vec<_>>().join(", ")
        );
        self.short_rows += usize::from(is_short);
        Ok(())
    }

    /// Says what was made of the rows that were not plain points.
    pub fn report(&self) {
        let Self { name, short_rows, .. } = self;
        if *short_rows > 0 {
            note(format_args!(
                "{name}: took the last fields of {} as empty",
                count(*short_rows, "short row")
            ));
        }
        if let Some(geometry) = self.geometry.as_ref().filter(|geometry| geometry.centroids > 0) {
            let shapes = count(geometry.centroids, "shape");
            note(format_args!("{name}: took the centroid of {shapes} other than a point"));
        }
    }
}

//! A file of points, read in chunks.

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use rusqlite::types::ValueRef;

use super::sites::{SiteFlags, default_coordinate_names};
use super::values::{Kind, Quantity, Spelling};
use crate::Space;
use crate::cli::input::{Cell, Input, Opened, Request, Rows};
use crate::cli::report::{Usage, count, unknown};
use crate::dataset::Coordinates;
use crate::store::defaults::usual;

#[derive(Args)]
pub struct PointFlags {
    /// The coordinate columns of --points, longitude first [default: found by name]
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "at")]
    points_coords: Vec<String>,
    /// The sheet or layer of --points
    #[arg(long, value_name = "NAME", alias = "points-sheet", conflicts_with = "at")]
    points_layer: Option<String>,
}

pub struct Points {
    pub input: Input,
    coordinates: Vec<usize>,
    space: Space,
    decimal_comma: bool,
    finds_numbers: bool,
    /// Each column's type, which the first chunk decides.
    kinds: Vec<Kind>,
}

impl Points {
    /// Reads as far as the header. `own` are the sites' coordinates. Without `finds_numbers`, a
    /// number that needs no respelling may stay text, which saves time where the output is text.
    pub fn open(
        opened: Opened,
        flags: &PointFlags,
        sites: &SiteFlags,
        own: &Coordinates,
        finds_numbers: bool,
    ) -> Result<Self> {
        let named = &flags.points_coords;
        let wanted = if named.is_empty() {
            [own.columns(), &default_coordinate_names()].concat()
        } else {
            named.clone()
        };
        let input = opened.read(&Request {
            wanted,
            layer: flags.points_layer.clone(),
            layer_flag: "--points-layer",
            encoding: sites.encoding,
            delimiter: sites.delimiter,
            ..Request::default()
        })?;
        let coordinates = find_coordinates(&input, own, named).context(input.name.clone())?;

        let (space, decimal_comma) = (own.space(), sites.decimal_comma);
        Ok(Self { input, coordinates, space, decimal_comma, finds_numbers, kinds: Vec::new() })
    }

    pub fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let rows = self.input.take_chunk()?;
        let quantity = Quantity::of_coordinate(self.space);
        let spelling = Spelling::of(
            &rows,
            self.coordinates.iter().map(|&column| (column, quantity)),
            self.decimal_comma,
        );
        self.decimal_comma = spelling.has_decimal_commas();
        for column in self.kinds.len()..self.input.columns.len() {
            let kind =
                (self.finds_numbers || self.decimal_comma).then(|| spelling.kind(&rows, column));
            self.kinds.push(kind.unwrap_or(Kind::Text));
        }
        let mut points = Vec::with_capacity(rows.len() * self.coordinates.len());
        let mut owners = Vec::with_capacity(rows.len());
        for row in 0..rows.len() {
            if self.coordinates.iter().any(|&column| rows.cell(row, column).is_empty()) {
                continue;
            }
            let start = points.len();
            for &column in &self.coordinates {
                let (cell, place) =
                    (rows.cell(row, column), || self.input.place_of_cell(&rows, row, column));
                let number = spelling.number(cell, quantity).with_context(place)?;
                points
                    .push(number.with_context(|| format!("{}: {cell} is not a number", place()))?);
            }
            self.space.check(&points[start..]).with_context(|| self.input.place(&rows, row))?;
            owners.push(row);
        }
        let (coordinates, kinds) = (self.coordinates.clone(), self.kinds.clone());
        Ok((!rows.is_empty()).then_some(Chunk {
            rows,
            points,
            owners,
            spelling,
            coordinates,
            kinds,
        }))
    }
}

/// Rows of the file, and the points in them.
pub struct Chunk {
    rows: Rows,
    pub points: Vec<f64>,
    /// For each point, its row. A row with an empty coordinate has no point.
    pub owners: Vec<usize>,
    spelling: Spelling,
    coordinates: Vec<usize>,
    kinds: Vec<Kind>,
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.kinds.len()
    }

    /// A coordinate as it was typed, where text output can copy it.
    #[inline]
    pub fn numeral(&self, row: usize, column: usize) -> Option<&str> {
        let Cell::Raw(text) = self.rows.cell(row, column) else { return None };
        // Only in a row with a point is it known to be a number.
        let has_point =
            || self.owners.len() == self.len() || self.owners.binary_search(&row).is_ok();
        let is_plain = self.coordinates.contains(&column) && has_point();
        (is_plain && !(self.spelling.has_decimal_commas() && text.contains(','))).then_some(text)
    }

    #[inline]
    pub fn value(&self, row: usize, column: usize) -> ValueRef<'_> {
        let axis = self.coordinates.iter().position(|&own| own == column);
        match axis.and_then(|axis| Some((axis, self.owners.binary_search(&row).ok()?))) {
            Some((axis, point)) => {
                ValueRef::Real(self.points[point * self.coordinates.len() + axis])
            }
            None => self.spelling.value(self.rows.cell(row, column), self.kinds[column]),
        }
    }
}

/// The columns named by the user, else the geometry's, else those named as the sites' are, else
/// those with the usual names.
fn find_coordinates(input: &Input, own: &Coordinates, named: &[String]) -> Result<Vec<usize>> {
    let space = own.space();
    let find = |names: &[String]| -> Result<Vec<usize>> {
        names
            .iter()
            .map(|name| input.column(name).ok_or_else(|| unknown("column", name, &input.columns)))
            .collect()
    };
    let expected = match space {
        Space::Sphere => "a longitude and a latitude".to_owned(),
        Space::Euclidean(dimensions) => count(dimensions, "Euclidean coordinate"),
    };
    if !named.is_empty() {
        if named.len() != space.dimensions() {
            bail!(Usage(format!("--points-coords must name {expected}")));
        }
        return find(named);
    }
    let euclidean =
        ["x", "y", "z"].iter().take(space.dimensions()).map(|&name| name.to_owned()).collect();
    let only = |names: &[&str]| {
        let mut found = names.iter().filter(|name| input.column(name).is_some());
        found.next().filter(|_| found.next().is_none()).map(|&name| name.to_owned())
    };
    let geographic = only(usual("lon")).zip(only(usual("lat")));
    let candidates = [
        input.position.clone(),
        Some(own.clone()),
        geographic.map(|names| Coordinates::Geographic(names.into())),
        Some(Coordinates::Euclidean(euclidean)),
    ];
    let fits =
        |found: &Coordinates| found.space() == space && found.columns().len() == space.dimensions();
    candidates
        .into_iter()
        .flatten()
        .filter(fits)
        .find_map(|found| find(found.columns()).ok())
        .ok_or_else(|| {
            anyhow!(
                "the points need {expected}; name them with --points-coords, from: {}",
                input.columns.join(", ")
            )
        })
}

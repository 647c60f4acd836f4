//! The header of a table that people have typed: the row that names the columns we are looking
//! for, whatever titles and notes stand above it.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::request::ReadRequest;
use super::rows::{FileCell, Rows};

/// How far down a header is looked for.
pub const SEARCHED_ROWS: usize = 100;

/// The names under which a whole position is looked for, the surest first.
pub const GEOMETRY_NAMES: &[&str] = &[
    "geometry",
    "geom",
    "the_geom",
    "wkb_geometry",
    "wkt",
    "wkb",
    "geojson",
    "geo_point_2d",
    "latlon",
    "latlng",
    "latlong",
    "lat_lon",
    "lat_lng",
    "lat_long",
    "lonlat",
    "lon_lat",
    "coordinates",
];

/// How many of the wanted names there are among `names`, then how many names of geometries.
pub fn score<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    request: &ReadRequest,
) -> (usize, usize) {
    let has = |wanted: &&str| {
        names.clone().any(|name| same(uncommented(name), wanted) || same(name, wanted))
    };
    let wanted = request.wanted.iter().map(String::as_str).filter(has).count();
    (wanted, GEOMETRY_NAMES.iter().copied().filter(has).count())
}

/// NumPy and VCF write the header as a comment.
fn uncommented(name: &str) -> &str {
    name.trim_start_matches('#').trim_start()
}

fn names(rows: &Rows, row: usize) -> Vec<String> {
    let name = |cell: FileCell| match cell {
        FileCell::Empty => String::new(),
        _ => cell.text().map_or_else(|| cell.to_string(), str::to_owned),
    };
    rows.row(row).map(name).collect()
}

/// Whether a row has numbers, and the row below has them in the same places.
fn is_data(rows: &Rows, row: usize) -> bool {
    let numbers = |row| rows.row(row).map(FileCell::is_number);
    let agree = |(a, b): (FileCell, FileCell)| {
        a.is_number() == b.is_number() || a.is_missing() || b.is_missing()
    };
    numbers(row).any(|is| is)
        && (row + 1 == rows.len() || rows.row(row).zip(rows.row(row + 1)).all(agree))
}

/// The first row with the best score, and that score. Where none has a name, it is the first of the
/// widest, so that an error can list the columns.
pub fn find(rows: &Rows, request: &ReadRequest) -> Option<(usize, (usize, usize))> {
    let score = |row| score(names(rows, row).iter().map(String::as_str), request);
    let width = |row| (0..rows.width(row)).rfind(|&column| !rows.cell(row, column).is_empty());
    let best = (0..rows.len().min(SEARCHED_ROWS)).rev().max_by_key(|&row| match score(row) {
        (0, geometries) => (false, 0, geometries > 0, width(row)),
        (wanted, geometries) => (!is_data(rows, row), wanted, geometries > 0, None),
    })?;
    // A heading that is merged over two rows stands in both.
    let repeats =
        |&row: &usize| score(best).0 > 0 && score(row) == score(best) && !is_data(rows, row);
    let last = (best + 1..rows.len().min(SEARCHED_ROWS)).take_while(repeats).last();
    Some((last.unwrap_or(best), score(best)))
}

/// Takes the header, and all above it, off `rows`.
pub fn take(rows: &mut Rows, unit: &str, request: &ReadRequest) -> Result<Vec<String>> {
    if !request.columns.is_empty() {
        let is_comment = |&row: &usize| {
            let first = rows.cell(row, 0).text().unwrap_or_default();
            ["#", "track ", "browser "].iter().any(|start| first.starts_with(start))
                && !rows.row(row).any(FileCell::is_number)
        };
        rows.skip((0..rows.len()).take_while(is_comment).count());
        return Ok(request.columns.clone());
    }
    let Some((header, _)) = find(rows, request) else { bail!("it is empty") };
    let mut names = names(rows, header);
    ensure!(
        !names.iter().any(|name| name.contains('\0')),
        "it is not text in a known encoding; name its {}, such as utf-16le",
        request.flag("encoding")
    );
    let is_wanted = |name: &str| request.wanted.iter().any(|wanted| same(wanted, name));
    if names[0] == "#CHROM" || is_wanted(uncommented(&names[0])) {
        names[0] = uncommented(&names[0]).to_owned();
    }

    let is_name =
        |&column: &usize| is_wanted(&names[column]) && !rows.cell(header, column).is_number();
    let used: Vec<usize> = (0..names.len()).filter(is_name).collect();
    ensure!(
        !used.is_empty() || !is_data(rows, header),
        "{unit} {} is data, and no header names the coordinates; name the columns with {}",
        rows.line(header),
        request.flag("columns")
    );
    let is_site =
        |&row: &usize| used.len() > 1 && used.iter().all(|&at| rows.cell(row, at).is_number());
    if let Some(row) = (0..header).find(is_site) {
        bail!(
            "{unit} {} is data, but stands above the header in {unit} {}",
            rows.line(row),
            rows.line(header)
        );
    }

    rows.skip(header + 1);
    while names.last().is_some_and(String::is_empty)
        && rows.filled(names.len() - 1).next().is_none()
    {
        names.pop();
    }
    Ok(names)
}

/// Gives each column a name of its own, as SQLite and JSON need.
pub fn distinguish(names: &mut [String], wanted: &[String]) -> Result<()> {
    let mut taken = HashSet::new();
    for (column, name) in names.iter_mut().enumerate() {
        if name.is_empty() {
            *name = format!("column_{}", column + 1);
        }
        while !taken.insert(name.to_ascii_lowercase()) {
            ensure!(!wanted.iter().any(|w| same(w, name)), "two columns are named {name:?}");
            *name = format!("{name}_{}", column + 1);
        }
    }
    Ok(())
}

/// Whether two names are one, as SQLite compares them.
pub fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

/// Whether a name stands in `text` as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    let (text, name) = (text.to_ascii_lowercase(), name.to_ascii_lowercase());
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(&name).any(|(at, _)| {
        !text[..at].ends_with(in_word) && !text[at + name.len()..].starts_with(in_word)
    })
}

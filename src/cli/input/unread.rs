//! Formats that we know only well enough to name them, and the way to convert them.

use anyhow::{Result, bail, ensure};

const GDAL: &str = "convert it with GDAL: ogr2ogr out.gpkg FILE";
const SAVE: &str = "save it as xlsx or CSV";
const UNPACK: &str = "unpack it first; only gzip and zip are read";
const STREETS: &str = "give the plain file to --network or lnn import for its streets, or else convert it with GDAL: ogr2ogr out.gpkg FILE";
const OSM_XML: &str = "for its streets, convert it with osmium cat FILE -o out.osm.pbf, or else with GDAL: ogr2ogr out.gpkg FILE";
const EXPORT: &str = "export it as CSV or Parquet";

/// The bytes with which a file starts, its format and the remedy.
const STARTS: &[(&[u8], &str, &str)] = &[
    (b"\xd0\xcf\x11\xe0", "an xls workbook, or has a password", SAVE),
    (b"fgb\x03", "FlatGeobuf", GDAL),
    (b"ARROW1", "Arrow (Feather)", EXPORT),
    (b"\x89HDF", "HDF5 or NetCDF", EXPORT),
    (b"CDF\x01", "NetCDF", EXPORT),
    (b"CDF\x02", "NetCDF", EXPORT),
    (b"RDX3\n", "R data", EXPORT),
    (b"RDX2\n", "R data", EXPORT),
    (b"X\n\0\0\0", "R data", EXPORT),
    (b"<stata_dta>", "Stata data", EXPORT),
    (b"$FL2", "SPSS data", EXPORT),
    (b"BCF\x02", "BCF", "convert it to VCF: bcftools view FILE"),
    (b"II*\0", "a TIFF raster", "list its cells with GDAL: gdal2xyz.py FILE"),
    (b"MM\0*", "a TIFF raster", "list its cells with GDAL: gdal2xyz.py FILE"),
    (b"%PDF-", "a PDF document", EXPORT),
    (b"BZh91AY", "compressed by bzip2", UNPACK),
    (b"\xfd7zXZ", "compressed by xz", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed by zstd", UNPACK),
    (b"7z\xbc\xaf", "a 7z archive", UNPACK),
    (b"\0\0\x27\x0a", "a part of a shapefile", "give the path of its .shp, or a zip of all parts"),
    (b"SQLite format 3\0", "a database", "give it as a plain file, not piped or packed"),
];

/// A root element or key, with its format and the remedy.
const MARKUP: &[(&str, &str, &str)] = &[
    ("<kml", "KML", GDAL),
    ("<gpx", "GPX", GDAL),
    ("<osm", "OpenStreetMap XML", OSM_XML),
    ("opengis.net/gml", "GML", GDAL),
    ("<html", "a web page", "download the data itself, or save its table as CSV"),
    ("<?xml", "XML", EXPORT),
];

/// How a member's name ends in a zip archive, with its format and the remedy.
const MEMBERS: &[(&str, &str, &str)] = &[
    ("META-INF/manifest.xml", "an OpenDocument spreadsheet (ods)", SAVE),
    ("xl/workbook.bin", "a binary workbook (xlsb)", SAVE),
    ("doc.kml", "KMZ", GDAL),
    (".gdbtable", "a File Geodatabase", GDAL),
];

fn refuse<T>(found: Option<&(T, &str, &str)>) -> Result<()> {
    let Some((_, format, remedy)) = found else { return Ok(()) };
    bail!("it is {format}; {remedy}")
}

pub fn refuse_by_start(start: &[u8]) -> Result<()> {
    let has = |at: usize, bytes: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    let further_in = [
        (super::osm::is_pbf(start), "OpenStreetMap PBF", STREETS),
        (has(8, b"DUCK") && start.contains(&0), "a DuckDB database", EXPORT),
        (has(257, b"ustar\0") || has(257, b"ustar  \0"), "a tar archive", UNPACK),
        (has(0, b"\x03"), "a dBASE table", "give the .shp beside it, or save it as CSV"),
    ];
    refuse(STARTS.iter().find(|(bytes, ..)| has(0, bytes)))?;
    refuse(further_in.iter().find(|(is, ..)| *is))
}

pub fn refuse_markup(start: &str) -> Result<()> {
    let is_markup = start.trim_start().starts_with('<');
    let mut lines = start.trim_start().lines().map(str::trim_start);
    let is_framed =
        lines.next().is_some_and(|line| line.starts_with("//") || line.starts_with("```"))
            && lines.next().is_some_and(|line| line.starts_with(['{', '[']));
    ensure!(!is_framed, "it is JSON under a comment or in a code fence; remove that");
    refuse(MARKUP.iter().find(|(tag, ..)| is_markup && start.contains(tag)))
}

pub fn refuse_archive(members: &[String]) -> Result<()> {
    refuse(MEMBERS.iter().find(|(end, ..)| members.iter().any(|name| name.ends_with(end))))
}

/// Refuses JSON whose positions only its own conventions explain, by the keys at its top.
pub fn refuse_json(has: impl Fn(&str) -> bool) -> Result<()> {
    let formats = [
        (has("arcs") && has("objects"), "TopoJSON", GDAL),
        (has("geometryType") && has("features"), "Esri JSON", GDAL),
    ];
    refuse(formats.iter().find(|(is, ..)| *is))
}

pub fn refuse_folder(path: &std::path::Path) -> Result<()> {
    let is_geodatabase = path.extension().is_some_and(|ending| ending == "gdb");
    let formats =
        [(is_geodatabase, "a File Geodatabase", GDAL), (true, "a folder", "name a file in it")];
    refuse(formats.iter().find(|(is, ..)| *is && path.is_dir()))
}

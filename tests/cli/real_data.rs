//! Public site sets, from the folder that `LNN_DATA` names, each answered in one command.

use crate::cells::assert_valid;
use crate::oracle::{Oracle, Site, close};
use crate::real::path;
use crate::shell::{Record, Shell, json, records};

/// The sites of a delimited file, with the ids in its `id` column or else its row numbers.
fn sites(
    file: &str,
    delimiter: u8,
    coordinates: &[&str],
    p: &str,
    scale: f64,
) -> Vec<Site<String>> {
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_path(path(file)).unwrap();
    let site = |(record, number): (csv::Result<Record>, usize)| {
        let record = record.unwrap();
        Site {
            // Padded, so that numbers break ties in their own order.
            id: record.get("id").cloned().unwrap_or(format!("{number:>9}")),
            position: coordinates.iter().map(|&name| record[name].parse().unwrap()).collect(),
            p: record[p].parse::<f64>().unwrap() / scale,
        }
    };
    reader.deserialize().zip(1..).map(site).collect()
}

fn assert_answers(file: &str, flags: &str, at: &[f64], oracle: &Oracle<String>) {
    let point = at.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
    let rows = records(
        &Shell::new().ok(&format!("query `{}` {flags} --at {point} -k 5", path(file).display())),
    );
    let expected = oracle.ranking(at, 5);
    assert!(rows.len() == expected.len() && !rows.is_empty(), "{file}");
    for (row, expected) in rows.iter().zip(expected) {
        assert_eq!(row["id"], expected.id.trim(), "{file}");
        assert!(close(row["likeliness"].parse().unwrap(), expected.likeliness), "{file}");
    }
}

#[test]
#[ignore = "needs the real data"]
fn delimited_files_have_the_oracles_answers() {
    let bikes = Oracle::on_sphere(sites("bikes.csv", b',', &["lon", "lat"], "p", 1.0));
    assert_answers("bikes.csv", "", &[-73.99, 40.73], &bikes);
    let fires = Oracle::on_sphere(sites(
        "fires.csv",
        b',',
        &["longitude", "latitude"],
        "confidence",
        100.0,
    ));
    assert_answers("fires.csv", "--p confidence --percent", &[20.0, -10.0], &fires);
    let synapses =
        Oracle::euclidean(sites("synapses.csv", b',', &["x", "y", "z"], "confidence", 1.0));
    assert_answers("synapses.csv", "--p confidence", &[5000.0, 23000.0, 15000.0], &synapses);
    let methylation =
        Oracle::euclidean(sites("methylation.tsv", b'\t', &["position"], "level", 1.0));
    assert_answers("methylation.tsv", "--x position --p level", &[5000.0], &methylation);
}

#[test]
#[ignore = "needs the real data"]
fn geojson_has_the_oracles_answers() {
    let (file, failure) = ("bike_service.geojson", "freq_am_or_evening_no_bikes_or_no_docks");
    let site = |feature: &serde_json::Value| Site {
        id: feature["properties"]["station_id"].as_str().unwrap().to_owned(),
        position: serde_json::from_value(feature["geometry"]["coordinates"].clone()).unwrap(),
        p: 1.0 - feature["properties"][failure].as_f64().unwrap(),
    };
    let collection = json(&std::fs::read_to_string(path(file)).unwrap());
    let oracle =
        Oracle::on_sphere(collection["features"].as_array().unwrap().iter().map(site).collect());
    assert_answers(
        file,
        &format!("--id station_id --p `1 - {failure}`"),
        &[-73.99, 40.73],
        &oracle,
    );
}

#[test]
#[ignore = "needs the real data and GDAL's ogr2ogr"]
fn a_geopackage_has_the_oracles_answers() {
    let (file, p) = ("cycle_hire.gpkg", "1.0 * nbikes / (nbikes + nempty)");
    let shell = Shell::with(file, std::fs::read(path(file)).unwrap());
    let sql = format!(
        "SELECT id, ST_MinX(geom) x, ST_MinY(geom) y, {p} p FROM cycle_hire WHERE p NOT NULL"
    );
    let site = |record: &Record| Site {
        id: format!("{:>9}", record["id"]),
        position: ["x", "y"].map(|name| record[name].parse().unwrap()).into(),
        p: record["p"].parse().unwrap(),
    };
    let exported =
        records(&shell.tool("ogr2ogr", &format!("-f CSV /vsistdout/ {file} -sql `{sql}`")));
    let oracle = Oracle::on_sphere(exported.iter().map(site).collect());
    assert_answers(file, &format!("--id id --p `{p}`"), &[-0.1, 51.5], &oracle);
}

#[test]
#[ignore = "needs the real data and GDAL's ogrinfo"]
fn gdal_finds_the_diagram_of_the_bike_stations_valid() {
    let shell = Shell::new();
    shell.ok(&format!("cells `{}` -o cells.geojson", path("bikes.csv").display()));
    assert_valid(&shell, "cells");
}

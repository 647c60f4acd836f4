//! Flags that several commands share: a dataset's options, and numbers.

use clap::Args;

use crate::Strategy;
use crate::store::request::Given;
use crate::store::value::parse_number;

#[derive(Args)]
#[command(next_help_heading = "Dataset options")]
pub struct DatasetOptions {
    /// The longitude [default: lon, longitude or another usual name]
    #[arg(long, value_name = "COLUMN")]
    pub lon: Option<String>,
    /// The latitude [default: lat, latitude or another usual name]
    #[arg(long, value_name = "COLUMN")]
    pub lat: Option<String>,
    /// The first Euclidean coordinate [default: x, easting or another usual name]
    #[arg(long, value_name = "COLUMN")]
    pub x: Option<String>,
    /// The second [default: y, northing or another usual name]
    #[arg(long, value_name = "COLUMN")]
    pub y: Option<String>,
    /// The third [default: z]
    #[arg(long, value_name = "COLUMN")]
    pub z: Option<String>,
    /// Up to 16 Euclidean coordinates
    #[arg(long, value_name = "A,B,C,D")]
    pub coords: Option<String>,
    /// A column of points in binary; in a file also WKT, GeoJSON or pairs [default: the layer's]
    #[arg(long, value_name = "COLUMN")]
    pub geometry: Option<String>,
    /// The coordinate system: an EPSG code, WKT, or none for a plane [default: as declared]
    #[arg(long, value_name = "CODE")]
    pub crs: Option<String>,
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
    #[arg(long, value_parser = Strategy::ALL.map(Strategy::name), ignore_case = true)]
    pub index: Option<String>,
}

impl DatasetOptions {
    /// The flags that were given, as the options of `lnn_create`.
    pub fn given(&self) -> Given {
        let all = [
            ("lon", &self.lon),
            ("lat", &self.lat),
            ("x", &self.x),
            ("y", &self.y),
            ("z", &self.z),
            ("coords", &self.coords),
            ("geometry", &self.geometry),
            ("crs", &self.crs),
            ("p", &self.p),
            ("where", &self.filter),
            ("id", &self.id),
            ("partition", &self.partition),
            ("index", &self.index),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key, value.clone()?))).collect()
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

pub fn numbers(text: &str) -> Result<Numbers, String> {
    text.split(',').map(number).collect::<Result<_, _>>().map(Numbers)
}

pub fn distance(text: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|&distance| distance >= 0.0).ok_or("it cannot be negative".into())
}

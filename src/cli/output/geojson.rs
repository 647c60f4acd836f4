//! GeoJSON, a feature a line. Coordinates stay in their own system. RFC 7946 allows only WGS 84, so
//! any other is named in the `crs` member of the 2008 specification, which GDAL reads.

use serde_json::json;

use super::shape::RowShape;
use crate::crs::Crs;

pub const END: &[u8] = b"\n]}\n";

pub fn start(out: &mut Vec<u8>, crs: Option<&Crs>) {
    out.extend(br#"{"type":"FeatureCollection","#);
    if let Some(crs) = crs.filter(|crs| **crs != Crs::WGS84) {
        let urn =
            crs.code().map(|(authority, code)| format!("urn:ogc:def:crs:{authority}::{code}"));
        let name = urn.as_deref().or(crs.wkt()).or(crs.definition());
        out.extend(
            format!(r#""crs":{},"#, json!({"type": "name", "properties": {"name": name}})).bytes(),
        );
    }
    out.extend(br#""features":["#);
}

/// All that comes before a feature's properties. Without an id of its own, GDAL would take the
/// property `id` for one, and change its values where they repeat.
pub fn start_feature(out: &mut Vec<u8>, number: u64) {
    out.extend(br#"{"type":"Feature","id":"#);
    out.extend(itoa::Buffer::new().format(number).bytes());
    out.extend(br#","properties":{"#);
}

pub fn end_feature(out: &mut Vec<u8>, shape: RowShape) {
    out.extend(br#"},"geometry":"#);
    let geometry = shape.geometry().map(|geometry| geojson::Geometry::from(&*geometry));
    serde_json::to_writer(&mut *out, &geometry).expect("a vector takes every write");
    out.push(b'}');
}

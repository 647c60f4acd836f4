//! GeoJSON, a feature a line.

use std::io::{BufWriter, Write};

/// Writes each item with its geometry, and the JSON fields that `properties` appends.
pub fn write<'a, T>(
    sink: impl Write,
    features: impl Iterator<Item = (T, &'a geo::MultiPolygon)>,
    properties: impl Fn(&mut Vec<u8>, T),
) -> anyhow::Result<()> {
    let mut sink = BufWriter::new(sink);
    sink.write_all(br#"{"type":"FeatureCollection","features":["#)?;
    for (position, (item, geometry)) in features.enumerate() {
        let mut feature = Vec::from(if position == 0 { "\n" } else { ",\n" });
        feature.extend(br#"{"type":"Feature","properties":{"#);
        properties(&mut feature, item);
        feature.extend(br#"},"geometry":"#);
        serde_json::to_writer(&mut feature, &geojson::Geometry::from(geometry))?;
        feature.push(b'}');
        sink.write_all(&feature)?;
    }
    sink.write_all(b"\n]}\n")?;
    Ok(sink.flush()?)
}

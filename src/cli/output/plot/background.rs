//! A layer of areas or lines that shows where a map is.

use std::path::Path;

use anyhow::{Context, Result};
use geo::{Geometry, LineString};
use svg::node::element::Path as SvgPath;

use super::canvas::{INK, Outline};
use super::view::Viewport;
use crate::cli::input::{Opened, ReadRequest, geometry};
use crate::crs::{Crs, Reprojection};

pub struct Background {
    name: String,
    crs: Option<Crs>,
    /// Each line, and whether it bounds an area.
    lines: Vec<(LineString, bool)>,
}

impl Background {
    pub fn read(path: &Path, layer: Option<String>) -> Result<Self> {
        let mut input = Opened::new(path)?.read(&ReadRequest {
            prefix: "background-",
            layer,
            ..ReadRequest::default()
        })?;
        let column =
            input.keep_geometries().with_context(|| format!("{} has no geometries", input.name))?;
        let (rows, mut lines) = (input.take_all()?, vec![]);
        for row in (0..rows.len()).filter(|&row| !rows.cell(row, column).is_missing()) {
            let decoded = geometry::decode(rows.cell(row, column));
            let (found, _) = decoded.with_context(|| input.place_of_cell(&rows, row, column))?;
            found.into_iter().for_each(|found| add(found.into_owned(), &mut lines));
        }
        anyhow::ensure!(!lines.is_empty(), "{} has no areas or lines", input.name);
        Ok(Self { name: input.name.clone(), crs: input.crs.clone(), lines })
    }

    /// What goes under the map, and what goes over it.
    pub fn draw(&self, sites: &Crs, view: &Viewport) -> Result<[SvgPath; 2]> {
        let way = Reprojection::new(self.crs.as_ref().unwrap_or(sites), sites)
            .context(self.name.clone())?;
        let (mut areas, mut edges) = (Outline::default(), Outline::default());
        for (line, is_ring) in &self.lines {
            // What the sites' projection cannot hold is far out of view.
            let moved = line.coords().filter_map(|&at| {
                way.as_ref().map_or(Some(at.into()), |way| way.apply(at.into()).ok())
            });
            let points: Vec<[f64; 2]> = moved.map(|at| sites.kind().index_point(at)).collect();
            if *is_ring {
                areas.ring(view.place_all(&points));
            }
            edges.line(view.place_all(&points));
        }
        Ok([
            areas.filled("#eceef1").set("fill-rule", "evenodd"),
            edges.stroked(INK, 0.6).set("opacity", 0.7),
        ])
    }
}

fn add(geometry: Geometry, lines: &mut Vec<(LineString, bool)>) {
    match geometry {
        Geometry::Polygon(area) => {
            let (outer, holes) = area.into_inner();
            lines.extend([outer].into_iter().chain(holes).map(|ring| (ring, true)));
        }
        Geometry::MultiPolygon(areas) => areas.into_iter().for_each(|area| add(area.into(), lines)),
        Geometry::GeometryCollection(parts) => parts.into_iter().for_each(|part| add(part, lines)),
        other => {
            lines.extend(geometry::lines(other).into_iter().flatten().map(|line| (line, false)))
        }
    }
}

//! How a system's positions are measured. An index knows only planes and the sphere in degrees, so
//! the other kinds are converted on the way in and out, here and nowhere else.

use geo::MapCoordsInPlace;

use crate::index::{Index, Interrupt, Region, Result, Space, Stretches};

/// The radius of the sphere that Web Mercator projects.
pub(super) const MERCATOR_RADIUS: f64 = 6_378_137.0;
/// The latitude at which its square map ends.
const MERCATOR_EDGE: f64 = 85.051_128_779_806_6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CrsKind {
    /// A projected system, or none: straight lines in its units.
    Plane,
    /// Longitude and latitude. The prime meridian makes no difference to a distance.
    Degrees,
    /// The same, with 400 to a turn.
    Grads,
    /// Its metres are true only on the equator, so it is measured on the sphere.
    WebMercator,
}

impl CrsKind {
    /// The space of positions with this many coordinates.
    pub fn space(self, dimensions: usize) -> Space {
        if self == Self::Plane { Space::Euclidean(dimensions) } else { Space::Sphere }
    }

    /// Whether the index has other coordinates than the user.
    #[inline(always)]
    pub fn is_converted(self) -> bool {
        matches!(self, Self::Grads | Self::WebMercator)
    }

    /// Where its map ends.
    #[cfg(feature = "cli")]
    pub fn greatest_latitude(self) -> f64 {
        if self == Self::WebMercator { MERCATOR_EDGE } else { 90.0 }
    }

    /// Turns the user's coordinates of any number of points into the index's.
    #[inline(always)]
    pub fn to_index(self, points: &mut [f64]) {
        if self.is_converted() {
            self.convert_all(points);
        }
    }

    #[inline(never)]
    fn convert_all(self, points: &mut [f64]) {
        for point in points.as_chunks_mut().0 {
            *point = self.index_point(*point);
        }
    }

    pub fn index_point(self, [x, y]: [f64; 2]) -> [f64; 2] {
        match self {
            Self::Plane | Self::Degrees => [x, y],
            Self::Grads => [x, y].map(|grads| grads * 9.0 / 10.0),
            Self::WebMercator => {
                // An infinite northing is no pole: it stays out of range, for the index to refuse.
                let lat =
                    if y.is_finite() { libm::atan(libm::sinh(y / MERCATOR_RADIUS)) } else { y };
                [x / MERCATOR_RADIUS, lat].map(f64::to_degrees)
            }
        }
    }

    /// The inverse of [`Self::index_point`].
    pub fn user_point(self, [x, y]: [f64; 2]) -> [f64; 2] {
        match self {
            Self::Plane | Self::Degrees => [x, y],
            Self::Grads => [x, y].map(|degrees| degrees * 10.0 / 9.0),
            Self::WebMercator => [x.to_radians(), libm::asinh(libm::tan(y.to_radians()))]
                .map(|radians| radians * MERCATOR_RADIUS),
        }
    }

    /// The index's coordinates of the user's `bbox`, or of the default box around the sites.
    pub fn index_bbox(self, index: &Index, bbox: Option<[f64; 4]>) -> Result<Option<[f64; 4]>> {
        if let Some(mut bbox) = bbox {
            self.to_index(&mut bbox);
            return Ok(Some(bbox));
        }
        let mut bbox = index.default_bbox()?;
        // The margin must not reach a pole, which is infinitely far.
        if let (Self::WebMercator, Some(bbox), Some(bounds)) = (self, &mut bbox, index.bounds()) {
            let farthest = bounds[1].1.max(-bounds[1].0);
            let limit =
                if farthest < MERCATOR_EDGE { MERCATOR_EDGE } else { 45.0 + farthest / 2.0 };
            (bbox[1], bbox[3]) = (bbox[1].max(-limit), bbox[3].min(limit));
        }
        Ok(bbox)
    }

    /// The diagram of sites on a graph, with the box and the lines in the user's coordinates.
    pub fn stretches<'a>(
        self,
        index: &'a Index,
        mut bbox: Option<[f64; 4]>,
        interrupted: Interrupt,
    ) -> Result<Vec<Stretches<'a>>> {
        bbox.iter_mut().for_each(|bbox| self.to_index(bbox));
        let mut stretches = index.stretches(bbox, interrupted)?;
        for own in stretches.iter_mut().filter(|_| self.is_converted()) {
            own.geometry.map_coords_in_place(|vertex| self.user_point(vertex.into()).into());
        }
        Ok(stretches)
    }

    /// [`Index::regions`], with the box and the polygons in the user's coordinates.
    pub fn regions<'a>(
        self,
        index: &'a Index,
        bbox: Option<[f64; 4]>,
        interrupted: Interrupt,
    ) -> Result<Vec<Region<'a>>> {
        if !self.is_converted() {
            return index.regions(bbox, interrupted);
        }
        let mut regions = index.regions(self.index_bbox(index, bbox)?, interrupted)?;
        for region in &mut regions {
            region.geometry.map_coords_in_place(|corner| self.user_point(corner.into()).into());
        }
        Ok(regions)
    }
}

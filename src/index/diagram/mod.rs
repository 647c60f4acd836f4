//! The most likely Voronoi diagram in the plane and on the sphere, as polygons.
//!
//! A likeliness changes only across a bisector of two sites, so the diagram is made of convex pieces
//! cut along bisectors. The box is divided into [`tiles`] while that thins the [`field`] of sites
//! that matter in each. The [`carver`] cuts a tile further until a [`contest`] of bounds proves one
//! owner for each piece. Along each [`seam`] it keeps the borders between different owners, which
//! [`merge`] chains into [`rings`] and turns into [`polygons`].

mod bbox;
mod budget;
mod carver;
mod contest;
mod field;
mod globe;
mod merge;
mod piece;
mod plane;
mod polygons;
mod rings;
mod seam;
mod surface;
mod tiles;
mod vector;

use geo::MultiPolygon;

pub(crate) use self::bbox::check_bbox;
use self::budget::Budget;
use self::globe::Globe;
use self::plane::Plane;
use self::surface::Surface;
use super::{Error, Id, Index, Interrupt, Result, Space};

/// The part of a box in which one site is the most likely nearest neighbour.
#[derive(Clone, Debug, PartialEq)]
pub struct Region<'a> {
    /// The site's id.
    pub id: Id<'a>,
    /// Valid polygons, with outer rings anticlockwise and holes clockwise. On the sphere they are
    /// in longitude, from -180 to 180, and latitude, within a metre of their great circles.
    pub geometry: MultiPolygon,
    /// In square units of the coordinates, or in square metres on the sphere.
    pub area: f64,
}

impl Index {
    /// The most likely Voronoi diagram inside `bbox`, in the plane or on the sphere: a region for
    /// each site that owns any area, in order of id. It runs on every core.
    ///
    /// `bbox` is `[west, south, east, north]`, by default [`default_bbox`](Self::default_bbox). On
    /// the sphere, a box whose west is greater than its east crosses the antimeridian. The cost
    /// grows with what lies in the box, and past a budget the result is [`Error::OverBudget`].
    ///
    /// ```
    /// use lnn::{Index, Sites, Space};
    ///
    /// let mut sites = Sites::new(Space::Euclidean(2))?;
    /// sites.push(1, &[1.0, 1.0], 0.5)?;
    /// sites.push(2, &[2.0, 1.0], 0.9)?;
    /// let index = Index::new(sites)?;
    /// let regions = index.regions(Some([0.0, 0.0, 4.0, 2.0]), &|| false)?;
    /// assert_eq!([regions[0].area, regions[1].area], [3.0, 5.0]);
    /// # Ok::<(), lnn::Error>(())
    /// ```
    pub fn regions(
        &self,
        bbox: Option<[f64; 4]>,
        interrupted: Interrupt,
    ) -> Result<Vec<Region<'_>>> {
        self.check_two_dimensions()?;
        let Some(bbox) = bbox.or_else(|| bbox::around_sites(self)) else { return Ok(Vec::new()) };
        check_bbox(self.space, bbox)?;
        match self.space {
            _ if self.tree.census().possible == 0 => Ok(Vec::new()),
            Space::Sphere => self.regions_on(&Globe::new(bbox), interrupted),
            Space::Euclidean(_) => self.regions_on(&Plane::new(bbox), interrupted),
        }
    }

    /// The sites' bounding box with a margin of 5% of its longer side, or `None` without sites. On
    /// the sphere it crosses the antimeridian if that makes it less than half a turn wide.
    pub fn default_bbox(&self) -> Result<Option<[f64; 4]>> {
        self.check_two_dimensions()?;
        Ok(bbox::around_sites(self))
    }

    fn check_two_dimensions(&self) -> Result<()> {
        let (operation, needs) = ("a diagram of polygons", "2 dimensions or the sphere");
        match self.space.dimensions() {
            2 => Ok(()),
            dimensions => Err(Error::Unsupported { operation, needs, dimensions }),
        }
    }

    fn regions_on(
        &self,
        surface: &impl Surface,
        interrupted: Interrupt,
    ) -> Result<Vec<Region<'_>>> {
        let budget = Budget::default();
        let borders = tiles::borders(self, surface, &budget, interrupted)?;
        let merged = merge::regions(surface, &borders, &budget, interrupted)?;
        let mut regions: Vec<_> = (merged.into_iter().filter(|merged| merged.area > 0.0))
            .map(|merged| Region {
                id: self.ids.id(merged.owner),
                geometry: merged.geometry,
                area: merged.area,
            })
            .collect();
        regions.sort_unstable_by_key(|region| region.id);
        Ok(regions)
    }
}

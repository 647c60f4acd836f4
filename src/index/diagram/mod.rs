//! The most likely Voronoi diagram in the plane and on the sphere, as polygons.
//!
//! A likeliness changes only across a bisector of two sites (the paper's Lemma 1, on a line), so the
//! diagram is made of convex pieces cut along bisectors. The box is divided while that thins the sites
//! of each [`tile`]. Its [`subdivision`] goes on until [`bounds`] prove one owner for each piece. Each
//! [`cut`] keeps the [`borders`] between owners, which [`merge`] turns into [`rings`] and [`polygons`].

mod bbox;
mod borders;
mod bounds;
mod budget;
mod cut;
mod globe;
mod merge;
mod piece;
mod plane;
mod polygons;
mod rings;
mod subdivision;
mod surface;
mod tile;
mod tile_sites;
mod vector;

use geo::MultiPolygon;

use self::bbox::Bbox;
pub(crate) use self::bbox::check_bbox;
use self::budget::Budget;
use self::globe::Globe;
use self::merge::Merged;
use self::plane::Plane;
use self::surface::Surface;
use crate::index::error::{Error, Result};
use crate::index::sites::{Id, Space};
use crate::index::support::{Interrupt, memory};
use crate::index::tree::Tree;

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

pub(super) fn regions<'a>(
    tree: &'a Tree,
    bbox: Option<Bbox>,
    interrupted: Interrupt,
) -> Result<Vec<Region<'a>>> {
    check_two_dimensions(tree.space)?;
    let Some(bbox) = bbox.or_else(|| bbox::around_sites(tree)) else { return Ok(Vec::new()) };
    check_bbox(tree.space, bbox)?;
    match tree.space {
        _ if tree.counts.possible == 0 => Ok(Vec::new()),
        Space::Sphere => regions_on(tree, &Globe::new(bbox), interrupted),
        Space::Euclidean(_) => regions_on(tree, &Plane::new(bbox), interrupted),
    }
}

pub(super) fn default_bbox(tree: &Tree) -> Result<Option<Bbox>> {
    check_two_dimensions(tree.space).map(|()| bbox::around_sites(tree))
}

fn check_two_dimensions(space: Space) -> Result<()> {
    let (operation, needs) = ("a diagram of polygons", "2 dimensions or the sphere");
    match space.dimensions() {
        2 => Ok(()),
        dimensions => Err(Error::Unsupported { operation, needs, dimensions }),
    }
}

fn regions_on<'a>(
    tree: &'a Tree,
    surface: &impl Surface,
    interrupted: Interrupt,
) -> Result<Vec<Region<'a>>> {
    let budget = Budget::default();
    let borders = borders::borders(tree, surface, &budget, interrupted)?;
    let merged = merge::regions(surface, &borders, &budget, interrupted)?;
    let region =
        |Merged { owner, geometry, area, .. }| Region { id: tree.ids.id(owner), geometry, area };
    let mut regions =
        memory::collect(merged.into_iter().filter(|merged| merged.area > 0.0).map(region))?;
    regions.sort_unstable_by_key(|region| region.id);
    Ok(regions)
}

//! Where a row is on the map, for the formats that say.

use std::borrow::Cow;

use geo::{Geometry, Point};

#[derive(Clone, Copy)]
pub enum RowShape<'a> {
    None,
    Point([f64; 2]),
    Other(&'a Geometry),
}

impl<'a> RowShape<'a> {
    pub fn geometry(self) -> Option<Cow<'a, Geometry>> {
        match self {
            Self::None => None,
            Self::Point(point) => Some(Cow::Owned(Point::from(point).into())),
            Self::Other(geometry) => Some(Cow::Borrowed(geometry)),
        }
    }
}

impl From<Option<[f64; 2]>> for RowShape<'_> {
    #[inline]
    fn from(point: Option<[f64; 2]>) -> Self {
        point.map_or(Self::None, Self::Point)
    }
}

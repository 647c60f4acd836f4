//! The types that can stand for a position.

use geo_types::Coord;

/// Anything with coordinates: an array, slice, vector or tuple of `f64`, or a point of geo-types.
///
/// ```
/// use lnn::geo_types::Point;
/// use lnn::{Index, Position, Space};
///
/// let stations = [("harbour", Point::new(-73.99, 40.73), 0.8)];
/// let index = Index::bulk_load(Space::Sphere, stations)?;
/// let home = Point::new(-73.98, 40.75);
/// assert_eq!(index.lnn(&home.coordinates())?, Some("harbour".into()));
/// # Ok::<(), lnn::Error>(())
/// ```
pub trait Position {
    /// An array or a slice.
    type Coordinates<'a>: AsRef<[f64]>
    where
        Self: 'a;

    /// The coordinates, as queries take them: x or longitude first.
    fn coordinates(&self) -> Self::Coordinates<'_>;
}

macro_rules! position {
    ($({$($generics:tt)*} $from:ty => $to:ty, |$at:ident| $coordinates:expr;)*) => {$(
        impl<$($generics)*> Position for $from {
            type Coordinates<'a> = $to where Self: 'a;

            fn coordinates(&self) -> Self::Coordinates<'_> {
                let $at = self;
                $coordinates
            }
        }
    )*};
}

position! {
    {const N: usize} [f64; N] => [f64; N], |at| *at;
    {} [f64] => &'a [f64], |at| at;
    {} Vec<f64> => &'a [f64], |at| at;
    {} (f64, f64) => [f64; 2], |at| (*at).into();
    {} (f64, f64, f64) => [f64; 3], |at| (*at).into();
    {} Coord => [f64; 2], |at| [at.x, at.y];
    {} geo_types::Point => [f64; 2], |at| [at.x(), at.y()];
    {P: Position + ?Sized} &P => P::Coordinates<'a>, |at| P::coordinates(at);
}

//! Sites, their ids and their spaces. Input is validated here, once.

mod id;
mod list;
mod numbering;
mod position;
mod space;
pub(super) mod sphere;

pub use self::id::{Id, OwnedId};
pub use self::list::Sites;
pub(super) use self::list::fingerprint;
pub(super) use self::numbering::{Numbering, SortedIds};
pub use self::position::Position;
pub(super) use self::space::Point;
pub use self::space::Space;
pub(crate) use self::space::check_probability;
pub(super) use self::sphere::FAR;

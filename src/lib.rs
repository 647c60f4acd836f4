//! Nearest-neighbour search when the neighbours may not be there.
//!
//! Each *site* has a position and a probability p of being present, independent of the others. Its
//! *likeliness* at a point is the chance that it is present and no strictly closer site is. The site of
//! greatest likeliness is the *most likely nearest neighbour* (LNN), after Suri and Verbeek (2016).
//! Every answer here is exact: nothing is sampled, or cut off at a number of neighbours.
//!
//! # Without SQL
//!
//! Collect [`Sites`] in a [`Space`], and build an [`Index`].
//!
//! ```
//! use lnn::{Index, Query, Sites, Space};
//!
//! let mut sites = Sites::new(Space::Euclidean(2))?;
//! sites.push("near", &[1.0, 0.0], 0.25)?;
//! sites.push("far", &[0.0, 2.0], 0.5)?;
//! let mut index = Index::new(sites)?;
//!
//! // The nearer site is seldom there.
//! let origin = [0.0, 0.0];
//! assert_eq!(index.lnn(&origin)?, Some("far".into()));
//! let odds: Vec<f64> = index.search(&origin, &Query::top(2))?.map(|row| row.likeliness).collect();
//! assert_eq!(odds, [0.375, 0.25]);
//! assert_eq!(index.coverage(2.0, &origin)?, 0.625);
//!
//! // A clone is a snapshot.
//! let before = index.clone();
//! index.insert("near", &[1.0, 0.0], 0.9)?;
//! assert_eq!(index.lnn(&origin)?, Some("near".into()));
//! assert_eq!(before.lnn(&origin)?, Some("far".into()));
//! # Ok::<(), lnn::Error>(())
//! ```
//!
//! | to get | call |
//! | --- | --- |
//! | the LNN's id, fastest | [`Index::lnn`], [`Index::lnn_batch`] |
//! | the LNN with its odds and distance | [`Index::likeliest`] |
//! | rankings, nearest sites or the Pareto set, with odds and distances | [`Index::search`], [`Index::search_batch`], [`Cursor`] |
//! | one number | [`Index::likeliness`], [`Index::coverage`], [`Index::at_least`], [`Index::reach`], [`Index::expected_distance`] |
//! | answers for a subset | [`Query::excluding`], [`Index::among`] |
//! | the most likely Voronoi diagram | [`Index::intervals`] on a line; `Index::regions` in the plane and on the sphere |
//! | distance along streets, or by a table of costs | [`Links`], [`Graph`] and [`Network`], which has the same queries |
//! | which sites matter, and where new ones should go | [`Index::impact`], [`Index::choose`] |
//! | an index from an iterator, of arrays or geo-types points | [`Index::bulk_load`], [`Position`] |
//! | the sites | [`Index::iter`], [`Index::get`] |
//! | changes | [`Index::insert`], [`Index::remove`], then [`Index::with_cells`] for full speed |
//! | a choice of [`Strategy`], or a build that can be interrupted | [`Index::build`] |
//! | an index that outlives the process | [`Index::to_bytes`], [`Index::from_bytes`], and [`Index::fingerprint`] to match it with its sites |
//!
//! # With SQL
//!
//! `lnn::register(&connection)` adds the SQL functions to a rusqlite connection.
//!
//! # Ties
//!
//! Sites at one distance do not shadow each other. Among the sites within a relative 1e-12 of the
//! greatest likeliness the closest wins, then the smallest [`Id`]. A ranking repeats that choice on the
//! rest, and leaves out sites of likeliness 0. On the sphere, distances within 50 nm are one distance.
//!
//! # Memory
//!
//! A large allocation that fails is [`Error::OutOfMemory`]. The few calls that return no `Result` panic
//! instead, and each names a twin that does not.
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | none | [`Index`], [`Network`] |
//! | `diagram` | `Index::regions`, through the geo crate |
//! | `sqlite` | `register`, on whichever SQLite rusqlite links; includes `diagram` |
//! | `bundled` | `sqlite`, with SQLite compiled in |
//! | `cli` (default) | the `lnn` command; includes `bundled` |
//! | `extension` | the entry point of the loadable extension; excludes `bundled` |

#[cfg(feature = "sqlite")]
mod cache;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "sqlite")]
mod crs;
#[cfg(feature = "sqlite")]
mod dataset;
mod index;
#[cfg(feature = "sqlite")]
mod sql;
#[cfg(feature = "sqlite")]
mod store;

#[cfg(feature = "diagram")]
pub use geo;
pub use geo_types;
pub use index::{
    Batch, Choice, Cursor, Demand, Direction, Error, Goal, Graph, Id, Impact, Index, Interrupt,
    Interval, Intervals, Iter, Link, Links, Neighbour, Neighbours, Network, NewSite, Objective,
    Order, OwnedId, OwnedInterval, Place, Plan, Position, Query, Result, Site, SiteImpact, Sites,
    Space, Strategy,
};
#[cfg(feature = "diagram")]
pub use index::{Region, Stretches};
#[cfg(feature = "sqlite")]
pub use sql::register;

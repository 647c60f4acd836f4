//! Exact most likely nearest neighbours and most likely Voronoi diagrams.

mod index;

pub use index::{
    Batch, Cursor, Error, Id, Index, Interrupt, Interval, Intervals, Neighbour, Neighbours, Order,
    Query, Result, Sites, Space, Strategy, check_probability,
};

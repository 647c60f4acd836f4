//! The diagram in the plane and on the sphere, against the oracle.

#[path = "../common/mod.rs"]
mod common;

mod check;
mod limits;
mod outside;
mod plane;
mod sphere;
mod streets;

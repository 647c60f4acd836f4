//! The diagram's polygons beside spade's Voronoi cells, and point location by Kirkpatrick's hierarchy
//! beside the product's cells and tree.
//!
//! ```text
//! cargo bench --bench diagram                 # everything
//! cargo bench --bench diagram -- spade        # or: workloads, location
//! cargo bench --bench diagram -- workloads fires.csv
//! ```

#[path = "../common/mod.rs"]
mod common;
mod kirkpatrick;
mod location;
mod polygons;
mod triangles;

const PLANE: lnn::Space = lnn::Space::Euclidean(2);

fn main() {
    let words = common::arguments();
    let chosen = |part: &str| words.first().is_none_or(|word| word == part);
    let wanted = |label: &str| words.iter().skip(1).all(|word| label.contains(word.as_str()));
    if chosen("spade") {
        polygons::beside_spade();
    }
    if chosen("workloads") {
        polygons::workloads(wanted);
    }
    if chosen("location") {
        location::run(wanted);
    }
}

//! `lnn::Index` beside kiddo, rstar and a sorted array.
//!
//! ```text
//! cargo bench --bench index                  # a subset of the matrix and the other queries
//! cargo bench --bench index -- all           # everything
//! cargo bench --bench index -- 2D 1M mixed   # the rows of the matrix with these words
//! cargo bench --bench index -- queries       # or: scale
//! ```

#[path = "../common/mod.rs"]
mod common;
mod matrix;
mod memory;
mod peers;
mod points;
mod queries;
mod scale;
mod summary;

/// Enough query points that a large index cannot stay in the caches by their repeating.
const POINTS: usize = 400_000;

/// The words on the command line.
struct Selection(Vec<String>);

impl Selection {
    /// Whether to run the part with this label, which is `quick` if it runs by default.
    fn includes(&self, label: &str, quick: bool) -> bool {
        match &self.0[..] {
            [] => quick,
            words => {
                words.iter().all(|word| word == "all" || label.split(' ').any(|part| part == word))
            }
        }
    }
}

fn main() {
    let selection = Selection(common::arguments());
    matrix::run(&selection);
    if selection.includes("queries", true) {
        queries::run();
    }
    if selection.includes("scale", false) {
        scale::run();
    }
}

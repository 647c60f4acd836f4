//! `lnn::Index` against the oracle and against known answers.

mod allocation;
mod answers;
mod api;
mod bad_input;
mod cells;
mod changes;
#[path = "../common/mod.rs"]
mod common;
mod interrupts;
mod line;
mod network;
mod planning;
mod properties;
mod saving;
mod sphere;
mod worlds;

use common::oracle::{Row, close};
use lnn::{Id, Neighbour, Space};

const SPACES: [Space; 6] = [
    Space::Euclidean(1),
    Space::Euclidean(2),
    Space::Euclidean(3),
    Space::Sphere,
    Space::Euclidean(5),
    Space::Euclidean(16),
];

/// Checks rows against the oracle's.
#[track_caller]
fn assert_rows<'a>(found: impl IntoIterator<Item = Neighbour<'a>>, expected: &[Row], case: &str) {
    let found: Vec<_> = found.into_iter().collect();
    let ids: Vec<_> = found.iter().map(|row| row.id).collect();
    assert_eq!(ids, expected.iter().map(|row| Id::Integer(row.id)).collect::<Vec<_>>(), "{case}");
    for (found, expected) in found.iter().zip(expected) {
        let same = close(found.likeliness, expected.likeliness)
            && (close(found.distance, expected.distance)
                || (found.distance - expected.distance).abs() < 1e-6)
            && found.probability == expected.p;
        assert!(same, "{case}: found {found:?}, expected {expected:?}");
    }
}

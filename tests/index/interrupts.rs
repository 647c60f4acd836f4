//! Long work asks often whether to stop.

use std::cell::Cell;

use lnn::{Error, Index, Query, Space};

#[test]
fn a_batch_of_slow_queries_asks_between_its_points() {
    let sites = (0..100_000).map(|id| (id, [1.0, 1.0], 0.5));
    let index = Index::bulk_load(Space::Euclidean(2), sites).unwrap();
    let (points, asked) = ([3.0; 2 * 12], Cell::new(0));
    let third = &|| asked.replace(asked.get() + 1) == 2;
    assert_eq!(
        index.search_batch_until(&points, &Query::top(2), third).err(),
        Some(Error::Interrupted)
    );
    asked.set(0);
    assert_eq!(index.lnn_batch_until(&points, third), Err(Error::Interrupted));
    // Every thread stops: this would take minutes.
    assert_eq!(index.lnn_batch_until(&vec![3.0; 400_000], &|| true), Err(Error::Interrupted));
}

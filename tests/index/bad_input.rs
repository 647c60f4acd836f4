//! What the index refuses, and in which words.

use lnn::{Error, Index, Query, Sites, Space, Strategy};

use crate::SPACES;
use crate::common::workloads::{Layout, Odds, Workload};

fn message(space: Space, position: &[f64], p: f64) -> String {
    let mut sites = Sites::new(space).unwrap();
    let message = sites.push(1, position, p).unwrap_err().to_string();
    assert!(sites.is_empty());
    message
}

#[test]
fn a_bad_site_is_refused_with_its_value_and_a_hint() {
    let plane = Space::Euclidean(2);
    assert_eq!(message(plane, &[1.0], 0.5), "expected 2 coordinates, found 1");
    assert!(message(plane, &[0.0, 1e200], 0.5).ends_with("at most 1e100, found 1e200"));
    assert!(message(plane, &[f64::NAN, 0.0], 0.5).ends_with("found NaN"));
    assert!(message(plane, &[0.0, 0.0], 85.0).contains("percentage"));
    assert!(message(plane, &[0.0, 0.0], -0.1).ends_with("from 0 to 1, found -0.1"));
    assert!(message(Space::Sphere, &[40.0, 120.0], 0.5).contains("longitude comes first"));
    assert!(message(Space::Sphere, &[361.0, 0.0], 0.5).contains("-360 to 360"));
    assert_eq!(Sites::new(Space::Euclidean(17)).unwrap_err(), Error::Dimensions(17));
}

#[test]
fn rounding_outside_the_range_of_probabilities_is_clamped() {
    let mut sites = Sites::new(Space::Euclidean(1)).unwrap();
    sites.push(1, &[0.0], 1.0 + 1e-10).unwrap();
    sites.push(2, &[0.0], -1e-10).unwrap();
    let index = Index::new(sites).unwrap();
    assert_eq!([index.probability(1), index.probability(2)], [Some(1.0), Some(0.0)]);
}

#[test]
fn a_repeated_id_is_named() {
    let mut sites = Sites::new(Space::Euclidean(1)).unwrap();
    ["it's", "other", "it's"].iter().for_each(|&id| sites.push(id, &[0.0], 0.5).unwrap());
    assert_eq!(Index::new(sites).unwrap_err(), Error::DuplicateId("'it''s'".into()));
}

#[test]
fn bad_points_and_parameters_are_refused_with_and_without_cells() {
    for space in SPACES {
        let mut workload = Workload::new(space, Layout::Uniform, Odds::Uniform, 200, 1);
        let (index, good) = (Index::new(workload.sites()).unwrap(), workload.point());
        assert!(
            index.lnn(&good[1..]).is_err() && index.lnn(&[&good[..], &[0.0]].concat()).is_err()
        );
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 2e100] {
            for axis in 0..good.len() {
                let mut point = good.clone();
                point[axis] = bad;
                assert!(index.lnn(&point).is_err() && index.lnn_batch(&point).is_err());
                assert!(index.search(&point, &Query::default()).is_err());
            }
        }
        for bad in [-1.0, f64::NAN] {
            assert!(index.coverage(bad, &good).is_err() && index.reach(bad, &good).is_err());
            assert!(
                index.expected_distance(bad, &good).is_err()
                    && index.at_least(0, bad, &good).is_err()
            );
            assert!(index.search(&good, &Query { radius: bad, ..Query::default() }).is_err());
        }
    }
}

#[test]
fn extreme_radii_are_answered() {
    let mut workload = Workload::new(Space::Euclidean(2), Layout::Uniform, Odds::Equal(1.0), 9, 1);
    let (index, point) = (Index::new(workload.sites()).unwrap(), workload.point());
    let coverages =
        [0.0, 1e-320, 1e-160, 1e101, 1e300].map(|radius| index.coverage(radius, &point));
    assert_eq!(coverages, [0.0, 0.0, 0.0, 1.0, 1.0].map(Ok));
}

#[test]
fn an_interrupted_build_stops() {
    for space in SPACES {
        let sites = Workload::new(space, Layout::Uniform, Odds::Uniform, 200, 1).sites();
        let plain = Index::without_cells(sites.clone()).unwrap();
        assert_eq!(Index::build(sites, Strategy::Auto, &|| true).unwrap_err(), Error::Interrupted);
        if space.dimensions() <= 3 {
            assert_eq!(plain.with_cells(Strategy::Auto, &|| true).unwrap_err(), Error::Interrupted);
        } else {
            assert!(matches!(
                plain.with_cells(Strategy::Lvd, &|| false),
                Err(Error::Unsupported { .. })
            ));
        }
    }
}

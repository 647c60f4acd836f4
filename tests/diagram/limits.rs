use std::cell::Cell;

use lnn::{Error, Space};

use crate::check::{PLANE, checked, index_of, regions_of, sites};
use crate::common::oracle::Site;
use crate::common::workloads::{Layout, Odds, SMOOTH, Workload, quadratic_instance};

#[test]
fn other_dimensions_are_refused() {
    for dimensions in [1, 3, 16] {
        let site = Site { id: 1, position: vec![0.0; dimensions], p: 0.5 };
        let index = index_of(Space::Euclidean(dimensions), &[site]);
        let error = index.regions(None, &|| false).unwrap_err();
        assert!(
            matches!(error, Error::Unsupported { dimensions: found, .. } if found == dimensions)
        );
        assert!(error.to_string().contains("needs 2 dimensions or the sphere"), "{error}");
        assert_eq!(index.default_bbox(), Err(error));
    }
}

#[test]
fn a_bad_box_is_refused_with_its_cause() {
    for (space, bbox, cause) in [
        (PLANE, [1.0, 0.0, 0.0, 1.0], "west to be less than east"),
        (PLANE, [0.0, 1.0, 1.0, 1.0], "south to be less than north"),
        (PLANE, [0.0, 0.0, f64::NAN, 1.0], "found NaN"),
        (PLANE, [f64::NEG_INFINITY, 0.0, 1.0, 1.0], "found -inf"),
        (PLANE, [0.0, 0.0, 1.0, 1e-200], "sides of at least 1e-100"),
        (Space::Sphere, [40.0, -120.0, 41.0, -119.0], "longitude comes first"),
        (Space::Sphere, [0.0, 0.0, 400.0, 1.0], "longitude from -360 to 360"),
        (Space::Sphere, [180.0, 0.0, -180.0, 1.0], "west to be less than east"),
        (Space::Sphere, [0.0, 50.0, 1.0, 40.0], "south to be less than north"),
    ] {
        for list in [sites([([0.0, 0.0], 0.5)]), Vec::new()] {
            let error = index_of(space, &list).regions(Some(bbox), &|| false).unwrap_err();
            assert!(
                matches!(error, Error::Bbox { .. }) && error.to_string().contains(cause),
                "{error}"
            );
        }
    }
}

#[test]
fn without_a_possible_site_there_are_no_regions() {
    for space in [PLANE, Space::Sphere] {
        for list in [Vec::new(), sites([([0.0, 0.0], 0.0), ([1.0, 1.0], 0.0)])] {
            assert_eq!(regions_of(&index_of(space, &list), None), []);
            assert_eq!(regions_of(&index_of(space, &list), Some([0.0, 0.0, 1.0, 1.0])), []);
        }
    }
}

#[test]
fn a_lone_site_owns_a_default_box_wherever_it_is() {
    for at in [[0.0, 0.0], [1e30, -5.0], [-1e100, 1e100]] {
        assert_eq!(checked(PLANE, &sites([(at, 1e-300)]), None, "a lone site").len(), 1);
    }
    for at in [[0.0, 0.0], [180.0, 10.0], [-180.0, -90.0]] {
        assert_eq!(checked(Space::Sphere, &sites([(at, 0.5)]), None, "a lone site").len(), 1);
    }
}

#[test]
fn an_interrupt_ends_the_work_at_any_stage() {
    let list = Workload::new(PLANE, Layout::Uniform, Odds::Uniform, 200, 1).oracle.sites;
    let (index, polls) = (index_of(PLANE, &list), Cell::new(0));
    let stop_at = |poll: usize| {
        polls.set(0);
        index.regions(None, &|| polls.replace(polls.get() + 1) == poll).map(|regions| regions.len())
    };
    assert!(stop_at(usize::MAX).is_ok());
    assert!(polls.get() >= 8);
    (0..8).for_each(|poll| assert_eq!(stop_at(poll), Err(Error::Interrupted), "poll {poll}"));
}

#[test]
fn a_diagram_past_the_budget_is_refused_and_a_smaller_box_is_not() {
    let list =
        sites(quadratic_instance(10_000).iter().map(|site| ([site.position[0], 0.0], site.p)));
    let index = index_of(PLANE, &list);
    let error = index.regions(None, &|| false).unwrap_err();
    assert!(
        matches!(error, Error::OverBudget { .. }) && error.to_string().contains("smaller bbox")
    );
    assert!(!regions_of(&index, Some([50.0, 0.0, 50.001, 0.001])).is_empty());
}

#[test]
fn smooth_probabilities_are_drawn_within_the_budget() {
    for (space, n) in [(PLANE, 1600), (Space::Sphere, 400)] {
        for odds in SMOOTH {
            let list = Workload::new(space, Layout::Uniform, odds, n, 1).oracle.sites;
            checked(space, &list, None, &format!("{space:?} {odds:?}"));
        }
    }
}

#[test]
fn a_small_stack_is_enough() {
    let work = || {
        let list = Workload::new(PLANE, Layout::Clustered, Odds::Below(0.1), 200, 1).oracle.sites;
        regions_of(&index_of(PLANE, &list), Some([-1e9, -1e9, 1e9, 1e9])).len()
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap();
    assert!(thread.join().unwrap() > 1);
}

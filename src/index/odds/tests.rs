//! A sorted slice is enough to get every answer.

use super::*;
use crate::index::{Error, Id, Result};

#[path = "../../../tests/common/oracle.rs"]
mod oracle;

struct Slice<'a>(std::slice::Iter<'a, Near<i64>>);

impl Outward for Slice<'_> {
    type Site = i64;

    fn next(&mut self) -> Result<Option<Near<i64>>> {
        Ok(self.0.next().copied())
    }

    fn id(&self, site: i64) -> Id<'_> {
        site.into()
    }
}

#[test]
fn a_sorted_slice_gives_the_oracles_answers() -> Result<()> {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (k, step) = (rng.usize(1..40), [0.25, 0.01][rng.usize(..2)]);
        let mut draw = |most: u32| f64::from(rng.u32(..=most));
        let near = |site| Near { distance: draw(20), site, p: step * draw(4) };
        let mut all: Vec<_> = (0..seed as i64 % 90).rev().map(near).collect();
        all.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        let site = |n: &Near<i64>| oracle::Site { id: n.site, position: vec![n.distance], p: n.p };
        let (truth, at) = (oracle::Oracle::euclidean(all.iter().map(site).collect()), &[0.0]);
        let (sites, mut rows) = (|| Slice(all.iter()), Vec::new());
        let check = |found: f64, right: f64| assert!(oracle::close(found, right), "seed {seed}");
        let check_rows = |rows: &[Row<i64>], right: Vec<oracle::Row>| {
            assert!(rows.iter().map(|row| row.site).eq(right.iter().take(k).map(|row| row.id)));
            rows.iter().zip(right).for_each(|(row, right)| check(row.likeliness, right.likeliness));
        };
        let p = |site| all.iter().find(|near| near.site == site).unwrap().p;

        rank(&mut sites(), k, 0.0, [&mut rows, &mut Vec::new()])?;
        check_rows(&rows, truth.ranking(at, k));
        nearest(&mut sites(), k, 0.0, &mut rows)?;
        score(&mut rows, p);
        check_rows(&rows, truth.nearest(at));
        pareto(&mut sites(), k, &mut rows)?;
        score_by_walk(&mut sites(), &mut rows, p, 0.0)?;
        check_rows(&rows, truth.pareto(at));
        check(coverage(&mut sites())?, truth.coverage(20.0, at));
        check(at_least(&mut sites(), k, &|| false)?, truth.at_least(k, 20.0, at));
        check(expected_distance(&mut sites(), 7.5)?, truth.expected_distance(7.5, at));
        for chance in [0.3, 0.75, 1.0] {
            assert_eq!(reach(&mut sites(), chance)?, truth.reach(chance, at), "seed {seed}");
        }
        let is_certain = truth.reach(1.0, at).is_some();
        assert_eq!(expected_distance(&mut sites(), f64::INFINITY)?.is_finite(), is_certain);
    }
    Ok(())
}

#[test]
fn a_long_tally_can_be_interrupted() {
    let all = [Near { distance: 1.0, site: 0, p: 0.5 }; 4001];
    let majority = |stop: bool| at_least(&mut Slice(all.iter()), 2001, &|| stop);
    assert_eq!(majority(true), Err(Error::Interrupted));
    assert!((majority(false).unwrap() - 0.5).abs() < 1e-12);
}

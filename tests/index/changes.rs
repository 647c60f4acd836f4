//! Inserts, moves, new probabilities and removals.

use lnn::{Id, Index, Query, Sites, Space, Strategy};

use crate::common::oracle::{Site, close};
use crate::common::workloads::{LAYOUTS, Layout, Odds, Workload, sites_of};
use crate::{SPACES, assert_rows};

#[test]
fn a_patched_index_answers_to_the_last_bit_as_a_new_one_and_snapshots_stay() {
    let cases = SPACES[..5].iter().flat_map(|&space| LAYOUTS.map(|layout| (space, layout)));
    for (seed, (space, layout)) in (0..).zip(cases) {
        let odds = [Odds::Uniform, Odds::Below(0.01), Odds::Quarters][seed as usize % 3];
        let mut workload =
            Workload::new(space, layout, odds, [0, 128, 1500][seed as usize / 2 % 3], seed);
        let mut index = Index::new(workload.sites()).unwrap();
        let mut snapshots = Vec::new();
        for step in 0..1500 {
            let Workload { oracle, scatter, rng, .. } = &mut workload;
            let id = rng.i64(-1000..1500);
            let place = oracle.sites.iter().position(|site| site.id == id);
            let old = place.map(|place| oracle.sites.swap_remove(place));
            if rng.u32(..4) == 0 {
                assert_eq!(index.remove(id), old.is_some());
            } else {
                let unmoved = old.filter(|_| rng.bool()).map(|site| site.position);
                let site = Site {
                    id,
                    position: unmoved.unwrap_or_else(|| scatter.site(rng)),
                    p: odds.draw(rng),
                };
                index.insert(id, &site.position, site.p).unwrap();
                oracle.sites.push(site);
            }
            if step % 100 == 0 {
                snapshots.push((index.clone(), oracle.clone()));
            }
        }
        for (index, oracle) in snapshots {
            let sites = sites_of(space, &oracle.sites);
            assert_eq!((index.len(), index.fingerprint()), (sites.len(), sites.fingerprint()));
            let (new, point) = (Index::without_cells(sites).unwrap(), workload.point());
            let top =
                |index| Vec::from_iter(Index::search(index, &point, &Query::top(20)).unwrap());
            assert_rows(top(&index), &oracle.ranking(&point, 20), &format!("seed {seed}"));
            assert_eq!(top(&index), top(&new), "seed {seed}");
            assert!(close(index.coverage(0.4, &point).unwrap(), oracle.coverage(0.4, &point)));
            assert_eq!(index.bounds(), new.bounds());
        }
    }
}

#[test]
fn sorted_appends_and_removals_keep_memory_in_proportion() {
    let mut index = Index::new(Sites::new(Space::Euclidean(1)).unwrap()).unwrap();
    for id in 0..60_000 {
        index.insert(id, &[id as f64], 0.9).unwrap();
        index.remove(id - 2000);
        assert_eq!(index.lnn(&[1e9]), Ok(Some(Id::Integer(id))));
        assert!(index.bytes() < 2000 * 300, "{} bytes", index.bytes());
    }
}

#[test]
fn a_change_drops_the_cells_until_they_are_computed_again() {
    for space in &SPACES[..4] {
        let mut workload = Workload::new(*space, Layout::Uniform, Odds::Uniform, 500, 1);
        let (mut index, point) = (Index::new(workload.sites()).unwrap(), workload.point());
        assert!(index.cell_count() > 0);
        index.insert("new", &point, 1.0).unwrap();
        assert_eq!((index.cell_count(), index.lnn(&point)), (0, Ok(Some("new".into()))));
        let index = index.with_cells(Strategy::Lvd, &|| false).unwrap();
        assert!(index.cell_count() > 0);
        assert_eq!(index.lnn(&point), Ok(Some("new".into())));
    }
}

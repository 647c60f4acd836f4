//! An index as bytes.

use lnn::{Error, Index, Query};
use xxhash_rust::xxh3::xxh3_64;

use crate::SPACES;
use crate::common::workloads::{Layout, Odds, Workload};

#[test]
fn a_restored_index_is_the_same_index() {
    for (space, n) in SPACES.into_iter().flat_map(|space| [(space, 0), (space, 5000)]) {
        let mut workload = Workload::new(space, Layout::Clustered, Odds::Uniform, n, 1);
        let mut index = Index::new(workload.sites()).unwrap();
        for _ in 0..2 {
            let restored = Index::from_bytes(&index.to_bytes()).unwrap();
            let facts = |index: &Index| {
                (index.space(), index.len(), index.cell_count(), index.fingerprint())
            };
            assert_eq!(facts(&restored), facts(&index));
            for point in (0..200).map(|_| workload.point()) {
                assert_eq!(restored.lnn(&point), index.lnn(&point));
                let top = |index| Index::search(index, &point, &Query::top(3)).unwrap();
                assert!(top(&restored).eq(top(&index)));
            }
            index.insert("text", &workload.point(), 0.9).unwrap();
            index.remove(7);
        }
    }
}

#[test]
fn damaged_bytes_are_refused_and_forged_ones_never_panic() {
    for space in &SPACES[..4] {
        let mut workload = Workload::new(*space, Layout::Uniform, Odds::Below(0.2), 40, 2);
        let mut sites = workload.sites();
        sites.push("é", &workload.point(), 0.1).unwrap();
        let bytes = Index::new(sites).unwrap().to_bytes();
        for at in 0..bytes.len() {
            assert!(matches!(Index::from_bytes(&bytes[..at]), Err(Error::Corrupt(_))));
            let mut damaged = bytes.clone();
            damaged[at] ^= 1 << workload.rng.u32(..8);
            assert!(matches!(Index::from_bytes(&damaged), Err(Error::Corrupt(_))));
            let checksum = xxh3_64(&damaged[16..]);
            damaged[8..16].copy_from_slice(&checksum.to_le_bytes());
            let Ok(forged) = Index::from_bytes(&damaged) else { continue };
            for point in (0..10).map(|_| workload.point()).filter(|_| forged.space() == *space) {
                assert!(forged.lnn(&point).unwrap().is_some());
                assert_eq!(forged.search(&point, &Query::nearest(99)).unwrap().count(), 41);
            }
        }
    }
}

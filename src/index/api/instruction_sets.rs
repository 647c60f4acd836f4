//! Tests that every instruction set of this CPU gives the same answers, to the last bit.

use fearless_simd::Level;

use super::index::Index;
use super::query::{Order, Query};
use super::strategy::Strategy;
use crate::index::sites::{Sites, Space};

fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let older = [best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let older = [None];
    older.into_iter().flatten().chain([Level::baseline(), best]).collect()
}

#[test]
fn answers_do_not_depend_on_the_instruction_set() {
    let spaces = [1, 2, 3, 6].map(Space::Euclidean).into_iter().chain([Space::Sphere]);
    for (space, greatest_p) in spaces.flat_map(|space| [(space, 1.0), (space, 0.003)]) {
        let answers = |level: Level| {
            let mut rng = fastrand::Rng::with_seed(1);
            let position = |rng: &mut fastrand::Rng| -> Vec<f64> {
                (0..space.dimensions()).map(|_| f64::from(rng.u32(..900)) / 16.0).collect()
            };
            let mut sites = Sites::new(space).unwrap();
            (0..700).for_each(|id| {
                sites.push(id, &position(&mut rng), greatest_p * rng.f64()).unwrap()
            });
            let mut index = Index::without_cells(sites).unwrap();
            index.tree_mut().level = level;
            (0..50).for_each(|id| index.insert(id, &position(&mut rng), greatest_p).unwrap());
            let mut packed = index.repacked(&|| false).unwrap();
            packed.tree_mut().level = level;
            let with_cells = packed.with_cells(Strategy::Auto, &|| false).unwrap();
            let answer = |index: &Index, point: &[f64]| {
                let queries = [
                    Query::top(1),
                    Query::top(9),
                    Query::top(40),
                    Query::nearest(1),
                    Query::nearest(9),
                ];
                let queries =
                    queries.into_iter().chain([Query { order: Order::Pareto, ..Query::default() }]);
                let rows: Vec<_> =
                    queries.flat_map(|query| index.search(point, &query).unwrap()).collect();
                format!("{:?} {:?} {rows:?}", index.lnn(point), index.coverage(9.0, point))
            };
            let points = (0..100).map(|_| position(&mut rng));
            points
                .map(|point| answer(&index, &point) + &answer(&with_cells, &point))
                .collect::<Vec<_>>()
        };
        let expected = answers(Level::new());
        for level in levels() {
            assert!(answers(level) == expected, "{space:?}, p below {greatest_p}, {level:?}");
        }
    }
}

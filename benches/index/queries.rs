//! The other queries, and batches, in the plane with uniform probabilities.

use std::hint::black_box;
use std::num::NonZero;
use std::time::Duration;

use kiddo::SquaredEuclidean;
use lnn::{Cursor, Id, Index, Query, Space};

use crate::POINTS;
use crate::common::oracle::close;
use crate::common::workloads::{Layout, Odds, Workload};
use crate::common::{Contender, contender, report, side_by_side};
use crate::peers::Trees;

const ROUND: Duration = Duration::from_millis(40);

/// Reports how many times faster `ours` is.
fn compare<'a>(measure: String, len: usize, ours: Contender<'a>, other: Contender<'a>) {
    let times = side_by_side(len, ROUND, &mut [ours, other]);
    let measure = format!("{measure} ({:.0} ns against {:.0})", times[0], times[1]);
    report(&measure, times[1] / times[0]);
}

pub fn run() {
    for n in [16_000, 1_000_000] {
        let mut workload = Workload::new(Space::Euclidean(2), Layout::Uniform, Odds::Uniform, n, 1);
        let index = &Index::new(workload.sites()).unwrap();
        let trees = &Trees::<2>::new(&workload.oracle);
        let points: &Vec<[f64; 2]> =
            &(0..POINTS).map(|_| workload.point().try_into().unwrap()).collect();
        nearest(index, trees, points);
        coverage(index, trees, points);
        excluding(index, points);
        let flat = points.as_flattened();
        let batch = contender(|_| index.lnn_batch(flat).unwrap());
        let each =
            contender(|_| points.iter().map(|point| index.lnn(point).unwrap()).collect::<Vec<_>>());
        compare(format!("{n} sites, a batch against a loop"), 1, batch, each);
    }
}

fn nearest(index: &Index, trees: &Trees<2>, points: &[[f64; 2]]) {
    for k in [1, 10] {
        let count = NonZero::new(k).unwrap();
        let many = |i: usize| {
            trees.kiddo.query(&points[i]).nearest_n::<SquaredEuclidean<f64>>(count).execute()
        };
        for (i, point) in points.iter().enumerate().take(100) {
            let ours = index.search(point, &Query::nearest(k)).unwrap().map(|row| row.distance);
            assert!(ours.eq(many(i).iter().map(|site| site.distance.sqrt())));
        }
        let mut cursor = Cursor::default();
        let ours = contender(|i| {
            cursor.start(index, &points[i], &Query::nearest(k)).unwrap();
            while cursor.advance(index) {
                black_box((cursor.id(index), cursor.distance(index)));
            }
        });
        let kiddo = match k {
            1 => contender(|i| {
                trees.kiddo.query(&points[i]).nearest_one::<SquaredEuclidean<f64>>().execute()
            }),
            _ => contender(many),
        };
        compare(format!("{} sites, nearest {k} against kiddo", index.len()), POINTS, ours, kiddo);
    }
}

fn coverage(index: &Index, trees: &Trees<2>, points: &[[f64; 2]]) {
    let radius = (10_000.0 / index.len() as f64 / std::f64::consts::PI).sqrt();
    let centre = |i: usize| points[i].map(|x| radius + x * (1.0 - 2.0 * radius));
    let by_kiddo = |i: usize, radius: f64| {
        let (point, mut absence) = (centre(i), 1.0f64);
        let ball =
            trees.kiddo.query(&point).within::<SquaredEuclidean<f64>>(radius * radius).unsorted();
        // The floor keeps the peer clear of slow subnormal numbers.
        ball.visit(|site| {
            absence = (absence * (1.0 - trees.probabilities[site.item as usize])).max(1e-200)
        });
        1.0 - absence
    };
    for (i, radius) in (0..100).map(|i| (i, radius / (1 + i) as f64)) {
        assert!(close(index.coverage(radius, &centre(i)).unwrap(), by_kiddo(i, radius)));
    }
    let ours = contender(|i| index.coverage(radius, &centre(i)).unwrap());
    let measure = format!("{} sites, coverage over 10,000 against kiddo", index.len());
    compare(measure, POINTS, ours, contender(|i| by_kiddo(i, radius)));
}

/// The site left out is the one that would have won, which is the most work.
fn excluding(index: &Index, points: &[[f64; 2]]) {
    let winners: Vec<Option<Id>> = index.lnn_batch(points.as_flattened()).unwrap();
    let top = |i: usize, excluding| {
        index.search(&points[i], &Query { excluding, ..Query::top(1) }).unwrap().next()
    };
    let measure = format!("{} sites, excluding the winner against not", index.len());
    compare(measure, POINTS, contender(|i| top(i, winners[i])), contender(|i| top(i, None)));
}

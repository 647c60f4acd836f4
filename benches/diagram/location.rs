//! Three ways from a point to its LNN: Kirkpatrick's hierarchy over the diagram, the product's cells
//! (a grid for uniform sites, a quadtree for clustered ones), and its kd-tree.

use std::time::Duration;

use lnn::{Id, Index};

use crate::PLANE;
use crate::common::workloads::{Layout, Odds, Workload};
use crate::common::{contender, side_by_side, timed};
use crate::kirkpatrick::Hierarchy;
use crate::triangles::triangulate;

const POINTS: usize = 400_000;

pub fn run(wanted: impl Fn(&str) -> bool) {
    println!("\nEach entry gives Kirkpatrick's hierarchy / the cells / the kd-tree.");
    println!("| sites | query, ns | build, ms | bytes a site |\n| --- | --- | --- | --- |");
    for (layout, odds, n) in [
        (Layout::Uniform, Odds::Uniform, 1000),
        (Layout::Uniform, Odds::Uniform, 100_000),
        (Layout::Clustered, Odds::Uniform, 1000),
        (Layout::Clustered, Odds::Uniform, 100_000),
        (Layout::Uniform, Odds::Below(0.1), 16_000),
        (Layout::Clustered, Odds::Below(0.1), 16_000),
        (Layout::Uniform, Odds::Below(0.001), 16_000),
        (Layout::Clustered, Odds::Below(0.001), 16_000),
        (Layout::Uniform, Odds::Mixed(5000), 16_000),
    ] {
        let label = format!("{n} {layout:?}, p {odds:?}");
        if wanted(&label) {
            row(&label, Workload::new(PLANE, layout, odds, n, 1));
        }
    }
}

fn row(label: &str, mut workload: Workload) {
    let (tree, tree_time) = timed(|| Index::without_cells(workload.sites()).unwrap());
    let (cells, cells_time) = timed(|| Index::new(workload.sites()).unwrap());
    let bbox @ [west, south, east, north] = tree.default_bbox().unwrap().unwrap();
    let ((hierarchy, ids), hierarchy_time) = timed(|| {
        let regions = tree.regions(Some(bbox), &|| false).unwrap();
        let ids: Vec<Id> = regions.iter().map(|region| region.id).collect();
        (Hierarchy::new(triangulate(&regions, bbox)), ids)
    });
    let locate = |&[x, y]: &[f64; 2]| ids[hierarchy.locate((x, y).into()) as usize];

    let points = std::iter::repeat_with(|| workload.point()).map(|at| [at[0], at[1]]);
    let in_box = |[x, y]: &[f64; 2]| (west..east).contains(x) && (south..north).contains(y);
    let points: Vec<_> = points.filter(in_box).take(POINTS).collect();
    for point in &points[..20_000] {
        let expected = tree.lnn(point).unwrap();
        assert_eq!([Some(locate(point)), cells.lnn(point).unwrap()], [expected; 2], "{point:?}");
    }
    let contenders = &mut [
        contender(|i| locate(&points[i])),
        contender(|i| cells.lnn(&points[i])),
        contender(|i| tree.lnn(&points[i])),
    ];
    let queries = side_by_side(POINTS, Duration::from_millis(60), contenders);
    let builds = [tree_time + hierarchy_time, cells_time, tree_time].map(|seconds| 1e3 * seconds);
    let bytes = [hierarchy.bytes() + size_of_val(&ids[..]), cells.bytes(), tree.bytes()];
    let bytes = bytes.map(|bytes| bytes as f64 / tree.len() as f64);
    let entry = |values: &[f64]| {
        let digits = |value: f64| format!("{value:.*}", usize::from(value < 9.95));
        values.iter().copied().map(digits).collect::<Vec<_>>().join(" / ")
    };
    println!("| {label} | {} | {} | {} |", entry(&queries), entry(&builds), entry(&bytes));
}

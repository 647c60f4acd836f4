//! The time from sites to polygons.

use std::time::Duration;

use geo::CoordsIter;
use lnn::{Index, Space};
use spade::{DelaunayTriangulation, Point2, Triangulation};

use crate::PLANE;
use crate::common::oracle::Site;
use crate::common::real;
use crate::common::workloads::{Layout, Odds, Workload, quadratic_instance, sites_of};
use crate::common::{contender, median, report, side_by_side, timed};

/// spade at its best: a bulk load, each circumcentre once, and cells neither clipped nor closed.
fn voronoi_cells(sites: &[Site]) -> Vec<Vec<Point2<f64>>> {
    let points = sites.iter().map(|site| Point2::new(site.position[0], site.position[1]));
    let delaunay = DelaunayTriangulation::<Point2<f64>>::bulk_load(points.collect()).unwrap();
    let centres: Vec<_> = delaunay.inner_faces().map(|face| face.circumcenter()).collect();
    let cells = delaunay.vertices().map(|vertex| {
        let faces = vertex.out_edges().filter_map(|edge| edge.face().as_inner());
        faces.map(|face| centres[face.index() - 1]).collect()
    });
    cells.collect()
}

/// The numbers of regions and of vertices. Like spade's time, this includes indexing the sites.
fn diagram(space: Space, sites: &[Site], bbox: Option<[f64; 4]>) -> lnn::Result<(usize, usize)> {
    let index = Index::without_cells(sites_of(space, sites))?;
    let regions = index.regions(bbox, &|| false)?;
    Ok((regions.len(), regions.iter().map(|region| region.geometry.coords_count()).sum()))
}

fn uniform(n: usize, odds: Odds) -> Vec<Site> {
    Workload::new(PLANE, Layout::Uniform, odds, n, 1).oracle.sites
}

pub fn beside_spade() {
    let [few, many] = [10_000, 100_000].map(|n| uniform(n, Odds::Uniform));
    let (certain, unlikely) =
        (uniform(100_000, Odds::Equal(1.0)), uniform(100_000, Odds::Below(0.1)));
    let ours = |sites| contender(move |_| diagram(PLANE, sites, None).unwrap());
    let spade = contender(|_| voronoi_cells(&many));
    let contenders = &mut [spade, ours(&few), ours(&many), ours(&certain), ours(&unlikely)];
    let times = side_by_side(1, Duration::from_millis(100), contenders);
    let labels = [
        "spade, 100,000 sites",
        "10,000 sites, p uniform",
        "100,000 sites, p uniform",
        "100,000 sites, p = 1",
        "100,000 sites, p < 0.1",
    ];
    for (label, time) in labels.iter().zip(&times) {
        println!("{label:<26} {:>8.1} ms {:>6.1}x spade", time / 1e6, time / times[0]);
    }
    report("100,000 sites over spade's Voronoi cells", times[2] / times[0]);
    report("100,000 sites over 10,000", times[2] / times[1]);

    let indexes = [few.clone(), uniform(1_000_000, Odds::Uniform)]
        .map(|sites| Index::without_cells(sites_of(PLANE, &sites)).unwrap());
    let mut windows = indexes.each_ref().map(|index| {
        let side = (100.0 / index.len() as f64).sqrt();
        contender(move |i| {
            let [x, y] = [i % 8, i / 8].map(|k| 0.1 + 0.1 * k as f64);
            index.regions(Some([x, y, x + side, y + side]), &|| false).unwrap()
        })
    });
    let times = side_by_side(64, Duration::from_millis(100), &mut windows);
    println!("a box around 100 sites of 10,000: {:.2} ms", times[0] / 1e6);
    report("the same of 1,000,000, over that", times[1] / times[0]);
}

pub fn workloads(wanted: impl Fn(&str) -> bool) {
    println!("\n| sites | regions | vertices | ms |\n| --- | --- | --- | --- |");
    let row = |label: &str, space: Space, sites: &dyn Fn() -> Vec<Site>| {
        if !wanted(label) {
            return;
        }
        let sites = sites();
        let run = || timed(|| diagram(space, &sites, None));
        let (outcome, first) = run();
        let more = (0..if first < 1.0 { 2 } else { 0 }).map(|_| run().1);
        let ms = 1e3 * median(more.chain([first]).collect());
        match outcome {
            Ok((regions, vertices)) => println!("| {label} | {regions} | {vertices} | {ms:.0} |"),
            Err(_) => println!("| {label} | refused | | {ms:.0} |"),
        }
    };
    for (label, sites) in real::maps() {
        row(label, Space::Sphere, &|| sites.clone());
    }
    for (space, layout, odds, n) in [
        (PLANE, Layout::Uniform, Odds::Uniform, 100_000),
        (PLANE, Layout::Uniform, Odds::Binned, 100_000),
        (PLANE, Layout::Uniform, Odds::Below(0.1), 100_000),
        (PLANE, Layout::Uniform, Odds::Below(0.001), 100_000),
        (PLANE, Layout::Uniform, Odds::Mixed(5000), 100_000),
        (PLANE, Layout::Clustered, Odds::Uniform, 100_000),
        (PLANE, Layout::Clustered, Odds::Below(0.1), 100_000),
        (PLANE, Layout::Gridded, Odds::Uniform, 100_000),
        (PLANE, Layout::Collinear, Odds::Uniform, 100_000),
        (Space::Sphere, Layout::Uniform, Odds::Uniform, 100_000),
        (PLANE, Layout::Uniform, Odds::Slope, 10_000),
        (PLANE, Layout::Uniform, Odds::Logistic, 10_000),
        (PLANE, Layout::Uniform, Odds::Hotspot, 10_000),
        (PLANE, Layout::Uniform, Odds::Uniform, 1_000_000),
        (PLANE, Layout::Uniform, Odds::Uniform, 5_000_000),
    ] {
        let surface = if space == PLANE { "plane" } else { "sphere" };
        let label = format!("{n} {surface} {layout:?}, p {odds:?}");
        row(&label, space, &|| Workload::new(space, layout, odds, n, 1).oracle.sites);
    }
    for n in [100, 10_000] {
        let in_plane = |site: Site| Site { position: vec![site.position[0], 0.0], ..site };
        let sites = || quadratic_instance(n).into_iter().map(in_plane).collect();
        row(&format!("{} of Theorem 1", 2 * n), PLANE, &sites);
    }
}

//! Top 1 and top 10 against the peers, over spaces, sizes, layouts, probabilities and query points.

use std::hint::black_box;
use std::time::{Duration, Instant};

use kiddo::SquaredEuclidean;
use lnn::{Cursor, Index, Query, Space};

use crate::common::oracle::{Oracle, close};
use crate::common::workloads::{Layout, Odds, Workload, sites_of};
use crate::common::{Contender, contender, real, side_by_side, timed};
use crate::peers::{Best, SortedLine, Trees, embed};
use crate::summary::{Line, summarise};
use crate::{POINTS, Selection, points};

const ROUND: Duration = Duration::from_millis(12);
const SPACES: [(&str, Space); 4] = [
    ("1D", Space::Euclidean(1)),
    ("2D", Space::Euclidean(2)),
    ("3D", Space::Euclidean(3)),
    ("sphere", Space::Sphere),
];
const SIZES: [(&str, usize); 3] = [("1k", 1_000), ("16k", 16_000), ("1M", 1_000_000)];
const LAYOUTS: [(&str, Layout); 2] = [("even", Layout::Uniform), ("clustered", Layout::Clustered)];
const ODDS: [(&str, Odds); 8] = [
    ("uniform", Odds::Uniform),
    ("binned", Odds::Binned),
    ("<0.1", Odds::Below(0.1)),
    ("<0.001", Odds::Below(0.001)),
    ("mixed", Odds::Mixed(5000)),
    ("slope", Odds::Slope),
    ("logistic", Odds::Logistic),
    ("hotspot", Odds::Hotspot),
];

/// Ranks a point into the buffer that it is given.
type Ranker<'a> = Box<dyn Fn(&[f64], &mut Best) + 'a>;

/// The other side of a comparison.
trait Peers {
    /// Each way to an exact ranking of `k` sites.
    fn exact(&self, k: usize) -> Vec<Ranker<'_>>;
    /// A search that ignores probabilities.
    fn plain<'a>(&'a self, points: &'a [f64]) -> Contender<'a>;
    /// The seconds and bytes that its structure takes.
    fn build(&self) -> (f64, f64);
}

impl Peers for SortedLine {
    fn exact(&self, _: usize) -> Vec<Ranker<'_>> {
        vec![Box::new(|point, best| self.search_and_walk(point[0], best))]
    }

    fn plain<'a>(&'a self, points: &'a [f64]) -> Contender<'a> {
        contender(|i| self.xs.partition_point(|&x| x < points[i]))
    }

    fn build(&self) -> (f64, f64) {
        self.cost
    }
}

struct Spatial<const AXES: usize, const SPHERE: bool>(Trees<AXES>);

impl<const AXES: usize, const SPHERE: bool> Peers for Spatial<AXES, SPHERE> {
    fn exact(&self, k: usize) -> Vec<Ranker<'_>> {
        let rstar: Ranker = Box::new(|point, best| self.0.by_rstar(embed(SPHERE, point), best));
        let kiddo = |count: usize| -> Ranker {
            Box::new(move |point, best| self.0.by_kiddo(embed(SPHERE, point), count, best))
        };
        let counts =
            [3, 4, 6, 8, 12, 16, 20, 32, 128, 320, 4096].into_iter().filter(|&count| count > k);
        counts.map(kiddo).chain([rstar]).collect()
    }

    fn plain<'a>(&'a self, points: &'a [f64]) -> Contender<'a> {
        contender(|i| {
            let point = embed::<AXES>(SPHERE, &points[i * if SPHERE { 2 } else { AXES }..]);
            self.0.kiddo.query(&point).nearest_one::<SquaredEuclidean<f64>>().execute().item
        })
    }

    fn build(&self) -> (f64, f64) {
        self.0.cost
    }
}

/// Measures one set of sites, from points among them and far from them.
fn measure(
    label: &str,
    space: Space,
    oracle: &Oracle,
    points: [Vec<f64>; 2],
    lines: &mut Vec<Line>,
) {
    let sites = sites_of(space, &oracle.sites);
    let (index, seconds) = timed(|| Index::new(sites).unwrap());
    let peers: Box<dyn Peers> = match space {
        Space::Euclidean(1) => Box::new(SortedLine::new(oracle)),
        Space::Euclidean(2) => Box::new(Spatial::<2, false>(Trees::new(oracle))),
        Space::Euclidean(_) => Box::new(Spatial::<3, false>(Trees::new(oracle))),
        Space::Sphere => Box::new(Spatial::<3, true>(Trees::new(oracle))),
    };
    let builds = [(seconds, index.bytes() as f64), peers.build()];
    let builds =
        builds.map(|(seconds, bytes)| [1e9 * seconds, bytes].map(|all| all / index.len() as f64));
    let greatest_p = oracle.sites.iter().map(|site| site.p).fold(0.0, f64::max);
    for (place, points) in ["among", "far"].into_iter().zip(&points) {
        let point = |i: usize| &points[i * space.dimensions()..][..space.dimensions()];
        let fastest_peer = |k: usize| {
            let mut contenders = Vec::new();
            for ranker in peers.exact(k) {
                let mut best = Best::new(k, greatest_p);
                let start = Instant::now();
                for i in (0..POINTS).take_while(|&i| i < 3 || start.elapsed() < ROUND / 4) {
                    ranker(point(i), &mut best);
                    check(&index, point(i), k, &best);
                }
                contenders.push(contender(move |i| {
                    ranker(point(i), &mut best);
                    best.rows.iter().for_each(|&row| _ = black_box(row));
                }));
            }
            let times = side_by_side(POINTS, ROUND / 30, &mut contenders);
            let fastest = (0..times.len()).min_by(|&a, &b| times[a].total_cmp(&times[b]));
            contenders.swap_remove(fastest.unwrap())
        };
        let mut cursor = Cursor::default();
        let top_10 = contender(|i| {
            cursor.start(&index, point(i), &Query::top(10)).unwrap();
            while cursor.advance(&index) {
                black_box((cursor.id(&index), cursor.likeliness(&index)));
            }
        });
        let top_1 = match space {
            // As for the peers, the compiler knows the length of a point on a line.
            Space::Euclidean(1) => contender(|i| index.lnn(&[points[i]]).unwrap()),
            _ => contender(|i| index.lnn(point(i)).unwrap()),
        };
        let odds = contender(|i| index.likeliest(point(i)).unwrap());
        let mut contenders =
            [top_1, odds, fastest_peer(1), peers.plain(points), top_10, fastest_peer(10)];
        let [top_1, odds, peer_1, plain, top_10, peer_10] =
            side_by_side(POINTS, ROUND, &mut contenders)[..]
        else {
            unreachable!()
        };
        let label = format!("{label} {place}");
        lines.push(Line { label, top_1, odds, peer_1, plain, top_10, peer_10, builds });
    }
    let both = |decimals: usize, value: fn(&Line) -> f64| {
        let [.., among, far] = &lines[..] else { unreachable!() };
        format!("{:.decimals$} / {:.decimals$}", value(among), value(far))
    };
    println!(
        "| {label} | {} | {} | {} | {} | {} | {} | {} | {:.0} / {:.0} | {:.0} / {:.0} |",
        both(0, |line| line.top_1),
        both(1, |line| line.peer_1 / line.top_1),
        both(2, |line| line.plain / line.top_1),
        both(0, |line| line.odds),
        both(2, |line| line.plain / line.odds),
        both(0, |line| line.top_10),
        both(2, |line| line.peer_10 / line.top_10),
        builds[0][0],
        builds[1][0],
        builds[0][1],
        builds[1][1],
    );
}

/// Peers break ties in their own way, so their likelinesses are compared.
fn check(index: &Index, point: &[f64], k: usize, best: &Best) {
    let ours: Vec<_> = index.search(point, &Query::top(k)).unwrap().collect();
    let same = ours.len() == best.rows.len()
        && ours.iter().zip(&best.rows).all(|(ours, theirs)| close(ours.likeliness, theirs.0));
    assert!(same, "at {point:?}: {ours:?}, but a peer has {:?}", best.rows);
    assert_eq!(index.lnn(point).unwrap(), ours.first().map(|row| row.id));
}

pub fn run(selection: &Selection) {
    println!(
        "Each pair is for points among the sites / far from them, or for ours / the plain search's.\n"
    );
    println!(
        "| workload | top 1, ns | x peer | x plain | with odds, ns | x plain | top 10, ns | x peer | build, ns a site | bytes a site |"
    );
    println!("| --- | --: | --: | --: | --: | --: | --: | --: | --: | --: |");
    let mut lines = Vec::new();
    let mut seed = 0;
    for (space_name, space) in SPACES {
        for (size_name, n) in SIZES {
            for (layout_name, layout) in LAYOUTS {
                for (odds_name, odds) in ODDS {
                    seed += 1;
                    let label = format!("{space_name} {size_name} {layout_name} {odds_name}");
                    let quick = n == 16_000 || label.ends_with("1M even uniform");
                    if selection.includes(&label, quick) {
                        let mut workload = Workload::new(space, layout, odds, n, seed);
                        let among = (0..POINTS).flat_map(|_| workload.point()).collect();
                        let far = (0..POINTS).flat_map(|_| workload.far_point()).collect();
                        measure(&label, space, &workload.oracle, [among, far], &mut lines);
                    }
                }
            }
        }
    }
    for (label, space, oracle) in real::site_sets().filter(|set| selection.includes(set.0, true)) {
        measure(label, space, &oracle, points::among_and_far(space, &oracle), &mut lines);
    }
    summarise(&lines);
}

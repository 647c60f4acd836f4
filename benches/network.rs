//! Travel cost: queries against Dijkstra's search, a refresh of every p, and growth with the network.
//!
//! `cargo bench --bench network -- [made-up] [DB...]` runs only those. A database has the tables
//! `nodes(id, lon, lat)` and `streets(source, target, cost, reverse_cost)`.

mod common;
#[path = "../tests/sql/support.rs"]
mod support;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use common::{arguments, contender, median, report, side_by_side, timed};
use fastrand::Rng;
use lnn::{Direction, Graph, Id, Link, Links, Network};
use support::{Db, Folder};

const ROUND: Duration = Duration::from_millis(40);

/// A square grid of about `nodes` corners 80 m apart, each moved a little, with a fifth of its streets missing.
fn made_up(nodes: usize) -> Folder {
    let side = nodes.isqrt();
    Folder::with(&format!(
        "CREATE TABLE nodes(id INTEGER PRIMARY KEY, lon REAL, lat REAL);
         WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {side} * {side})
         INSERT INTO nodes SELECT i, (i % {side} + i * i % 997 / 2e3) * 7.2e-4, (i / {side} + i * i % 991 / 2e3) * 7.2e-4 FROM n;
         CREATE TABLE streets AS SELECT id AS source, id + step AS target, 50 + (id * id + step) % 1009 / 16.0 AS cost
         FROM nodes, (SELECT 1 AS step UNION SELECT {side})
         WHERE id + step < {side} * {side} AND (step > 1 OR (id + 1) % {side}) AND (id * id + step) % 1013 % 5;
         ALTER TABLE streets ADD reverse_cost; UPDATE streets SET reverse_cost = cost"
    ))
}

/// The search that a user would write: from the point outward, until no farther site can win.
struct Dijkstra {
    arcs: Vec<Vec<(u32, f64)>>,
    p: Vec<f64>,
    greatest_p: f64,
    least: Vec<(usize, f64)>,
    search: usize,
    queue: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Dijkstra {
    fn lnn(&mut self, start: u32) -> Option<u32> {
        let (mut best, mut likeliness, mut absence) = (None, 0.0, 1.0);
        self.search += 1;
        self.least[start as usize] = (self.search, 0.0);
        self.queue.clear();
        self.queue.push(Reverse((0, start)));
        while let Some(Reverse((bits, node))) =
            self.queue.pop().filter(|_| absence * self.greatest_p > likeliness)
        {
            let (cost, p) = (f64::from_bits(bits), self.p[node as usize]);
            if cost > self.least[node as usize].1 {
                continue;
            }
            if p * absence > likeliness {
                (best, likeliness) = (Some(node), p * absence);
            }
            absence *= 1.0 - p;
            for &(next, step) in &self.arcs[node as usize] {
                let known = &mut self.least[next as usize];
                if known.0 != self.search || cost + step < known.1 {
                    *known = (self.search, cost + step);
                    self.queue.push(Reverse(((cost + step).to_bits(), next)));
                }
            }
        }
        best
    }
}

fn by_node(name: &str, db: &Db) {
    let mut streets = db.prepare("SELECT source, target, cost, reverse_cost FROM streets").unwrap();
    let streets: Vec<(i64, i64, f64, f64)> =
        streets.query_map([], |row| row.try_into()).unwrap().flatten().collect();
    let mut ids: Vec<i64> = streets.iter().flat_map(|street| [street.0, street.1]).collect();
    ids.sort_unstable();
    ids.dedup();
    let (mut links, mut arcs) = (Links::between_nodes(), vec![vec![]; ids.len()]);
    for &(source, target, cost, reverse) in &streets {
        links
            .push(Link { reverse_cost: Some(reverse), ..Link::between(source, target, cost) })
            .unwrap();
        let [a, b] = [source, target].map(|id| ids.binary_search(&id).unwrap());
        for (from, to, cost) in
            [(a, b, cost), (b, a, reverse)].into_iter().filter(|way| way.2 >= 0.0)
        {
            arcs[from].push((to as u32, cost));
        }
    }
    let (graph, rng) = (Graph::new(links, Direction::ToSite).unwrap(), &mut Rng::with_seed(1));
    let points: Vec<usize> = (0..100_000).map(|_| rng.usize(..ids.len())).collect();
    let least = vec![(0, 0.0); ids.len()];
    let mut peer =
        Dijkstra { arcs, p: vec![], greatest_p: 0.0, least, search: 0, queue: BinaryHeap::new() };
    for (every, most_p) in [(25, 1.0), (25, 0.1), (2000, 1.0), (2000, 0.1)] {
        peer.p = ids
            .iter()
            .map(|_| if rng.u32(..every) == 0 { most_p * rng.f64() } else { 0.0 })
            .collect();
        peer.greatest_p = peer.p.iter().copied().fold(0.0, f64::max);
        let sites = ids.iter().zip(&peer.p).filter(|(_, p)| **p > 0.0).map(|(&id, &p)| (id, id, p));
        let network = Network::at_nodes(&graph, sites).unwrap();
        // The peer knows no ties.
        let agrees = |&&at: &&usize| {
            network.lnn(ids[at]).unwrap()
                == peer.lnn(at as u32).map(|node| Id::from(ids[node as usize]))
        };
        assert!(points[..200].iter().filter(agrees).count() >= 195);
        let asked: Vec<i64> = points.iter().map(|&at| ids[at]).collect();
        let times = side_by_side(
            points.len(),
            ROUND,
            &mut [
                contender(|i| network.lnn(asked[i]).unwrap()),
                contender(|i| peer.lnn(points[i] as u32)),
            ],
        );
        let measure = format!(
            "{name}, a site at 1 node in {every}, p < {most_p}: {:.0} ns against Dijkstra's {:.0}",
            times[0], times[1]
        );
        report(&measure, times[1] / times[0]);
    }
}

/// The seconds of `lnn_create`.
fn in_sql(name: &str, db: &Db) -> f64 {
    db.run("PRAGMA cache_size = -1000000; CREATE TABLE s(id INTEGER PRIMARY KEY, lon REAL, lat REAL, p REAL)");
    db.run("INSERT INTO s SELECT id, lon, lat, abs(random() % 1000) / 1e3 FROM nodes WHERE random() % 25 = 0");
    let create =
        || timed(|| db.run("SELECT lnn_create('s', 'network=streets', 'network.nodes=nodes')")).1;
    let created = median((0..3).map(|_| (create(), db.run("SELECT lnn_drop('s')")).0).collect());
    create();
    let bytes =
        db.rows("SELECT bytes * 1.0 / (SELECT count(*) FROM nodes) FROM lnn_info").parse().unwrap();
    report(&format!("{name}: created in {created:.3} s; bytes a node"), bytes);
    let refresh = |_| {
        db.run("UPDATE s SET p = 1 - p");
        let query = timed(|| db.run("SELECT lnn('s', lon, lat) FROM s LIMIT 1")).1;
        let mut select = db.prepare("SELECT id, lon, lat, p FROM s").unwrap();
        query
            / timed(|| {
                select.query_map([], |row| <(i64, f64, f64, f64)>::try_from(row)).unwrap().count()
            })
            .1
    };
    report(
        &format!("{name}: the first query after a refresh of every p, against a SELECT"),
        median((0..5).map(refresh).collect()),
    );
    created
}

fn main() {
    let mut wanted = arguments();
    wanted.extend(wanted.is_empty().then(|| "made-up".into()));
    for name in wanted {
        if name == "made-up" {
            let [small, large] = [100_000, 1_000_000].map(|nodes| {
                let (folder, name) = (made_up(nodes), format!("{nodes} made-up nodes"));
                by_node(&name, &folder.open());
                in_sql(&name, &folder.open())
            });
            report("ten times the nodes, lnn_create", large / small);
        } else {
            let folder = Folder::with("");
            std::fs::copy(&name, folder.database()).unwrap();
            by_node(&name, &folder.open());
            in_sql(&name, &folder.open());
        }
    }
}

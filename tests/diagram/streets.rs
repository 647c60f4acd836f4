//! The diagram on a network.

use fastrand::Rng;
use lnn::{Direction, Graph, Link, Links, Network, Sites, Space};

use crate::common::networks::{graph, network_of};
use crate::common::streets::{Spot, corner, seen_from, town};

#[test]
fn stretches_cover_the_streets_once_and_hold_their_owners_points() {
    let mut checked = 0;
    for seed in 0..80 {
        let rng = &mut Rng::with_seed(seed);
        let (streets, sites) = town(rng);
        let graph = graph(&streets, false, Direction::ToSite);
        let network = network_of(&graph, &sites);
        let cells = network.stretches(None, &|| false).unwrap();
        let owners = |[x, y]: [f64; 2]| {
            let holds = |line: &geo::LineString| {
                let (a, b) = (line[0], line[line.0.len() - 1]);
                (a.x.min(b.x)..=a.x.max(b.x)).contains(&x)
                    && (a.y.min(b.y)..=a.y.max(b.y)).contains(&y)
            };
            cells
                .iter()
                .filter(|cell| cell.geometry.iter().any(holds))
                .map(|cell| cell.id)
                .collect::<Vec<_>>()
        };
        for line in graph.lines() {
            for share in (0..40).map(|_| rng.f64()) {
                let point =
                    [0, 1].map(|axis| line[0][axis] + share * (line[1][axis] - line[0][axis]));
                assert_eq!(
                    owners(point),
                    Vec::from_iter(network.lnn(point).unwrap()),
                    "seed {seed} at {point:?}"
                );
            }
        }
        // At a border the oracle's choice may be a third site, so only the inside of a stretch counts.
        for street in &streets {
            let spot = Spot { quarters: 1, aside: 0.0, ..Spot::on(street, rng) };
            let around = [-1e-4, 1e-4].map(|shift| {
                [0, 1].map(|axis| {
                    spot.position()[axis]
                        + shift * (corner(spot.ends[1])[axis] - corner(spot.ends[0])[axis])
                })
            });
            let truth = seen_from(&streets, &sites, spot, false);
            let is_untied =
                truth.nearest(&[0.0]).windows(2).all(|pair| pair[0].distance < pair[1].distance);
            if is_untied && truth.nearest(&[0.0]).iter().all(|row| row.distance > 0.2) {
                around.iter().for_each(|&point| {
                    assert_eq!(owners(point), Vec::from_iter(truth.lnn(&[0.0]).map(Into::into)))
                });
                checked += usize::from(truth.nearest(&[0.0]).len() > 1);
            }
        }
    }
    assert!(checked > 50, "only {checked} points had a choice of sites");
}

#[test]
fn stretches_have_their_lengths_and_are_clipped() {
    let (mut links, mut sites) =
        (Links::with_lines(Space::Sphere).unwrap(), Sites::new(Space::Sphere).unwrap());
    links.push(Link::along(&[[178.0, 0.0], [179.0, 0.0], [-178.0, 0.0]])).unwrap();
    sites.push("west", &[178.0, 0.0], 1.0).unwrap();
    sites.push("east", &[-179.0, 0.0], 1.0).unwrap();
    let network = Network::new(&Graph::new(links, Direction::ToSite).unwrap(), sites).unwrap();
    let degrees = |bbox| {
        let cells = network.stretches(bbox, &|| false).unwrap();
        cells
            .iter()
            .map(|cell| format!("{} {:.6}", cell.id, (cell.length / 6_371_008.8).to_degrees()))
            .collect::<Vec<_>>()
    };
    assert_eq!(degrees(None), ["east 2.500000", "west 1.500000"]);
    assert_eq!(degrees(Some([178.5, -1.0, -179.5, 1.0])), ["east 1.000000", "west 1.000000"]);
    assert!(degrees(Some([178.5, 1.0, -179.5, 2.0])).is_empty());
}

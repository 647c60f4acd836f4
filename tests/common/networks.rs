//! The made-up towns of `streets`, as the library takes them.

// Each binary uses its own part.
#![allow(dead_code)]

use lnn::{Direction, Graph, Id, Link, Links, Network, Sites, Space};

use super::streets::{Spot, Street, corner};

pub fn graph(streets: &[Street], has_ids: bool, direction: Direction) -> Graph {
    let mut links = Links::with_lines(Space::Euclidean(2)).unwrap();
    for Street { ends, costs } in streets {
        let (line, [cost, reverse_cost]) = (&ends.map(corner), costs.map(Some));
        links
            .push(Link { ends: has_ids.then(|| ends.map(Id::from)), line, cost, reverse_cost })
            .unwrap();
    }
    Graph::new(links, direction).unwrap()
}

pub fn network_of(graph: &Graph, sites: &[(i64, Spot, f64)]) -> Network {
    let mut list = Sites::new(Space::Euclidean(2)).unwrap();
    list.try_extend(sites.iter().map(|(id, spot, p)| (*id, spot.position(), *p))).unwrap();
    Network::new(graph, list).unwrap()
}

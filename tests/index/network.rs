//! Travel cost, against a plain Dijkstra.

use fastrand::Rng;
use lnn::{Direction, Error, Graph, Id, Link, Links, Network, Order, Place, Query, Sites, Space};

use crate::common::networks::{graph, network_of};
use crate::common::oracle::{Oracle, Row, close};
use crate::common::streets::{Spot, Street, seen_from, town};

#[track_caller]
fn agrees(network: &Network, point: Place, mut truth: Oracle, rng: &mut Rng) {
    let (at, radius, k) = (&[0.0], f64::from(rng.u32(0..40)) / 8.0, rng.usize(1..40));
    let lists = |query: Query, right: Vec<Row>| {
        let found: Vec<_> = network.search(point, &query).unwrap().collect();
        let right = &right[..right.len().min(query.k)];
        let is_same = |(a, b): (&lnn::Neighbour, &Row)| {
            (a.id, a.distance) == (b.id.into(), b.distance) && close(a.likeliness, b.likeliness)
        };
        assert!(
            found.len() == right.len() && found.iter().zip(right).all(is_same),
            "{query:?}\n{found:?}\n{right:?}"
        );
    };
    assert_eq!(network.lnn(point).unwrap(), truth.lnn(at).map(Id::from));
    lists(Query::top(k), truth.ranking(at, k));
    lists(Query::default(), truth.ranking(at, usize::MAX));
    lists(Query::nearest(k), truth.nearest(at));
    lists(Query { order: Order::Pareto, ..Query::default() }, truth.pareto(at));
    let nearest = truth.nearest(at);
    let likely = nearest.iter().filter(|row| row.p >= 0.06 && row.distance <= radius).cloned();
    lists(Query { min_probability: 0.06, radius, ..Query::nearest(k) }, likely.collect());
    assert!(close(network.coverage(radius, point).unwrap(), truth.coverage(radius, at)));
    assert!(close(network.at_least(2, radius, point).unwrap(), truth.at_least(2, radius, at)));
    assert!(close(
        network.expected_distance(radius, point).unwrap(),
        truth.expected_distance(radius, at)
    ));
    for chance in [0.01, 0.6, 1.0] {
        assert_eq!(network.reach(chance, point).unwrap(), truth.reach(chance, at));
    }
    if let Some(row) = nearest.get(k % 7) {
        assert!(close(network.likeliness(row.id.into(), point).unwrap().unwrap(), row.likeliness));
        truth.sites.retain(|site| site.id != row.id && site.position[0] <= radius);
        lists(
            Query { excluding: Some(row.id.into()), radius, ..Query::top(k) },
            truth.ranking(at, k),
        );
    }
}

#[test]
fn every_query_from_a_position_agrees_through_changes() {
    for seed in 0..150 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let ((streets, mut sites), from_site) = (town(rng), rng.bool());
        let graph = graph(
            &streets,
            rng.bool(),
            if from_site { Direction::FromSite } else { Direction::ToSite },
        );
        let mut network = network_of(&graph, &sites);
        for round in 0..12 {
            let [point, spot] =
                [(); 2].map(|()| Spot::on(&streets[rng.usize(..streets.len())], rng));
            agrees(
                &network,
                point.position().into(),
                seen_from(&streets, &sites, point, from_site),
                rng,
            );
            match (round, sites.first_mut()) {
                (4 | 5, Some((id, spot, p))) => {
                    *p = 1.0 - *p;
                    network.insert(*id, spot.position(), *p).unwrap();
                }
                (6, Some(_)) => assert!(network.remove(sites.remove(0).0)),
                (7 | 10, _) => {
                    sites.push((100 + round, spot, 0.5));
                    network.insert(100 + round, spot.position(), 0.5).unwrap();
                }
                (9, _) => network = network.with_lists(&|| false).unwrap(),
                _ => {}
            }
        }
    }
}

#[test]
fn nodes_and_a_table_of_their_costs_agree() {
    for seed in 0..100 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let (mut streets, mut sites) = town(rng);
        sites.iter_mut().for_each(|(_, spot, _)| *spot = Spot::at(spot.ends[0]));
        streets.push(Street { ends: [streets[0].ends[0]; 2], costs: [0.0, 1.0] });
        let (mut links, mut table) = (Links::between_nodes(), Links::cost_table());
        for Street { ends: [source, target], costs } in streets.iter().copied() {
            links
                .push(Link {
                    reverse_cost: Some(costs[1]),
                    ..Link::between(source, target, costs[0])
                })
                .unwrap();
        }
        let points: Vec<i64> = streets.iter().take(6).map(|street| street.ends[1]).collect();
        let truth = |point| seen_from(&streets, &sites, Spot::at(point), false);
        for &point in &points {
            truth(point).sites.iter().for_each(|site| {
                table.push(Link::between(point, site.id, site.position[0])).unwrap()
            });
        }
        let [links, table] =
            [links, table].map(|links| Graph::new(links, Direction::ToSite).unwrap());
        let by_node =
            Network::at_nodes(&links, sites.iter().map(|&(id, spot, p)| (id, spot.ends[0], p)))
                .unwrap();
        let by_table =
            Network::at_nodes(&table, sites.iter().map(|&(id, _, p)| (id, id, p))).unwrap();
        for network in [by_node, by_table] {
            points.iter().for_each(|&point| agrees(&network, point.into(), truth(point), rng));
            let batch = network.search_batch(points.iter().copied(), &Query::top(1)).unwrap();
            for (place, &point) in points.iter().enumerate() {
                assert_eq!(
                    batch.rows(place).first().map(|row| row.id),
                    truth(point).lnn(&[0.0]).map(Id::from)
                );
            }
        }
    }
}

#[test]
fn paths_of_equal_decimal_cost_tie() {
    for (parts, whole) in [
        ([0.1, 0.2], 0.3),
        ([1.0 / 3.0, 2.0 / 3.0], 1.0),
        ([7.0 / 60.0, 13.0 / 60.0], 1.0 / 3.0),
        ([1e-7, 2e-7], 3e-7),
    ] {
        let mut links = Links::between_nodes();
        for (source, target, cost) in
            [(0, 1, parts[0]), (1, 2, parts[1]), (0, 3, whole), (3, 4, 1e12)]
        {
            links.push(Link::between(source, target, cost)).unwrap();
        }
        let network = Network::at_nodes(
            &Graph::new(links, Direction::ToSite).unwrap(),
            [("a", 2, 0.5), ("b", 3, 0.6)],
        )
        .unwrap();
        let rows =
            network.search(0, &Query::default()).unwrap().map(|row| (row.likeliness, row.distance));
        assert_eq!(rows.collect::<Vec<_>>(), [(0.6, whole), (0.5, whole)]);
        assert_eq!(network.coverage(whole, 0).unwrap(), 0.8);
    }
}

#[test]
fn a_point_joins_at_the_nearest_point_of_any_line() {
    for (space, origin, scale) in [
        (Space::Euclidean(2), [0.0; 2], 1.0),
        (Space::Sphere, [179.99, 60.0], 0.02),
        (Space::Sphere, [0.0; 2], 70.0),
    ] {
        let rng = &mut Rng::with_seed(1);
        let mut position = || origin.map(|start| start + scale * rng.f64());
        let lines: Vec<[[f64; 2]; 3]> = (0..40).map(|_| [(); 3].map(|()| position())).collect();
        let mut links = Links::with_lines(space).unwrap();
        lines.iter().for_each(|line| links.push(Link::along(line)).unwrap());
        let graph = Graph::new(links, Direction::ToSite).unwrap();
        let embed = |[x, y]: [f64; 2]| match space {
            Space::Sphere => [
                y.to_radians().cos() * x.to_radians().cos(),
                y.to_radians().cos() * x.to_radians().sin(),
                y.to_radians().sin(),
            ],
            _ => [x, y, 0.0],
        };
        for point in (0..50).map(|_| position()) {
            // The distance to a segment has one minimum, or lies at an end.
            let to_segment = |ends: &[[f64; 2]]| {
                let (a, b, q) = (embed(ends[0]), embed(ends[1]), embed(point));
                let at = |share: f64| {
                    let on = [0, 1, 2].map(|axis| a[axis] + share * (b[axis] - a[axis]));
                    let norm = if space == Space::Sphere {
                        on.iter().map(|x| x * x).sum::<f64>().sqrt()
                    } else {
                        1.0
                    };
                    let chord =
                        (0..3).map(|axis| (on[axis] / norm - q[axis]).powi(2)).sum::<f64>().sqrt();
                    if space == Space::Sphere {
                        2.0 * 6_371_008.8 * (chord / 2.0).asin()
                    } else {
                        chord
                    }
                };
                let thirds = |(low, high): (f64, f64), _| {
                    let (left, right) = (low + (high - low) / 3.0, high - (high - low) / 3.0);
                    if at(left) < at(right) { (low, right) } else { (left, high) }
                };
                at((0..90).fold((0.0, 1.0), thirds).0)
            };
            let step = lines
                .iter()
                .flat_map(|line| line.windows(2))
                .map(to_segment)
                .fold(f64::MAX, f64::min);
            let mut sites = Sites::new(space).unwrap();
            sites.push(1, &point, 1.0).unwrap();
            let there_and_back =
                Network::new(&graph, sites).unwrap().reach(1.0, point).unwrap().unwrap();
            let unit = if space == Space::Sphere { 1e-3 * scale } else { 1e-8 };
            assert!(
                (there_and_back - 2.0 * step).abs() < unit,
                "{there_and_back} against {step} at {point:?}"
            );
        }
    }
}

#[test]
fn lines_meet_at_shared_vertices_and_may_be_drawn_either_way() {
    let cost = |links: &[Link], from: [f64; 2], to: [f64; 2]| {
        let (mut list, mut sites) = (
            Links::with_lines(Space::Euclidean(2)).unwrap(),
            Sites::new(Space::Euclidean(2)).unwrap(),
        );
        links.iter().for_each(|&link| list.push(link).unwrap());
        sites.push(1, &to, 1.0).unwrap();
        Network::new(&Graph::new(list, Direction::ToSite).unwrap(), sites)
            .unwrap()
            .reach(1.0, from)
            .unwrap()
    };
    let (road, crossing, bridge) = (
        [[0.0, 0.0], [1.0, 0.0], [4.0, 0.0]],
        [[1.0, -1.0], [1.0, 0.0], [1.0, 1.0]],
        [[2.0, -1.0], [2.0, 1.0]],
    );
    let links = [
        Link { cost: Some(8.0), ..Link::along(&road) },
        Link::along(&crossing),
        Link::along(&bridge),
    ];
    assert_eq!([[1.0, 1.0], [2.0, 1.0]].map(|to| cost(&links, [4.0, 0.0], to)), [Some(7.0), None]);
    let named = |source: i64, target: i64, line| Link {
        ends: Some([source.into(), target.into()]),
        ..Link::along(line)
    };
    let links = [named(1, 2, &road[..2]), named(3, 2, &road[1..]), named(2, 4, &crossing[1..])];
    assert_eq!(cost(&links, [3.5, 0.0], [0.0, 0.0]), Some(3.5));
}

#[test]
fn a_graph_does_not_depend_on_the_order_of_its_links() {
    let rng = &mut Rng::with_seed(3);
    let (mut streets, _) = town(rng);
    let first = graph(&streets, true, Direction::ToSite).fingerprint();
    rng.shuffle(&mut streets);
    assert_eq!(graph(&streets, true, Direction::ToSite).fingerprint(), first);
    streets.iter_mut().for_each(|street| street.costs[0] += 1.0);
    assert_ne!(graph(&streets, true, Direction::ToSite).fingerprint(), first);
}

#[test]
fn bad_links_and_places_are_refused() {
    let mut links = Links::between_nodes();
    assert!(matches!(links.push(Link::between(1, 2, f64::NAN)), Err(Error::Parameter { .. })));
    assert!(matches!(links.push(Link::along(&[[0.0; 2]; 2])), Err(Error::Network(_))));
    links.push(Link::between(1, 2, 1.0)).unwrap();
    let graph = Graph::new(links, Direction::ToSite).unwrap();
    assert_eq!(
        Network::at_nodes(&graph, [(1, "x", 0.5)]).unwrap_err(),
        Error::UnknownNode("'x'".into())
    );
    assert!(Network::new(&graph, Sites::new(Space::Sphere).unwrap()).is_err());
    let network = Network::at_nodes(&graph, [(1, 2, 0.5)]).unwrap();
    assert_eq!(network.lnn(3), Err(Error::UnknownNode("3".into())));
    assert!(matches!(network.lnn([0.0, 0.0]), Err(Error::Network(_))));
    let mut lines = Links::with_lines(Space::Sphere).unwrap();
    assert_eq!(lines.push(Link::along(&[[0.0, 0.0], [0.0, 91.0]])), Err(Error::Latitude(91.0)));
    assert!(lines.is_empty());
}

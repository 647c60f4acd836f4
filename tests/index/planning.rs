//! Impact against removing and repairing each site, and choices against trying them all.

use std::cell::Cell;

use fastrand::Rng;
use lnn::{Choice, Demand, Direction, Error, Goal, Id, Index, Objective, Plan, Space};

use crate::common::networks::{graph, network_of};
use crate::common::oracle::{Oracle, Site};
use crate::common::streets::{Spot, seen_from, town};

/// Candidates have ids from here on, and each further unit that much more.
const NEW: i64 = 1000;

/// For each point its weight, and the sites and candidates at their distances on a line from 0.
struct World(Vec<(f64, Oracle)>);

impl World {
    /// The objective, with each site's p as `p` gives it for each of its units.
    fn value(&self, goal: Goal, p: impl Fn(&Site) -> Vec<f64>) -> f64 {
        let value = |(weight, seen): &(f64, Oracle)| {
            let units = |site: &Site| {
                let unit = |(p, unit)| Site { id: site.id + unit * NEW, p, ..site.clone() };
                p(site).into_iter().zip(0..).map(unit).collect::<Vec<_>>()
            };
            let seen = Oracle::euclidean(seen.sites.iter().flat_map(units).collect());
            weight
                * match goal.objective {
                    Objective::Coverage => seen.coverage(goal.radius, &[0.0]),
                    Objective::Distance => seen.expected_distance(goal.radius, &[0.0]),
                }
        };
        self.0.iter().map(value).sum()
    }

    fn with(&self, goal: Goal, chosen: &[i64]) -> f64 {
        let units = |site: &Site| chosen.iter().filter(|&&id| id == site.id).count();
        self.value(goal, |site| vec![site.p; units(site) + usize::from(site.id < NEW)])
    }

    fn demand(&self, radius: f64, id: i64) -> f64 {
        let share = |(weight, seen): &(f64, Oracle)| {
            let rows = seen.filtered(|site| site.id < NEW).nearest(&[0.0]);
            let own =
                rows.iter().find(|row| row.id == id && row.distance <= radius && row.p > 0.0)?;
            let ring = || rows.iter().filter(|row| row.distance == own.distance).map(|row| row.p);
            let any = 1.0 - ring().map(|p| 1.0 - p).product::<f64>();
            Some(weight * own.likeliness * any / ring().sum::<f64>())
        };
        self.0.iter().filter_map(share).sum()
    }

    #[track_caller]
    fn check_impact(&self, goal: Goal, impact: &lnn::Impact, count: usize) {
        let now = self.with(goal, &[]);
        assert_near(impact.total, now);
        assert_eq!(impact.sites.len(), count);
        for site in &impact.sites {
            let id = integer(site.id);
            let set = |p: f64| {
                let own = |site: &Site| if site.id == id { p } else { site.p };
                self.value(goal, |site| vec![own(site); usize::from(site.id < NEW)])
            };
            assert_near(site.loss, (set(0.0) - now).abs());
            assert_near(site.repair, (set(1.0) - now).abs());
            assert_near(site.demand, self.demand(goal.radius, id));
        }
    }

    #[track_caller]
    fn check_plan(&self, choice: Choice, plan: &Plan, candidates: &[i64]) {
        let (goal, sign) =
            (choice.goal, if choice.goal.objective == Objective::Coverage { 1.0 } else { -1.0 });
        let ids: Vec<i64> = plan.units.iter().map(|unit| integer(unit.id)).collect();
        assert_eq!(ids.len(), choice.k.min(choice.most * candidates.len()));
        assert_near(plan.before, self.with(goal, &[]));
        for (rank, unit) in plan.units.iter().enumerate() {
            let earlier = self.with(goal, &ids[..rank]);
            let gain = |id| sign * (self.with(goal, &[&ids[..rank], &[id]].concat()) - earlier);
            assert_near(unit.gain, gain(ids[rank]));
            assert_near(unit.gain, ids[rank..].iter().map(|&id| gain(id)).fold(0.0, f64::max));
            assert_near(unit.total, earlier + sign * unit.gain);
            assert!(ids.iter().filter(|&&id| id == ids[rank]).count() <= choice.most);
        }
        let mut sets = vec![vec![]];
        for &id in candidates {
            let more = |set: Vec<i64>| {
                (0..=choice.most).map(move |units| [set.clone(), vec![id; units]].concat())
            };
            sets = sets.into_iter().flat_map(more).filter(|set| set.len() <= ids.len()).collect();
        }
        let values =
            sets.iter().filter(|set| set.len() == ids.len()).map(|set| sign * self.with(goal, set));
        assert_near(sign * self.with(goal, &ids), values.fold(f64::MIN, f64::max));
    }
}

fn integer(id: Id) -> i64 {
    id.to_string().parse().unwrap()
}

/// The oracle's differences are good to the digits of its totals.
#[track_caller]
fn assert_near(found: f64, right: f64) {
    assert!((found - right).abs() < 1e-9 * (10.0 + right.abs()), "found {found}, expected {right}");
}

fn any_choice(rng: &mut Rng, radius: f64) -> Choice {
    let goal = if rng.bool() { Goal::coverage(radius) } else { Goal::distance(radius) };
    Choice::new(goal, rng.usize(..5)).most(1 + rng.usize(..4) / 3)
}

fn index(space: Space, sites: &[Site]) -> Index {
    Index::bulk_load(space, sites.iter().map(|site| (site.id, &site.position, site.p))).unwrap()
}

#[test]
fn in_straight_lines_impact_and_choices_are_the_oracles() {
    for seed in 0..120 {
        let (rng, space) = (&mut Rng::with_seed(seed), crate::SPACES[seed as usize % 4]);
        // In the plane, a grid makes ties.
        let position = |rng: &mut Rng| -> Vec<f64> {
            let mut draw =
                || if space == Space::Sphere { rng.f64() * 5e-5 } else { rng.u32(..6).into() };
            (0..space.dimensions()).map(|_| draw()).collect()
        };
        let mut sites = |ids: std::ops::Range<i64>| -> Vec<Site> {
            let site = |id| Site {
                id,
                position: position(rng),
                p: [0.0, 1.0, 0.3, rng.f64()][rng.usize(..4)],
            };
            ids.map(site).collect()
        };
        let (existing, candidates) = (sites(0..seed as i64 % 7), sites(NEW..NEW + seed as i64 % 9));
        let all =
            Oracle { sphere: space == Space::Sphere, sites: [&existing[..], &candidates].concat() };
        let (mut demand, mut world) = (Demand::new(), World(vec![]));
        for _ in 0..rng.usize(..14) {
            let (point, weight) = (position(rng), f64::from(rng.u32(..9)));
            demand.push(&point, weight).unwrap();
            let seen = all.nearest(&point).into_iter();
            let seen = seen.map(|row| Site { id: row.id, position: vec![row.distance], p: row.p });
            world.0.push((weight, Oracle::euclidean(seen.collect())));
        }
        let radius = [0.0, 1.0, 2.0, 3.0, 100.0][rng.usize(..5)];
        let (choice, sites, lots) =
            (any_choice(rng, radius), index(space, &existing), index(space, &candidates));
        world.check_impact(
            choice.goal,
            &sites.impact(&demand, choice.goal, &|| false).unwrap(),
            existing.len(),
        );
        let plan =
            lots.choose(Some(&sites).filter(|sites| !sites.is_empty()), &demand, choice, &|| false);
        world.check_plan(
            choice,
            &plan.unwrap(),
            &Vec::from_iter(candidates.iter().map(|site| site.id)),
        );
    }
}

#[test]
fn on_streets_impact_and_choices_are_the_oracles() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let (streets, mut sites) = town(rng);
        sites.truncate(20);
        let count = sites.len().saturating_sub(6);
        sites[count..].iter_mut().for_each(|site| site.0 += NEW);
        let graph = graph(&streets, true, Direction::ToSite);
        let [existing, lots] =
            [&sites[..count], &sites[count..]].map(|own| network_of(&graph, own));
        let (mut demand, mut world) = (Demand::new(), World(vec![]));
        for weight in (1..9).map(f64::from) {
            let spot = Spot::on(&streets[rng.usize(..streets.len())], rng);
            demand.push(&spot.position(), weight).unwrap();
            world.0.push((weight, seen_from(&streets, &sites, spot, false)));
        }
        let radius = f64::from(rng.u32(1..8));
        let choice = any_choice(rng, radius);
        world.check_impact(
            choice.goal,
            &existing.impact(&demand, choice.goal, &|| false).unwrap(),
            count,
        );
        let plan = lots.choose(Some(&existing), &demand, choice, &|| false).unwrap();
        world.check_plan(choice, &plan, &Vec::from_iter(sites[count..].iter().map(|site| site.0)));
    }
}

fn scattered(count: usize, seed: u64, p: f64) -> (Vec<Site>, Demand) {
    let (rng, mut demand) = (&mut Rng::with_seed(seed), Demand::new());
    let sites: Vec<Site> =
        (0..count as i64).map(|id| Site { id, position: vec![rng.f64(), rng.f64()], p }).collect();
    sites.iter().for_each(|site| demand.push(&site.position, 1.0 + rng.f64()).unwrap());
    (sites, demand)
}

#[test]
fn the_search_beats_its_start_and_does_not_depend_on_how_the_index_came_to_be() {
    let ((sites, demand), plane) = (scattered(300, 1, 0.9), Space::Euclidean(2));
    let mut grown = index(plane, &[]);
    sites.iter().rev().for_each(|site| grown.insert(site.id, &site.position, site.p).unwrap());
    for goal in [Goal::coverage(0.15), Goal::distance(0.3)] {
        let (choice, built) = (Choice::new(goal, 14).effort(0.3), index(plane, &sites));
        let plan = built.choose(None, &demand, choice, &|| false).unwrap();
        assert_eq!(plan, grown.choose(None, &demand, choice, &|| false).unwrap());
        let gain = |plan: &Plan| plan.units.iter().map(|unit| unit.gain).sum::<f64>();
        assert!(
            gain(&plan)
                > gain(&built.choose(None, &demand, choice.effort(0.0), &|| false).unwrap())
        );
    }
}

#[test]
fn a_huge_cap_and_many_certain_units_lose_no_digits() {
    let ((sites, demand), plane) = (scattered(40, 2, 1.0), Space::Euclidean(2));
    let lots = index(plane, &sites);
    let total =
        |choice| lots.choose(None, &demand, choice, &|| false).unwrap().units.last().unwrap().total;
    for k in [1, 4] {
        assert_near(
            total(Choice::new(Goal::distance(1e100), k)),
            total(Choice::new(Goal::distance(2.0), k)),
        );
    }
    assert_near(total(Choice::new(Goal::coverage(2.0), 100).most(9).effort(0.01)), demand.weight());
}

#[test]
fn bad_plans_are_refused_and_long_ones_stop() {
    let ((sites, demand), plane) = (scattered(40_000, 3, 0.5), Space::Euclidean(2));
    let (lots, line) = (index(plane, &sites), index(Space::Euclidean(1), &[]));
    let refusal = |existing, choice| lots.choose(existing, &demand, choice, &|| false).unwrap_err();
    let near = Choice::new(Goal::coverage(0.01), 500);
    assert_eq!(refusal(None, Choice::new(Goal::coverage(2.0), 1)), Error::TooManyPairs);
    assert_eq!(refusal(Some(&line), near), Error::OtherDistance);
    for bad in [
        near.most(0),
        near.effort(-1.0),
        Choice::new(Goal::distance(f64::INFINITY), 1),
        Choice { k: 100_001, ..near },
    ] {
        assert!(matches!(refusal(None, bad), Error::Parameter { .. }));
    }
    assert!(matches!(
        line.impact(&demand, near.goal, &|| false),
        Err(Error::CoordinateCount { .. })
    ));
    assert!(Demand::new().push(&[0.0], -1.0).is_err() && demand.clone().push_node(1, 1.0).is_err());
    for patience in [0, 200] {
        let polls = Cell::new(0);
        let stop = || polls.replace(polls.get() + 1) >= patience;
        assert_eq!(lots.choose(None, &demand, near.effort(1e9), &stop), Err(Error::Interrupted));
    }
    assert_eq!(lots.impact(&demand, near.goal, &|| true), Err(Error::Interrupted));
}

//! The Rust API's conveniences, and the spellings that released programs rely on.

use lnn::geo_types::{Point, coord};
use lnn::{
    Cursor, Error, Id, Index, Order, OwnedId, Position, Query, Result, Sites, Space, Strategy,
};

#[test]
fn programs_written_for_the_first_release_compile() -> Result<()> {
    let mut sites = Sites::new(Space::Euclidean(1))?;
    let (boxed, name): (Box<[f64]>, String) = (Box::new([2.0]), "name".into());
    sites.push(5_000_000_000, &[1.0], 0.5)?;
    sites.push(name.as_str(), &boxed, 0.9)?;
    sites.push(Id::Integer(3), &(3..4).map(f64::from).collect::<Vec<_>>(), 0.1)?;
    let mut index = Index::build(sites, Strategy::Lvd, &|| false)?;
    let lnn: for<'a> fn(&'a Index, &[f64]) -> Result<Option<Id<'a>>> = Index::lnn;
    assert_eq!(lnn(&index, &[0.0])?, Some(5_000_000_000.into()));

    let query = Query {
        order: Order::Nearest,
        k: 1,
        radius: 9.0,
        excluding: Some(3.into()),
        min_probability: 0.6,
        min_likeliness: 0.0,
        epsilon: 0.0,
    };
    let mut cursor = Cursor::default();
    cursor.start(&index, &[0.0], &query)?;
    assert!(cursor.advance(&index));
    let lnn::Neighbour { id, likeliness, distance, probability } = cursor.neighbour(&index);
    assert_eq!((id, likeliness, distance, probability), ("name".into(), 0.45, 2.0, 0.9));

    let mut intervals: lnn::Intervals = index.intervals(&|| false)?;
    assert!(index.remove(3));
    let lnn::Interval { id, lo, hi } = intervals.next_interval(&|| false)?.unwrap();
    assert_eq!((id, lo, hi), (5_000_000_000.into(), f64::NEG_INFINITY, 1.5));
    let (subset, bytes): (Index, Vec<u8>) = (index.among(["name".into()]), index.to_bytes());
    assert_eq!((subset.len(), Index::from_bytes(&bytes)?.len()), (1, 2));
    Ok(())
}

#[test]
fn sites_come_back_as_they_were_given() -> Result<()> {
    let given = [("a", Point::new(-73.99, 40.73), 0.8), ("b", Point::new(179.1, -0.3), 0.0)];
    let mut index = Index::bulk_load(Space::Sphere, given)?;
    index.insert(7, &coord! { x: 350.0, y: 5.0 }.coordinates(), 1.0)?;
    index.insert(8, &[0.0, 0.0], 1.0)?;
    assert_eq!(index.try_remove(8), Ok(true));
    let mut sites: Vec<_> = index
        .iter()
        .map(|site| (OwnedId::from(site.id), site.position, site.probability))
        .collect();
    sites.sort_by(|a, b| a.0.cmp(&b.0));
    let expected = [
        (7.into(), vec![-10.0, 5.0], 1.0),
        ("a".into(), vec![-73.99, 40.73], 0.8),
        ("b".into(), vec![179.1, -0.3], 0.0),
    ];
    assert_eq!((&sites[..], index.iter().len()), (&expected[..], 3));
    assert_eq!(
        (index.position(&sites[1].0), index.contains(8)),
        (Some(vec![-73.99, 40.73]), false)
    );
    assert_eq!(Index::bulk_load(Space::Sphere, sites)?.fingerprint(), index.fingerprint());
    Ok(())
}

#[test]
fn intervals_iterate_and_strategies_are_read_by_name() -> Result<()> {
    let index = Index::bulk_load(Space::Euclidean(1), [(1, [0.0], 1.0), (2, [4.0], 1.0)])?;
    let cells: Vec<_> = index.intervals(&|| false)?.map(|cell| (cell.id, cell.hi)).collect();
    assert_eq!(cells, [(1.into(), 2.0), (2.into(), f64::INFINITY)]);
    assert_eq!(["auto", "LVD", "pareto"].map(str::parse), Strategy::ALL.map(Ok));
    let refusal = "grid".parse::<Strategy>().unwrap_err().to_string();
    assert_eq!(refusal, "expected auto, lvd or pareto, found 'grid'");
    Ok(())
}

#[test]
fn only_the_nearest_order_takes_a_least_probability_or_an_epsilon() -> Result<()> {
    let index = Index::bulk_load(Space::Euclidean(1), [(1, [0.0], 1.0)])?;
    for (query, refused) in [
        (Query::top(1).epsilon(0.5), "epsilon"),
        (Query::pareto().min_probability(0.5), "min_probability"),
    ] {
        assert!(
            matches!(index.search(&[0.0], &query), Err(Error::Parameter { name, .. }) if name == refused)
        );
        assert_eq!(index.search(&[0.0], &Query { order: Order::Nearest, ..query })?.count(), 1);
    }
    Ok(())
}

#[test]
fn many_scattered_integer_ids_are_each_found() {
    let mut rng = fastrand::Rng::with_seed(1);
    let random = (0..20_000).map(|_| (rng.i64(..) >> rng.u32(..50)) & !1);
    let ids = std::collections::BTreeSet::from_iter(random.chain([i64::MIN, i64::MAX - 1]));
    let index =
        Index::bulk_load(Space::Euclidean(4), ids.iter().map(|&id| (id, [0.0; 4], 0.5))).unwrap();
    for id in ids {
        assert_eq!([id, id + 1].map(|id| index.probability(id)), [Some(0.5), None], "{id}");
    }
}

//! Planning on datasets: each group of points meets the sites of its own partition.

use std::collections::{BTreeMap, HashMap};

use super::Result;
use super::session::Session;
use super::view::View;
use crate::index::support::memory;
use crate::index::{self, Demand, Index, Market, OwnedId};
use crate::store::plan_request::PlanRequest;
use crate::store::reader::PartitionKey;
use crate::store::value::Collation;
use crate::store::{demand, host};

/// A site with its demand, loss and repair, or a new one with its gain and total.
pub struct PlanRow {
    pub partition: PartitionKey,
    pub id: OwnedId,
    pub numbers: [f64; 3],
}

pub fn impact(
    session: &Session,
    name: &[u8],
    points: &str,
    options: &[&str],
) -> Result<Vec<PlanRow>> {
    let (request, mut view) = (PlanRequest::parse(options, false)?, session.view(name)?);
    let mut demands = HashMap::<PartitionKey, Demand>::new();
    for (value, demand) in read(session, (points, &request), &view, view.partition_column())? {
        view.select(Collation::value_of(&value))?;
        demands.try_reserve(1).map_err(index::Error::from)?;
        demands.entry(view.selected().into()).or_default().append(demand)?;
    }
    request.choice.goal.check()?;
    let (mut rows, interrupted) = (vec![], host::interruption(&session.db));
    for (key, index) in view.partitions()? {
        let demand = demands.remove(key).unwrap_or_default();
        for site in index.impact(&demand, request.choice.goal, &interrupted)?.sites {
            let numbers = [site.demand, site.loss, site.repair];
            memory::push(
                &mut rows,
                PlanRow { partition: key.into(), id: site.id.into(), numbers },
            )?;
        }
    }
    Ok(rows)
}

pub fn choose(
    session: &Session,
    (existing, candidates): (Option<&[u8]>, &[u8]),
    points: &str,
    options: &[&str],
) -> Result<Vec<PlanRow>> {
    let request = PlanRequest::parse(options, true)?;
    let mut existing = existing.map(|name| session.view(name)).transpose()?;
    let mut candidates = session.view(candidates)?;
    existing.iter().try_for_each(|existing| existing.reader().check_alike(candidates.reader()))?;
    // The existing sites have the say on how the points are read.
    let sites = existing.as_ref().unwrap_or(&candidates);
    let partition = sites.partition_column().or(candidates.partition_column());
    let groups = read(session, (points, &request), sites, partition)?;

    let mut sets: BTreeMap<PartitionKey, Index> = candidates
        .partitions()?
        .into_iter()
        .map(|(key, index)| (key.into(), index.clone()))
        .collect();
    let mut selected: Vec<(Option<Index>, PartitionKey)> = memory::with_capacity(groups.len())?;
    for (value, _) in &groups {
        existing
            .iter_mut()
            .chain([&mut candidates])
            .try_for_each(|view| view.select(Collation::value_of(value)))?;
        sets.entry(candidates.selected().into()).or_insert_with(|| candidates.index().clone());
        selected.push((
            existing.as_ref().map(|view| view.index().clone()),
            candidates.selected().into(),
        ));
    }
    let (keys, sets): (Vec<&PartitionKey>, Vec<&Index>) = sets.iter().unzip();
    let markets =
        memory::collect(groups.iter().zip(&selected).map(|((_, demand), (existing, key))| {
            Market {
                demand,
                existing: existing.as_ref(),
                set: keys.partition_point(|own| *own < key),
            }
        }))?;
    let interrupted = host::interruption(&session.db);
    let units = index::choose(&sets, &markets, request.choice, &|_| {}, &interrupted)?.units;
    Ok(memory::collect(units.into_iter().map(|unit| PlanRow {
        partition: keys[unit.set].clone(),
        id: unit.id.into(),
        numbers: [unit.gain, unit.total, 0.0],
    }))?)
}

fn read(
    session: &Session,
    (points, request): (&str, &PlanRequest),
    sites: &View,
    partition: Option<&str>,
) -> Result<Vec<(PartitionKey, Demand)>> {
    let sites = (&**sites.reader(), sites.index().graph());
    session.nested(|| demand::read(&session.db, (points, &request.points), sites, partition))
}

//! What there is to draw.

use anyhow::{Result, ensure};

use crate::cli::output::{layout::text, site_columns};
use crate::cli::{report::count, source::Chosen};
use crate::index::{self, Graph, Index, OwnedId, Sites};
use crate::store::names::find;

pub struct Scene<'a> {
    pub chosen: &'a Chosen,
    pub index: Index,
    pub sites: Vec<DrawnSite>,
    pub bbox: Option<&'a [f64]>,
    /// The radius, in a plot of coverage.
    pub coverage: Option<f64>,
    pub title: String,
}

pub struct DrawnSite {
    pub id: OwnedId,
    /// As the index has it. In one dimension the second coordinate is 0.
    pub position: [f64; 2],
    pub p: f64,
    pub label: String,
    pub is_new: bool,
}

impl<'a> Scene<'a> {
    pub fn new(chosen: &'a Chosen, bbox: Option<&'a [f64]>, coverage: Option<f64>) -> Result<Self> {
        ensure!(!chosen.index().is_empty(), "there are no sites to plot");
        let (index, sites) = (chosen.index().clone(), read_sites(chosen)?);
        Ok(Self { chosen, index, sites, bbox, coverage, title: title(chosen, coverage) })
    }

    /// The coverage with `new` sites, beside those of `chosen` if they `exist`.
    pub fn of_plan(
        chosen: &'a Chosen,
        exist: bool,
        new: &[index::Site],
        radius: f64,
    ) -> Result<Self> {
        let mut sites = if exist { read_sites(chosen)? } else { vec![] };
        let mut all = Sites::new(chosen.reader.space)?;
        for (site, id) in
            chosen.index().iter().filter(|_| exist).chain(new.iter().cloned()).zip(0..)
        {
            all.push(id, &site.position, site.probability)?;
        }
        ensure!(!all.is_empty(), "there are no sites to plot");
        let index = chosen
            .graph
            .iter()
            .fold(Index::without_cells(all)?, |index, graph| index.on(graph, None));
        let nodes = chosen.nodes().map(Graph::node_positions);
        sites.extend(new.iter().zip(1u32..).map(|(site, rank)| DrawnSite {
            id: site.id.into(),
            position: place(&site.position, &nodes),
            p: site.probability,
            label: rank.to_string(),
            is_new: true,
        }));
        let title =
            format!("{}, with {}", title(chosen, Some(radius)), count(new.len(), "new site"));
        Ok(Self { chosen, index, sites, bbox: None, coverage: Some(radius), title })
    }

    /// The line under the title: how many sites are in view, and how to read the picture.
    pub fn subtitle(&self, in_view: usize, reading: &str) -> String {
        let all = count(self.sites.len(), "site");
        match in_view == self.sites.len() {
            true => format!("{all}. {reading}"),
            false => {
                format!("{} of {all} in view. {reading}", indicatif::HumanCount(in_view as u64))
            }
        }
    }
}

fn title(chosen: &Chosen, coverage: Option<f64>) -> String {
    let subject = match (coverage, chosen.is_in_metres()) {
        (Some(metres @ 1000.0..), true) => {
            format!("chance of a site within {} km", metres / 1000.0)
        }
        (Some(metres), true) => format!("chance of a site within {metres} m"),
        (Some(radius), _) => format!("chance of a site within {radius}"),
        (None, _) => "most likely nearest neighbour".to_owned(),
    };
    let partition = chosen.partition.as_ref().map(|value| format!(" ({})", text(value.into())));
    format!("{}{}: {subject}", chosen.name, partition.unwrap_or_default())
}

/// Where a site is drawn, given where the `nodes` are if it is at one.
fn place(position: &[f64], nodes: &Option<Vec<Option<[f64; 2]>>>) -> [f64; 2] {
    match nodes {
        Some(nodes) => nodes[position[0] as usize].unwrap_or([f64::NAN; 2]),
        None => [position[0], position.get(1).copied().unwrap_or(0.0)],
    }
}

/// The sites, each labelled by the column `name` if there is one, else by its id.
fn read_sites(chosen: &Chosen) -> Result<Vec<DrawnSite>> {
    let (reader, mut sites) = (&chosen.reader, Vec::new());
    let label = find(&reader.table.columns, "name").unwrap_or(&reader.options.id);
    let nodes = chosen.nodes().map(Graph::node_positions);
    site_columns::visit(chosen, std::slice::from_ref(label), None, |_, site| {
        let position = place(site.position, &nodes);
        let label = text(site.row.get(reader.width())?).into_owned();
        sites.push(DrawnSite {
            id: site.id.into(),
            position,
            p: site.p.clamp(0.0, 1.0),
            label,
            is_new: false,
        });
        Ok(())
    })?;
    Ok(sites)
}

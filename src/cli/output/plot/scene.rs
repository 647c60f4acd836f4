//! What there is to draw.

use anyhow::Result;

use crate::cli::output::{layout::text, site_columns};
use crate::cli::{report::count, source::Chosen};
use crate::index::{Graph, OwnedId};
use crate::store::names::find;

pub struct Scene<'a> {
    pub chosen: &'a Chosen,
    pub sites: Vec<Site>,
    pub bbox: Option<&'a [f64]>,
    /// The radius, in a plot of coverage.
    pub coverage: Option<f64>,
    pub title: String,
}

pub struct Site {
    pub id: OwnedId,
    /// As the index has it. In one dimension the second coordinate is 0.
    pub position: [f64; 2],
    pub p: f64,
    pub label: String,
}

impl<'a> Scene<'a> {
    pub fn new(
        chosen: &'a Chosen,
        bbox: Option<&'a [f64]>,
        coverage: Option<f64>,
        title: String,
    ) -> Result<Self> {
        Ok(Self { chosen, sites: read_sites(chosen)?, bbox, coverage, title })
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

/// The sites, each labelled by the column `name` if there is one, else by its id.
fn read_sites(chosen: &Chosen) -> Result<Vec<Site>> {
    let (reader, mut sites) = (&chosen.reader, Vec::new());
    let label = find(&reader.table.columns, "name").unwrap_or(&reader.options.id);
    let nodes = chosen.nodes().map(Graph::node_positions);
    site_columns::visit(chosen, std::slice::from_ref(label), None, |_, site| {
        let position = match &nodes {
            Some(nodes) => nodes[site.position[0] as usize].unwrap_or([f64::NAN; 2]),
            None => [site.position[0], site.position.get(1).copied().unwrap_or(0.0)],
        };
        let label = text(site.row.get(reader.width())?).into_owned();
        sites.push(Site { id: site.id.into(), position, p: site.p.clamp(0.0, 1.0), label });
        Ok(())
    })?;
    Ok(sites)
}

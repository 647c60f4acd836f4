//! What there is to draw.

use anyhow::Result;

use crate::cli::output::{layout::text, site_columns};
use crate::cli::{input::same, report::count, source::Chosen};
use crate::index::OwnedId;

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
    let own = site_columns::SiteColumns::new(chosen)?.names;
    let label = own.iter().find(|name| same(name, "name")).unwrap_or(&chosen.definition.options.id);
    let mut sites = Vec::new();
    site_columns::positions(chosen, label, None, |id, position, label| {
        let (position, label) = (chosen.crs.kind().index_point(position), text(label).into_owned());
        let p = chosen.index().probability(id);
        sites.extend(p.map(|p| Site { id: id.into(), position, p, label }));
    })?;
    Ok(sites)
}

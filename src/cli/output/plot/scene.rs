//! What there is to draw.

use anyhow::Result;

use crate::OwnedId;
use crate::cli::output::{rows::text, site_columns};
use crate::cli::{input::same, report::count, source::Chosen};
use crate::dataset::{self, Coordinates, quote};
use crate::store::value;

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
    /// In one dimension the second coordinate is 0.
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
    let coordinates = &chosen.definition.options.coordinates;
    let own = site_columns::SiteColumns::new(chosen)?.names;
    let label = own.iter().find(|name| same(name, "name")).unwrap_or(&chosen.definition.options.id);
    let columns: Vec<String> =
        [label].into_iter().chain(coordinates.columns()).map(|name| quote(name)).collect();
    let mut sites = Vec::new();
    site_columns::select(chosen, &columns, None, |id, row| {
        let number = |column| {
            if column < columns.len() {
                value::number(row.get_ref_unwrap(column))
            } else {
                Some(0.0)
            }
        };
        let position = match coordinates {
            Coordinates::Geometry { .. } => dataset::point_of_geometry(row.get_ref(1)?.as_blob()?)?,
            _ => number(1).zip(number(2)).map(Into::into),
        };
        if let Some((position, p)) = position.zip(chosen.index.probability(id)) {
            sites.push(Site {
                id: id.into(),
                position,
                p,
                label: text(row.get_ref(0)?).into_owned(),
            });
        }
        Ok(())
    })?;
    Ok(sites)
}

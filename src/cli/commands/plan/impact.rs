use anyhow::Result;
use clap::Args;
use rusqlite::types::ValueRef;

use super::demand::DemandFlags;
use crate::Demand;
use crate::cli::input::Opened;
use crate::cli::output::site_columns::{self, SiteColumns, value_of};
use crate::cli::output::{Layout, OutputFlags, RowWriter, Unit, add_site_columns};
use crate::cli::report::Progress;
use crate::cli::source::{Chosen, Purpose, Selection};
use crate::store::value::Collation;

/// List each site's demand, what its loss would cost and what its repair would gain
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn impact stations.csv --points homes.csv --radius 400 --weight people
  lnn impact city.db --points homes.gpkg --radius 1000 --objective distance -o impact.gpkg")]
pub struct Arguments {
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    demand: DemandFlags,
    #[command(flatten)]
    dataset: Selection,
}

pub fn run(Arguments { output, demand, dataset }: &Arguments) -> Result<()> {
    let destination = output.destination(&demand.paths(dataset.source.paths())?)?;
    let file = Opened::new(&demand.points)?;
    let chosen = Chosen::open(dataset, Purpose::Planning)?;
    let (groups, partitions) = (demand.read(file, &chosen, &chosen)?, &chosen.partitions);

    let progress = Progress::spinner("computing the impact");
    let (none, mut total, mut rows) = (Demand::new(), 0.0, vec![]);
    let mut demands = vec![&none; partitions.indexes.len()];
    for (value, own) in &groups {
        match partitions.find(Collation::value_of(value), &mut vec![]) {
            Some(partition) => demands[partition] = own,
            None => total += partitions.none.impact(own, demand.goal(), &|| false)?.total,
        }
    }
    for (partition, (index, own)) in partitions.indexes.iter().zip(demands).enumerate() {
        let impact = index.impact(own, demand.goal(), &|| false)?;
        total += impact.total;
        rows.extend(impact.sites.into_iter().map(|site| (partition, site)));
    }
    rows.sort_by(|a, b| b.1.loss.total_cmp(&a.1.loss));
    drop(progress);

    let (mut sites, mut columns) = (SiteColumns::new(&chosen), vec![]);
    let results = ["id", "demand", "loss", "repair"].map(|name| (name, Unit::Rounded));
    add_site_columns(&mut columns, &results, &sites.names);
    let layout = Layout::new(destination.format(), columns);
    let positions = site_columns::positions(&chosen, &layout, None)?;
    sites.fetch_all(&chosen, &layout)?;
    let mut output = RowWriter::new(&destination, &layout, chosen.map_crs())?;
    for (partition, site) in rows {
        output.row_with(positions.get(&(partition, site.id.into())).copied().into(), |out| {
            layout.field(out, 0, value_of(site.id));
            for (number, column) in [site.demand, site.loss, site.repair].into_iter().zip(1..) {
                layout.field(out, column, ValueRef::Real(number));
            }
            sites.append(out, &layout, partition, site.id);
        })?;
    }
    output.finish()?;
    demand.report(&chosen, &groups, &[("now".into(), total)], destination.is_file())
}

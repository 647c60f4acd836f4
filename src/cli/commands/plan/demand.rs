//! The weighted points of a plan, and the totals over them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use foldhash::HashMap;
use indicatif::HumanFloatCount;
use rusqlite::types::ValueRef;

use crate::cli::flags::distance;
use crate::cli::import::{Chunk, PointFlags, Points, Quantity};
use crate::cli::input::Opened;
use crate::cli::report::{self, Progress, Usage, count, unknown};
use crate::cli::source::Chosen;
use crate::index::{Demand, Goal, Objective, check_amount};
use crate::store::value::Collation;

#[derive(Args)]
pub struct DemandFlags {
    /// A file of the points of demand, such as homes; - is standard input
    #[arg(long, value_name = "FILE")]
    pub points: PathBuf,
    /// How far anyone goes, in metres, a projected system's units or those of the cost
    #[arg(long, value_parser = distance, allow_negative_numbers = true)]
    radius: f64,
    /// The column of the points' weights [default: weight, else 1 for each]
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// What counts: the weight that is covered, or its distance, capped at the radius
    #[arg(long, value_name = "coverage|distance", default_value = "coverage")]
    objective: Objective,
    #[command(flatten)]
    point_flags: PointFlags,
}

/// The points of one partition, with its value as a binary key.
pub type PartitionDemand = (Vec<u8>, Demand);

impl DemandFlags {
    pub fn goal(&self) -> Goal {
        Goal { objective: self.objective, radius: self.radius }
    }

    /// The command's files, given the `others`, which no output may replace.
    pub fn paths<'a>(&'a self, mut others: Vec<&'a Path>) -> Result<Vec<&'a Path>> {
        others.push(&self.points);
        if others.iter().filter(|path| **path == Path::new("-")).count() > 1 {
            bail!(Usage("only one file can come from standard input".into()));
        }
        Ok(others)
    }

    /// Reads the points for `sites`, in the partitions of `partitioned`.
    pub fn read(
        &self,
        file: Opened,
        sites: &Chosen,
        partitioned: &Chosen,
    ) -> Result<Vec<PartitionDemand>> {
        let mut points = sites.points(file, &self.point_flags.options(), false)?;
        let partition = partitioned.partition_column(&points)?;
        let column = match &self.weight {
            Some(name) => Some(column(&points, name)?),
            None => points.input.column("weight"),
        };
        let progress = Progress::of_bytes(points.input.progress(), "reading the points");
        let (mut groups, mut skipped) = (Groups::<Demand>::new(partitioned, partition), 0);
        while let Some(chunk) = points.next_chunk()? {
            let check = |weight| check_amount("the weight", weight);
            let weights =
                column.map(|column| points.numbers(&chunk, (column, Quantity::Amount), check));
            let weights = weights.transpose()?;
            skipped += chunk.len();
            let positions = chunk.points.chunks(sites.reader.space.dimensions());
            for (point, (&row, position)) in chunk.owners.iter().zip(positions).enumerate() {
                let weight = weights.as_ref().map_or(Some(1.0), |weights| weights[point]);
                let Some((demand, weight)) = groups.of(&chunk, row).zip(weight) else { continue };
                match chunk.node(row) {
                    Some(node) => demand.push_node(node, weight)?,
                    None => demand.push(position, weight)?,
                }
                skipped -= 1;
            }
        }
        drop(progress);
        report_skipped(&points, skipped, "weight");
        Ok(groups.all)
    }

    /// Prints the objective under each of its names: beside a file that was written, or else as a note.
    pub fn report(
        &self,
        sites: &Chosen,
        groups: &[PartitionDemand],
        totals: &[(String, f64)],
        is_file: bool,
    ) -> Result<()> {
        let weight: f64 = groups.iter().map(|(_, demand)| demand.weight()).sum();
        let points = count(groups.iter().map(|(_, demand)| demand.len()).sum(), "point");
        let unit = if sites.is_in_metres() { " m" } else { "" };
        let mut lines = vec![format!("{points}, weighing {}", figure(weight))];
        for (name, total) in totals {
            let (mean, radius) = (total / weight.max(f64::MIN_POSITIVE), self.radius);
            lines.push(match self.objective {
                Objective::Coverage => {
                    format!(
                        "{name}: {} covered within {radius}{unit} ({:.2}%)",
                        figure(*total),
                        100.0 * mean
                    )
                }
                Objective::Distance => format!(
                    "{name}: a mean distance of {}{unit}, capped at {radius}{unit} ({} in all)",
                    figure(mean),
                    figure(*total)
                ),
            });
        }
        for line in lines {
            if is_file { writeln!(io::stdout(), "{line}")? } else { report::note(line) }
        }
        Ok(())
    }
}

/// A number to about six digits.
fn figure(number: f64) -> String {
    let decimals = (5.0 - number.log10().floor()).clamp(0.0, 12.0) as i32;
    let rounded = (number * 10f64.powi(decimals)).round() / 10f64.powi(decimals);
    if rounded < 1000.0 { rounded.to_string() } else { HumanFloatCount(rounded).to_string() }
}

pub fn column(points: &Points, name: &str) -> Result<usize> {
    let input = &points.input;
    input
        .column(name)
        .ok_or_else(|| unknown("column", name, &input.columns).context(input.name.clone()))
}

pub fn report_skipped(points: &Points, skipped: usize, number: &str) {
    points.input.report();
    if skipped > 0 {
        let (name, rows) = (&points.input.name, count(skipped, "row"));
        report::note(format_args!(
            "{name}: skipped {rows} with no position, {number} or partition"
        ));
    }
}

/// A file's rows by their partitions. Those that the sites' column takes as equal are one.
pub struct Groups<'a, T> {
    pub all: Vec<(Vec<u8>, T)>,
    sites: &'a Chosen,
    column: Option<usize>,
    places: HashMap<Vec<u8>, usize>,
    key: Vec<u8>,
}

impl<'a, T: Default> Groups<'a, T> {
    pub fn new(sites: &'a Chosen, column: Option<usize>) -> Self {
        Self { all: vec![], sites, column, places: HashMap::default(), key: vec![] }
    }

    /// The group of a row, unless it has no partition or another than that of `--in`.
    pub fn of(&mut self, chunk: &Chunk, row: usize) -> Option<&mut T> {
        let Self { all, sites, places, key, .. } = self;
        let value = match self.column.map(|column| chunk.value(row, column)) {
            None if !all.is_empty() => return Some(&mut all[0].1),
            None => sites.partition.as_ref().map_or(ValueRef::Null, ValueRef::from),
            Some(ValueRef::Null | ValueRef::Text([])) => sites.partition.as_ref()?.into(),
            Some(value) => value,
        };
        let is_chosen = sites.partitions.find(value, key).is_some();
        if sites.partition.is_some() && !is_chosen {
            return None;
        }
        if !places.contains_key(key) {
            places.insert(key.clone(), all.len());
            all.push((vec![], T::default()));
            Collation::Binary.key(value, &mut all[places[key]].0);
        }
        Some(&mut all[places[key]].1)
    }
}

//! The candidates of a choice: a dataset, or a file that is read as points are and so is brought into the
//! system and onto the network of the existing sites.

use std::borrow::Cow;

use anyhow::{Context, Result, bail};
use clap::Args;
use foldhash::HashMap;
use rusqlite::types::Value;

use super::demand::{Groups, column, report_skipped};
use crate::cli::import::{CandidateFlags, Points, Quantity};
use crate::cli::input::Opened;
use crate::cli::output::site_columns::{self, SiteColumns};
use crate::cli::partitions::UsedPartitions;
use crate::cli::report::Usage;
use crate::cli::source::Chosen;
use crate::index::{Id, Index, OwnedId, Sites, check_probability};
use crate::store::value::{Collation, parse_number};
use crate::store::{self, defaults};

#[derive(Args)]
#[command(next_help_heading = "Reading a file of candidates")]
pub struct CandidateOptions {
    /// The probability: a column or a constant [default: p, prob or probability]
    #[arg(long, value_name = "P")]
    candidates_p: Option<String>,
    /// The ids [default: id, else the row's number]
    #[arg(long, value_name = "COLUMN")]
    candidates_id: Option<String>,
    #[command(flatten)]
    flags: CandidateFlags,
}

/// What a result says of each candidate, by its partition and id.
pub type Described = HashMap<(usize, OwnedId), Vec<Value>>;

pub enum Candidates {
    Dataset(Box<Chosen>),
    File { partitions: Box<UsedPartitions>, names: Vec<String>, rows: Described },
}

impl Candidates {
    pub fn read(file: Opened, options: &CandidateOptions, sites: &Chosen) -> Result<Self> {
        let (flags, travel) = (options.flags.options(), sites.reader.options.travel.as_ref());
        let mut points = match sites.nodes().zip(travel.filter(|travel| travel.is_cost_table)) {
            // A site of a table of costs is known by its own id.
            Some((graph, _)) => {
                let names = [options.candidates_id.as_deref().unwrap_or("id")];
                Points::at_nodes(file, &flags, &names, graph, true)?
            }
            None => sites.points(file, &flags, true)?,
        };
        let (constant, p) = options.probability(&points)?;
        let id = match &options.candidates_id {
            Some(name) => Some(column(&points, name)?),
            None => points.input.column("id").or(points.input.key()),
        };
        let partition =
            sites.reader.options.partition.as_ref().and_then(|name| points.input.column(name));
        let (space, mut names) = (sites.reader.space, points.input.columns.clone());
        let shown = id.filter(|&id| names[id].eq_ignore_ascii_case("id"));
        let mut groups = Groups::<Vec<(OwnedId, Vec<f64>, f64, Vec<Value>)>>::new(sites, partition);
        let (mut count, mut kept) = (0, 0);
        while let Some(chunk) = points.next_chunk()? {
            let ps =
                p.map(|p| points.numbers(&chunk, (p, Quantity::Probability), check_probability));
            let (ps, positions) = (ps.transpose()?, chunk.points.chunks(space.dimensions()));
            for (point, (&row, position)) in chunk.owners.iter().zip(positions).enumerate() {
                let p = ps.as_ref().map_or(constant, |ps| ps[point]);
                let Some((group, p)) = groups.of(&chunk, row).zip(p) else { continue };
                let number = Id::Integer((count + row + 1) as i64);
                let id = id.map_or(Some(number), |id| chunk.id(row, id));
                let id = id.with_context(|| {
                    format!("{}: row {} has no id", points.input.name, count + row + 1)
                })?;
                let position = match sites.nodes().zip(chunk.node(row)) {
                    Some((graph, node)) => vec![graph.site_at(node)?],
                    None => position.into(),
                };
                let own = (0..chunk.width()).filter(|&column| Some(column) != shown);
                let values = own.map(|column| chunk.value(row, column).try_into());
                group.push((id.into(), position, p, values.collect::<Result<_, _>>()?));
                kept += 1;
            }
            count += chunk.len();
        }
        report_skipped(&points, count - kept, "probability");

        let comparison = sites.reader.partition.filter(|_| partition.is_some());
        let mut partitions = UsedPartitions::new(comparison, sites.partitions.none.clone());
        let mut rows = Described::default();
        for (set, (value, group)) in groups.all.into_iter().enumerate() {
            let mut all = Sites::new(space)?;
            for (id, position, p, values) in group {
                all.push(&id, &position, p)?;
                rows.insert((set, id), values);
            }
            let index = Index::without_cells(all).context(points.input.name.clone())?;
            let index = sites.graph.iter().fold(index, |index, graph| index.on(graph, None));
            partitions.push(Collation::value_of(&value), index);
        }
        shown.map(|shown| names.remove(shown));
        Ok(Self::File { partitions: Box::new(partitions), names, rows })
    }

    pub fn partitions(&self) -> &UsedPartitions {
        match self {
            Self::Dataset(chosen) => &chosen.partitions,
            Self::File { partitions, .. } => partitions,
        }
    }

    /// The names of the candidates' own columns, and their values for at least `ids`.
    pub fn describe(&self, ids: &[Id]) -> Result<(Vec<String>, Cow<'_, Described>)> {
        let chosen = match self {
            Self::Dataset(chosen) => chosen,
            Self::File { names, rows, .. } => return Ok((names.clone(), Cow::Borrowed(rows))),
        };
        let (names, mut rows) = (SiteColumns::new(chosen).names, Described::default());
        site_columns::visit(chosen, &names, Some(ids), |partition, site| {
            let value = |column| {
                let value = site.row.get(chosen.reader.width() + column)?;
                Ok::<_, store::statement::OutOfMemory>(value.try_into().unwrap_or(Value::Null))
            };
            rows.insert(
                (partition, site.id.into()),
                (0..names.len()).map(value).collect::<Result<_, _>>()?,
            );
            Ok(())
        })?;
        Ok((names, Cow::Owned(rows)))
    }
}

impl CandidateOptions {
    /// They are for a file beside existing sites, and would be ignored elsewhere.
    pub fn check_unused(&self, remedy: &str) -> Result<()> {
        if self.candidates_p.is_some() || self.candidates_id.is_some() {
            bail!(Usage(format!(
                "--candidates-p and --candidates-id are for a file beside a SOURCE; {remedy}"
            )));
        }
        Ok(())
    }

    /// A constant, or else a column.
    fn probability(&self, points: &Points) -> Result<(Option<f64>, Option<usize>)> {
        let (input, given) = (&points.input, self.candidates_p.as_deref());
        let usual = defaults::candidates(&input.columns, "p").names;
        match (given, given.and_then(parse_number), &usual[..]) {
            (_, Some(constant), _) => Ok((Some(check_probability(constant)?), None)),
            (Some(name), ..) | (_, _, &[name]) => Ok((None, Some(column(points, name)?))),
            _ => bail!(Usage(format!(
                "{}: give the probability of a new site with --candidates-p, as a number or one of: {}",
                input.name,
                input.columns.join(", ")
            ))),
        }
    }
}

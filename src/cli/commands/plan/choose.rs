use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use rusqlite::types::ValueRef;

use super::candidates::{CandidateOptions, Candidates};
use super::demand::DemandFlags;
use crate::cli::database;
use crate::cli::flags::{DatasetOptions, distance};
use crate::cli::input::Opened;
use crate::cli::output::plot::{Picture, PictureFlags, Scene};
use crate::cli::output::site_columns::value_of;
use crate::cli::output::{Destination, Layout, OutputFlags, RowWriter, Unit, add_site_columns};
use crate::cli::report::{Progress, Usage, count};
use crate::cli::source::{Chosen, Purpose, Selection};
use crate::index::{self, Choice, Id, Index, Market, NewSite};
use crate::store::names::find;
use crate::store::value::Collation;

/// Choose the candidates that together improve coverage or distance most
#[derive(Args)]
#[command(after_help = "\
Without a SOURCE there are no sites yet, and the dataset options describe the candidates.
-o also takes .png or .svg, for a map of the coverage with the new sites.

Examples:
  lnn choose stations.csv --candidates lots.csv --points homes.csv -k 20 --radius 400 --weight people
  lnn choose --candidates bases.csv --costs times.csv --p 0.4 --points zones.csv -k 20 --most 5 --radius 12")]
#[command(mut_arg("path", |source| source.required(false)))]
pub struct Arguments {
    /// The places where a site could go: a file, or a dataset in SOURCE
    #[arg(long, value_name = "FILE|DATASET")]
    candidates: PathBuf,
    /// How many new sites
    #[arg(short)]
    k: usize,
    /// How many independent units one candidate can take
    #[arg(long, default_value_t = 1)]
    most: usize,
    /// Scales the length of the search
    #[arg(long, default_value_t = 1.0, value_parser = distance, allow_negative_numbers = true)]
    effort: f64,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    picture: PictureFlags,
    #[command(flatten)]
    demand: DemandFlags,
    #[command(flatten)]
    dataset: Selection,
    #[command(flatten)]
    options: CandidateOptions,
}

enum Output {
    Rows(Destination),
    Map(Picture),
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { demand, k, most, effort, .. } = arguments;
    let own = arguments.picture.paths().chain([&*arguments.candidates]);
    let paths = demand.paths(arguments.dataset.source.paths().into_iter().chain(own).collect())?;
    let output = match arguments.output.file().filter(|path| Picture::is_named(path)) {
        Some(path) => Output::Map(Picture::new(path, &arguments.picture, &paths)?),
        None => Output::Rows(arguments.output.destination(&paths)?),
    };
    let file = Opened::new(&demand.points)?;
    let (existing, candidates) = open(arguments)?;
    let dataset = match &candidates {
        Candidates::Dataset(chosen) => Some(&**chosen),
        Candidates::File { .. } => None,
    };
    let sites = existing.as_ref().or(dataset).expect("a file of candidates comes with sites");
    let partitioned = dataset.filter(|_| sites.reader.partition.is_none()).unwrap_or(sites);
    if let Output::Map(_) = output {
        sites.check_drawable()?;
        let is_one = partitioned.reader.partition.is_none() || partitioned.partition.is_some();
        ensure!(is_one, Usage("a map shows one partition; give a value with --in".into()));
    }
    let groups = demand.read(file, sites, partitioned)?;

    let own = candidates.partitions();
    let sets: Vec<&Index> = own.indexes.iter().chain([&own.none]).collect();
    let markets = groups.iter().map(|(value, demand)| {
        let value = Collation::value_of(value);
        let set = own.find(value, &mut vec![]).unwrap_or(own.indexes.len());
        Market { demand, existing: existing.as_ref().map(|sites| sites.partitions.of(value)), set }
    });
    let (choice, progress) = (
        Choice { goal: demand.goal(), k: *k, most: *most, effort: *effort },
        Progress::of_share("choosing"),
    );
    let report = |share| progress.set_share(share);
    let plan = index::choose(&sets, &Vec::from_iter(markets), choice, &report, &|| false)?;
    drop(progress);

    let new = plan.units.iter().filter_map(|unit| sets[unit.set].get(unit.id));
    let new: Vec<_> = new.collect();
    let with = format!("with {}", count(new.len(), "new site"));
    let is_file = match output {
        Output::Rows(destination) => {
            write(&candidates, sites, plan.units.iter().zip(&new), &destination)?;
            destination.is_file()
        }
        Output::Map(picture) => {
            let scene = Scene::of_plan(sites, existing.is_some(), &new, choice.goal.radius)?;
            picture.write(scene).map(|()| true)?
        }
    };
    let after = plan.units.last().map_or(plan.before, |last| last.total);
    demand.report(sites, &groups, &[("now".into(), plan.before), (with, after)], is_file)
}

/// The existing sites, if there are any, and the candidates.
fn open(
    Arguments { dataset, candidates, options, .. }: &Arguments,
) -> Result<(Option<Chosen>, Candidates)> {
    let open = |selection: &Selection| Chosen::open(selection, Purpose::Planning);
    let mut own = dataset.clone();
    let Some(source) = &dataset.source.path else {
        options.check_unused("without one, give --p and --id")?;
        own.source.path = Some(candidates.clone());
        return Ok((None, Candidates::Dataset(open(&own)?.into())));
    };
    if candidates == Path::new("-") || candidates.exists() {
        // First, since closing a file would drop SQLite's locks if it were the same database.
        let (file, existing) = (Opened::new(candidates)?, open(dataset)?);
        let candidates = Candidates::read(file, options, &existing)?;
        return Ok((Some(existing), candidates));
    }
    let database = database::open_to_read(source).ok();
    let mut names = database.as_ref().map_or(Ok(vec![]), |database| database.names())?;
    let Some((name, database)) = find(&names, &candidates.to_string_lossy()).cloned().zip(database)
    else {
        bail!("there is no file or dataset {}", candidates.display());
    };
    options.check_unused("a dataset has its own")?;
    let mut sites = dataset.clone();
    names.retain(|other| *other != name);
    sites.source.name = sites.source.name.or(names.pop().filter(|_| names.is_empty()));
    own.partition = own
        .partition
        .filter(|_| database.definition(&name).is_ok_and(|own| own.options.partition.is_some()));
    own.source.name = Some(name);
    // Dataset options amend the existing sites, but both must be measured alike.
    let flags = &mut own.source.sites;
    flags.options = DatasetOptions { travel: flags.options.travel.clone(), ..Default::default() };
    (flags.percent, flags.layer) = (false, None);
    let (existing, candidates) = (open(&sites)?, open(&own)?);
    existing.reader.check_alike(&candidates.reader)?;
    Ok((Some(existing), Candidates::Dataset(candidates.into())))
}

fn write<'a>(
    candidates: &Candidates,
    sites: &Chosen,
    units: impl Iterator<Item = (&'a NewSite<'a>, &'a index::Site<'a>)> + Clone,
    destination: &Destination,
) -> Result<()> {
    let ids: Vec<Id> = units.clone().map(|(unit, _)| unit.id).collect();
    let ((names, rows), mut columns) = (candidates.describe(&ids)?, vec![]);
    add_site_columns(
        &mut columns,
        &["rank", "id", "gain", "total"].map(|name| (name, Unit::Rounded)),
        &names,
    );
    let layout = Layout::new(destination.format(), columns);
    let mut output = RowWriter::new(destination, &layout, sites.map_crs())?;
    for ((unit, site), rank) in units.zip(1..) {
        let position = site.position.first_chunk().map(|&own| sites.crs().kind().user_point(own));
        let results = [
            ValueRef::Integer(rank),
            value_of(unit.id),
            ValueRef::Real(unit.gain),
            ValueRef::Real(unit.total),
        ];
        let own = rows[&(unit.set, unit.id.into())].iter().map(ValueRef::from);
        output.row(
            position.filter(|_| sites.map_crs().is_some()).into(),
            results.into_iter().chain(own),
        )?;
    }
    output.finish()
}

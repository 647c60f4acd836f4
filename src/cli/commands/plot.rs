use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::output::Target;
use crate::cli::output::plot::{self, Scene};
use crate::cli::{flags::distance, report::Usage, source::Diagram};

/// Draw the diagram, or a heat map of coverage
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn plot stations.csv -o map.png
  lnn plot city.db --coverage 400 -o coverage.svg")]
pub struct Arguments {
    /// The picture to write, ending in .png or .svg
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: PathBuf,
    /// Draw the chance that a site within this distance is present
    #[arg(long, value_name = "RADIUS", value_parser = distance, allow_negative_numbers = true)]
    coverage: Option<f64>,
    /// The heading [default: the dataset's name and what is shown]
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    diagram: Diagram,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let path = &arguments.file;
    let target = Target::new(path, &arguments.diagram.dataset.source.paths())?;
    let is = |format| target.extension() == format;
    if !is("png") && !is("svg") {
        bail!(Usage(format!("expected -o to end in .png or .svg, found {}", path.display())));
    }
    let chosen = arguments.diagram.open()?;
    anyhow::ensure!(!chosen.index().is_empty(), "there are no sites to plot");

    let subject = match (arguments.coverage, chosen.is_in_metres()) {
        (Some(metres @ 1000.0..), true) => {
            format!("chance of a site within {} km", metres / 1000.0)
        }
        (Some(metres), true) => format!("chance of a site within {metres} m"),
        (Some(radius), _) => format!("chance of a site within {radius}"),
        (None, _) => "most likely nearest neighbour".to_owned(),
    };
    let partition = arguments.diagram.dataset.partition.as_ref();
    let partition = partition.map_or(String::new(), |value| format!(" ({value})"));
    let title = arguments.title.clone();
    let title = title.unwrap_or_else(|| format!("{}{partition}: {subject}", chosen.name));
    let svg =
        plot::svg(&Scene::new(&chosen, arguments.diagram.bbox(), arguments.coverage, title)?)?;
    let picture = if is("png") { plot::png(&svg)? } else { svg.into_bytes() };
    target.write(&picture)
}

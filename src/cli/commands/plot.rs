use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::cli::output::plot::{Picture, PictureFlags, Scene};
use crate::cli::{flags::distance, source::Diagram};

/// Draw the diagram, or a heat map of coverage
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn plot stations.csv -o map.png
  lnn plot city.db --coverage 400 --background boroughs.geojson -o coverage.svg")]
pub struct Arguments {
    /// The picture to write, ending in .png or .svg
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: PathBuf,
    /// Draw the chance that a site within this distance is present
    #[arg(long, value_name = "RADIUS", value_parser = distance, allow_negative_numbers = true)]
    coverage: Option<f64>,
    #[command(flatten)]
    picture: PictureFlags,
    #[command(flatten)]
    diagram: Diagram,
}

pub fn run(Arguments { file, coverage, picture, diagram }: &Arguments) -> Result<()> {
    let inputs: Vec<_> =
        diagram.dataset.source.paths().into_iter().chain(picture.paths()).collect();
    let (picture, chosen) = (Picture::new(file, picture, &inputs)?, diagram.open()?);
    picture.write(Scene::new(&chosen, diagram.bbox(), *coverage)?)
}

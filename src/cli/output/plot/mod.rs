//! A picture of the diagram or of coverage. It is drawn as SVG, which `resvg` renders where a PNG
//! is wanted.

mod background;
mod canvas;
mod colours;
mod coverage;
mod line;
mod map;
mod marks;
mod regions;
mod scene;
mod streets;
mod view;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use resvg::{tiny_skia, usvg};

use self::background::Background;
pub use self::map::bbox;
pub use self::scene::Scene;
pub use self::streets::around_streets;
use super::file::Target;
use crate::cli::report::{Progress, Usage};

/// Pixels of a PNG for each unit of the SVG.
const PNG_SCALE: f32 = 2.0;

#[derive(Args)]
pub struct PictureFlags {
    /// A picture's heading [default: the dataset's name and what is shown]
    #[arg(long)]
    title: Option<String>,
    /// A file of areas or lines to draw for orientation, such as districts or a coast
    #[arg(long, value_name = "FILE")]
    background: Option<PathBuf>,
    /// Its layer, if it has several
    #[arg(long, value_name = "NAME", requires = "background")]
    background_layer: Option<String>,
}

impl PictureFlags {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.background.as_deref().into_iter()
    }
}

/// A picture that is yet to be drawn.
pub struct Picture {
    target: Target,
    title: Option<String>,
    background: Option<Background>,
}

impl Picture {
    pub fn is_named(path: &Path) -> bool {
        path.extension()
            .is_some_and(|own| ["png", "svg"].iter().any(|ending| own.eq_ignore_ascii_case(ending)))
    }

    /// Checks the flags, before the command opens `inputs`.
    pub fn new(path: &Path, flags: &PictureFlags, inputs: &[&Path]) -> Result<Self> {
        let target = Target::new(path, inputs)?;
        if !Self::is_named(path) {
            bail!(Usage(format!("expected -o to end in .png or .svg, found {}", path.display())));
        }
        let read = |path| Background::read(path, flags.background_layer.clone());
        let background = flags.background.as_deref().map(read).transpose()?;
        Ok(Self { target, title: flags.title.clone(), background })
    }

    pub fn write(self, mut scene: Scene) -> Result<()> {
        scene.title = self.title.unwrap_or(scene.title);
        let svg = match (scene.chosen.space().dimensions(), self.background) {
            (1, None) => line::draw(&scene)?,
            (1, Some(_)) => bail!(Usage("--background needs sites on a map".into())),
            (_, background) => map::draw(&scene, background)?,
        };
        self.target.write(&if self.target.extension() == "png" {
            png(&svg)?
        } else {
            svg.into_bytes()
        })
    }
}

/// Renders with a font that is built in, so that the picture is the same on every machine.
fn png(svg: &str) -> Result<Vec<u8>> {
    let _progress = Progress::spinner("rendering");
    let mut fonts = usvg::fontdb::Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    let fonts = usvg::FontdbResolver::new(|| fonts);
    let resolvers = usvg::Resolvers { font: &fonts, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
    let size = tree.size().to_int_size().scale_by(PNG_SCALE).context("the picture has no size")?;
    let mut pixels =
        tiny_skia::Pixmap::new(size.width(), size.height()).context("the picture is too large")?;
    resvg::render(
        &tree,
        tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE),
        &mut pixels.as_mut(),
    );
    Ok(pixels.encode_png()?)
}

//! A picture of the diagram or of coverage. It is drawn as SVG, which `resvg` renders where a PNG
//! is wanted.

mod canvas;
mod colours;
mod coverage;
mod line;
mod map;
mod marks;
mod scene;
mod streets;
mod view;

use anyhow::{Context, Result};
use resvg::{tiny_skia, usvg};

pub use self::scene::Scene;
use crate::cli::report::Progress;

/// Pixels of a PNG for each unit of the SVG.
const PNG_SCALE: f32 = 2.0;

pub fn svg(scene: &Scene) -> Result<String> {
    if scene.chosen.space().dimensions() == 1 { line::draw(scene) } else { map::draw(scene) }
}

/// Renders with a font that is built in, so that the picture is the same on every machine.
pub fn png(svg: &str) -> Result<Vec<u8>> {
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

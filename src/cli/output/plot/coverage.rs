//! The heat map of coverage: the exact value at the middle of each pixel, in classes of a tenth.

use anyhow::Result;
use svg::Node;
use svg::node::element::Group;

use super::canvas::{FAINT_INK, Outline, Panel, rectangle, text};
use crate::Index;
use crate::cli::report::Progress;

pub const CLASSES: usize = 10;
/// The side of a pixel on the canvas.
const PIXEL: f64 = 0.5;

/// Class 0 is no chance at all, and class c a chance of at most c tenths.
pub fn class(chance: f64) -> usize {
    // A lone site at p = 0.3 must not land in the next class by rounding.
    (chance * (1.0 - 1e-9) * CLASSES as f64).ceil() as usize
}

pub fn colour(class: usize) -> String {
    match class {
        0 => "#f3f4f6".to_owned(),
        _ => format!(
            "#{:x}",
            colorous::YELLOW_GREEN_BLUE.eval_continuous(0.02 + 0.075 * class as f64)
        ),
    }
}

/// Draws each class as one path, from the runs of its pixels in each row.
pub fn heat_map(
    index: &Index,
    radius: f64,
    panel: Panel,
    wrapped: impl Fn([f64; 2]) -> [f64; 2],
) -> Result<Group> {
    let [columns, rows] = [panel.x, panel.y].map(|scale| (scale.length() / PIXEL) as usize);
    let [left, top] = panel.corners()[0];
    let corner =
        |column: usize, row: usize| [left + column as f64 * PIXEL, top + row as f64 * PIXEL];
    let mut outlines = vec![Outline::default(); CLASSES + 1];
    let progress = Progress::of_rows(rows, "computing coverage");
    for row in 0..rows {
        let class = |column| -> Result<usize> {
            let point = wrapped(panel.value(corner(column, row).map(|side| side + PIXEL / 2.0)));
            Ok(class(index.coverage(radius, &point)?))
        };
        let classes = (0..columns).map(class).collect::<Result<Vec<_>>>()?;
        let mut column = 0;
        for run in classes.chunk_by(|a, b| a == b) {
            outlines[run[0]].rectangle(corner(column, row), corner(column + run.len(), row + 1));
            column += run.len();
        }
        progress.set(row);
    }
    let mut group = Group::new().set("shape-rendering", "crispEdges");
    for (class, outline) in outlines.into_iter().enumerate() {
        group.append(outline.filled(&colour(class)));
    }
    Ok(Group::new().add(group))
}

pub fn legend([x, y]: [f64; 2], colour: fn(usize) -> String) -> Group {
    const SIDE: f64 = 18.0;
    let top_of = |class: usize| y + 16.0 + SIDE * (CLASSES - class) as f64;
    let label = |y: f64, words: &str| text([x + SIDE + 6.0, y + 4.0], words).set("fill", FAINT_INK);
    let mut group = Group::new().add(text([x, y], "coverage"));
    for class in 0..=CLASSES {
        let gap = if class == 0 { 14.0 } else { 0.0 };
        group.append(rectangle([x, top_of(class) + gap], [SIDE, SIDE]).set("fill", colour(class)));
        if class.is_multiple_of(2) {
            group.append(label(top_of(class), &format!("{}%", 100 * class / CLASSES)));
        }
    }
    group.add(label(top_of(0) + 14.0 + SIDE / 2.0, "none"))
}

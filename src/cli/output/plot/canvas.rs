//! The SVG document: titles, panels with axes, text and outlines.

use std::fmt::Write;

use svg::Node;
use svg::node::element::{ClipPath, Group, Path, Rectangle, Text};

use crate::cli::report::printable;

pub const INK: &str = "#22272e";
pub const FAINT_INK: &str = "#59636e";
pub const LEFT: f64 = 84.0;
pub const TOP: f64 = 72.0;
/// The room that an axis takes under a panel.
pub const BOTTOM: f64 = 56.0;

/// A linear map from a range of data to a range of the canvas.
#[derive(Clone, Copy)]
pub struct Scale {
    pub data: [f64; 2],
    pub canvas: [f64; 2],
}

impl Scale {
    pub fn place(self, value: f64) -> f64 {
        let share = (value - self.data[0]) / (self.data[1] - self.data[0]);
        self.canvas[0] + share * (self.canvas[1] - self.canvas[0])
    }

    pub fn value(self, place: f64) -> f64 {
        Self { data: self.canvas, canvas: self.data }.place(place)
    }

    pub fn length(self) -> f64 {
        (self.canvas[1] - self.canvas[0]).abs()
    }

    pub fn holds(self, value: f64) -> bool {
        (self.data[0]..=self.data[1]).contains(&value)
    }

    /// Round values, at least `spacing` apart on the canvas, and the decimals that they need.
    fn ticks(self, spacing: f64, in_degrees: bool) -> (Vec<f64>, usize) {
        let least = (self.data[1] - self.data[0]) * spacing / self.length();
        let factors: &[f64] =
            if in_degrees && least > 10.0 { &[1.5, 3.0, 6.0] } else { &[1.0, 2.0, 5.0] };
        let step = round_step(least, factors);
        let first = (self.data[0] / step).ceil();
        let ticks = (0..20).map(|tick| (first + f64::from(tick)) * step + 0.0);
        (
            ticks.filter(|&tick| self.holds(tick)).collect(),
            (-step.log10().floor()).max(0.0) as usize,
        )
    }
}

/// The first of `factors`, times a power of ten, that is at least `least`.
pub fn round_step(least: f64, factors: &[f64]) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    power * factors.iter().find(|&factor| factor * power >= least).unwrap_or(&10.0)
}

/// The range of `values` with a margin, which is never empty.
pub fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let (lo, hi) =
        values.fold((f64::INFINITY, f64::NEG_INFINITY), |(lo, hi), x| (lo.min(x), hi.max(x)));
    let margin = if hi > lo { (hi - lo) / 25.0 } else { (lo.abs() * 1e-6).max(0.01) };
    [lo - margin, hi + margin]
}

/// What an axis measures.
#[derive(Clone, Copy)]
pub enum Axis<'a> {
    Longitude,
    Latitude,
    Named(&'a str),
    /// Shared with the panel below, which labels it.
    Unlabelled,
}

impl Axis<'_> {
    fn tick(self, value: f64, decimals: usize) -> String {
        let (value, sides) = match self {
            Self::Longitude => ((value + 180.0).rem_euclid(360.0) - 180.0, ["W", "E"]),
            Self::Latitude => (value, ["S", "N"]),
            Self::Unlabelled => return String::new(),
            Self::Named(_) if decimals > 8 || value.abs() >= 1e10 => return format!("{value:.3e}"),
            Self::Named(_) => return format!("{value:.decimals$}"),
        };
        let side = if value % 180.0 == 0.0 { "" } else { sides[usize::from(value > 0.0)] };
        format!("{:.decimals$}°{side}", value.abs())
    }
}

/// A rectangle of the canvas that shows data. Its y grows upwards.
#[derive(Clone, Copy)]
pub struct Panel {
    pub x: Scale,
    pub y: Scale,
}

impl Panel {
    pub fn new([x, y]: [[f64; 2]; 2], top: f64, [width, height]: [f64; 2]) -> Self {
        Self {
            x: Scale { data: x, canvas: [LEFT, LEFT + width] },
            y: Scale { data: y, canvas: [top + height, top] },
        }
    }

    pub fn place(self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.x.place(x), self.y.place(y)]
    }

    /// The top left and bottom right corners.
    pub fn corners(self) -> [[f64; 2]; 2] {
        [[self.x.canvas[0], self.y.canvas[1]], [self.x.canvas[1], self.y.canvas[0]]]
    }

    fn rectangle(self) -> Rectangle {
        rectangle(self.corners()[0], [self.x.length(), self.y.length()])
    }
}

pub struct Canvas {
    document: svg::Document,
    panels: usize,
}

impl Canvas {
    pub fn new([width, height]: [f64; 2], title: &str, subtitle: &str) -> Self {
        let document = svg::Document::new()
            .set("width", width)
            .set("height", height)
            .set("viewBox", (0.0, 0.0, width, height))
            .set("font-family", "DejaVu Sans, Verdana, sans-serif")
            .set("font-size", 12)
            .set("stroke-linejoin", "round")
            .add(rectangle([0.0, 0.0], [width, height]).set("fill", "white"))
            .add(text([LEFT, 32.0], title).set("font-size", 18))
            .add(text([LEFT, 54.0], subtitle).set("fill", FAINT_INK));
        Self { document, panels: 0 }
    }

    pub fn add(&mut self, node: impl Into<Box<dyn Node>>) {
        self.document.append(node);
    }

    /// Adds `content`, clipped to the panel, with a frame and axes.
    pub fn add_panel(&mut self, panel: Panel, content: Group, [across, up]: [Axis; 2]) {
        self.panels += 1;
        let id = format!("panel-{}", self.panels);
        self.add(ClipPath::new().set("id", id.as_str()).add(panel.rectangle()));
        self.add(content.set("clip-path", format!("url(#{id})")));
        self.add(panel.rectangle().set("fill", "none").set("stroke", FAINT_INK));

        let [[left, top], [right, bottom]] = panel.corners();
        let label = |at, words: &str, anchor| {
            text(at, words).set("text-anchor", anchor).set("fill", FAINT_INK)
        };
        let mut marks = Outline::default();
        let (ticks, decimals) = panel.x.ticks(80.0, matches!(across, Axis::Longitude));
        for (tick, x) in ticks.into_iter().map(|tick| (tick, panel.x.place(tick))) {
            marks.line([[x, bottom], [x, bottom + 5.0]]);
            self.add(label([x, bottom + 19.0], &across.tick(tick, decimals), "middle"));
        }
        let (ticks, decimals) =
            panel.y.ticks(50.0_f64.min(panel.y.length() / 3.0), matches!(up, Axis::Latitude));
        for (tick, y) in ticks.into_iter().map(|tick| (tick, panel.y.place(tick))) {
            marks.line([[left - 5.0, y], [left, y]]);
            self.add(label([left - 8.0, y + 4.0], &up.tick(tick, decimals), "end"));
        }
        self.add(marks.stroked(FAINT_INK, 1.0));
        if let Axis::Named(name) = across {
            self.add(label([(left + right) / 2.0, bottom + 42.0], name, "middle"));
        }
        if let Axis::Named(name) = up {
            self.add(
                label([-(top + bottom) / 2.0, 20.0], name, "middle")
                    .set("transform", "rotate(-90)"),
            );
        }
    }

    pub fn finish(self) -> String {
        self.document.to_string()
    }
}

pub fn rectangle([x, y]: [f64; 2], [width, height]: [f64; 2]) -> Rectangle {
    Rectangle::new()
        .set("x", x as f32)
        .set("y", y as f32)
        .set("width", width as f32)
        .set("height", height as f32)
}

/// Text, which the `svg` crate escapes. XML has no way to hold a control character.
pub fn text([x, y]: [f64; 2], words: &str) -> Text {
    let words = printable(words).replace(['\u{fffe}', '\u{ffff}'], "");
    Text::new(words).set("x", x as f32).set("y", y as f32).set("fill", INK)
}

/// The data of an SVG path, to a hundredth of a unit, which keeps a large diagram's file small.
#[derive(Clone, Default)]
pub struct Outline(String);

impl Outline {
    pub fn line(&mut self, points: impl IntoIterator<Item = [f64; 2]>) {
        let mut last = None;
        for [x, y] in points.into_iter().map(|point| point.map(hundredths)) {
            if last != Some([x, y]) {
                let _ = write!(self.0, "{}{x} {y}", if last.is_none() { 'M' } else { 'L' });
                last = Some([x, y]);
            }
        }
    }

    pub fn ring(&mut self, points: impl IntoIterator<Item = [f64; 2]>) {
        self.line(points);
        self.0.push('Z');
    }

    pub fn circle(&mut self, [x, y]: [f64; 2], radius: f64) {
        let [x, y, r, d] = [x - radius, y, radius, 2.0 * radius].map(hundredths);
        let _ = write!(self.0, "M{x} {y}a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0 -{d} 0Z");
    }

    pub fn filled(self, colour: &str) -> Path {
        Path::new().set("d", self.0).set("fill", colour)
    }

    pub fn stroked(self, colour: &str, width: f64) -> Path {
        self.filled("none").set("stroke", colour).set("stroke-width", width as f32)
    }
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

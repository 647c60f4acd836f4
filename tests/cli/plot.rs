//! `lnn plot`.

use std::collections::BTreeSet;

use resvg::tiny_skia::Pixmap;
use resvg::usvg::roxmltree;

use crate::shell::{EXAMPLE, LINE, Shell};

/// The texts in the SVG picture.
fn texts(shell: &Shell, arguments: &str) -> Vec<String> {
    shell.ok(&format!("plot {arguments} -o a.svg"));
    let svg = String::from_utf8(shell.read("a.svg")).unwrap();
    assert!(!svg.contains("NaN") && !svg.contains("inf"), "{arguments}");
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.filter_map(|node| Some(node.text()?.trim().to_owned())).collect()
}

fn png(shell: &Shell, arguments: &str) -> Pixmap {
    shell.ok(&format!("plot {arguments} -o a.png"));
    Pixmap::decode_png(&shell.read("a.png")).unwrap()
}

/// The colour at a height of 250 on the canvas, `across` from the panel's left side.
fn colour(picture: &Pixmap, across: u32) -> [u8; 3] {
    let pixel = picture.pixel(2 * (84 + across), 2 * 250).unwrap();
    [pixel.red(), pixel.green(), pixel.blue()]
}

#[test]
fn each_kind_of_picture_has_its_title_axes_and_legend() {
    let shell = Shell::with("line.csv", LINE);
    for (arguments, expected) in [
        (
            format!("`{EXAMPLE}`"),
            ["stations: most likely nearest neighbour", "4.90°E", "Bridge Park", "probability"],
        ),
        (
            format!("`{EXAMPLE}` --coverage 400"),
            ["stations: chance of a site within 400 m", "52.370°N", "100%", "coverage"],
        ),
        (
            "line.csv --bbox 0,5".into(),
            ["line: most likely nearest neighbour", "x", "likeliness", "probability"],
        ),
        ("line.csv --coverage 0.5 --title Hello".into(), ["Hello", "x", "coverage", "probability"]),
    ] {
        let texts = texts(&shell, &arguments);
        assert!(expected.iter().all(|text| texts.iter().any(|found| found == text)), "{texts:?}");
    }
}

#[test]
fn neighbours_differ_in_colour_and_the_title_is_rendered() {
    // The panel is 900 wide. The middle site, at p = 0.1, owns nothing.
    let shell = Shell::with("s.csv", "x,y,p\n150,0,1\n300,0,0.1\n450,0,1\n750,0,1\n");
    let picture = png(&shell, "s.csv --bbox 0,-10,900,290");
    let colours = [10, 290, 310, 590, 610].map(|across| colour(&picture, across));
    assert!(colours[0] == colours[1] && colours[2] == colours[3]);
    assert_eq!(BTreeSet::from(colours).len(), 3);
    let title = &picture.pixels()[..80 * picture.width() as usize];
    assert!(title.iter().filter(|pixel| pixel.red() < 100).count() > 1000);
}

#[test]
fn each_band_of_coverage_has_its_colour() {
    let shell = Shell::with("s.csv", "x,y,p\n300,0,0.3\n500,0,0.3\n");
    let picture = png(&shell, "s.csv --bbox 0,-100,900,200 --coverage 150");
    let [none, left, both, right] = [20, 250, 400, 550].map(|across| colour(&picture, across));
    assert_eq!([none, left, both], [[0xff; 3], [0xe3, 0x4a, 0x33], [0xfc, 0x9a, 0x4f]]);
    assert_eq!(left, right);
}

#[test]
fn names_stay_text() {
    let shell = Shell::with("s.csv", "name,x,y,p\n<script>&\u{1},0,0,0.5\n");
    let texts = texts(&shell, "s.csv --title `</text>\"`");
    assert!(
        texts.contains(&r"<script>&\u{1}".into()) && texts.contains(&"</text>\"".into()),
        "{texts:?}"
    );
}

#[test]
fn degenerate_sites_still_make_a_picture() {
    for sites in [
        "x,p\n5,0\n",
        "x,y,p\n1,1,0\n",
        "x,y,p\n0,1,0.5\n1e9,1,0.5\n",
        "lon,lat,p\n0,90,1\n",
        "lon,lat,p\n179,0,1\n-179,1,1\n",
    ] {
        for flags in ["", "--coverage 1"] {
            assert!(
                texts(&Shell::with("s.csv", sites), &format!("s.csv {flags}"))
                    .contains(&"probability".into())
            );
        }
    }
}

#[test]
fn an_unknown_ending_a_box_off_the_globe_or_no_sites_is_refused() {
    let shell = Shell::with("s.csv", "x,y,p\n");
    shell.ends(2, "plot s.csv -o a.pdf", &[".png or .svg"]);
    shell.ends(1, "plot s.csv -o a.png", &["no sites"]);
    shell.ends(
        2,
        &format!("plot `{EXAMPLE}` --coverage 9 --bbox 0,0,9,99 -o a.png"),
        &["latitude"],
    );
}

#[test]
fn web_mercator_is_drawn_as_its_longitudes_and_latitudes_are() {
    use crate::coordinates::{DEGREES, MERCATOR, layer};
    let shell = Shell::new();
    let [globe, web] = [("4326", DEGREES), ("3857", MERCATOR)].map(|(code, sites)| {
        layer(&shell, &format!("{code}.gpkg"), code, &sites);
        shell.ok(&format!("plot {code}.gpkg --title map -o {code}.svg"));
        String::from_utf8(shell.read(&format!("{code}.svg"))).unwrap()
    });
    let numbers = |svg: &str| -> Vec<f64> {
        let words = svg.split(|c: char| !c.is_ascii_digit() && c != '.');
        words.filter_map(|word| word.parse().ok()).collect()
    };
    let (found, expected) = (numbers(&web), numbers(&globe));
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.1), "{web}\n{globe}");
    assert!(web.contains("60.0000°N"));
}

#[test]
fn a_diagram_past_the_budget_is_drawn_in_pixels() {
    let mut rng = fastrand::Rng::with_seed(1);
    let rows = (0..100_000)
        .map(|_| [rng.f64(), rng.f64()])
        .map(|[x, y]| format!("{x},{y},{}\n", x / 20.0));
    let shell = Shell::with("s.csv", "x,y,p\n".to_owned() + &String::from_iter(rows));
    shell.ends(1, "cells s.csv", &["budget"]);
    assert!(texts(&shell, "s.csv").contains(&"probability".to_owned()));
    let svg = String::from_utf8(shell.read("a.svg")).unwrap();
    assert!(svg.contains("crispEdges") && svg.matches("hsl(").count() > 100);
}

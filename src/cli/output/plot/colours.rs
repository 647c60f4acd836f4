//! Colours for cells, such that neighbours never share one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::Id;

/// The hues, in degrees, that are used before any other, each with its lightness as an area.
const HUES: [(f64, u8); 8] = [
    (212.0, 76),
    (27.0, 77),
    (135.0, 76),
    (352.0, 80),
    (262.0, 82),
    (55.0, 83),
    (182.0, 85),
    (315.0, 89),
];
const GOLDEN_ANGLE: f64 = 137.508;

/// One of an endless series of hues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Colour(usize);

/// The colour of each site that owns a cell in view.
pub type Owners<'a> = BTreeMap<Id<'a>, Colour>;

impl Colour {
    /// For areas.
    pub fn light(self) -> String {
        let (hue, lightness) = self.hue();
        format!("hsl({hue:.0}, 58%, {lightness}%)")
    }

    /// For streets.
    pub fn bright(self) -> String {
        let (hue, lightness) = self.hue();
        format!(
            "hsl({hue:.0}, 72%, {}%)",
            if (45.0..190.0).contains(&hue) { 42 } else { lightness - 24 }
        )
    }

    /// For lines and dots.
    pub fn dark(self) -> String {
        format!("hsl({:.0}, 70%, 34%)", self.hue().0)
    }

    fn hue(self) -> (f64, u8) {
        HUES.get(self.0).copied().unwrap_or((self.0 as f64 * GOLDEN_ANGLE % 360.0, 68))
    }
}

/// Colours `count` cells greedily, those with most neighbours first, spreading the usual hues
/// evenly. A cell in many pieces can need more colours than a map would.
pub fn assign(count: usize, touching: impl IntoIterator<Item = (usize, usize)>) -> Vec<Colour> {
    let mut neighbours = vec![BTreeSet::new(); count];
    for (a, b) in touching.into_iter().filter(|(a, b)| a != b) {
        neighbours[a].insert(b);
        neighbours[b].insert(a);
    }
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|&cell| Reverse(neighbours[cell].len()));
    let (mut colours, mut uses) = (vec![usize::MAX; count], [0; HUES.len()]);
    for cell in order {
        let taken: BTreeSet<usize> = neighbours[cell].iter().map(|&other| colours[other]).collect();
        let is_free = |colour: &usize| !taken.contains(colour);
        let usual = (0..HUES.len()).filter(is_free).min_by_key(|&colour| uses[colour]);
        if let Some(colour) = usual {
            uses[colour] += 1;
        }
        colours[cell] = usual.or_else(|| (HUES.len()..).find(is_free)).unwrap_or_default();
    }
    colours.into_iter().map(Colour).collect()
}

#[test]
fn thirty_cells_that_all_touch_get_thirty_colours() {
    let pairs = (0..30).flat_map(|a| (0..a).map(move |b| (a, b)));
    let colours: BTreeSet<String> = assign(30, pairs).into_iter().map(Colour::light).collect();
    assert_eq!(colours.len(), 30);
}

//! What OpenStreetMap's tags allow a walker or a driver, and at what cost.

/// How the streets are travelled.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Mode {
    /// Costs are metres
    #[default]
    Walk,
    /// Costs are minutes
    Drive,
}

/// Values of `highway` that are open to cars, each with its speed in km/h where no limit is tagged.
const ROADS: [(&str, f64); 15] = [
    ("motorway", 100.0),
    ("motorway_link", 60.0),
    ("trunk", 80.0),
    ("trunk_link", 50.0),
    ("primary", 60.0),
    ("primary_link", 40.0),
    ("secondary", 50.0),
    ("secondary_link", 40.0),
    ("tertiary", 40.0),
    ("tertiary_link", 30.0),
    ("unclassified", 30.0),
    ("residential", 30.0),
    ("road", 30.0),
    ("service", 15.0),
    ("living_street", SLOW),
];
const SLOW: f64 = 10.0;
/// Those that are open to walkers, and to cars only where a tag says so.
const PATHS: [&str; 10] = [
    "footway",
    "pedestrian",
    "path",
    "steps",
    "track",
    "cycleway",
    "bridleway",
    "corridor",
    "platform",
    "elevator",
];
const BUSWAY: &str = "busway";

/// Values of an access tag that keep the public out.
const CLOSED: [&str; 12] = [
    "no",
    "private",
    "permit",
    "restricted",
    "military",
    "emergency",
    "agricultural",
    "forestry",
    "delivery",
    "psv",
    "bus",
    "use_sidepath",
];
const OPEN: [&str; 6] = ["yes", "designated", "official", "permissive", "destination", "customers"];

/// Values of `barrier` that stop everyone, and those that stop a car.
const WALLS: [&str; 6] = ["wall", "fence", "hedge", "retaining_wall", "city_wall", "ditch"];
const OBSTACLES: [&str; 14] = [
    "bollard",
    "block",
    "chain",
    "jersey_barrier",
    "planter",
    "log",
    "debris",
    "bus_trap",
    "sump_buster",
    "cycle_barrier",
    "motorcycle_barrier",
    "stile",
    "turnstile",
    "kissing_gate",
];

pub struct Tags<'a>(pub Vec<(&'a str, &'a str)>);

impl<'a> Tags<'a> {
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.joined(key, "")
    }

    fn joined(&self, start: &str, end: &str) -> Option<&'a str> {
        self.0.iter().find(|(key, _)| key.strip_prefix(start) == Some(end)).map(|tag| tag.1)
    }

    /// What the first of `keys` that says anything says, for one direction if it has a tag for that.
    fn allow(&self, keys: &[&str], direction: &str) -> Option<bool> {
        let values = keys.iter().flat_map(|key| [self.joined(key, direction), self.get(key)]);
        values.flatten().find_map(|list| {
            let has = |words: &[&str]| list.split(';').any(|word| words.contains(&word.trim()));
            if has(&OPEN) { Some(true) } else { has(&CLOSED).then_some(false) }
        })
    }
}

impl Mode {
    /// Its access tags, the most particular first.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Walk => &["foot"],
            Self::Drive => &["motorcar", "motor_vehicle", "vehicle"],
        }
    }

    /// The cost of a metre along a way and against it, where that is open.
    pub fn rates(self, tags: &Tags) -> [Option<f64>; 2] {
        let Some(highway) = tags.get("highway") else { return [None; 2] };
        let speed = ROADS.iter().find(|(kind, _)| *kind == highway).map(|road| road.1);
        let is_square = self == Self::Drive && tags.get("area") == Some("yes");
        if speed.is_none() && !PATHS.contains(&highway) && highway != BUSWAY || is_square {
            return [None; 2];
        }
        let is_for_cars = highway.starts_with("motorway") || tags.get("motorroad") == Some("yes");
        let is_usual = match self {
            Self::Walk => !is_for_cars && highway != BUSWAY,
            Self::Drive => speed.is_some(),
        };
        // A general `access=yes` does not open a footway to cars, and nor does `vehicle=yes`.
        let may_open = &self.keys()[..self.keys().len().min(2)];
        let directions = self.directions(tags, highway);
        [(0, ":forward"), (1, ":backward")].map(|(side, direction)| {
            let is_open = match is_usual {
                true => tags.allow(self.keys(), direction).or(tags.allow(&["access"], direction)),
                false => tags.allow(may_open, direction).or(Some(false)),
            };
            let limit = tags.joined("maxspeed", direction).or(tags.get("maxspeed"));
            (is_open != Some(false) && directions[side]).then(|| match self {
                Self::Walk => 1.0,
                Self::Drive => 0.06 / limit.and_then(kilometres_an_hour).or(speed).unwrap_or(SLOW),
            })
        })
    }

    fn directions(self, tags: &Tags, highway: &str) -> [bool; 2] {
        let own = self.keys().iter().find_map(|key| tags.joined("oneway:", key));
        let is_implied = highway == "motorway"
            || matches!(tags.get("junction"), Some("roundabout" | "circular"));
        let general = tags.get("oneway").or(is_implied.then_some("yes"));
        match own.or(general.filter(|_| self == Self::Drive)) {
            Some("yes" | "true" | "1") => [true, false],
            Some("-1" | "reverse") => [false, true],
            // Its direction depends on the hour.
            Some("reversible") => [false; 2],
            _ => [true; 2],
        }
    }

    /// Whether a node cannot be passed.
    pub fn is_blocked(self, tags: &Tags) -> bool {
        let Some(barrier) = tags.get("barrier") else { return false };
        let blocks = WALLS.contains(&barrier)
            || self == Self::Drive && OBSTACLES.contains(&barrier)
            || tags.get("locked") == Some("yes");
        let is_closed = tags.allow(&["access"], "") == Some(false);
        tags.allow(self.keys(), "").map_or(blocks || is_closed, |is_open| !is_open)
    }
}

fn kilometres_an_hour(limit: &str) -> Option<f64> {
    let number = limit.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = match limit[number.len()..].trim() {
        "" | "km/h" | "kmh" | "kph" => 1.0,
        "mph" => 1.609_344,
        "knots" => 1.852,
        "walk" => return Some(6.0),
        _ => return None,
    };
    number
        .parse::<f64>()
        .ok()
        .map(|number| number * unit)
        .filter(|speed| (1.0..400.0).contains(speed))
}

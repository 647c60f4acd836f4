//! What a system's definition says about distance, in WKT 1 or 2, PROJJSON or a PROJ string.

use std::f64::consts::PI;
use std::io;

use proj4wkt::parser::{self, Attribute, Processor};
use serde_json::Value;

use super::error::{Error, Result};
use super::kind::{CrsKind, MERCATOR_RADIUS};

/// The parser recurses, and a definition may come from anyone's database.
const DEEPEST: i32 = 24;

pub struct CrsFacts {
    pub name: String,
    pub kind: CrsKind,
    /// The code that it gives itself, or that of WGS 84 if it is that.
    pub code: Option<u32>,
    /// The names of its datum and of the geographic system on it, as [`plain`] gives them.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only reprojection needs them"))]
    pub datum: [String; 2],
}

/// `None` for the definitions that formats use to say that there is none.
pub fn read(text: &str) -> Result<Option<CrsFacts>> {
    let unreadable = || Error::Unreadable(text.into());
    let root = match text.as_bytes() {
        [b'+', ..] => return proj_string(text).map(Some).ok_or_else(unreadable),
        [b'{', ..] => serde_json::from_str(text).ok().map(|json| Keyword::of_json("", &json)),
        _ => Keyword::of_wkt(text),
    };
    let root = root.ok_or_else(unreadable)?;
    let node = root.horizontal().ok_or_else(unreadable)?;
    let unsupported = |problem| Error::Unsupported { name: node.name.clone(), problem };
    let datum = node.find(&["DATUM", "GEODETICDATUM", "TRF", "ENSEMBLE"]);
    let base = node.find(&["GEOGCS", "BASEGEOGCRS", "BASEGEODCRS"]).unwrap_or(node);
    let datum = [datum, Some(base)].map(|named| named.map_or(String::new(), |n| plain(&n.name)));
    let mut code = node.code();
    let kind = match node.key.as_str() {
        "LOCAL_CS" | "ENGCRS" | "ENGINEERINGCRS" => match plain(&node.name) {
            name if name.starts_with("undefined") || name.starts_with("unknown") => {
                return Ok(None);
            }
            _ => CrsKind::Plane,
        },
        key if key.contains("PROJ") && node.is_web_mercator() => CrsKind::WebMercator,
        key if key.contains("PROJ") => CrsKind::Plane,
        _ if node.key == "GEOCCS" || node.child(&["CS"]).is_some_and(|cs| cs.has("cartesian")) => {
            return Err(unsupported("is geocentric"));
        }
        _ if node.radius().is_some_and(|radius| !is_near(radius, MERCATOR_RADIUS, 0.01)) => {
            return Err(unsupported("is not the Earth's"));
        }
        _ => match node.unit().unwrap_or(PI / 180.0) {
            radians if is_near(radians, PI / 180.0, 1e-6) => CrsKind::Degrees,
            radians if is_near(radians, PI / 200.0, 1e-6) => CrsKind::Grads,
            _ => return Err(unsupported("has angles in neither degrees nor grads")),
        },
    };
    let meridian = node.find(&["PRIMEM", "PRIMEMERIDIAN"]).and_then(|node| node.number(0));
    let is_wgs84 = ["wgs1984", "worldgeodeticsystem1984", "worldgeodeticsystem1984ensemble"]
        .contains(&datum[0].as_str());
    if kind == CrsKind::WebMercator {
        code = Some(3857);
    } else if is_wgs84 && kind == CrsKind::Degrees && meridian.unwrap_or(0.0) == 0.0 {
        code = code.or(node.child(&["DERIVINGCONVERSION"]).is_none().then_some(4326));
    }
    Ok(Some(CrsFacts { name: node.name.clone(), kind, code, datum }))
}

/// A name without what differs between EPSG's, GDAL's and ESRI's spellings of it.
pub fn plain(name: &str) -> String {
    let name = name.strip_prefix("D_").or(name.strip_prefix("GCS_")).unwrap_or(name);
    name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '+', "")
}

/// The value of `key` in a PROJ string.
pub fn parameter<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let value = |word: &'a str| word.strip_prefix('+')?.strip_prefix(key)?.strip_prefix('=');
    text.split_whitespace().find_map(value)
}

fn proj_string(text: &str) -> Option<CrsFacts> {
    let is = |key, value: f64| parameter(text, key).is_none_or(|given| given.parse() == Ok(value));
    let is_sphere = ["R", "b"].iter().any(|key| parameter(text, key).is_some())
        && ["R", "a", "b"].iter().all(|key| is(key, MERCATOR_RADIUS));
    let is_standard = ["lon_0", "lat_ts", "x_0", "y_0"].iter().all(|key| is(key, 0.0))
        && ["k", "k_0", "to_meter"].iter().all(|key| is(key, 1.0))
        && parameter(text, "units").is_none_or(|units| units == "m");
    let (kind, code) = match parameter(text, "proj")? {
        "longlat" | "latlong" | "lonlat" | "latlon" => (CrsKind::Degrees, None),
        "webmerc" if is_standard => (CrsKind::WebMercator, Some(3857)),
        "merc" if is_standard && is_sphere => (CrsKind::WebMercator, Some(3857)),
        "geocent" | "ob_tran" | "pipeline" => return None,
        _ => (CrsKind::Plane, None),
    };
    Some(CrsFacts { name: text.into(), kind, code, datum: Default::default() })
}

fn is_near(value: f64, to: f64, share: f64) -> bool {
    (value / to - 1.0).abs() < share
}

/// A keyword of WKT with what is in its brackets. PROJJSON is read into the same shape.
#[derive(Default)]
struct Keyword {
    key: String,
    name: String,
    values: Vec<String>,
    children: Vec<Keyword>,
}

impl<'a> Processor<'a> for Keyword {
    type Err = io::Error;
    type Output = Keyword;

    fn process<I>(&self, key: &'a str, _: usize, parts: I) -> io::Result<Keyword>
    where
        I: Iterator<Item = Attribute<'a, Keyword>>,
    {
        let mut node = Keyword { key: key.to_ascii_uppercase(), ..Keyword::default() };
        for (place, part) in parts.enumerate() {
            match part {
                Attribute::Keyword(_, child) => node.children.push(child),
                Attribute::Quoted(text) | Attribute::Number(text) | Attribute::Label(text) => {
                    match place {
                        0 => node.name = text.into(),
                        _ => node.values.push(text.into()),
                    }
                }
            }
        }
        Ok(node)
    }
}

impl Keyword {
    fn of_wkt(text: &str) -> Option<Self> {
        let mut depth = 0;
        let outside_quotes = text.split('"').step_by(2).flat_map(str::bytes);
        for byte in outside_quotes {
            depth += i32::from(byte == b'[') - i32::from(byte == b']');
            if depth > DEEPEST {
                return None;
            }
        }
        let parse = |text: &str| parser::parse(text, &Keyword::default()).ok();
        // ESRI follows a system with its heights, and has no brackets around the two.
        parse(text).or_else(|| parse(&text[..=text.find("],VERTCS[")?]))
    }

    /// `member` is the name under which its parent has `json`.
    fn of_json(member: &str, json: &Value) -> Self {
        let (key, name, values) = match member {
            "id" | "ids" => ("ID", "authority", &["code"][..]),
            "datum" | "datum_ensemble" => ("DATUM", "name", &[][..]),
            "base_crs" => ("BASEGEOGCRS", "name", &[][..]),
            "coordinate_system" => ("CS", "subtype", &[][..]),
            "ellipsoid" => (member, "name", &["semi_major_axis", "radius"][..]),
            "prime_meridian" => ("PRIMEM", "name", &["longitude"][..]),
            "parameters" => ("PARAMETER", "name", &["value"][..]),
            "unit" => (member, "name", &["conversion_factor"][..]),
            "" | "components" | "source_crs" => {
                (json["type"].as_str().unwrap_or(""), "name", &[][..])
            }
            _ => (member, "name", &[][..]),
        };
        // A quantity is a number, or an object with its unit.
        let text = |value: &Value| match value.get("value").unwrap_or(value) {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let mut children = vec![];
        for (member, value) in json.as_object().into_iter().flatten() {
            let each = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let objects = each.iter().filter(|value| value.is_object());
            children.extend(objects.map(|object| Self::of_json(member, object)));
        }
        Self {
            key: key.to_ascii_uppercase(),
            name: json[name].as_str().unwrap_or_default().into(),
            values: values.iter().filter_map(|key| json.get(key).map(text)).collect(),
            children,
        }
    }

    /// The system of the first two coordinates, inside any that add a height or a datum shift.
    fn horizontal(&self) -> Option<&Self> {
        match self.key.as_str() {
            "COMPD_CS" | "COMPOUNDCRS" | "BOUNDCRS" | "SOURCECRS" => {
                self.children.iter().find_map(Self::horizontal)
            }
            "GEOGCS"
            | "GEOCCS"
            | "GEOGCRS"
            | "GEOGRAPHICCRS"
            | "GEODCRS"
            | "GEODETICCRS"
            | "PROJCS"
            | "PROJCRS"
            | "PROJECTEDCRS"
            | "DERIVEDPROJCRS"
            | "DERIVEDPROJECTEDCRS"
            | "LOCAL_CS"
            | "ENGCRS"
            | "ENGINEERINGCRS" => Some(self),
            _ => None,
        }
    }

    fn child(&self, keys: &[&str]) -> Option<&Self> {
        self.children.iter().find(|child| keys.contains(&child.key.as_str()))
    }

    /// A child, or else a descendant.
    fn find(&self, keys: &[&str]) -> Option<&Self> {
        self.child(keys).or_else(|| self.children.iter().find_map(|child| child.find(keys)))
    }

    fn number(&self, place: usize) -> Option<f64> {
        self.values.get(place)?.parse().ok()
    }

    fn has(&self, word: &str) -> bool {
        plain(&self.name).contains(word)
    }

    fn code(&self) -> Option<u32> {
        let id = self.child(&["AUTHORITY", "ID"]).filter(|id| id.has("epsg") || id.has("esri"))?;
        id.values.first()?.parse().ok()
    }

    /// The size of the first axis's unit, in radians or metres.
    fn unit(&self) -> Option<f64> {
        let keys = ["UNIT", "ANGLEUNIT", "LENGTHUNIT"];
        let axis = self.child(&["AXIS"]).or_else(|| self.child(&["CS"])?.child(&["AXIS"]));
        axis.and_then(|axis| axis.child(&keys)).or_else(|| self.child(&keys))?.number(0)
    }

    /// The ellipsoid's semi-major axis in metres.
    fn radius(&self) -> Option<f64> {
        let ellipsoid = self.find(&["SPHEROID", "ELLIPSOID"])?;
        let unit = ellipsoid.find(&["UNIT", "LENGTHUNIT"]).and_then(|unit| unit.number(0));
        Some(ellipsoid.number(0)? * unit.unwrap_or(1.0))
    }

    /// Mercator's projection of one sphere, about Greenwich and in metres. Few formats have a word for
    /// projecting an ellipsoid's coordinates as if they were a sphere's, so each says it its own way.
    fn is_web_mercator(&self) -> bool {
        let Some(method) = self.find(&["PROJECTION", "METHOD"]) else { return false };
        let proj = self.child(&["EXTENSION"]).and_then(|node| proj_string(node.values.first()?));
        let flattening = self.find(&["SPHEROID", "ELLIPSOID"]).and_then(|node| node.number(1));
        let is_spherical = method.has("pseudomercator")
            || method.has("auxiliarysphere")
            || self.has("pseudomercator")
            || proj.is_some_and(|proj| proj.kind == CrsKind::WebMercator)
            || flattening == Some(0.0);
        let parameters = &self.child(&["CONVERSION"]).unwrap_or(self).children;
        let mut parameters = parameters.iter().filter(|node| node.key == "PARAMETER");
        is_spherical
            && (plain(&method.name).starts_with("mercator") || method.has("pseudomercator"))
            && self.radius() == Some(MERCATOR_RADIUS)
            && self.unit().is_none_or(|metres| metres == 1.0)
            && parameters.all(|node| node.number(0) == Some(node.has("scale").into()))
    }
}

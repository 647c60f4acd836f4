//! The options of `lnn_impact` and `lnn_choose`.

use super::given;
use super::request::Request;
use super::value::parse_number;
use super::{Error, OptionError, Result, Setting};
use crate::index::{Choice, Goal, Objective};

/// Those of a choice come last.
const KEYS: [&str; 17] = [
    "radius",
    "objective",
    "weight",
    "x",
    "y",
    "z",
    "coords",
    "lon",
    "lat",
    "geometry",
    "crs",
    "node",
    "partition",
    "where",
    "k",
    "most",
    "effort",
];

pub struct PlanRequest {
    pub choice: Choice,
    /// How to read the points.
    pub points: Request,
}

impl PlanRequest {
    pub fn parse(options: &[&str], is_choice: bool) -> Result<Self> {
        let keys = &KEYS[..KEYS.len() - if is_choice { 0 } else { 3 }];
        let points = Request::new(given::parse(options, keys)?)?;
        let refuse = |key, reason: String| -> Error {
            let setting = Setting::new(key, points.get(key).unwrap_or_default());
            OptionError::Refused { setting, reason }.into()
        };
        let number = |key, default: Option<f64>| match points.get(key) {
            Some(text) => parse_number(text).ok_or_else(|| refuse(key, "expected a number".into())),
            None => default.ok_or_else(|| Error::usage(format!("the option {key}= is required"))),
        };
        let count = |key, default| match number(key, default)? {
            count @ 0.0.. if count == count.trunc() => Ok(count as usize),
            _ => Err(refuse(key, "expected a whole number, 0 or more".into())),
        };
        let objective = points.get("objective").map_or(Ok(Objective::Coverage), str::parse);
        let objective = objective.map_err(|error| refuse("objective", error.to_string()))?;
        let goal = Goal { objective, radius: number("radius", None)? };
        let (k, most) = (count("k", (!is_choice).then_some(0.0))?, count("most", Some(1.0))?);
        Ok(Self { choice: Choice { goal, k, most, effort: number("effort", Some(1.0))? }, points })
    }
}

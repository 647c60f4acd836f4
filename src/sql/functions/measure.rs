//! The queries that give one number for a point, for the scalar functions and for batches.

use rusqlite::types::ValueRef;

use super::arguments::{count, number};
use crate::dataset::Result;
use crate::index::{self, Index, Interrupt};

#[derive(Clone, Copy)]
pub enum Measure {
    Coverage { radius: f64 },
    AtLeast { m: usize, radius: f64 },
    Reach { chance: f64 },
    ExpectedDistance { cap: f64 },
}

/// Each of these gives `None` if a parameter is NULL.
impl Measure {
    #[inline]
    pub fn coverage([radius]: [ValueRef; 1]) -> Result<Option<Self>> {
        Ok(number(radius, "radius")?.map(|radius| Self::Coverage { radius }))
    }

    #[inline]
    pub fn at_least([m, radius]: [ValueRef; 2]) -> Result<Option<Self>> {
        let both = count(m, "m")?.zip(number(radius, "radius")?);
        Ok(both.map(|(m, radius)| Self::AtLeast { m, radius }))
    }

    #[inline]
    pub fn reach([chance]: [ValueRef; 1]) -> Result<Option<Self>> {
        Ok(number(chance, "chance")?.map(|chance| Self::Reach { chance }))
    }

    #[inline]
    pub fn expected_distance([cap]: [ValueRef; 1]) -> Result<Option<Self>> {
        Ok(number(cap, "cap")?.map(|cap| Self::ExpectedDistance { cap }))
    }
}

impl Measure {
    #[inline(always)]
    pub fn at(
        self,
        index: &Index,
        point: &[f64],
        interrupted: Interrupt,
    ) -> index::Result<Option<f64>> {
        match self {
            Self::Coverage { radius } => index.coverage(radius, point).map(Some),
            Self::AtLeast { m, radius } => {
                index.at_least_until(m, radius, point, interrupted).map(Some)
            }
            Self::Reach { chance } => index.reach(chance, point),
            Self::ExpectedDistance { cap } => index.expected_distance(cap, point).map(Some),
        }
    }
}

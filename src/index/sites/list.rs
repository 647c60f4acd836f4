//! Validated sites, the input of a build.

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::id::{Id, OwnedId};
use super::numbering::{SortedIds, Texts};
use super::position::Position;
use super::space::{Point, Space, check_probability};
use crate::index::error::{Error, Result};
use crate::index::limits::{MAX_DIMENSIONS, MAX_SITES};
use crate::index::support::memory;

/// A list of sites, each with an id, a position and a probability of being present.
///
/// ```
/// let mut sites = lnn::Sites::new(lnn::Space::Sphere)?;
/// sites.push("harbour", &[-73.99, 40.73], 0.8)?;
/// assert!(sites.push("nowhere", &[0.0, 120.0], 0.5).is_err());
/// assert_eq!(sites.len(), 1);
/// # Ok::<(), lnn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sites {
    space: Space,
    /// For each site its embedded coordinates, then its probability.
    values: Vec<f64>,
    /// For each site its integer id, or the place of its text id in `texts`.
    keys: Vec<i64>,
    is_text: Vec<bool>,
    texts: Texts,
    fingerprint: u128,
}

impl Sites {
    /// An empty list of sites in `space`.
    pub fn new(space: Space) -> Result<Self> {
        space.check_dimensions()?;
        Ok(Self::empty(space))
    }

    pub(crate) fn empty(space: Space) -> Self {
        Self {
            space,
            values: vec![],
            keys: vec![],
            is_text: vec![],
            texts: Texts::default(),
            fingerprint: 0,
        }
    }

    /// Adds a site. A repeated id is reported by the build.
    #[inline]
    pub fn push<'a>(&mut self, id: impl Into<Id<'a>>, position: &[f64], p: f64) -> Result<()> {
        let (point, p) = (self.space.embed(position)?, check_probability(p)?);
        if self.len() == MAX_SITES {
            return Err(Error::TooManySites);
        }
        self.push_embedded(id.into(), &point, p)
    }

    #[inline]
    pub(crate) fn push_embedded(&mut self, id: Id, point: &Point, p: f64) -> Result<()> {
        // Whatever can fail comes first, so that a failure adds nothing.
        self.values.try_reserve(self.space.axes() + 1)?;
        self.is_text.try_reserve(1)?;
        self.keys.try_reserve(1)?;
        self.keys.push(match id {
            Id::Integer(integer) => integer,
            Id::Text(text) => self.texts.push(text)? as i64,
        });
        for &x in &point[..self.space.axes()] {
            self.values.push(x);
        }
        self.values.push(p);
        self.is_text.push(matches!(id, Id::Text(_)));
        let share = fingerprint(id, &point[..self.space.axes()], p);
        self.fingerprint = self.fingerprint.wrapping_add(share);
        Ok(())
    }

    /// [`push`](Self::push)es each id, position and probability, up to the first that is refused.
    pub fn try_extend(
        &mut self,
        sites: impl IntoIterator<Item = (impl Into<OwnedId>, impl Position, f64)>,
    ) -> Result<()> {
        sites
            .into_iter()
            .try_for_each(|(id, at, p)| self.push(&id.into(), at.coordinates().as_ref(), p))
    }

    /// The space of the sites.
    pub fn space(&self) -> Space {
        self.space
    }

    /// The number of sites.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether there are no sites.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// A hash of the sites that does not depend on their order, equal to that of their index.
    pub fn fingerprint(&self) -> u128 {
        self.fingerprint
    }

    #[inline]
    fn id(&self, i: usize) -> Id<'_> {
        match self.is_text[i] {
            true => Id::Text(self.texts.get(self.keys[i] as usize)),
            false => Id::Integer(self.keys[i]),
        }
    }

    /// The embedded coordinates and the probability of the `i`th site.
    #[inline]
    pub(crate) fn values(&self, i: usize) -> (&[f64], f64) {
        let axes = self.space.axes();
        let values = &self.values[i * (axes + 1)..][..=axes];
        (&values[..axes], values[axes])
    }

    /// The ids in order, and for each the place of its site in this list.
    pub(crate) fn sort_ids(&self) -> Result<(SortedIds, Vec<u32>)> {
        let mut order = memory::collect(0..self.len() as u32)?;
        if self.texts.len() > 0 || !self.keys.is_sorted() {
            // Most comparisons end at a prefix, which saves following the place.
            let prefix = |i: usize| match self.id(i) {
                Id::Integer(integer) => (false, (integer as u64) ^ (1 << 63)),
                Id::Text(text) => {
                    let bytes = std::array::from_fn(|at| *text.as_bytes().get(at).unwrap_or(&0));
                    (true, u64::from_be_bytes(bytes))
                }
            };
            let mut keyed = memory::collect(order.iter().map(|&i| (prefix(i as usize), i)))?;
            keyed.sort_unstable_by(|a, b| {
                a.0.cmp(&b.0).then_with(|| self.id(a.1 as usize).cmp(&self.id(b.1 as usize)))
            });
            order.iter_mut().zip(keyed).for_each(|(place, (_, i))| *place = i);
        }
        Ok((SortedIds::new(order.iter().map(|&i| self.id(i as usize)))?, order))
    }
}

/// One site's share of a fingerprint. Shares are summed, so a change updates the sum in O(1).
#[inline]
pub(crate) fn fingerprint(id: Id, coordinates: &[f64], p: f64) -> u128 {
    let (key, seed) = match id {
        Id::Integer(integer) => (integer as u64, 0),
        Id::Text(text) => (xxh3_64(text.as_bytes()), 1),
    };
    let mut words = [0; MAX_DIMENSIONS + 2];
    (words[0], words[1]) = (key.to_le(), p.to_bits().to_le());
    words[2..].iter_mut().zip(coordinates).for_each(|(word, x)| *word = x.to_bits().to_le());
    xxh3_128_with_seed(bytemuck::cast_slice(&words[..coordinates.len() + 2]), seed)
}

//! The definitions by brute force. It shares no code, and where it can no method, with the index.

// Each test binary uses its own part.
#![allow(dead_code)]

const TIE: f64 = 1e-12;
pub const EARTH_RADIUS: f64 = 6_371_008.8;

/// A site, with an id of any type that orders as SQLite would.
#[derive(Clone, Debug, PartialEq)]
pub struct Site<I = i64> {
    pub id: I,
    pub position: Vec<f64>,
    pub p: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row<I = i64> {
    pub id: I,
    pub likeliness: f64,
    pub distance: f64,
    pub p: f64,
    /// What decides which of two sites is closer.
    pub remoteness: f64,
}

#[derive(Clone, Debug)]
pub struct Oracle<I = i64> {
    pub sphere: bool,
    pub sites: Vec<Site<I>>,
}

/// Whether two results agree to the promised relative 1e-9, down to 1e-300.
pub fn close(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 1e-9 * a.abs().min(b.abs()) || a.abs().max(b.abs()) < 1e-300
}

/// Great-circle metres by Vincenty's formula.
pub fn great_circle(a: &[f64], b: &[f64]) -> f64 {
    let lon = |at: &[f64]| match at[0] {
        _ if at[1].abs() == 90.0 => 0.0,
        lon if lon > 180.0 => lon - 360.0,
        lon if lon <= -180.0 => lon + 360.0,
        lon => lon,
    };
    let (sin_lon, cos_lon) = (lon(b) - lon(a)).to_radians().sin_cos();
    let ((sin_a, cos_a), (sin_b, cos_b)) =
        (a[1].to_radians().sin_cos(), b[1].to_radians().sin_cos());
    let across = (cos_b * sin_lon).hypot(cos_a * sin_b - sin_a * cos_b * cos_lon);
    EARTH_RADIUS * across.atan2(sin_a * sin_b + cos_a * cos_b * cos_lon)
}

/// The logarithm of a product of (1 - p), by compensated summation.
#[derive(Default)]
struct LogAbsence {
    sum: f64,
    lost: f64,
}

impl LogAbsence {
    fn add(&mut self, p: f64) {
        let term = (-p).ln_1p().max(-1e4) - self.lost;
        let sum = self.sum + term;
        (self.sum, self.lost) = (sum, (sum - self.sum) - term);
    }
}

impl<I: Ord + Clone> Oracle<I> {
    pub fn euclidean(sites: Vec<Site<I>>) -> Self {
        Self { sphere: false, sites }
    }

    pub fn on_sphere(sites: Vec<Site<I>>) -> Self {
        Self { sphere: true, sites }
    }

    /// As if only the sites that `keep` accepts existed.
    pub fn filtered(&self, keep: impl Fn(&Site<I>) -> bool) -> Self {
        Self {
            sphere: self.sphere,
            sites: self.sites.iter().filter(|s| keep(s)).cloned().collect(),
        }
    }

    /// Every site, nearest first, then by id.
    pub fn nearest(&self, point: &[f64]) -> Vec<Row<I>> {
        let row = |site: &Site<I>| {
            let (remoteness, distance) = if self.sphere {
                let metres = great_circle(point, &site.position);
                (metres, metres)
            } else {
                let squared: f64 =
                    point.iter().zip(&site.position).map(|(a, b)| (a - b).powi(2)).sum();
                (squared, squared.sqrt())
            };
            Row { id: site.id.clone(), likeliness: 0.0, distance, p: site.p, remoteness }
        };
        let mut rows: Vec<_> = self.sites.iter().map(row).collect();
        rows.sort_unstable_by(|a, b| a.remoteness.total_cmp(&b.remoteness).then(a.id.cmp(&b.id)));
        let mut closer = LogAbsence::default();
        for ring in rows.chunk_by_mut(|a, b| a.remoteness == b.remoteness) {
            let none_closer = closer.sum.exp();
            for row in ring {
                row.likeliness = row.p * none_closer;
                closer.add(row.p);
            }
        }
        rows
    }

    /// The first `k` rows of the ranking.
    pub fn ranking(&self, point: &[f64], k: usize) -> Vec<Row<I>> {
        let mut rest = self.nearest(point);
        rest.retain(|row| row.likeliness > 0.0);
        let mut ranking = Vec::new();
        while ranking.len() < k && !rest.is_empty() {
            let floor = rest.iter().map(|row| row.likeliness).fold(0.0, f64::max) * (1.0 - TIE);
            ranking.push(rest.remove(rest.iter().position(|row| row.likeliness >= floor).unwrap()));
        }
        ranking
    }

    pub fn lnn(&self, point: &[f64]) -> Option<I> {
        self.ranking(point, 1).pop().map(|row| row.id)
    }

    pub fn pareto(&self, point: &[f64]) -> Vec<Row<I>> {
        let (mut set, mut closer_p) = (Vec::new(), 0.0);
        for ring in self.nearest(point).chunk_by(|a, b| a.remoteness == b.remoteness) {
            set.extend(ring.iter().filter(|row| row.p > closer_p).cloned());
            closer_p = ring.iter().map(|row| row.p).fold(closer_p, f64::max);
        }
        set
    }

    pub fn likeliness(&self, id: &I, point: &[f64]) -> Option<f64> {
        self.nearest(point).iter().find(|row| row.id == *id).map(|row| row.likeliness)
    }

    fn within(&self, radius: f64, point: &[f64]) -> impl Iterator<Item = Row<I>> {
        self.nearest(point).into_iter().filter(move |row| row.distance <= radius)
    }

    pub fn coverage(&self, radius: f64, point: &[f64]) -> f64 {
        let mut absence = LogAbsence::default();
        self.within(radius, point).for_each(|row| absence.add(row.p));
        -absence.sum.exp_m1()
    }

    pub fn at_least(&self, m: usize, radius: f64, point: &[f64]) -> f64 {
        let mut exactly = vec![1.0];
        for row in self.within(radius, point) {
            exactly.push(0.0);
            for count in (0..exactly.len()).rev() {
                let one_fewer = if count > 0 { exactly[count - 1] } else { 0.0 };
                exactly[count] = exactly[count] * (1.0 - row.p) + one_fewer * row.p;
            }
        }
        exactly.iter().skip(m).sum()
    }

    pub fn reach(&self, chance: f64, point: &[f64]) -> Option<f64> {
        if chance == 0.0 {
            return Some(0.0);
        }
        let mut absence = LogAbsence::default();
        let reaches = |row: &Row<I>| {
            absence.add(row.p);
            if chance == 1.0 { row.p == 1.0 } else { -absence.sum.exp_m1() >= chance * (1.0 - TIE) }
        };
        self.nearest(point).into_iter().find(reaches).map(|row| row.distance)
    }

    /// The integral, up to `cap`, of the chance that no site is within each radius.
    pub fn expected_distance(&self, cap: f64, point: &[f64]) -> f64 {
        let (mut absence, mut radius, mut integral) = (LogAbsence::default(), 0.0, 0.0);
        for row in self.within(cap, point) {
            integral += absence.sum.exp() * (row.distance - radius);
            radius = row.distance;
            absence.add(row.p);
        }
        integral + absence.sum.exp() * (cap - radius)
    }
}

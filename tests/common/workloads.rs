//! Seeded site sets, for tests and benchmarks alike.

// Each binary uses its own part.
#![allow(dead_code)]

use fastrand::Rng;
use lnn::{Sites, Space};

use super::oracle::{Oracle, Site};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// In the unit cube, or on the whole sphere.
    Uniform,
    /// Gaussian clusters whose widths differ a hundredfold.
    Clustered,
    /// On small integers, so that many distances tie exactly.
    Gridded,
    Collinear,
    /// A few positions, each with many sites.
    Coincident,
}

pub const LAYOUTS: [Layout; 5] =
    [Layout::Uniform, Layout::Clustered, Layout::Gridded, Layout::Collinear, Layout::Coincident];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Odds {
    /// Uniform from 0 to 1.
    Uniform,
    /// 0.1, 0.3, 0.5, 0.7 or 0.9.
    Binned,
    /// Uniform from 0 to this.
    Below(f64),
    /// Below 0.001, but one site in this many above 0.5.
    Mixed(u32),
    Equal(f64),
    /// 0, 0.25, 0.5, 0.75 or 1, so that likelinesses tie exactly.
    Quarters,
    /// From 0 to 1, but mostly high.
    Likely,
    /// These three vary smoothly with the first two coordinates, taken as shares of the unit square or of
    /// the globe: 0.05x,
    Slope,
    /// the logistic function of 20(x - 0.5),
    Logistic,
    /// and 0.9 exp(-r² / 0.02) around the middle.
    Hotspot,
}

pub const SMOOTH: [Odds; 3] = [Odds::Slope, Odds::Logistic, Odds::Hotspot];

pub const ODDS: [Odds; 11] = [
    Odds::Uniform,
    Odds::Binned,
    Odds::Below(0.1),
    Odds::Below(0.001),
    Odds::Below(1e-18),
    Odds::Mixed(100),
    Odds::Equal(0.3),
    Odds::Equal(1e-7),
    Odds::Equal(1.0),
    Odds::Quarters,
    Odds::Likely,
];

impl Odds {
    pub fn draw(self, rng: &mut Rng) -> f64 {
        match self {
            Odds::Uniform => rng.f64(),
            Odds::Binned => f64::from(2 * rng.u32(0..5) + 1) / 10.0,
            Odds::Below(most) => most * rng.f64(),
            Odds::Mixed(one_in) if rng.u32(0..one_in) == 0 => 0.5 + 0.5 * rng.f64(),
            Odds::Mixed(_) => 0.001 * rng.f64(),
            Odds::Equal(p) => p,
            Odds::Likely => rng.f64().cbrt(),
            Odds::Quarters => f64::from(rng.u32(0..=4)) / 4.0,
            Odds::Slope | Odds::Logistic | Odds::Hotspot => self.at([rng.f64(), rng.f64()]),
        }
    }

    fn at(self, [x, y]: [f64; 2]) -> f64 {
        match self {
            Odds::Slope => 0.05 * x.clamp(0.0, 1.0),
            Odds::Logistic => 1.0 / (1.0 + (-20.0 * (x - 0.5)).exp()),
            _ => 0.9 * (-((x - 0.5).powi(2) + (y - 0.5).powi(2)) / 0.02).exp(),
        }
    }
}

/// Draws positions from one distribution.
pub struct Scatter {
    space: Space,
    layout: Layout,
    centres: Vec<(Vec<f64>, f64)>,
    grid_side: u32,
}

impl Scatter {
    /// `n` is the number of sites, which sets the size of a grid.
    pub fn new(space: Space, layout: Layout, n: usize, rng: &mut Rng) -> Self {
        let unit = if space == Space::Sphere { 100.0 } else { 1.0 };
        let centre = |_| (uniform(space, rng), unit * 0.03 * 0.01f64.powf(rng.f64()));
        let centres = (0..if layout == Layout::Coincident { 7 } else { 40 }).map(centre).collect();
        let grid_side = (n as f64).powf(1.0 / space.dimensions() as f64) as u32 + 1;
        Self { space, layout, centres, grid_side }
    }

    pub fn site(&self, rng: &mut Rng) -> Vec<f64> {
        let (centre, width) = &self.centres[rng.usize(..self.centres.len())];
        self.in_range(match self.layout {
            Layout::Uniform => uniform(self.space, rng),
            Layout::Clustered => centre.iter().map(|x| x + width * gaussian(rng)).collect(),
            Layout::Gridded => {
                centre.iter().map(|_| f64::from(rng.u32(..self.grid_side))).collect()
            }
            Layout::Collinear => {
                let mut position = self.centres[0].0.clone();
                position[centre.len() - 1] = rng.f64();
                position
            }
            Layout::Coincident => centre.clone(),
        })
    }

    /// A point among the sites. On a Euclidean grid it is often equally far from several.
    pub fn point(&self, rng: &mut Rng) -> Vec<f64> {
        let site = self.site(rng);
        let offset = |x: &f64| match self.layout {
            Layout::Uniform | Layout::Clustered => *x,
            Layout::Gridded if self.space != Space::Sphere => x + f64::from(rng.i32(-2..=2)) / 2.0,
            _ => x + 0.2 * gaussian(rng),
        };
        self.in_range(site.iter().map(offset).collect())
    }

    /// A point 2 to 10 widths of the unit cube from its centre, or anywhere on the sphere.
    pub fn far_point(&self, rng: &mut Rng) -> Vec<f64> {
        if self.space == Space::Sphere {
            return uniform(self.space, rng);
        }
        let direction: Vec<f64> = (0..self.space.dimensions()).map(|_| gaussian(rng)).collect();
        let scale = (2.0 + 8.0 * rng.f64()) / direction.iter().map(|x| x * x).sum::<f64>().sqrt();
        direction.iter().map(|x| 0.5 + x * scale).collect()
    }

    fn in_range(&self, mut position: Vec<f64>) -> Vec<f64> {
        if self.space == Space::Sphere {
            position[1] = position[1].clamp(-90.0, 90.0);
        }
        position
    }
}

pub fn gaussian(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

fn uniform(space: Space, rng: &mut Rng) -> Vec<f64> {
    match space {
        Space::Sphere => {
            vec![360.0 * rng.f64() - 180.0, (2.0 * rng.f64() - 1.0).asin().to_degrees()]
        }
        Space::Euclidean(dimensions) => (0..dimensions).map(|_| rng.f64()).collect(),
    }
}

/// Sites with the ids 1 to n, and more random numbers to query them with.
pub struct Workload {
    pub space: Space,
    pub oracle: Oracle,
    pub scatter: Scatter,
    pub rng: Rng,
}

impl Workload {
    pub fn new(space: Space, layout: Layout, odds: Odds, n: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let scatter = Scatter::new(space, layout, n, &mut rng);
        let site = |id: i64| {
            let position = scatter.site(&mut rng);
            // By count and not by chance, so that even a small mixed set has a strong site.
            let p = match odds {
                Odds::Mixed(one_in) if id % i64::from(one_in) == 1 => Odds::Mixed(1).draw(&mut rng),
                Odds::Mixed(_) => Odds::Below(0.001).draw(&mut rng),
                _ if SMOOTH.contains(&odds) && space == Space::Sphere => {
                    odds.at([position[0] / 360.0 + 0.5, position[1] / 180.0 + 0.5])
                }
                _ if SMOOTH.contains(&odds) => {
                    odds.at([position[0], *position.get(1).unwrap_or(&0.5)])
                }
                _ => odds.draw(&mut rng),
            };
            Site { id, position, p }
        };
        let oracle =
            Oracle { sphere: space == Space::Sphere, sites: (1..=n as i64).map(site).collect() };
        Self { space, oracle, scatter, rng }
    }

    pub fn sites(&self) -> Sites {
        sites_of(self.space, &self.oracle.sites)
    }

    /// A point among the sites.
    pub fn point(&mut self) -> Vec<f64> {
        self.scatter.point(&mut self.rng)
    }

    pub fn far_point(&mut self) -> Vec<f64> {
        self.scatter.far_point(&mut self.rng)
    }
}

pub fn sites_of(space: Space, list: &[Site]) -> Sites {
    let mut sites = Sites::new(space).unwrap();
    list.iter().for_each(|site| sites.push(site.id, &site.position, site.p).unwrap());
    sites
}

/// The 2n sites of the paper's Theorem 1, whose diagram has n² + n cells.
pub fn quadratic_instance(n: usize) -> Vec<Site> {
    let size = n as f64;
    let site = |id: usize, x: f64, p: f64| Site { id: id as i64, position: vec![x], p };
    let close =
        (1..=n).map(|i| site(i, i as f64 / size, 1.0 / i as f64 - 1.0 / (9.0 * size.powi(3))));
    close.chain((1..=n).map(|i| site(n + i, i as f64 + 1.0, size.powi(-2)))).collect()
}

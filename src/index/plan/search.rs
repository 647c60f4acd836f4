//! The search: a greedy start, then simulated annealing by the heat bath.
//!
//! A step takes one unit away and puts it back at any candidate, with odds that grow as exp(gain / T).
//! That is the greatest gain after Gumbel noise, so the greedy start and the last descent are the same
//! step at T = 0. Effort is counted in steps and not in time, so every machine makes the same choice.

use std::sync::atomic::{AtomicU64, Ordering};

use fearless_simd::{Level, dispatch, prelude::*};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::gains::{BLOCK, Gains};
use super::pairs::Pairs;
use crate::index::error::Result;
use crate::index::support::{Interrupt, memory, sort, threads};

/// The best of so many searches wins, on any number of cores.
const CHAINS: u64 = 2;
/// Each unit gets this many steps for each of its rivals,
const STEPS_PER_RIVAL: f64 = 300.0;
/// unless that is more work than this, and this for each pair.
const WORK: [f64; 2] = [3.5e9, 40.0];
/// A stage's share of the effort, and its first and last T in units of the median loss. Hot rounds settle
/// which region gets how many units, where there are few; the cold one settles near ties.
const STAGES: [(f64, [f64; 2]); 6] =
    [HOT, HOT, HOT, HOT, (0.89, [0.05, 0.008]), (0.03, [0.008, 1e-6])];
const HOT: (f64, [f64; 2]) = (0.02, [1.0, 0.003]);
/// Each step reads the noise from one of so many places.
const OFFSETS: usize = 8192;
/// How much work there is between two polls.
const POLL: u64 = 1 << 20;

/// The candidates for `k` units, of which each takes at most `most`. They must have room for them.
/// `progress` is told the share that is done, on the caller's thread.
pub(crate) fn search(
    pairs: &Pairs,
    (k, most): (usize, u32),
    effort: f64,
    progress: &dyn Fn(f64),
    interrupted: Interrupt,
) -> Result<Vec<u32>> {
    let (steps, done) = (STEPS_PER_RIVAL * k as f64 * (pairs.rivals() + 4.0), AtomicU64::new(0));
    let budget = [steps, WORK[0] + WORK[1] * pairs.len() as f64].map(|all| all * effort);
    let report = || {
        progress(done.load(Ordering::Relaxed) as f64 / (1e6 * CHAINS as f64));
        interrupted()
    };
    let chains = if effort > 0.0 { CHAINS } else { 1 };
    let threads = threads::threads_for(chains as usize * steps as usize, 4096).min(CHAINS as usize);
    let found = threads::map(threads, 0..chains, &report, |seed, interrupted| {
        let mut chain = Chain::new(Gains::new(pairs, most)?, pairs.p.len(), seed, interrupted)?;
        dispatch!(Level::new(), simd => chain.run(simd, k, budget, &done))?;
        Ok(chain.best)
    })?;
    let best = found.into_iter().reduce(|best, next| if next.0 > best.0 { next } else { best });
    Ok(best.unwrap_or_default().1)
}

struct Chain<'a> {
    gains: Gains<'a>,
    chosen: Vec<u32>,
    /// What they save.
    saved: f64,
    best: (f64, Vec<u32>),
    noise: Vec<f64>,
    loudest: f64,
    seed: u64,
    steps: u64,
    polled: u64,
    interrupted: Interrupt<'a>,
}

impl<'a> Chain<'a> {
    fn new(gains: Gains<'a>, len: usize, seed: u64, interrupted: Interrupt<'a>) -> Result<Self> {
        let gumbel = |turn: usize| {
            let share = ((random(!seed, turn as u64) >> 12) as f64 + 0.5) / (1u64 << 52) as f64;
            -libm::log(-libm::log(share))
        };
        let noise = memory::collect((0..len + BLOCK + OFFSETS).map(gumbel))?;
        let loudest = noise.iter().copied().fold(0.0, f64::max);
        let (chosen, saved, best, steps, polled) = Default::default();
        Ok(Self { gains, chosen, saved, best, noise, loudest, seed, steps, polled, interrupted })
    }

    #[inline(always)]
    fn run<S: Simd>(
        &mut self,
        simd: S,
        k: usize,
        budget: [f64; 2],
        done: &AtomicU64,
    ) -> Result<()> {
        self.chosen = memory::with_capacity(k)?;
        for _ in 0..k {
            let candidate = self.place(simd, 0.0)?;
            self.chosen.push(candidate);
        }
        self.best = (self.saved, memory::collect(self.chosen.iter().copied())?);
        let scale = self.descend(simd)?;
        // One unit is where the greedy start put it.
        for (share, [first, last]) in STAGES.into_iter().filter(|_| k > 1 && scale > 0.0) {
            let (start, mut passed) = ([self.steps, self.gains.work], 0.0);
            while passed < 1.0 && budget[0] > 0.0 {
                let temperature = scale * first * libm::pow(last / first, passed);
                self.step(simd, self.steps as usize % k, temperature)?;
                let spent = [self.steps - start[0], self.gains.work - start[1]];
                let now = (spent[0] as f64 / budget[0]).max(spent[1] as f64 / budget[1]) / share;
                let millionths = |passed: f64| (passed.min(1.0) * share * 1e6) as u64;
                if millionths(now) / 1000 > millionths(passed) / 1000 {
                    done.fetch_add(1000, Ordering::Relaxed);
                }
                passed = now;
            }
        }
        self.return_to_best()?;
        self.descend(simd).map(drop)
    }

    /// Steps at T = 0 until no swap gains, and gives the median loss of the units that have any.
    #[inline(always)]
    fn descend<S: Simd>(&mut self, simd: S) -> Result<f64> {
        // Rounding could go on finding gains.
        const MOST_ROUNDS: usize = 100;
        let mut losses: Vec<f64> = memory::zeroed(self.chosen.len())?;
        for _ in 0..MOST_ROUNDS {
            let before = self.saved;
            for (unit, loss) in losses.iter_mut().enumerate() {
                *loss = self.step(simd, unit, 0.0)?;
            }
            if self.saved - before <= 1e-13 * before.abs() {
                break;
            }
        }
        losses.retain(|&loss| loss > 1e-11 * self.saved / self.chosen.len() as f64);
        losses.sort_unstable_by(|&a, &b| sort::order(a, b));
        Ok(losses.get(losses.len() / 2).copied().unwrap_or_default())
    }

    /// Places one unit anew, and gives what its removal lost.
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, unit: usize, temperature: f64) -> Result<f64> {
        let loss = self.take(self.chosen[unit]);
        self.chosen[unit] = self.place(simd, temperature)?;
        if self.saved > self.best.0 * (1.0 + 1e-14) {
            self.best.0 = self.saved;
            self.best.1.copy_from_slice(&self.chosen);
        }
        Ok(loss)
    }

    #[inline(always)]
    fn place<S: Simd>(&mut self, simd: S, temperature: f64) -> Result<u32> {
        if self.gains.work - self.polled > POLL {
            self.polled = self.gains.work;
            threads::poll(self.interrupted)?;
        }
        self.steps += 1;
        let noise = &self.noise[random(self.seed, self.steps) as usize % OFFSETS..];
        let candidate = self.gains.best(simd, (noise, self.loudest), temperature) as u32;
        self.put(candidate);
        Ok(candidate)
    }

    fn return_to_best(&mut self) -> Result<()> {
        for unit in 0..self.chosen.len() {
            self.take(self.chosen[unit]);
            threads::poll(self.interrupted)?;
        }
        for unit in 0..self.chosen.len() {
            self.chosen[unit] = self.best.1[unit];
            self.put(self.chosen[unit]);
            threads::poll(self.interrupted)?;
        }
        self.best.0 = self.saved;
        Ok(())
    }

    fn take(&mut self, candidate: u32) -> f64 {
        self.gains.remove(candidate as usize);
        let loss = self.gains.of(candidate as usize);
        self.saved -= loss;
        loss
    }

    fn put(&mut self, candidate: u32) {
        self.saved += self.gains.of(candidate as usize);
        self.gains.add(candidate as usize);
    }
}

#[inline(always)]
fn random(seed: u64, turn: u64) -> u64 {
    xxh3_64_with_seed(&turn.to_le_bytes(), seed)
}

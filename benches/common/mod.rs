//! Timing side by side.

// Each benchmark uses its own part.
#![allow(dead_code)]

#[path = "../../tests/common/oracle.rs"]
pub mod oracle;
#[path = "../../tests/common/real.rs"]
pub mod real;
#[path = "../../tests/common/workloads.rs"]
pub mod workloads;

use std::ops::Range;
use std::time::{Duration, Instant};

const ROUNDS: usize = 5;

/// Does the operations with these numbers.
pub type Contender<'a> = Box<dyn FnMut(Range<usize>) + 'a>;

/// Times `operation` on one number after another, and keeps its results from being optimised away.
pub fn contender<'a, R>(mut operation: impl FnMut(usize) -> R + 'a) -> Contender<'a> {
    Box::new(move |numbers| numbers.for_each(|i| _ = std::hint::black_box(operation(i))))
}

/// Nanoseconds an operation for each contender: the median of five rounds of at least `round`, in
/// which they take turns. Each cycles through the operations `0..len`.
pub fn side_by_side(len: usize, round: Duration, contenders: &mut [Contender]) -> Vec<f64> {
    let mut states = vec![(0, Vec::new()); contenders.len()];
    for _ in 0..ROUNDS {
        for (contender, (next, times)) in contenders.iter_mut().zip(&mut states) {
            let (start, mut done) = (Instant::now(), 0);
            while done == 0 || start.elapsed() < round {
                let end = (*next + done / 4 + 1).min(len);
                contender(*next..end);
                (done, *next) = (done + end - *next, end % len);
            }
            times.push(start.elapsed().as_secs_f64() * 1e9 / done as f64);
        }
    }
    states.into_iter().map(|(_, times)| median(times)).collect()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The result of `work`, and the seconds that it took.
pub fn timed<R>(work: impl FnOnce() -> R) -> (R, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

pub fn report(measure: &str, ratio: f64) {
    println!("{measure}: {ratio:.2}");
}

/// The words after `cargo bench --bench NAME --`.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

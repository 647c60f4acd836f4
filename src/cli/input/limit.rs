//! A bound on how far a file may expand in memory, by compression or by repeating its values.

use std::io::Read;

use anyhow::{Result, ensure};
use indicatif::{HumanBytes, ProgressBar};

const ANY_FILE: u64 = 256 << 20;
const RATIO: u64 = 64;

/// Holds the count of the bytes that have been read, as a pipe has no size.
#[derive(Clone)]
pub struct Limit(pub ProgressBar);

impl Limit {
    pub fn bytes(&self) -> u64 {
        ANY_FILE.max(RATIO * self.0.position())
    }

    #[inline]
    pub fn check(&self, bytes: usize) -> Result<()> {
        ensure!(
            bytes as u64 <= ANY_FILE || bytes as u64 <= self.bytes(),
            "it expands past the limit of {RATIO} times its size, or {} for a small file; \
             save it as plain CSV, or leave out columns that are empty or repeat",
            HumanBytes(ANY_FILE)
        );
        Ok(())
    }

    pub fn read_to_end(&self, mut bytes: impl Read) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        while bytes.by_ref().take(1 << 20).read_to_end(&mut all)? > 0 {
            self.check(all.len())?;
        }
        Ok(all)
    }
}

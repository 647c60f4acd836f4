//! A bound on how far a file may expand in memory, by compression or by repeating its values.

use std::io::Read;

use anyhow::{Result, ensure};
use indicatif::{HumanBytes, ProgressBar};

const ANY_FILE: u64 = 256 << 20;
const RATIO: u64 = 64;

/// Holds the file's size, and the count of the bytes read, which stands for the size of a pipe.
#[derive(Clone)]
pub struct Limit(pub ProgressBar);

impl Limit {
    pub fn bytes(&self) -> u64 {
        ANY_FILE.max(RATIO * self.0.length().unwrap_or_else(|| self.0.position()))
    }

    /// Shows the progress through a file that is not read from start to end.
    #[inline]
    pub fn show(&self, row: u64, rows: u64) {
        if row.is_multiple_of(1 << 14)
            && let Some(bytes) = self.0.length()
        {
            self.0.set_position((bytes as f64 * row as f64 / rows as f64) as u64);
        }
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

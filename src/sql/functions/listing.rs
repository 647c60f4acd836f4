//! `lnn_nearest` and `lnn_pareto` under `ORDER BY distance, id`.
//!
//! Sites come in order of their exact distances, and two of those may round to one. So the rows of each
//! rounded distance are held, and given in order of id.

use super::neighbours::{DISTANCE, ID, LIKELINESS, NeighbourRows, PROBABILITY, RANK};
use crate::dataset::{Result, Session};
use crate::index::OwnedId;
use crate::index::support::memory;
use crate::sql::boundary::{Argument, Inputs, Output, Signature, TableFunction};

pub struct Listing {
    rows: NeighbourRows,
    /// The current row is the last. It is empty under any other order.
    held: Vec<Held>,
    /// Whether `rows` stands on a row after those.
    has_more: bool,
}

struct Held {
    id: OwnedId,
    likeliness: f64,
    distance: f64,
    probability: f64,
    rank: usize,
}

impl TableFunction for Listing {
    fn new(shape: &'static Signature) -> Self {
        Self { rows: NeighbourRows::new(shape), held: vec![], has_more: false }
    }

    #[inline]
    fn start(
        &mut self,
        session: &Session,
        arguments: &[Argument],
        inputs: Inputs,
        values: &[Argument],
    ) -> Result<bool> {
        let sorts_ties = inputs.sorts_ties;
        self.held.clear();
        self.has_more = self.rows.start(session, arguments, inputs, values)?;
        if sorts_ties { self.hold(session) } else { Ok(self.has_more) }
    }

    #[inline]
    fn advance(&mut self, session: &Session) -> Result<bool> {
        match self.held.pop() {
            None => self.rows.advance(session),
            Some(_) => Ok(!self.held.is_empty() || self.hold(session)?),
        }
    }

    #[inline]
    fn column(&mut self, session: &Session, column: usize, output: &Output) -> Result<()> {
        match (self.held.last(), column) {
            (Some(row), ID) => output.id(row.id.get()),
            (Some(row), LIKELINESS) => output.real(row.likeliness),
            (Some(row), DISTANCE) => output.real(row.distance),
            (Some(row), PROBABILITY) => output.real(row.probability),
            (Some(row), RANK) => output.count(row.rank),
            _ => self.rows.column(session, column, output)?,
        }
        Ok(())
    }

    fn finish(&mut self) {
        self.held = vec![];
        self.rows.finish();
    }

    fn keeps_order(parameter: usize) -> bool {
        NeighbourRows::keeps_order(parameter)
    }
}

impl Listing {
    /// Holds the rows of the next distance, if there are any.
    fn hold(&mut self, session: &Session) -> Result<bool> {
        while self.has_more {
            let (row, rank) = self.rows.current();
            let (likeliness, distance, probability) =
                (row.likeliness, row.distance, row.probability);
            if self.held.last().is_some_and(|last| last.distance != distance) {
                break;
            }
            memory::push(
                &mut self.held,
                Held { id: row.id.into(), likeliness, distance, probability, rank },
            )?;
            self.has_more = self.rows.advance(session)?;
        }
        self.held.sort_unstable_by(|a, b| b.id.cmp(&a.id));
        Ok(!self.held.is_empty())
    }
}

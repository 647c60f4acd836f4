//! The table-valued `lnn_cells`: the most likely Voronoi diagram.

use super::arguments;
use super::call::{Argument, Output};
use super::plan::{Inputs, Shape};
use super::table::Rows;
use crate::dataset::{Result, Session, View};
use crate::index::Intervals;
use crate::store::host;
use crate::store::value::OwnedId;

pub static SHAPE: Shape = Shape {
    name: c"lnn_cells",
    usage: "SELECT ... FROM lnn_cells(name [, partition])",
    results: &["id", "lo REAL", "hi REAL", "geometry TEXT", "wkb BLOB", "area REAL"],
    parameters: &["bbox"],
    arguments: 3,
    bounds: &[],
    orders: &[],
};

const ID: usize = 0;
const LO: usize = 1;
const HI: usize = 2;

#[derive(Default)]
pub struct Cells {
    view: Option<View>,
    intervals: Option<Intervals>,
    interval: Option<(OwnedId, f64, f64)>,
}

impl Rows for Cells {
    fn new(_: &'static Shape) -> Self {
        Self::default()
    }

    fn start(
        &mut self,
        session: &Session,
        arguments: &[Argument],
        _: Inputs,
        _: &[Argument],
    ) -> Result<bool> {
        let Some(name) = arguments::name(arguments.first(), SHAPE.usage)? else { return Ok(false) };
        let view = session.view_in(&mut self.view, name)?;
        let Some((has_partition, [])) = arguments::partition(view, &arguments[1..]) else {
            return Err(arguments::wrong_partition(view, SHAPE.usage));
        };
        self.intervals = Some(view.index().intervals(&host::interruption(&session.db))?);
        Ok(has_partition && self.advance(session)?)
    }

    fn advance(&mut self, session: &Session) -> Result<bool> {
        let Some(intervals) = &mut self.intervals else { return Ok(false) };
        let interval = intervals.next_interval(&host::interruption(&session.db))?;
        self.interval = interval.map(|interval| (interval.id.into(), interval.lo, interval.hi));
        Ok(self.interval.is_some())
    }

    fn column(&mut self, _: &Session, column: usize, output: &Output) -> Result<()> {
        match (column, &self.interval) {
            (ID, Some((id, ..))) => output.id(id.get()),
            (LO, Some((_, lo, _))) => output.real(*lo),
            (HI, Some((.., hi))) => output.real(*hi),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self) {
        *self = Self::default();
    }
}

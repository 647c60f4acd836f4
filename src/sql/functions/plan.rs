//! The table-valued `lnn_impact` and `lnn_choose`.

use super::arguments::{self, text};
use crate::dataset::plan::{self, PlanRow};
use crate::dataset::{Error, Result, Session};
use crate::sql::boundary::{Argument, Inputs, Output, Signature, TableFunction};
use crate::store::value::Collation;

pub static IMPACT: Signature = Signature {
    name: c"lnn_impact",
    usage: "SELECT ... FROM lnn_impact(name, points, 'radius=400', ...)",
    results: &["id", "demand REAL", "loss REAL", "repair REAL", "partition"],
    parameters: &[],
    arguments: 19,
    bounds: &[],
    orders: &[],
};

pub static CHOOSE: Signature = Signature {
    name: c"lnn_choose",
    usage: "SELECT ... FROM lnn_choose(name, candidates, points, 'k=20', 'radius=400', ...)",
    results: &["rank INTEGER", "id", "gain REAL", "total REAL", "partition"],
    orders: &[&[(0, false)]],
    ..IMPACT
};

const PARTITION: usize = 4;

pub struct Planned {
    shape: &'static Signature,
    /// The arguments that gave `rows`. A join may ask again for each row of another table.
    asked: Vec<Option<String>>,
    rows: Vec<PlanRow>,
    rank: usize,
}

impl Planned {
    fn is_choice(&self) -> bool {
        self.shape.name == CHOOSE.name
    }
}

impl TableFunction for Planned {
    fn new(shape: &'static Signature) -> Self {
        Self { shape, asked: vec![], rows: vec![], rank: 0 }
    }

    fn start(
        &mut self,
        session: &Session,
        arguments: &[Argument],
        _: Inputs,
        _: &[Argument],
    ) -> Result<bool> {
        let usage = self.shape.usage;
        let name = arguments::name(arguments.first(), usage)?;
        let rest = arguments[1..].iter().map(|argument| text(argument, "a name or an option"));
        let rest: Vec<&str> = rest.collect::<Result<_>>()?;
        let asked = [name.map(String::from_utf8_lossy).map(String::from)].into_iter();
        let asked: Vec<_> = asked.chain(rest.iter().map(|&text| Some(text.into()))).collect();
        if asked != self.asked {
            self.rows = match (self.is_choice(), name, &rest[..]) {
                (true, _, [candidates, points, options @ ..]) => {
                    plan::choose(session, (name, candidates.as_bytes()), points, options)?
                }
                (false, Some(name), [points, options @ ..]) => {
                    plan::impact(session, name, points, options)?
                }
                (false, None, [_, ..]) => vec![],
                _ => return Err(Error::usage(format!("usage: {usage}"))),
            };
            self.asked = asked;
        }
        self.rank = 0;
        self.advance(session)
    }

    fn advance(&mut self, _: &Session) -> Result<bool> {
        self.rank += 1;
        Ok(self.rank <= self.rows.len())
    }

    fn column(&mut self, _: &Session, column: usize, output: &Output) -> Result<()> {
        let row = &self.rows[self.rank - 1];
        match (self.is_choice(), column) {
            (true, 0) => output.count(self.rank),
            (true, 1) | (false, 0) => output.id(row.id.get()),
            (true, 2..PARTITION) => output.real(row.numbers[column - 2]),
            (false, 1..PARTITION) => output.real(row.numbers[column - 1]),
            (_, PARTITION) => output.set(Collation::value_of(&row.partition)),
            _ => return Err(self.shape.misuse(column)),
        }
        Ok(())
    }

    fn finish(&mut self) {
        *self = Self::new(self.shape);
    }
}

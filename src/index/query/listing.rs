//! Sites in order of distance: all of them, or the Pareto set.

use fearless_simd::dispatch;

use super::{Cursor, POSSIBLE, Row};
use crate::index::absence::{Absence, Sweep};
use crate::index::tree::Shell;
use crate::index::{Index, tie};

impl Cursor {
    pub(super) fn list_nearest(&mut self, index: &Index) {
        let shell = Shell {
            thoroughness: self.plan.thoroughness,
            ..Shell::nearest(self.page.min(index.len() + 1), self.plan.least_p, self.plan.limit)
        };
        self.gatherer.gather(&index.probe(&self.point, self.plan.excluded), &shell);
        self.rows.clear();
        self.append_shell(index);
        self.end_where_unlikely(index);
    }

    /// The paper's Section 6: the nearest site, then the nearest with a greater p, and so on.
    pub(super) fn list_pareto(&mut self, index: &Index) {
        let mut shell = Shell::nearest(1, POSSIBLE, self.plan.limit);
        self.rows.clear();
        while self.rows.len() < self.page && shell.least_p <= index.tree.greatest_p() {
            self.gatherer.gather(&index.probe(&self.point, self.plan.excluded), &shell);
            let probabilities =
                self.gatherer.hits.iter().map(|hit| index.tree.probability(hit.slot));
            let Some(greatest) = probabilities.reduce(f64::max) else { break };
            self.append_shell(index);
            shell = Shell::nearest(1, greatest.next_up(), self.plan.limit);
        }
        self.end_where_unlikely(index);
    }

    /// Appends the gathered sites, those at one distance by id, until the page is full.
    #[inline]
    fn append_shell(&mut self, index: &Index) {
        let hits = &mut self.gatherer.hits;
        let room = self.page - self.rows.len();
        if hits.windows(2).take(room).any(|pair| pair[0].squared == pair[1].squared) {
            for ring in hits.chunk_by_mut(|a, b| a.squared == b.squared) {
                if ring.len() > room {
                    ring.select_nth_unstable_by_key(room, |hit| index.id(hit.slot));
                }
                let listed = ring.len().min(room);
                ring[..listed].sort_unstable_by_key(|hit| index.id(hit.slot));
            }
        }
        self.rows.extend(hits.iter().take(room).map(|&hit| Row::unscored(index, hit)));
    }

    /// Cuts the rows where the shadow keeps every later site below the least likeliness wanted.
    #[inline]
    fn end_where_unlikely(&mut self, index: &Index) {
        let least = tie::floor(self.plan.least_likeliness);
        if least > 0.0 {
            let probe = index.probe(&self.point, self.plan.excluded);
            let best =
                |row: &Row| probe.absence_before(row.squared).value() * index.tree.greatest_p();
            let reachable = self.rows.partition_point(|row| best(row) >= least);
            self.rows.truncate(reachable.max(self.passed));
        }
    }

    /// Computes the likeliness of the current row, and of the others where that comes free.
    pub(super) fn score(&mut self, index: &Index) {
        let (tree, plan) = (&*index.tree, &self.plan);
        let every_site_listed = plan.order == super::Order::Nearest
            && plan.least_p <= POSSIBLE
            && plan.thoroughness == 1.0;
        if every_site_listed {
            let mut sweep = Sweep::after(Absence::CERTAIN);
            dispatch!(tree.level, _ => for row in &mut self.rows {
                row.likeliness = sweep.meet(row.squared, tree.probability(row.slot));
            });
        } else {
            let rows = &mut self.rows[self.passed - 1..];
            let ring = rows[0].squared;
            let absence = index.probe(&self.point, plan.excluded).absence_before(ring).value();
            for row in rows.iter_mut().take_while(|row| row.squared == ring) {
                row.likeliness = tree.probability(row.slot) * absence;
            }
        }
    }
}

//! The first cuts, which divide the box into tiles that threads can finish on their own.

use super::budget::{Budget, Meter};
use super::cut::{Border, Cut, OUTSIDE};
use super::piece::{Corner, CutSide, Piece};
use super::subdivision;
use super::surface::{Sheet, Surface};
use super::tile::{Split, Tile};
use super::tile_sites::SiteSource;
use super::vector::Vector;
use crate::index::error::Result;
use crate::index::support::{Interrupt, memory, threads};
use crate::index::tree::Tree;

/// Every border in the box, in batches.
pub(super) fn borders(
    tree: &Tree,
    surface: &impl Surface,
    budget: &Budget,
    interrupted: Interrupt,
) -> Result<Vec<Vec<Border>>> {
    let (mut cuts, mut pieces) = (Vec::new(), Vec::new());
    surface.sheets().iter().for_each(|sheet| lay_out(sheet, &mut cuts, &mut pieces));
    let threads = threads::threads_for(pieces.len() * tree.counts.sites, 1 << 16);
    let source = SiteSource::new(tree);
    let mut tiles = budget.map(threads, pieces, interrupted, |piece, meter| {
        let sites = source.sites(surface, &piece, meter)?.within(surface, &piece, meter)?;
        Ok(Tile { piece, sites })
    })?;
    let threads = threads::threads_for(tiles.iter().map(|tile| tile.sites.len()).sum(), 256);

    let mut jobs: Vec<Tile> = Vec::new();
    while !tiles.is_empty() {
        budget.check_held(tiles.iter().chain(&jobs).map(|tile| tile.sites.len()).sum())?;
        let splits = budget.map(threads, tiles, interrupted, |tile, meter| {
            Ok((if tile.is_large() { tile.split(surface, meter)? } else { None }, tile))
        })?;
        tiles = Vec::new();
        for (split, tile) in splits {
            let Some(Split { line, parts }) = split else {
                memory::push(&mut jobs, tile)?;
                continue;
            };
            let (mut halves, cut_sides) = (Default::default(), CutSide::both(cuts.len()));
            let ends = tile.piece.cut(line, surface.grain(), cut_sides, |_, at| at, &mut halves);
            memory::push(&mut cuts, Cut::new(ends))?;
            tiles.try_reserve(2)?;
            tiles.extend(halves.into_iter().zip(parts).map(|(piece, sites)| Tile { piece, sites }));
        }
    }

    let subdivide = |tile, meter: &mut Meter| subdivision::subdivide(surface, tile, meter);
    let mut batches = Vec::new();
    for done in budget.map(threads, jobs, interrupted, subdivide)? {
        memory::push(&mut batches, done.borders)?;
        for (cut_side, segments) in done.rim {
            memory::extend(&mut cuts[cut_side.cut()].cut_sides[cut_side.side()], &segments)?;
        }
    }
    let mut between_tiles = Vec::new();
    for cut in &mut cuts {
        (0..2).for_each(|side| cut.close(side));
        cut.zip(&mut between_tiles)?;
    }
    memory::push(&mut batches, between_tiles)?;
    Ok(batches)
}

/// Makes a piece of each cell of `sheet`, and a cut of each line between two corners.
fn lay_out(sheet: &Sheet, cuts: &mut Vec<Cut>, pieces: &mut Vec<Piece>) {
    let (columns, rows) = (sheet.len() - 1, sheet[0].len() - 1);
    let mut cut = |ends: [Vector; 2], outside: [Option<u32>; 2]| {
        // At a pole the cells are triangles.
        (ends[0] != ends[1]).then(|| {
            let mut cut = Cut::new(ends);
            (0..2).for_each(|side| outside[side].into_iter().for_each(|o| cut.assign(side, o)));
            cuts.push(cut);
            CutSide::both(cuts.len() - 1)
        })
    };
    let [south, east, north, west] = OUTSIDE;
    let (mut eastward, mut northward) = (Vec::new(), Vec::new());
    for (i, column) in sheet.iter().enumerate() {
        let beside = [(i == 0).then_some(west), (i == columns).then_some(east)];
        let up = column.windows(2).map(|ends| cut([ends[0], ends[1]], beside));
        northward.push(up.collect::<Vec<_>>());
        let beyond = |j| [(j == rows).then_some(north), (j == 0).then_some(south)];
        let next = sheet.get(i + 1).into_iter().flatten().enumerate();
        eastward.push(next.map(|(j, &to)| cut([column[j], to], beyond(j))).collect::<Vec<_>>());
    }
    for (i, j) in (0..columns).flat_map(|i| (0..rows).map(move |j| (i, j))) {
        let edges = [
            (sheet[i][j], eastward[i][j], 0),
            (sheet[i + 1][j], northward[i + 1][j], 0),
            (sheet[i + 1][j + 1], eastward[i][j + 1], 1),
            (sheet[i][j + 1], northward[i][j], 1),
        ];
        let corner = |(at, cut_sides, side): (_, Option<[CutSide; 2]>, usize)| {
            Some(Corner { at, cut_side: cut_sides?[side] })
        };
        pieces.push(Piece { corners: edges.into_iter().filter_map(corner).collect() });
    }
}

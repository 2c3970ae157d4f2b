//! A supernode: adjacent columns that are stored densely on the same rows: their own, and then those below.
//!
//! The rows are cut into [tiles](super::tile), and the tiles of eight rows lie together, so products need no packing.
//! What lies on and above the diagonal is zero, or never read. The pivots follow the last row.

use std::ops::Range;

use pulp::Simd;

use super::partition::WIDEST_SUPERNODE;
use super::pivots::Pending;
use super::tile::{FROM, GROUP, Product, STRIP, Strip, TILE, Tile, ZERO, fused, fused_each};
use crate::linalg::padded::total;

// The first strip of rows holds all the pivots.
const _: () = assert!(WIDEST_SUPERNODE <= STRIP * TILE);

pub(super) struct Supernode {
    pub(super) columns: Range<usize>,
    /// Its first slot.
    pub(super) start: usize,
    /// The last tile is filled up with a row past the end of the matrix, whose entries are zero.
    pub(super) rows: Vec<[u32; TILE]>,
    pub(super) height: usize,
}

impl Supernode {
    /// With storage for so many rows below its own, in a matrix of this order.
    pub(super) fn new(columns: Range<usize>, below: usize, start: usize, order: usize) -> Self {
        let mut rows = vec![[order as u32; TILE]; (columns.len() + below).div_ceil(TILE)];
        rows.as_flattened_mut().iter_mut().zip(columns.clone()).for_each(|(row, j)| *row = j as u32);
        Self { height: columns.len(), columns, start, rows }
    }

    /// How many values it has.
    pub(super) fn length(&self) -> usize {
        self.rows.len() * TILE * self.columns.len() + self.columns.len().next_multiple_of(TILE)
    }

    /// The slot in its first column of the row at this place.
    pub(super) fn slot(&self, place: usize) -> u32 {
        (self.start + place / TILE * TILE * self.columns.len() + place % TILE) as u32
    }

    /// Returns the slot of the new row.
    pub(super) fn push_row(&mut self, row: usize) -> u32 {
        self.rows.as_flattened_mut()[self.height] = row as u32;
        self.height += 1;
        self.slot(self.height - 1)
    }

    /// Its own part of the factor's values.
    pub(super) fn tiles<'a>(&self, values: &'a [f64]) -> &'a [Tile] {
        values[self.start..][..self.length()].as_chunks().0
    }

    /// Turns `own`, which every earlier column has updated, into columns of `L` and their pivots. `scaled` is scratch storage
    /// for `LD` on its own rows. A strip of rows is finished before the next, so that it stays in the cache.
    #[inline(always)]
    pub(super) fn factor<S: Simd>(
        &self,
        simd: S,
        own: &mut [Tile],
        pivots: &mut Pending<'_>,
        (scaled, strip): (&mut [Tile], &mut Strip),
    ) {
        let (width, count) = (self.columns.len(), self.rows.len());
        let ((tiles, diagonal), mut sizes) =
            (own.split_at_mut(count * width), [ZERO; WIDEST_SUPERNODE / TILE]);
        for start in (0..count).step_by(STRIP) {
            for first in (0..width).step_by(GROUP) {
                let (top, lanes) = (first / TILE, first % TILE..first % TILE + GROUP.min(width - first));
                let rows = start.max(top)..count.min(start + STRIP);
                if first > 0 {
                    let product = Product { left: tiles, width, right: &scaled[top * width..][..first] };
                    product.write(simd, lanes.clone(), rows.clone(), strip);
                    for (row, products) in rows.clone().zip(&*strip) {
                        for (tile, product) in
                            tiles[row * width + first..].iter_mut().zip(&products[lanes.clone()])
                        {
                            *tile = fused(simd, product, -1.0, *tile);
                        }
                    }
                }
                for (j, lane) in (first..).zip(lanes.clone()) {
                    if start == 0 {
                        let corner = &mut tiles[top * width + j];
                        pivots.updates[j] += sizes[top][lane];
                        diagonal[top][lane] = pivots.settle(j, corner[lane]);
                        *corner = fused_each(simd, corner, &FROM[lane + 1], ZERO);
                        for row in top..width.div_ceil(TILE) {
                            let tile = &tiles[row * width + j];
                            scaled[row * width + j] = *tile;
                            sizes[row] = fused_each(
                                simd,
                                &fused(simd, tile, pivots.inverses[j].abs(), ZERO),
                                tile,
                                sizes[row],
                            );
                        }
                    }
                    let (inverse, weights) =
                        (pivots.inverses[j], &scaled[top * width + j][lane + 1..lanes.end]);
                    for row in rows.clone() {
                        let (own, others) = tiles[row * width + j..][..=weights.len()].split_at_mut(1);
                        let column = fused(simd, &own[0], inverse, ZERO);
                        own[0] = column;
                        for (other, weight) in others.iter_mut().zip(weights) {
                            *other = fused(simd, &column, -weight, *other);
                        }
                    }
                }
            }
        }
    }

    /// Visits the row, the column and the value of each entry below the diagonal.
    pub(super) fn entries(&self, values: &[f64], visit: &mut impl FnMut(usize, usize, f64)) {
        for (k, j) in self.columns.clone().enumerate() {
            for place in k + 1..self.height {
                let value = values[self.slot(place) as usize + k * TILE];
                visit(self.rows.as_flattened()[place] as usize, j, value);
            }
        }
    }

    /// Each row of tiles, with its rows: those left of the diagonal, and those that the diagonal crosses.
    #[inline(always)]
    fn tile_rows<'a>(
        &'a self,
        values: &'a [f64],
    ) -> impl DoubleEndedIterator<Item = (&'a [u32; TILE], &'a [Tile], &'a [Tile])> {
        let width = self.columns.len();
        let tiles = self.tiles(values);
        self.rows.iter().enumerate().map(move |(row, rows)| {
            let (left, corner) =
                tiles[row * width..][..width.min((row + 1) * TILE)].split_at(width.min(row * TILE));
            (rows, left, corner)
        })
    }

    #[inline(always)]
    pub(super) fn forward<S: Simd>(&self, simd: S, values: &[f64], x: &mut [f64]) {
        for (rows, left, corner) in self.tile_rows(values) {
            let ((pairs, odd), known) = (left.as_chunks::<2>(), &x[self.columns.start..][..left.len()]);
            let mut sums = [ZERO; 2];
            for (tiles, known) in pairs.iter().zip(known.as_chunks::<2>().0) {
                sums = [fused(simd, &tiles[0], known[0], sums[0]), fused(simd, &tiles[1], known[1], sums[1])];
            }
            if let ([tile], [.., known]) = (odd, known) {
                sums[0] = fused(simd, tile, *known, sums[0]);
            }
            let sum = fused(simd, &sums[0], 1.0, sums[1]);
            if corner.is_empty() {
                (0..TILE).for_each(|lane| x[rows[lane] as usize] -= sum[lane]);
                continue;
            }
            let mut own: Tile = std::array::from_fn(|lane| x[rows[lane] as usize] - sum[lane]);
            for k in 0..TILE - 1 {
                let Some(tile) = corner.get(k) else { break };
                (k + 1..TILE).for_each(|lane| own[lane] -= tile[lane] * own[k]);
            }
            (0..TILE).for_each(|lane| x[rows[lane] as usize] = own[lane]);
        }
    }

    /// `sums` is scratch storage, with a tile for each column.
    #[inline(always)]
    pub(super) fn backward<S: Simd>(&self, simd: S, values: &[f64], x: &mut [f64], sums: &mut [Tile]) {
        sums[..self.columns.len()].fill(ZERO);
        for (rows, left, corner) in self.tile_rows(values).rev() {
            let mut own: Tile = std::array::from_fn(|lane| x[rows[lane] as usize]);
            if !corner.is_empty() {
                for k in (0..TILE).rev() {
                    let Some(tile) = corner.get(k) else { continue };
                    let rest = own[k] - total(&sums[left.len() + k]);
                    own[k] = (k + 1..TILE).rev().fold(rest, |rest, lane| rest - tile[lane] * own[lane]);
                    x[rows[k] as usize] = own[k];
                }
            }
            // One descending stream is what the processor fetches ahead.
            for (sum, tile) in sums.iter_mut().zip(left).rev() {
                *sum = fused_each(simd, tile, &own, *sum);
            }
        }
    }
}

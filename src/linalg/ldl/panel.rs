//! Adjacent columns that are stored densely on the same rows: their own, and then those below.
//!
//! The rows are cut into [tiles](super::tile), and the tiles of eight rows lie together, so products need no packing.
//! What lies on and above the diagonal is zero, or never read.

use std::ops::Range;

use pulp::Simd;

use super::Pivots;
use super::tile::{GROUP, Product, STRIP, TILE, Tile, ZERO, fused, fused_each, total};

/// Room for a product.
pub(super) type Strip = [[Tile; STRIP]; GROUP];

pub(super) const EMPTY_STRIP: Strip = [[ZERO; STRIP]; GROUP];

/// For each lane, 1 in the lanes after it.
const AFTER: [Tile; TILE] = {
    let (mut masks, mut k) = ([ZERO; TILE], 0);
    while k < TILE * TILE {
        masks[k / TILE][k % TILE] = (k % TILE > k / TILE) as u8 as f64;
        k += 1;
    }
    masks
};

/// What a panel subtracts from a later one.
pub(super) struct Update {
    pub(super) target: usize,
    first_column: usize,
    /// The places among this panel's rows of the target's columns.
    places: Range<usize>,
    /// For each row from those on, its slot in the target's first column.
    slots: Vec<u32>,
}

pub(super) struct Panel {
    pub(super) columns: Range<usize>,
    /// Its first slot.
    pub(super) start: usize,
    /// The last tile is filled up with a row past the end of the matrix, whose entries are zero.
    rows: Vec<[u32; TILE]>,
    height: usize,
    pub(super) updates: Vec<Update>,
}

impl Panel {
    /// With room for so many rows below its own, in a matrix of this order.
    pub(super) fn new(columns: Range<usize>, below: usize, start: usize, order: usize) -> Self {
        let mut rows = vec![[order as u32; TILE]; (columns.len() + below).div_ceil(TILE)];
        rows.as_flattened_mut().iter_mut().zip(columns.clone()).for_each(|(row, j)| *row = j as u32);
        Self { height: columns.len(), columns, start, rows, updates: Vec::new() }
    }

    /// How many values it has.
    pub(super) fn length(&self) -> usize {
        self.rows.len() * TILE * self.columns.len()
    }

    /// The multiplications in all its updates.
    pub(super) fn update_flops(&self) -> f64 {
        (self.columns.len() * (self.height - self.columns.len()).pow(2) / 2) as f64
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

    /// Lists the products of the last row, which is a column of the panel `target`, and has `slot(p)` in panel `p`.
    pub(super) fn push_targets(&mut self, target: usize, first_column: usize, slot: impl Fn(usize) -> u32) {
        match self.updates.last_mut() {
            Some(update) if update.target == target => update.places.end += 1,
            _ => {
                let slots = Vec::with_capacity(self.rows.len() * TILE + 1 - self.height);
                self.updates.push(Update { target, first_column, places: self.height - 1..self.height, slots });
            }
        }
        self.updates.iter_mut().for_each(|update| update.slots.push(slot(update.target)));
    }

    /// Its own part of the factor's values.
    pub(super) fn tiles<'a>(&self, values: &'a [f64]) -> &'a [Tile] {
        values[self.start..][..self.length()].as_chunks().0
    }

    /// Turns `tiles`, which every earlier column has updated, into columns of `L`, and writes `LD` to `scaled`.
    #[inline(always)]
    pub(super) fn factor<S: Simd>(
        &self,
        simd: S,
        (tiles, scaled): (&mut [Tile], &mut [Tile]),
        strip: &mut Strip,
        pivots: &mut Pivots,
    ) {
        let (width, count) = (self.columns.len(), self.rows.len());
        for first in (0..width).step_by(GROUP) {
            let (top, size) = (first / TILE, GROUP.min(width - first));
            for start in (top..count).step_by(STRIP).filter(|_| first > 0) {
                let rows = start..count.min(start + STRIP);
                Product { left: tiles, right: scaled, width, depth: first }.write(simd, first, rows.clone(), strip);
                for (place, row) in rows.enumerate() {
                    for (tile, product) in tiles[row * width + first..][..size].iter_mut().zip(&*strip) {
                        *tile = fused(simd, &product[place], -1.0, *tile);
                    }
                }
            }
            for j in first..first + size {
                let (corner, later) = (tiles[top * width + j], first + size - j - 1);
                let inverse = pivots.invert(self.columns.start + j, corner[j % TILE]);
                tiles[top * width + j] = fused_each(simd, &corner, &AFTER[j % TILE], ZERO);
                let weights = &corner[j % TILE + 1..][..later];
                for row in top..count {
                    let (own, others) = tiles[row * width + j..][..=later].split_at_mut(1);
                    scaled[row * width + j] = own[0];
                    let column = fused(simd, &own[0], inverse, ZERO);
                    own[0] = column;
                    for (other, weight) in others.iter_mut().zip(weights) {
                        *other = fused(simd, &column, -weight, *other);
                    }
                }
            }
        }
    }

    /// Subtracts `L·(LD)ᵀ` from the values of the update's target, whose first slot is `base`.
    #[inline(always)]
    pub(super) fn apply<S: Simd>(
        &self,
        simd: S,
        Update { first_column, places, slots, .. }: &Update,
        (left, right): (&[Tile], &[Tile]),
        strip: &mut Strip,
        (base, target): (usize, &mut [f64]),
    ) {
        let product = Product { left, right, width: self.columns.len(), depth: self.columns.len() };
        for start in (places.start / TILE..self.rows.len()).step_by(STRIP) {
            let end = self.rows.len().min(start + STRIP);
            let last = self.height.min(end * TILE);
            for first in (places.start / GROUP * GROUP..places.end.min(last)).step_by(GROUP) {
                let top = start.max(first / TILE);
                product.write(simd, first, top..end, strip);
                for place in first.max(places.start)..places.end.min(first + GROUP) {
                    let column = self.rows.as_flattened()[place] as usize - first_column;
                    let (from, shift) = (place.max(top * TILE), (column * TILE).wrapping_sub(base));
                    let products = &strip[place - first].as_flattened()[from - top * TILE..];
                    for (&slot, product) in slots[from - places.start..last - places.start].iter().zip(products) {
                        target[shift.wrapping_add(slot as usize)] -= product;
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
            let (left, corner) = tiles[row * width..][..width.min((row + 1) * TILE)].split_at(width.min(row * TILE));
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

    /// `sums` is room for a tile for each column.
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
            for (sum, tile) in sums.iter_mut().zip(left) {
                *sum = fused_each(simd, tile, &own, *sum);
            }
        }
    }
}

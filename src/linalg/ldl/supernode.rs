//! A supernode: adjacent columns that are stored densely on the same rows: their own, and then those below.
//!
//! The rows are cut into [tiles](super::tile), and the tiles of eight rows lie together, so products need no packing.
//! What lies on and above the diagonal is zero, or never read.

use std::ops::Range;

use pulp::Simd;

use super::Pivots;
use super::tile::{FROM, GROUP, Product, STRIP, Strip, TILE, Tile, ZERO, fused, fused_each, total};

/// What a supernode subtracts from a later one.
pub(super) struct Update {
    pub(super) target: usize,
    first_column: usize,
    /// The places among this supernode's rows of the target's columns.
    places: Range<usize>,
    /// For each row of the tiles from there on, its slot in the target's first column. Rows that the target lacks have
    /// some other slot of that column, from which they subtract zero.
    slots: Vec<[u32; TILE]>,
}

pub(super) struct Supernode {
    pub(super) columns: Range<usize>,
    /// Its first slot.
    pub(super) start: usize,
    /// The last tile is filled up with a row past the end of the matrix, whose entries are zero.
    rows: Vec<[u32; TILE]>,
    height: usize,
    pub(super) updates: Vec<Update>,
}

impl Supernode {
    /// With storage for so many rows below its own, in a matrix of this order.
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

    /// Lists the products of the last row, which has `slot(p)` in supernode `p`. It is a column of the supernode
    /// `target`, which has this first column and first slot.
    pub(super) fn push_targets(
        &mut self,
        target: usize,
        (first_column, start): (usize, usize),
        slot: impl Fn(usize) -> u32,
    ) {
        let place = self.height - 1;
        match self.updates.last_mut() {
            Some(update) if update.target == target => update.places.end += 1,
            _ => {
                let slots =
                    vec![std::array::from_fn(|lane| (start + lane) as u32); self.rows.len() - place / TILE];
                self.updates.push(Update { target, first_column, places: place..place + 1, slots });
            }
        }
        for update in &mut self.updates {
            update.slots[place / TILE - update.places.start / TILE][place % TILE] = slot(update.target);
        }
    }

    /// Its own part of the factor's values.
    pub(super) fn tiles<'a>(&self, values: &'a [f64]) -> &'a [Tile] {
        values[self.start..][..self.length()].as_chunks().0
    }

    /// Turns `tiles`, which every earlier column has updated, into columns of `L`, and writes `LD` to `scaled`. `sizes` is
    /// scratch storage, with a tile for each row of tiles.
    #[inline(always)]
    pub(super) fn factor<S: Simd>(
        &self,
        simd: S,
        (tiles, scaled, sizes): (&mut [Tile], &mut [Tile], &mut [Tile]),
        strip: &mut Strip,
        pivots: &mut Pivots,
    ) {
        let (width, count, is_guarded) = (self.columns.len(), self.rows.len(), pivots.are_guarded());
        sizes[..count].fill(ZERO);
        for first in (0..width).step_by(GROUP) {
            let (top, size) = (first / TILE, GROUP.min(width - first));
            for start in (top..count).step_by(STRIP).filter(|_| first > 0) {
                let rows = start..count.min(start + STRIP);
                let product = Product { left: tiles, right: scaled, width, depth: first };
                product.write(simd, first..first + size, rows.clone(), strip);
                for (row, products) in rows.zip(&*strip) {
                    for (tile, product) in
                        tiles[row * width + first..][..size].iter_mut().zip(&products[first % TILE..])
                    {
                        *tile = fused(simd, product, -1.0, *tile);
                    }
                }
            }
            for j in first..first + size {
                let (corner, later) = (tiles[top * width + j], first + size - j - 1);
                pivots.updates[self.columns.start + j] += std::mem::take(&mut sizes[top][j % TILE]);
                let inverse = pivots.invert(self.columns.start + j, corner[j % TILE]);
                tiles[top * width + j] = fused_each(simd, &corner, &FROM[j % TILE + 1], ZERO);
                let weights = &corner[j % TILE + 1..][..later];
                for row in top..count {
                    let (own, others) = tiles[row * width + j..][..=later].split_at_mut(1);
                    scaled[row * width + j] = own[0];
                    let column = fused(simd, &own[0], inverse, ZERO);
                    if is_guarded {
                        sizes[row] =
                            fused_each(simd, &fused(simd, &own[0], inverse.abs(), ZERO), &own[0], sizes[row]);
                    }
                    own[0] = column;
                    for (other, weight) in others.iter_mut().zip(weights) {
                        *other = fused(simd, &column, -weight, *other);
                    }
                }
            }
        }
        if is_guarded {
            let below =
                self.rows.as_flattened().iter().zip(sizes.as_flattened()).take(self.height).skip(width);
            below.for_each(|(&i, size)| pivots.updates[i as usize] += size);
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
        let (first, count) = (places.start / TILE, self.rows.len());
        for start in (first..count).step_by(STRIP) {
            let end = count.min(start + STRIP);
            for tile in first..places.end.div_ceil(TILE).min(end) {
                let (columns, top) =
                    (places.start.max(tile * TILE)..places.end.min((tile + 1) * TILE), start.max(tile));
                product.write(simd, columns.clone(), top..end, strip);
                let lanes = columns.start % TILE..columns.end - tile * TILE;
                if top == first {
                    for product in &mut strip[0][lanes.clone()] {
                        *product = fused_each(simd, product, &FROM[places.start % TILE], ZERO);
                    }
                }
                for (slots, products) in slots[top - first..end - first].iter().zip(&*strip) {
                    let slots = slots.map(|slot| slot as usize - base);
                    let is_whole = (1..TILE).all(|lane| slots[lane] == slots[0] + lane);
                    for (&column, product) in
                        self.rows[tile][lanes.clone()].iter().zip(&products[lanes.clone()])
                    {
                        let target = &mut target[(column as usize - first_column) * TILE..];
                        match target[slots[0]..].first_chunk_mut() {
                            Some(whole) if is_whole => *whole = fused(simd, product, -1.0, *whole),
                            _ => (0..TILE).for_each(|lane| target[slots[lane]] -= product[lane]),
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
            for (sum, tile) in sums.iter_mut().zip(left) {
                *sum = fused_each(simd, tile, &own, *sum);
            }
        }
    }
}

//! Arithmetic on tiles of eight numbers, whatever the width of the processor's registers.
//!
//! Everything here must be inlined into a [`pulp::WithSimd::with_simd`], or it loses the instruction set.

use std::ops::Range;

use pulp::Simd;

pub(super) const TILE: usize = 8;

/// One column of eight rows.
pub(super) type Tile = [f64; TILE];

pub(super) const ZERO: Tile = [0.0; TILE];

/// The columns of a product that are formed together.
pub(super) const GROUP: usize = 4;

/// The most rows of tiles in one product. So many of the widest panel stay in the second cache.
pub(super) const STRIP: usize = 24;

/// `tile·factor + sum`.
#[inline(always)]
pub(super) fn fused<S: Simd>(simd: S, tile: &Tile, factor: f64, sum: Tile) -> Tile {
    fused_each(simd, tile, &[factor; TILE], sum)
}

#[inline(always)]
pub(super) fn fused_each<S: Simd>(simd: S, tile: &Tile, factors: &Tile, mut sum: Tile) -> Tile {
    let (tile, factors, sums) = (S::as_simd_f64s(tile).0, S::as_simd_f64s(factors).0, S::as_mut_simd_f64s(&mut sum).0);
    for k in 0..sums.len() {
        sums[k] = simd.mul_add_e_f64s(tile[k], factors[k], sums[k]);
    }
    sum
}

#[inline(always)]
pub(super) fn total(tile: &Tile) -> f64 {
    ((tile[0] + tile[4]) + (tile[2] + tile[6])) + ((tile[1] + tile[5]) + (tile[3] + tile[7]))
}

/// The first `depth` columns of two panels of one width, as the factors of `left·rightᵀ`.
#[derive(Clone, Copy)]
pub(super) struct Product<'a> {
    pub(super) left: &'a [Tile],
    pub(super) right: &'a [Tile],
    pub(super) width: usize,
    pub(super) depth: usize,
}

impl Product<'_> {
    /// Writes the columns from `first`, a multiple of [`GROUP`], on some rows of tiles.
    #[inline(always)]
    pub(super) fn write<S: Simd>(self, simd: S, first: usize, rows: Range<usize>, out: &mut [[Tile; STRIP]; GROUP]) {
        let mut done = 0;
        // Three rows of tiles have twelve sums, which fit only if a tile is one register.
        while size_of::<S::f64s>() == size_of::<Tile>() && done + 3 <= rows.len() {
            self.write_rows::<S, 3>(simd, first, rows.start + done, out, done);
            done += 3;
        }
        if size_of::<S::f64s>() == size_of::<Tile>() && done + 2 == rows.len() {
            return self.write_rows::<S, 2>(simd, first, rows.start + done, out, done);
        }
        for done in done..rows.len() {
            self.write_rows::<S, 1>(simd, first, rows.start + done, out, done);
        }
    }

    #[inline(always)]
    fn write_rows<S: Simd, const ROWS: usize>(
        self,
        simd: S,
        first: usize,
        row: usize,
        out: &mut [[Tile; STRIP]; GROUP],
        place: usize,
    ) {
        let right = &self.right[first / TILE * self.width..][..self.depth];
        let mut left = [right; ROWS];
        for (r, left) in left.iter_mut().enumerate() {
            *left = &self.left[(row + r) * self.width..][..self.depth];
        }
        let (mut sums, lane) = ([[ZERO; ROWS]; GROUP], first & GROUP);
        for (k, factors) in right.iter().enumerate() {
            for (c, sums) in sums.iter_mut().enumerate() {
                for r in 0..ROWS {
                    sums[r] = fused(simd, &left[r][k], factors[lane + c], sums[r]);
                }
            }
        }
        for c in 0..GROUP {
            out[c][place..place + ROWS].copy_from_slice(&sums[c]);
        }
    }
}

//! Arithmetic on tiles of eight numbers, whatever the width of the processor's registers.
//!
//! Everything here must be inlined into a [`pulp::WithSimd::with_simd`], or it loses the instruction set.

use std::ops::Range;

use pulp::Simd;

/// A tile is one column of eight rows, which fills a cache line.
pub(super) use crate::linalg::padded::{LINE as TILE, Line as Tile};

pub(super) const ZERO: Tile = [0.0; TILE];

/// The fewest columns of a product that are formed together.
pub(super) const GROUP: usize = TILE / 2;

/// The most rows of tiles in one product. So many of the widest supernode stay in the second cache.
pub(super) const STRIP: usize = 24;

/// Scratch storage for some rows of a product, in eight columns.
pub(super) type Strip = [[Tile; TILE]; STRIP];

pub(super) const EMPTY_STRIP: Strip = [[ZERO; TILE]; STRIP];

/// For each lane, and one more, 1 in the lanes from it on.
pub(super) const FROM: [Tile; TILE + 1] = {
    let (mut masks, mut k) = ([ZERO; TILE + 1], 0);
    while k < TILE * TILE {
        masks[k / TILE][k % TILE] = (k % TILE >= k / TILE) as u8 as f64;
        k += 1;
    }
    masks
};

/// `tile·factor + sum`.
#[inline(always)]
pub(super) fn fused<S: Simd>(simd: S, tile: &Tile, factor: f64, sum: Tile) -> Tile {
    fused_each(simd, tile, &[factor; TILE], sum)
}

#[inline(always)]
pub(super) fn fused_each<S: Simd>(simd: S, tile: &Tile, factors: &Tile, mut sum: Tile) -> Tile {
    let (tile, factors, sums) =
        (S::as_simd_f64s(tile).0, S::as_simd_f64s(factors).0, S::as_mut_simd_f64s(&mut sum).0);
    for k in 0..sums.len() {
        sums[k] = simd.mul_add_e_f64s(tile[k], factors[k], sums[k]);
    }
    sum
}

/// `left·rightᵀ`, for the tiles of a supernode of this width, and one row of tiles. That may be shorter than theirs.
#[derive(Clone, Copy)]
pub(super) struct Product<'a> {
    pub(super) left: &'a [Tile],
    pub(super) width: usize,
    pub(super) right: &'a [Tile],
}

impl Product<'_> {
    /// Writes at least the columns of these `lanes`, on some rows of tiles.
    #[inline(never)]
    pub(super) fn write<S: Simd>(self, simd: S, lanes: Range<usize>, rows: Range<usize>, out: &mut Strip) {
        let (out, groups) = (&mut out[..rows.len()], lanes.start / GROUP..lanes.end.div_ceil(GROUP));
        simd.vectorize(
            #[inline(always)]
            || {
                // So many sums fit in registers only if a tile is one register.
                if size_of::<S::f64s>() < size_of::<Tile>() {
                    self.write_rows::<S, 1, GROUP>(simd, groups, rows.start, out);
                } else if groups.len() == 2 {
                    let done = self.write_rows::<S, 3, TILE>(simd, 0..1, rows.start, out);
                    self.write_rows::<S, 1, TILE>(simd, 0..1, rows.start + done, &mut out[done..]);
                } else {
                    let done = self.write_rows::<S, 3, GROUP>(simd, groups.clone(), rows.start, out);
                    self.write_rows::<S, 1, GROUP>(simd, groups, rows.start + done, &mut out[done..]);
                }
            },
        );
    }

    /// Writes these groups of `COLUMNS` on the rows from `top`, in whole sets of `ROWS`, and returns how many rows that was.
    #[inline(always)]
    fn write_rows<S: Simd, const ROWS: usize, const COLUMNS: usize>(
        self,
        simd: S,
        groups: Range<usize>,
        top: usize,
        out: &mut [[Tile; TILE]],
    ) -> usize {
        for (set, out) in out.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
            let mut left = [self.right; ROWS];
            for (r, left) in left.iter_mut().enumerate() {
                *left = &self.left[(top + set * ROWS + r) * self.width..][..self.right.len()];
            }
            for lane in groups.clone().map(|group| group * COLUMNS % TILE) {
                let mut sums = [[ZERO; COLUMNS]; ROWS];
                for (k, factors) in self.right.iter().enumerate() {
                    for c in 0..COLUMNS {
                        for r in 0..ROWS {
                            sums[r][c] = fused(simd, &left[r][k], factors[lane + c], sums[r][c]);
                        }
                    }
                }
                for r in 0..ROWS {
                    out[r][lane..lane + COLUMNS].copy_from_slice(&sums[r]);
                }
            }
        }
        out.len() / ROWS * ROWS
    }
}

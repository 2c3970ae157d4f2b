//! `LDLᵀ` of a dense matrix in twice the working precision.
//!
//! Rounding a matrix to `f64` spoils its inverse at a condition of 10¹⁶. Rounding its factor does so only at 10³², so the factor is
//! handed back in `f64`, and solves cost what they did.

use faer::Mat;

use super::doubled::Doubled;
use super::vector::vectorised;
use super::{Alarm, Threads, ZeroPivot};

/// So many columns take their updates together, so that each earlier one is read once for all. Threads share the groups of a panel.
const GROUP: usize = 8;
const PANEL: usize = 8 * GROUP;

/// The lower triangle, by columns.
pub(crate) struct DoubledLdl {
    columns: Vec<Vec<Doubled>>,
}

impl DoubledLdl {
    pub(crate) fn zeros(order: usize) -> Self {
        Self { columns: (0..order).map(|j| vec![Doubled::default(); order - j]).collect() }
    }

    /// Adds to an entry on or below the diagonal.
    #[inline]
    pub(crate) fn add(&mut self, i: usize, j: usize, value: Doubled) {
        self.columns[j][i - j] = self.columns[j][i - j].plus(value);
    }

    /// Multiplies the diagonal by `1 + inflation`, and writes the factor as a [`DenseLdl`](super::DenseLdl) holds it.
    pub(crate) fn factor(
        mut self,
        inflation: f64,
        out: &mut Mat<f64>,
        threads: Threads,
        alarm: &Alarm,
    ) -> Result<(), ZeroPivot> {
        let order = self.columns.len();
        (0..order).for_each(|j| self.add(j, j, self.columns[j][0].scaled(inflation)));
        for first in (0..order).step_by(PANEL) {
            let (earlier, mut panel) = self.columns[..order.min(first + PANEL)].split_at_mut(first);
            let flops = Doubled::COST * (first * (order - first) * panel.len()) as f64;
            threads.share_out(flops, panel.chunks_mut(GROUP), |groups| {
                groups
                    .take_while(|_| !alarm.has_rung())
                    .for_each(|group| earlier.iter().for_each(|column| update(group, column)))
            });
            while let Some(column) = panel.split_off_first_mut() {
                column.iter_mut().for_each(|entry| *entry = entry.normalised());
                if alarm.has_rung() || !column[0].value().is_normal() {
                    return Err(ZeroPivot);
                }
                let inverse = column[0].recip();
                column[1..].iter_mut().for_each(|entry| *entry = entry.times(inverse));
                update(panel, column);
            }
        }
        for (j, column) in self.columns.iter().enumerate() {
            out.col_as_slice_mut(j)[j..].iter_mut().zip(column).for_each(|(out, entry)| *out = entry.value());
        }
        Ok(())
    }
}

/// Takes an earlier column of `L`, which has its pivot in place of the 1, from some later ones.
fn update(targets: &mut [Vec<Doubled>], column: &[Doubled]) {
    vectorised(
        #[inline(always)]
        || {
            for target in targets {
                let below = &column[column.len() - target.len()..];
                let weight = below[0].times(column[0]).scaled(-1.0);
                for (entry, factor) in target.iter_mut().zip(below) {
                    *entry = entry.plus(factor.times(weight));
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pivots of Hilbert's matrix are `1/((2j + 1)·C(2j, j)²)`. At order 18 its condition is 10²⁵.
    #[test]
    fn the_pivots_of_a_hilbert_matrix_are_found() {
        let (order, mut binomial) = (18, 1.0_f64);
        let (mut ldl, mut out) = (DoubledLdl::zeros(order), Mat::zeros(order, order));
        (0..order)
            .for_each(|i| (0..=i).for_each(|j| ldl.add(i, j, Doubled::from((i + j + 1) as f64).recip())));
        ldl.factor(0.0, &mut out, Threads::All, &Alarm::default()).unwrap();
        for (j, odd) in (0..order).map(|j| (j, (2 * j + 1) as f64)) {
            approx::assert_relative_eq!(out[(j, j)] * odd * binomial.powi(2), 1.0, max_relative = 1e-6);
            binomial *= 2.0 * odd / (j + 1) as f64;
        }
    }
}

//! The master's Newton matrix plus the blocks' Schur complement. Only the leading process holds it.

use super::batch::Batch;
use super::layout::Layout;
use crate::error::Result;
use crate::linalg::{Pivoting, Sparse, SparseLdl, Threads, claim};

pub(super) struct Corner {
    factor: SparseLdl,
    /// Where the entries off the diagonal go: the master's own, and those of the complement.
    own: Vec<usize>,
    complement: Vec<usize>,
    is_factored: bool,
}

impl Corner {
    pub(super) fn new(
        layout: &Layout,
        master: &Batch<f64>,
        coupled: &[usize],
        threads: Threads,
    ) -> Result<Self> {
        claim("the Schur complement", 40.0 * (coupled.len() as f64).powi(2))?;
        let order = layout.order();
        let column =
            |j: usize| layout.matrix.column(j, &master.coefficients.matrix).map(move |(i, _)| (j, i));
        let own = (0..order).flat_map(column);
        let pairs = || {
            coupled.iter().enumerate().flat_map(|(place, &i)| coupled[..place].iter().map(move |&j| (j, i)))
        };
        let own = Vec::from_iter(own);
        let places = own.iter().copied().chain(pairs()).chain((0..order).map(|k| (k, k)));
        let factor = SparseLdl::analyse(Sparse::zeros(order, order).widened(places), threads)?;
        let slot = |(i, j): (usize, usize)| factor.slot(i, j);
        Ok(Self {
            own: own.into_iter().map(slot).collect(),
            complement: pairs().map(slot).collect(),
            factor,
            is_factored: false,
        })
    }

    /// The master's pivots hold its diagonal.
    pub(super) fn factor(&mut self, master: &Batch<f64>, coupled: &[usize], complement: &[f64]) {
        let (values, mut diagonal) = (self.factor.matrix_mut().values_mut(), master.pivots.clone());
        values.fill(0.0);
        self.own.iter().zip(&master.coefficients.matrix).for_each(|(&slot, &value)| values[slot] = value);
        let mut slots = self.complement.iter();
        for (place, &k) in coupled.iter().enumerate() {
            let row = &complement[place * (place + 1) / 2..][..=place];
            row[..place].iter().zip(&mut slots).for_each(|(value, &slot)| values[slot] += value);
            // Only rounding can give it the other sign.
            diagonal[k] += row[place].copysign(diagonal[k]);
        }
        self.is_factored = self.factor.factor(&diagonal, Pivoting::Guarded).is_ok();
    }

    pub(super) fn solve(&mut self, x: &mut [f64]) {
        if self.is_factored { self.factor.solve(x) } else { x.fill(f64::NAN) }
    }
}

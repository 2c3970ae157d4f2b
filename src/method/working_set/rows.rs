//! Rows of `MᵀKM` among the members of a working set.

use crate::error::Result;
use crate::kernel::RunningProduct;
use crate::linalg::lanes::{MOST_LANES, Real};
use crate::program::KernelQp;

pub(super) struct Rows<'s, 'a, T> {
    product: &'s mut RunningProduct<'a, T>,
    kind: Kind<T>,
}

enum Kind<T> {
    /// Each member has one point, and the block's rows serve as they are.
    Plain(Vec<usize>),
    Mixed {
        /// For each member, the block's columns that it is made of, with their factors.
        terms: Vec<Vec<(usize, f64)>>,
        points: Vec<usize>,
        rows: Vec<Vec<T>>,
    },
}

impl<'s, 'a, T: Real> Rows<'s, 'a, T> {
    pub(super) fn new(
        qp: &KernelQp,
        is_plain: bool,
        members: &[usize],
        product: &'s mut RunningProduct<'a, T>,
    ) -> Self {
        let mut points: Vec<usize> =
            members.iter().flat_map(|&j| qp.map.column(j)).map(|entry| entry.0).collect();
        if is_plain {
            product.focus(points.clone());
            return Self { product, kind: Kind::Plain(points) };
        }
        points.sort_unstable();
        points.dedup();
        let place = |(point, factor): (usize, f64)| (points.partition_point(|&other| other < point), factor);
        let terms = members.iter().map(|&j| qp.map.column(j).map(place).collect()).collect();
        points.resize(points.len().next_multiple_of(MOST_LANES), points.last().copied().unwrap_or(0));
        product.focus(points.clone());
        Self { product, kind: Kind::Mixed { terms, points, rows: vec![Vec::new(); members.len()] } }
    }

    /// For each member, given each point's `k(x, x)`.
    pub(super) fn diagonal(&mut self, of_points: &[f64]) -> Result<Vec<f64>> {
        match &self.kind {
            Kind::Plain(points) => Ok(points.iter().map(|&point| of_points[point]).collect()),
            Kind::Mixed { terms, points, .. } => {
                let mut diagonal = Vec::new();
                for terms in terms {
                    let mut sum = 0.0;
                    for (k, &(lane, factor)) in terms.iter().enumerate() {
                        sum += factor * factor * of_points[points[lane]];
                        for &(other, second) in &terms[..k] {
                            self.product.fetch([points[lane]])?;
                            sum += 2.0
                                * factor
                                * second
                                * self.product.block().row(points[lane]).map_or(0.0, |row| row[other].as_());
                        }
                    }
                    diagonal.push(sum);
                }
                Ok(diagonal)
            }
        }
    }

    #[inline]
    pub(super) fn has(&self, member: usize) -> bool {
        match &self.kind {
            Kind::Plain(points) => self.product.block().has(points[member]),
            Kind::Mixed { rows, .. } => !rows[member].is_empty(),
        }
    }

    /// How many are best fetched together.
    pub(super) fn batch_size(&self) -> usize {
        self.product.batch_size()
    }

    pub(super) fn fetch(&mut self, members: &[usize]) -> Result<()> {
        let (terms, points, rows) = match &mut self.kind {
            Kind::Plain(points) => return self.product.fetch(members.iter().map(|&member| points[member])),
            Kind::Mixed { terms, points, rows } => (&*terms, &*points, rows),
        };
        self.product.fetch(members.iter().flat_map(|&member| &terms[member]).map(|term| points[term.0]))?;
        for &member in members {
            if !rows[member].is_empty() {
                continue;
            }
            let mut sums = vec![0.0; points.len()];
            for &(lane, factor) in &terms[member] {
                let row = self.product.block().row(points[lane]).unwrap_or_default();
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value.as_());
            }
            let entry = |terms: &Vec<(usize, f64)>| {
                T::of(terms.iter().map(|&(lane, factor)| factor * sums[lane]).sum())
            };
            rows[member] = terms.iter().map(entry).collect();
        }
        Ok(())
    }

    /// A row that has been fetched.
    #[inline]
    pub(super) fn get(&self, member: usize) -> &[T] {
        match &self.kind {
            Kind::Plain(points) => self.product.block().row(points[member]).unwrap_or_default(),
            Kind::Mixed { rows, .. } => &rows[member],
        }
    }

    /// The multiplications that went into the block's rows.
    pub(super) fn work(&self) -> f64 {
        self.product.block().filled() as f64 * self.product.cost()
    }
}

//! Adds quadratic terms up into one Hessian, sparse or dense as the terms suggest.

use faer::Mat;

use super::{Qp, Squares};
use crate::error::{Result, within_limit};
use crate::linalg::vector::dot;
use crate::linalg::{LEAST_DENSE_FLOPS, MAX_DENSE_ORDER, Sparse, Symmetric, Triplet};

/// The most entries that a sparse Hessian may be assembled from.
const MAX_TRIPLETS: usize = MAX_DENSE_ORDER * MAX_DENSE_ORDER * 2;

/// Whether a matrix is full enough that dense storage and arithmetic are faster.
pub(crate) fn is_dense(entries: usize, rows: usize, columns: usize) -> bool {
    entries.saturating_mul(4) >= rows * columns
}

/// `½xᵀPx + qᵀx + constant`, under construction.
pub(crate) struct Quadratic {
    triplets: Vec<Triplet>,
    dense: Option<Mat<f64>>,
    pub(crate) linear: Vec<f64>,
    pub(crate) constant: f64,
}

impl Quadratic {
    pub(crate) fn new(order: usize) -> Self {
        Self { triplets: Vec::new(), dense: None, linear: vec![0.0; order], constant: 0.0 }
    }

    /// The objective of `qp`, with space for `extra` more columns.
    pub(crate) fn of(qp: &Qp, extra: usize) -> Self {
        let mut quadratic = Self::new(qp.columns() + extra);
        quadratic.add_block(1.0, qp.hessian.clone(), &(0..qp.columns()).collect::<Vec<_>>());
        quadratic.linear[..qp.columns()].copy_from_slice(&qp.linear);
        quadratic.constant = qp.constant;
        quadratic
    }

    /// Adds to one entry of the Hessian. Its mirror image is the caller's to add.
    pub(crate) fn add_entry(&mut self, i: usize, j: usize, value: f64) {
        self.triplets.push((i as u32, j as u32, value));
    }

    /// Refuses so many more entries, if they would not fit.
    pub(crate) fn admit(&self, entries: usize) -> Result<()> {
        within_limit("the Hessian", self.triplets.len() + entries, MAX_TRIPLETS)
    }

    /// Adds `weight·uᵀSu`, where `u = formsᵀx + offsets`.
    pub(crate) fn add_form(
        &mut self,
        weight: f64,
        forms: &Sparse,
        offsets: &[f64],
        inner: &Symmetric,
    ) -> Result<()> {
        if offsets.iter().any(|&offset| offset != 0.0) {
            let mut image = vec![0.0; offsets.len()];
            inner.add_product(&mut image, offsets);
            self.constant += weight * dot(offsets, &image);
            forms.entries().for_each(|(j, k, value)| self.linear[j] += 2.0 * weight * value * image[k]);
        }
        let (touched, compact) = compress(forms);
        match inner {
            Symmetric::Dense(_) => {
                within_limit("the order of a dense Hessian", touched.len(), MAX_DENSE_ORDER)?
            }
            Symmetric::Sparse(inner) => {
                let products = inner.entries().map(|(i, j, _)| compact.span(i).len() * compact.span(j).len());
                within_limit("the Hessian", products.sum::<usize>().min(touched.len().pow(2)), MAX_TRIPLETS)?;
            }
        }
        let is_identity = touched.len() == forms.columns()
            && compact.nonzeros() == touched.len()
            && compact.entries().all(|(i, j, value)| i == j && value == 1.0);
        self.add_block(
            2.0 * weight,
            if is_identity { inner.clone() } else { inner.congruence(&compact) },
            &touched,
        );
        Ok(())
    }

    /// Adds the chosen squares, multiplied out.
    pub(crate) fn add_squares(&mut self, squares: &Squares, chosen: &[usize]) -> Result<()> {
        let mut forms = Sparse::with_capacity(squares.forms.rows(), chosen.len(), 0);
        let mut weights = Sparse::with_capacity(chosen.len(), chosen.len(), chosen.len());
        for (k, &i) in chosen.iter().enumerate() {
            forms.push_column(squares.forms.column(i));
            weights.push_column([(k, squares.weights[i])]);
        }
        let offsets: Vec<f64> = chosen.iter().map(|&i| squares.offsets[i]).collect();
        let (touched, compact) = compress(&forms);
        let flops = (touched.len() * forms.nonzeros()) as f64;
        if flops < LEAST_DENSE_FLOPS
            || touched.len() > MAX_DENSE_ORDER
            || !is_dense(forms.nonzeros(), touched.len(), chosen.len())
        {
            return self.add_form(1.0, &forms, &offsets, &Symmetric::Sparse(weights));
        }
        for (j, k, value) in forms.entries() {
            self.linear[j] += 2.0 * weights.values()[k] * offsets[k] * value;
        }
        self.constant += offsets.iter().zip(weights.values()).map(|(g, w)| w * g * g).sum::<f64>();
        self.add_block(2.0, Symmetric::weighted_gram(&compact.to_dense(), weights.values()), &touched);
        Ok(())
    }

    /// Adds `factor·block` to the Hessian, on the given increasing columns.
    fn add_block(&mut self, factor: f64, mut block: Symmetric, columns: &[usize]) {
        let order = self.linear.len();
        block.scale(factor, &vec![1.0; columns.len()]);
        match block {
            Symmetric::Dense(block) if columns.len() == order && self.dense.is_none() => {
                self.dense = Some(block)
            }
            Symmetric::Dense(_) if order <= MAX_DENSE_ORDER && is_dense(block.stored(), order, order) => {
                let dense = self.dense.get_or_insert_with(|| Mat::zeros(order, order));
                block.for_each(|i, j, value| dense[(columns[i], columns[j])] += value);
            }
            _ => block
                .for_each(|i, j, value| self.triplets.push((columns[i] as u32, columns[j] as u32, value))),
        }
    }

    /// The program with this objective and no constraint.
    pub(crate) fn unconstrained(self) -> Qp {
        let order = self.linear.len();
        let (lower, upper) = (vec![f64::NEG_INFINITY; order], vec![f64::INFINITY; order]);
        let (matrix, cones, smooth) = (Sparse::zeros(0, order), Vec::new(), Vec::new());
        let (hessian, linear, constant) = self.finish();
        Qp { hessian, linear, constant, matrix, lower, upper, cones, smooth }
    }

    /// The Hessian, the linear term and the constant.
    pub(crate) fn finish(self) -> (Symmetric, Vec<f64>, f64) {
        let order = self.linear.len();
        let hessian = match self.dense {
            None => Symmetric::Sparse(Sparse::from_triplets(order, order, &self.triplets)),
            Some(mut dense) => {
                self.triplets.iter().for_each(|&(i, j, value)| dense[(i as usize, j as usize)] += value);
                Symmetric::Dense(dense)
            }
        };
        (hessian, self.linear, self.constant)
    }
}

/// The rows that have an entry, and the matrix on those rows alone. The cost is that of the entries,
/// so many small terms of a large problem stay cheap.
fn compress(forms: &Sparse) -> (Vec<usize>, Sparse) {
    let mut touched: Vec<usize> = forms.entries().map(|(row, _, _)| row).collect();
    touched.sort_unstable();
    touched.dedup();
    if touched.len() == forms.rows() {
        return (touched, forms.clone());
    }
    let mut compact = Sparse::with_capacity(touched.len(), forms.columns(), forms.nonzeros());
    for k in 0..forms.columns() {
        compact
            .push_column(forms.column(k).map(|(row, value)| (touched.partition_point(|&r| r < row), value)));
    }
    (touched, compact)
}

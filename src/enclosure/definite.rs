//! Lower bounds on eigenvalues.
//!
//! For any `L`, `A ⪰ A − LLᵀ`, and the eigenvalues of that lie in Gershgorin's discs. If `L` is the Cholesky factor of `A − σI`,
//! those are tight around `σ`. A rounded sum of `k` products, in any order, errs by less than `kε` of the sum of their sizes;
//! `ε` is twice the unit roundoff, which also covers the rounding of these bounds themselves.

use faer::{Mat, Par};

use super::affine::Affine;
use super::exact::Elimination;
use crate::interval::Interval;
use crate::linalg::Sparse;
use crate::linalg::dense::{cholesky, lower_product};

/// More than all the products that underflow can add up to.
const UNDERFLOW: f64 = 1e-250;

/// More than the relative error of a rounded sum of as many sizes as memory holds.
const SUMMING: f64 = 1.0 + 1e-6;

/// A claim about which rows of a matrix are independent. Nothing in it is trusted.
#[derive(Clone)]
pub(crate) struct RankWitness {
    /// Each with a scale.
    pub(crate) independent: Vec<(usize, f64)>,
    /// An `Lᵀ` for those rows, scaled.
    pub(crate) root: Sparse,
    /// Rows that are exact combinations of those in the `basis`, which are among the independent ones.
    pub(crate) dependent: Vec<usize>,
    pub(crate) basis: Vec<usize>,
}

/// Finds a witness for a symmetric matrix.
pub(crate) type RankFinder<'a> = &'a dyn Fn(&Sparse) -> Option<RankWitness>;

/// A positive lower bound on the least singular value of every matrix within the intervals, by its rows.
pub(super) fn least_singular_value(matrix: &Affine, root: &Sparse) -> Option<f64> {
    let none = Sparse::zeros(matrix.rows(), matrix.rows());
    let least = least_eigenvalue(&none, &matrix.middle_by_rows(), root);
    Some((least.sqrt() - matrix.radius()).low()).filter(|&least| least > 0.0)
}

/// Whether every symmetric matrix within the intervals is positive semidefinite. It is if it is diagonally dominant, or if it is
/// definite on some rows of which the others are combinations.
pub(super) fn is_semidefinite(matrix: &Affine, finder: RankFinder<'_>) -> bool {
    let excess = |i: usize| {
        matrix.row(i).map(|(j, value)| if i == j { value } else { -value.abs() }).sum::<Interval>()
    };
    if (0..matrix.rows()).all(|i| excess(i).low() >= 0.0) {
        return true;
    }
    let Some(RankWitness { independent, root, dependent, basis }) = finder(&matrix.middle_by_rows()) else {
        return false;
    };
    let mut scales = vec![0.0; matrix.rows()];
    independent.iter().for_each(|&(i, scale)| scales[i] = scale);
    let kept = Vec::from_iter((0..scales.len()).filter(|&i| scales[i] != 0.0));
    let block = matrix.scaled(&Vec::from_iter(kept.iter().map(|&i| (i, scales[i]))), &scales);
    let middle = block.middle_by_rows().select(&kept, &Vec::from_iter(0..kept.len()));
    let elimination = Elimination { rows: matrix, held: &|_| None, value: &|_| 0.0 };
    (0..scales.len()).filter(|&i| scales[i] == 0.0).eq(dependent.iter().copied())
        && basis.iter().all(|&i| scales[i] != 0.0)
        && (least_eigenvalue(&middle, &Sparse::zeros(0, kept.len()), &root) - block.radius() * 2.0).low()
            > 0.0
        && elimination.values(&basis, &dependent).is_some()
}

/// At most that of `base + GᵀG`, where `base` is read by its lower triangle.
fn least_eigenvalue(base: &Sparse, g: &Sparse, root: &Sparse) -> Interval {
    let n = base.columns();
    if root.columns() != n {
        return Interval::WHOLE;
    }
    let factors = [(1.0, &g.transpose(), g), (-1.0, &root.transpose(), root)];
    let mut next = factors.map(|(_, columns, _)| vec![0; columns.columns()]);
    let totals = factors.map(|(_, columns, _)| {
        Vec::from_iter(
            (0..columns.columns()).map(|k| columns.column(k).map(|entry| entry.1.abs()).sum::<f64>()),
        )
    });
    let (mut sums, mut is_touched, mut touched) = (vec![0.0; n], vec![false; n], Vec::new());
    let (mut discs, mut sizes, mut least) = (vec![0.0; n], vec![0.0; n], f64::INFINITY);
    for j in 0..n {
        let mut add = |i: usize, term: f64| {
            sums[i] += term;
            if !std::mem::replace(&mut is_touched[i], true) {
                touched.push(i);
            }
        };
        let mut terms = 2.0;
        for (i, value) in base.column(j).filter(|entry| entry.0 >= j) {
            add(i, value);
            [i, j].into_iter().for_each(|k| sizes[k] += value.abs());
        }
        for (((sign, columns, rows), next), totals) in factors.iter().zip(&mut next).zip(&totals) {
            for (k, value) in rows.column(j) {
                columns.column_from(k, next[k]).for_each(|(i, other)| add(i, sign * value * other));
                (next[k], terms, sizes[j]) = (next[k] + 1, terms + 1.0, sizes[j] + value.abs() * totals[k]);
            }
        }
        let own = std::mem::take(&mut sums[j]);
        for i in touched.drain(..) {
            let size = std::mem::take(&mut sums[i]).abs();
            (discs[i], is_touched[i]) = (discs[i] + size, false);
            discs[j] += size;
        }
        least = least.min(
            (Interval::from(own) - SUMMING * (discs[j] + terms * f64::EPSILON * sizes[j] + UNDERFLOW)).low(),
        );
    }
    least.min(f64::MAX).into()
}

/// Whether every symmetric matrix with this lower triangle is positive semidefinite: definite, but for rows of zeros.
pub(super) fn is_dense_semidefinite(order: usize, entry: impl Fn(usize, usize) -> Interval) -> bool {
    let kept = Vec::from_iter(
        (0..order).filter(|&i| (0..order).any(|j| entry(i.max(j), i.min(j)) != Interval::ZERO)),
    );
    let scales = Vec::from_iter(kept.iter().map(|&i| entry(i, i).low().sqrt().recip()));
    if !scales.iter().all(|scale| scale.is_normal()) {
        return false;
    }
    let (n, mut radii) = (kept.len(), vec![0.0; kept.len()]);
    let mut middle = Mat::zeros(n, n);
    for (i, j) in (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let value = entry(kept[i], kept[j]) * scales[i] * scales[j];
        middle[(i, j)] = value.middle();
        [i, j].into_iter().for_each(|k| radii[k] += value.radius());
    }
    let shift = 2.0 * (radii.iter().copied().fold(0.0, f64::max) + product_error(n, n as f64));
    let mut shifted = middle.clone();
    (0..n).for_each(|i| shifted[(i, i)] -= shift);
    let Some(mut root) = cholesky(shifted, Par::Seq) else { return false };
    (0..n).for_each(|j| root.col_as_slice_mut(j)[..j].fill(0.0));
    leaves_dominant(&middle, radii, &root)
}

/// The error of `LLᵀ` of order `n`. The norm of `|L||Lᵀ|` is at most the sum of the `squares` in `L`.
fn product_error(n: usize, squares: f64) -> f64 {
    (n + 2) as f64 * f64::EPSILON * squares + UNDERFLOW
}

/// Whether `A − LLᵀ` is diagonally dominant for every `A` whose rows differ from those of `middle` by at most the `radii` in all.
pub(super) fn leaves_dominant(middle: &Mat<f64>, mut radii: Vec<f64>, root: &Mat<f64>) -> bool {
    let (n, product) = (radii.len(), lower_product(root.as_ref(), root.as_ref(), Par::Seq));
    for (i, j) in (0..n).flat_map(|j| (j + 1..n).map(move |i| (i, j))) {
        [i, j].into_iter().for_each(|k| radii[k] += (middle[(i, j)] - product[(i, j)]).abs());
    }
    let error = product_error(n, (0..n).map(|i| product[(i, i)]).sum());
    (0..n).all(|i| middle[(i, i)] - product[(i, i)] > SUMMING * (radii[i] + error))
}

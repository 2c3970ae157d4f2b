//! Feature maps that are written out.

use std::fmt;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Dataset, Kernel, Polynomial, Sample};
use crate::error::{Error, Result, within_limit};

/// The most monomials that are written out.
const MAX_MONOMIALS: usize = 1_000_000;

type Map<T> = dyn Fn(&T) -> Vec<f64> + Send + Sync;

/// An explicit `Φ`. It is the kernel `Φ(u)ᵀΦ(v)`, and its [`matrix`](Self::matrix) states the same problem with an
/// ordinary vector for `w`.
pub struct FeatureMap<T = Sample>(Arc<Map<T>>);

impl<T> FeatureMap<T> {
    /// The map that `features` computes. Every point must get as many, or the kernel is NaN.
    pub fn new(features: impl Fn(&T) -> Vec<f64> + Send + Sync + 'static) -> Self {
        Self(Arc::new(features))
    }

    pub(super) fn of(&self, x: &T) -> Vec<f64> {
        (self.0)(x)
    }

    /// One row of features for each point.
    ///
    /// # Errors
    /// If the points get different numbers of features.
    pub fn matrix(&self, points: &Dataset<T>) -> Result<DMatrix<f64>> {
        let rows: Vec<Vec<f64>> = points.iter().map(|x| (self.0)(x)).collect();
        let width = rows.first().map_or(0, Vec::len);
        match rows.iter().position(|row| row.len() != width) {
            Some(i) => Err(Error::argument(
                format!("the number of features of point {i}"),
                "that of point 0",
                rows[i].len(),
            )),
            None => Ok(DMatrix::from_fn(rows.len(), width, |i, j| rows[i][j])),
        }
    }
}

impl<T: Send + Sync + 'static> Kernel for FeatureMap<T> {
    type Input = T;

    fn evaluate(&self, u: &T, v: &T) -> f64 {
        let (u, v) = ((self.0)(u), (self.0)(v));
        if u.len() == v.len() { u.iter().zip(&v).map(|(u, v)| u * v).sum() } else { f64::NAN }
    }

    fn block(&self, rows: &Dataset<T>, columns: &Dataset<T>) -> DMatrix<f64> {
        match (self.matrix(rows), self.matrix(columns)) {
            (Ok(left), Ok(right)) if left.ncols() == right.ncols() => left * right.transpose(),
            _ => DMatrix::repeat(rows.len(), columns.len(), f64::NAN),
        }
    }

    fn is_semidefinite(&self) -> bool {
        true
    }
}

impl Polynomial {
    /// The weighted monomials whose inner product is this kernel, on samples with features `1..=dimension`. They
    /// come in lexicographic order, with the constant, if there is an offset, as the first factor.
    ///
    /// # Errors
    /// If the offset is negative, or there are over a million monomials.
    pub fn feature_map(&self, dimension: u32) -> Result<FeatureMap> {
        if self.offset() < 0.0 {
            return Err(Error::argument(
                "the offset of a polynomial feature map",
                "at least 0",
                self.offset(),
            ));
        }
        let (degree, root) = (self.degree(), self.gamma().sqrt());
        let constant = (self.offset() > 0.0).then(|| self.offset().sqrt());
        let factors = f64::from(dimension) + f64::from(constant.is_some());
        let count: f64 = (0..degree).map(f64::from).map(|k| (factors + k) / (k + 1.0)).product();
        within_limit("the number of monomials", count.max(factors).round() as usize, MAX_MONOMIALS)?;
        Ok(FeatureMap::new(move |x: &Sample| {
            monomials(
                &constant
                    .into_iter()
                    .chain((1..=dimension).map(|j| root * x.feature(j)))
                    .collect::<Vec<f64>>(),
                degree,
            )
        }))
    }
}

/// Each product of `degree` factors, times the root of the number of its orderings.
fn monomials(factors: &[f64], degree: u16) -> Vec<f64> {
    // Each with its last factor, and how often that is repeated.
    let mut products = vec![(1.0, 0, 0.0)];
    for length in (1..=degree).map(f64::from) {
        let extend = |(value, last, repeats): (f64, usize, f64)| {
            factors.iter().enumerate().skip(last).map(move |(j, factor)| {
                let repeats = if j == last { repeats + 1.0 } else { 1.0 };
                (value * factor * (length / repeats).sqrt(), j, repeats)
            })
        };
        products = products.into_iter().flat_map(extend).collect();
    }
    products.into_iter().map(|product| product.0).collect()
}

impl<T> Clone for FeatureMap<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for FeatureMap<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FeatureMap")
    }
}

//! Turns the rows of each small cone to the eigenvectors of its `H`, which leaves that block diagonal.
//!
//! Near the boundary the eigenvalues of `H` are as far apart as `1/μ` and `μ`. Multiplied out, it would lose the least of them to
//! rounding at about `μ = 10⁻⁸`. Turned, a cone's rows are as accurate as those of a linear program.

use std::ops::Range;

use crate::cone::{LARGEST_SPECTRAL, Spectrum};
use crate::linalg::Sparse;
use crate::program::Qp;

pub(super) struct RotatedRows {
    /// The matrix by rows. All the rows of a rotated cone have the same pattern.
    pub(super) rows: Sparse,
    /// Its values as they were stated.
    stated: Vec<f64>,
}

impl RotatedRows {
    /// For the cones on these spans of the system; `None` if there are none.
    pub(super) fn new(qp: &Qp, spans: impl Iterator<Item = Range<usize>>) -> Option<Self> {
        let mut spans = spans.peekable();
        spans.peek()?;
        let (n, stated) = (qp.columns(), qp.matrix.transpose());
        let (mut rows, mut pattern) = (Sparse::with_capacity(n, qp.rows(), stated.nonzeros()), Vec::new());
        for span in spans {
            let own = span.start - n..span.end - n;
            (rows.columns()..own.start).for_each(|i| rows.push_column(stated.column(i)));
            pattern.clear();
            pattern.extend(own.clone().flat_map(|i| stated.column(i)).map(|entry| entry.0));
            pattern.sort();
            pattern.dedup();
            for i in own {
                let mut entries = stated.column(i).peekable();
                rows.push_column(
                    pattern.iter().map(|&j| entries.next_if(|entry| entry.0 == j).unwrap_or((j, 0.0))),
                );
            }
        }
        (rows.columns()..qp.rows()).for_each(|i| rows.push_column(stated.column(i)));
        Some(Self { stated: rows.values().to_vec(), rows })
    }

    /// Follows the present scalings, and takes their eigenvalues from the diagonal.
    pub(super) fn update<'a>(
        &mut self,
        cones: impl Iterator<Item = (Range<usize>, Spectrum<'a>)>,
        diagonal: &mut [f64],
    ) {
        for (span, spectrum) in cones {
            let first = self.rows.span(span.start - self.rows.rows());
            let places = first.start..first.start + span.len() * first.len();
            let (stated, turned) = (&self.stated[places.clone()], &mut self.rows.values_mut()[places]);
            for (k, (vector, value)) in spectrum.pairs().enumerate() {
                diagonal[span.start + k] -= value;
                let row = &mut turned[k * first.len()..][..first.len()];
                row.iter_mut().zip(stated).for_each(|(entry, a)| *entry = vector[0] * a);
                for (i, weight) in vector.iter().enumerate().skip(1) {
                    row.iter_mut()
                        .zip(&stated[i * first.len()..])
                        .for_each(|(entry, a)| *entry += weight * a);
                }
            }
        }
    }
}

/// Replaces a cone's entries of a vector by its coordinates along the eigenvectors.
pub(super) fn rotate(spectrum: Spectrum<'_>, x: &mut [f64]) {
    let mut turned = [0.0; LARGEST_SPECTRAL];
    for (turned, (vector, _)) in turned.iter_mut().zip(spectrum.pairs()) {
        *turned = vector.iter().zip(&*x).map(|(a, b)| a * b).sum();
    }
    x.iter_mut().zip(turned).for_each(|(x, turned)| *x = turned);
}

/// Undoes that, and writes the `product` of `H` with the result. Only the coordinates can give it without cancellation.
pub(super) fn rotate_back(spectrum: Spectrum<'_>, x: &mut [f64], product: &mut [f64]) {
    let mut sums = [[0.0; 2]; LARGEST_SPECTRAL];
    for (coordinate, (vector, value)) in x.iter().zip(spectrum.pairs()) {
        for (sum, entry) in sums.iter_mut().zip(vector) {
            *sum = [sum[0] + coordinate * entry, sum[1] + value * coordinate * entry];
        }
    }
    x.iter_mut().zip(product).zip(sums).for_each(|((x, product), sum)| [*x, *product] = sum);
}

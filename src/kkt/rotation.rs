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
    /// The cones' places in the system, and for each in turn its eigenvalues and eigenvectors. Solves read this copy far faster.
    spans: Vec<Range<usize>>,
    spectra: Vec<f64>,
}

impl RotatedRows {
    /// For the cones on these spans of the system; `None` if there are none.
    pub(super) fn new(qp: &Qp, spans: impl Iterator<Item = Range<usize>>) -> Option<Self> {
        let spans = Vec::from_iter(spans);
        spans.first()?;
        let (n, stated) = (qp.columns(), qp.matrix.transpose());
        let (mut rows, mut pattern) = (Sparse::with_capacity(n, qp.rows(), stated.nonzeros()), Vec::new());
        for span in &spans {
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
        let spectra = Vec::with_capacity(spans.iter().map(|span| span.len() * (span.len() + 1)).sum());
        Some(Self { stated: rows.values().to_vec(), rows, spans, spectra })
    }

    /// Follows the present scalings, and takes their eigenvalues from the diagonal.
    pub(super) fn update<'a>(
        &mut self,
        cones: impl Iterator<Item = (Range<usize>, Spectrum<'a>)>,
        diagonal: &mut [f64],
    ) {
        self.spectra.clear();
        cones.for_each(|(_, Spectrum { vectors, values })| self.spectra.extend(values.iter().chain(vectors)));
        let Self { rows, stated, spans, spectra } = self;
        each_cone(
            spans,
            spectra,
            #[inline(always)]
            |span, spectrum| {
                let first = rows.span(span.start - rows.rows());
                let places = first.start..first.start + span.len() * first.len();
                let (stated, turned) = (&stated[places.clone()], &mut rows.values_mut()[places]);
                diagonal[span.clone()]
                    .iter_mut()
                    .zip(spectrum.values)
                    .for_each(|(entry, value)| *entry -= value);
                for j in 0..first.len() {
                    let mut column = [0.0; LARGEST_SPECTRAL];
                    (0..span.len()).for_each(|i| column[i] = stated[i * first.len() + j]);
                    rotate(spectrum, &mut column[..span.len()]);
                    (0..span.len()).for_each(|i| turned[i * first.len() + j] = column[i]);
                }
            },
        );
    }

    /// Replaces each cone's entries of a vector by their coordinates along its eigenvectors.
    pub(super) fn rotate(&self, x: &mut [f64]) {
        each_cone(
            &self.spans,
            &self.spectra,
            #[inline(always)]
            |span, spectrum| rotate(spectrum, &mut x[span]),
        );
    }

    /// Undoes that, and writes the `products` of `H` with the result. Only the coordinates can give them without cancellation.
    pub(super) fn rotate_back(&self, x: &mut [f64], products: &mut [f64]) {
        each_cone(
            &self.spans,
            &self.spectra,
            #[inline(always)]
            |span, spectrum| {
                let (x, n, mut sums) = (&mut x[span.clone()], span.len(), [[0.0; 2]; LARGEST_SPECTRAL]);
                for (k, (coordinate, value)) in x.iter().zip(spectrum.values).enumerate() {
                    for (sum, entry) in sums.iter_mut().zip(&spectrum.vectors[k * n..][..n]) {
                        *sum = [sum[0] + coordinate * entry, sum[1] + value * coordinate * entry];
                    }
                }
                x.iter_mut()
                    .zip(&mut products[span])
                    .zip(sums)
                    .for_each(|((x, product), sum)| [*x, *product] = sum);
            },
        );
    }
}

/// `act` is compiled apart for the usual dimensions.
#[inline(always)]
fn each_cone(spans: &[Range<usize>], mut spectra: &[f64], mut act: impl FnMut(Range<usize>, Spectrum<'_>)) {
    for span in spans {
        let own = spectra.split_off(..span.len() * (span.len() + 1)).expect("each has been updated");
        let spectrum = |n: usize| Spectrum { values: &own[..n], vectors: &own[n..][..n * n] };
        match span.len() {
            3 => act(span.start..span.start + 3, spectrum(3)),
            4 => act(span.start..span.start + 4, spectrum(4)),
            n => act(span.clone(), spectrum(n)),
        }
    }
}

#[inline(always)]
fn rotate(spectrum: Spectrum<'_>, x: &mut [f64]) {
    let (n, mut turned) = (x.len(), [0.0; LARGEST_SPECTRAL]);
    (0..n).for_each(|k| turned[k] = spectrum.vectors[k * n..][..n].iter().zip(&*x).map(|(a, b)| a * b).sum());
    x.copy_from_slice(&turned[..n]);
}

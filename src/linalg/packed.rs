//! Symmetric matrices as vectors: the lower triangle, row by row, with the entries off the diagonal
//! multiplied by √2, so that the inner products agree.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use faer::{Mat, MatMut, MatRef, Par};

use super::padded::{LINE, Padded, add_line};
use super::vector::vectorised;
use super::{Sparse, Triplet};

/// A matrix product does about this many multiplications in the time that a sparse one does one.
const DENSE_ADVANTAGE: usize = 5;

/// The row, the column and the weight of each packed entry.
pub(crate) fn packing(order: usize) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    (0..order).flat_map(|i| (0..=i).map(move |j| (i, j, if i == j { 1.0 } else { SQRT_2 })))
}

/// The order of a matrix with this many packed entries.
pub(crate) fn packed_order(len: usize) -> usize {
    (2 * len).isqrt()
}

/// The place and the weight of the entry `(i, j)`.
pub(crate) fn packed_place(i: usize, j: usize) -> (usize, f64) {
    (i.max(j) * (i.max(j) + 1) / 2 + i.min(j), if i == j { 1.0 } else { SQRT_2 })
}

/// The row and the column of a packed entry.
pub(crate) fn unpacked_place(index: usize) -> (usize, usize) {
    let row = (((8 * index + 1) as f64).sqrt() as usize - 1) / 2;
    (row, index - row * (row + 1) / 2)
}

/// Each row's entries before the diagonal, and the one on it.
fn rows(packed: &[f64]) -> impl Iterator<Item = (&[f64], f64)> {
    (0..packed_order(packed.len())).map(|i| (&packed[i * (i + 1) / 2..][..i], packed[i * (i + 3) / 2]))
}

/// Gershgorin's discs: each row's diagonal entry, and the sum of the sizes of its others.
pub(crate) fn diagonal_and_radii(packed: &[f64]) -> Vec<(f64, f64)> {
    let mut discs = Vec::<(f64, f64)>::with_capacity(packed_order(packed.len()));
    for (before, own) in rows(packed) {
        let mut radius = 0.0;
        for (disc, entry) in discs.iter_mut().zip(before) {
            let size = FRAC_1_SQRT_2 * entry.abs();
            (disc.1, radius) = (disc.1 + size, radius + size);
        }
        discs.push((own, radius));
    }
    discs
}

pub(crate) fn count_nonzeros(packed: &[f64]) -> usize {
    vectorised(
        #[inline(always)]
        || packed.iter().filter(|&&entry| entry != 0.0).count(),
    )
}

/// The non-zeros of the lower triangle, without their weights, unless there are more than `most`.
pub(crate) fn nonzeros(packed: &[f64], most: usize) -> Option<Vec<Triplet>> {
    let (mut entries, mut i, mut row_start) = (Vec::new(), 0, 0);
    let (lines, rest) = packed.as_chunks::<LINE>();
    // Without their signs, the bits of zeros are zero.
    let in_use =
        lines.iter().zip(0..).filter(|(line, _)| line.iter().fold(0, |bits, x| bits | x.to_bits()) << 1 != 0);
    for (line, start) in in_use.map(|(line, k)| (&line[..], k * LINE)).chain([(rest, lines.len() * LINE)]) {
        for (index, &value) in (start..).zip(line).filter(|entry| *entry.1 != 0.0) {
            while index > row_start + i {
                (row_start, i) = (row_start + i + 1, i + 1);
            }
            let j = index - row_start;
            entries.push((i as u32, j as u32, if i == j { value } else { FRAC_1_SQRT_2 * value }));
        }
        (entries.len() <= most).then_some(())?;
    }
    Some(entries)
}

/// The lower triangle, with zeros above it.
pub(crate) fn unpack(packed: &[f64]) -> Mat<f64> {
    let order = packed_order(packed.len());
    let mut matrix = Mat::zeros(order, order);
    write_lower(matrix.as_mut(), packed);
    matrix
}

/// The same with the rows and the columns in reverse order, which is faster: each packed row becomes a column.
pub(crate) fn unpack_reversed(packed: &[f64]) -> Mat<f64> {
    let order = packed_order(packed.len());
    let mut matrix = Mat::zeros(order, order);
    for ((before, own), j) in rows(packed).zip((0..order).rev()) {
        let column = &mut matrix.col_as_slice_mut(j)[j..];
        column[0] = own;
        column[1..]
            .iter_mut()
            .zip(before.iter().rev())
            .for_each(|(entry, value)| *entry = FRAC_1_SQRT_2 * value);
    }
    matrix
}

/// Writes the lower triangle of a matrix that is stored by columns.
pub(crate) fn write_lower(matrix: MatMut<'_, f64>, packed: &[f64]) {
    let mut matrix = matrix.try_as_col_major_mut().expect("the columns are contiguous");
    for j in 0..matrix.ncols() {
        let (column, mut index) = (matrix.as_mut().col_mut(j).as_slice_mut(), packed_place(j, j).0);
        column[j] = packed[index];
        for (i, entry) in column.iter_mut().enumerate().skip(j + 1) {
            index += i;
            *entry = FRAC_1_SQRT_2 * packed[index];
        }
    }
}

/// Writes the whole matrix.
pub(crate) fn write_whole(matrix: &mut Padded, packed: &[f64]) {
    for (j, (before, own)) in rows(packed).enumerate() {
        let column = matrix.column_mut(j);
        column.iter_mut().zip(before).for_each(|(entry, value)| *entry = FRAC_1_SQRT_2 * value);
        column[j] = own;
    }
    matrix.symmetrise(|above, _| above);
}

/// Adds `factor` times the symmetric matrix that has this lower triangle.
pub(crate) fn add_packed(packed: &mut [f64], factor: f64, lower: MatRef<'_, f64>) {
    for i in 0..lower.nrows() {
        let (row, values) = (&mut packed[i * (i + 1) / 2..][..=i], lower.row(i));
        let add = |(entry, value): (&mut f64, &f64)| *entry += factor * SQRT_2 * value;
        match values.try_as_row_major() {
            Some(values) => row[..i].iter_mut().zip(values.as_slice()).for_each(add),
            None => row[..i].iter_mut().zip(values.iter()).for_each(add),
        }
        row[i] += factor * lower[(i, i)];
    }
}

/// A packed matrix `X` that is ready to multiply, at a cost that follows its non-zeros.
pub(crate) enum Multiplier<'a> {
    Sparse(Vec<Triplet>),
    Dense(&'a [f64]),
}

impl<'a> Multiplier<'a> {
    pub(crate) fn new(packed: &'a [f64]) -> Self {
        nonzeros(packed, packed.len() / DENSE_ADVANTAGE).map_or(Self::Dense(packed), Self::Sparse)
    }

    pub(crate) fn is_zero(&self) -> bool {
        matches!(self, Self::Sparse(entries) if entries.is_empty())
    }

    /// The whole matrix, which has this order, if it is sparse.
    pub(crate) fn to_sparse(&self, order: usize) -> Option<Sparse> {
        let (Self::Sparse(triangle), mut entries) = (self, Vec::new()) else { return None };
        each_entry(triangle, |i, j, value| entries.push((i as u32, j as u32, value)));
        Some(Sparse::from_triplets(order, order, &entries))
    }

    /// `y ← Xv`.
    pub(crate) fn write_product(&self, y: &mut [f64], v: &[f64]) {
        y.fill(0.0);
        match self {
            Self::Sparse(entries) => each_entry(entries, |i, j, value| y[i] += value * v[j]),
            Self::Dense(packed) => vectorised(
                #[inline(always)]
                || {
                    for (i, (before, own)) in rows(packed).enumerate() {
                        let along = dot_and_add(before, &v[..i], &mut y[..i], FRAC_1_SQRT_2 * v[i]);
                        y[i] = own * v[i] + FRAC_1_SQRT_2 * along;
                    }
                },
            ),
        }
    }

    /// `product ← WX`. The `spare` matrix is overwritten.
    pub(crate) fn write_premultiplied(&self, product: &mut Padded, w: &Padded, spare: &mut Padded, par: Par) {
        match self {
            Self::Sparse(entries) => {
                product.clear();
                vectorised(
                    #[inline(always)]
                    || {
                        each_entry(
                            entries,
                            #[inline(always)]
                            |i, j, value| {
                                let lines = product
                                    .column_mut(i)
                                    .as_chunks_mut()
                                    .0
                                    .iter_mut()
                                    .zip(w.column(j).as_chunks().0);
                                lines.for_each(|(sum, line)| *sum = add_line(*sum, value, line));
                            },
                        )
                    },
                );
            }
            Self::Dense(packed) => {
                write_whole(spare, packed);
                product.set_product(w, spare.as_ref(), par);
            }
        }
    }
}

/// Visits the entries of a triangle and their mirror images.
#[inline(always)]
fn each_entry(triangle: &[Triplet], mut visit: impl FnMut(usize, usize, f64)) {
    for &(i, j, value) in triangle {
        visit(i as usize, j as usize, value);
        if i != j {
            visit(j as usize, i as usize, value);
        }
    }
}

/// `row·v`, and `y += factor·row`, in one pass over the row.
#[inline(always)]
fn dot_and_add(row: &[f64], v: &[f64], y: &mut [f64], factor: f64) -> f64 {
    let ((row, row_rest), (v, v_rest), (y, y_rest)) =
        (row.as_chunks::<LINE>(), v.as_chunks::<LINE>(), y.as_chunks_mut::<LINE>());
    let (mut sums, mut rest) = ([0.0; LINE], 0.0);
    for ((row, v), y) in row.iter().zip(v).zip(y) {
        *y = add_line(*y, factor, row);
        for k in 0..LINE {
            sums[k] += row[k] * v[k];
        }
    }
    for ((row, v), y) in row_rest.iter().zip(v_rest).zip(y_rest) {
        *y += factor * row;
        rest += row * v;
    }
    sums.iter().sum::<f64>() + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_go_both_ways() {
        assert!(
            packing(40)
                .enumerate()
                .all(|(k, (i, j, _))| unpacked_place(k) == (i, j) && packed_place(j, i).0 == k)
        );
        assert_eq!(unpacked_place(packed_place(13_999, 13_999).0), (13_999, 13_999));
    }

    #[test]
    fn sparse_and_dense_products_agree_with_the_unpacked_matrix() {
        let w = Mat::from_fn(19, 19, |i, j| ((i * j + i) as f64).cos());
        for spacing in [1, 11] {
            let entry =
                |i: usize, j: usize| f64::from((i + j).is_multiple_of(spacing)) * ((i * j + 1) as f64).sin();
            let packed: Vec<f64> = packing(19).map(|(i, j, weight)| weight * entry(i, j)).collect();
            let (whole, multiplier, mut y) =
                (Mat::from_fn(19, 19, entry), Multiplier::new(&packed), [1.0; 19]);
            assert_eq!(matches!(multiplier, Multiplier::Sparse(_)), spacing > 1);
            assert!((crate::linalg::dense::mirrored(unpack(&packed)) - &whole).norm_max() < 1e-15);
            let mut product = Padded::of(&w);
            multiplier.write_premultiplied(&mut product, &Padded::of(&w), &mut Padded::of(&w), Par::Seq);
            assert!((product.as_ref() - &w * &whole).norm_max() < 1e-14);
            multiplier.write_product(&mut y, w.col_as_slice(2));
            assert!((faer::ColRef::from_slice(&y) - &whole * w.col(2)).norm_max() < 1e-14);
        }
    }
}

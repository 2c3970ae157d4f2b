//! Definiteness and rank, for every matrix within some intervals.

use super::*;
use crate::enclosure::definite::{
    is_dense_semidefinite, is_semidefinite, least_singular_value, leaves_dominant,
};

#[test]
fn a_matrix_that_misses_by_one_digit_is_not_semidefinite() {
    for (corner, is_so) in [(9.0, true), (9.0_f64.next_down(), false)] {
        let rows = [[1.0, 3.0], [3.0, corner]];
        assert_eq!(is_semidefinite(&matrix(&rows), &|_| Some(rank(&[0], &[1], &[0]))), is_so);
        assert!(!is_semidefinite(&matrix(&rows), &|_| Some(rank(&[0], &[], &[]))));
        assert!(!is_dense_semidefinite(2, |i, j| rows[i][j].into()));
    }
    assert!(is_dense_semidefinite(3, |i, j| [[1.0, 0.0, 0.0], [0.0; 3], [3.0, 0.0, 9.000001]][i][j].into()));
}

fn intervals(middle: &DMatrix<f64>, radius: f64) -> Affine {
    let (rows, columns) = middle.shape();
    let entry = |k: usize| (k % rows, k / rows, Interval::within(radius) + middle[k]);
    Affine::new(columns, (0..middle.len()).map(entry), vec![Interval::ZERO; rows])
}

/// `Lᵀ` for the positive definite `matrix − shift·I`.
fn root(matrix: &DMatrix<f64>, shift: f64) -> Sparse {
    let n = matrix.nrows();
    let upper = (matrix - DMatrix::identity(n, n) * shift).cholesky().unwrap().l().transpose();
    Sparse::from_dense(faer::MatRef::from_column_major_slice(upper.as_slice(), n, n))
}

#[test]
fn no_root_proves_more_than_the_least_singular_value() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let mut draw = || DMatrix::from_fn(3, 4, |_, _| 4.0 * random.f64() - 2.0);
        let (rows, other) = (draw(), draw());
        let (gram, least) = (&rows * rows.transpose(), rows.singular_values().min());
        let honest = root(&gram, 0.81 * least * least);
        let proved = least_singular_value(&intervals(&rows, 0.0), &honest).unwrap();
        assert!((proved - 0.9 * least).abs() < 1e-6, "{proved} {least}");
        // Within these intervals is a matrix of a lower rank.
        assert_eq!(least_singular_value(&intervals(&rows, least), &honest), None);
        for size in [1e-3, 0.1, 1.0] {
            let near = &rows + size * &other;
            let false_root = root(&(&near * near.transpose()), 0.9 * near.singular_values().min().powi(2));
            assert!(
                least_singular_value(&intervals(&rows, 0.0), &false_root)
                    .is_none_or(|proved| proved <= least)
            );
        }
    }
}

#[test]
fn dependent_rows_are_not_proved_independent_by_rounding() {
    assert_eq!(least_singular_value(&matrix(&[[0.0]]), &Sparse::zeros(0, 1)), None);
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        // The products of these whole numbers round, and the third row is exactly the sum of the others.
        let mut rows = DMatrix::from_fn(3, 5, |_, _| f64::from(random.i32(..)));
        rows.set_row(2, &(rows.row(0) + rows.row(1)));
        let gram = &rows * rows.transpose();
        let shifts = (0..8).map(|k| f64::from(k) * 512.0);
        for shift in shifts.filter(|&shift| (&gram - DMatrix::identity(3, 3) * shift).cholesky().is_some()) {
            assert_eq!(least_singular_value(&intervals(&rows, 0.0), &root(&gram, shift)), None);
        }
    }
}

#[test]
fn every_matrix_within_the_intervals_must_be_semidefinite() {
    // The least eigenvalue is 0.1, and falls by twice the radius at the worst.
    let middle = DMatrix::from_row_slice(3, 3, &[1.0, 0.9, 0.9, 0.9, 1.0, 0.9, 0.9, 0.9, 1.0]);
    let witness = RankWitness { root: root(&middle, 0.09), ..rank(&[0, 1, 2], &[], &[]) };
    for (radius, is_so) in [(0.001, true), (0.051, false), (0.3, false)] {
        assert_eq!(is_semidefinite(&intervals(&middle, radius), &|_| Some(witness.clone())), is_so);
        for unit in [1e-6, 1.0, 1e6] {
            assert_eq!(
                is_dense_semidefinite(3, |i, j| (Interval::within(radius) + middle[(i, j)]) * unit),
                is_so
            );
        }
    }
    for rows in [
        [[0.0, 1.0], [1.0, 5.0]],
        [[-1.0, 0.0], [0.0, 1.0]],
        [[1.0, -2.0], [-2.0, 1.0]],
        [[5.0, 2.0], [2.0, 0.5]],
        [[1e-300, 2e-300], [2e-300, 1e-300]],
    ] {
        assert!(!is_dense_semidefinite(2, |i, j| rows[i][j].into()));
        for claim in [
            rank(&[0, 1], &[], &[]),
            rank(&[1], &[0], &[1]),
            rank(&[1], &[0], &[0]),
            rank(&[], &[0, 1], &[0, 1]),
        ] {
            assert!(!is_semidefinite(&matrix(&rows), &|_| Some(claim.clone())));
        }
    }
}

#[test]
fn a_false_cholesky_factor_proves_nothing() {
    let dense = |rows: [[f64; 2]; 2]| faer::Mat::from_fn(2, 2, |i, j| rows[i][j]);
    let proves = |middle, radius: f64, root| leaves_dominant(&dense(middle), vec![radius; 2], &dense(root));
    let (root, singular) = ([[1.0, 0.0], [2.0, 0.0]], [[1.0, 2.0], [2.0, 4.0]]);
    assert!(proves([[1.5, 2.0], [2.0, 4.5]], 0.25, root));
    assert!(!proves([[1.5, 2.0], [2.0, 4.5]], 0.75, root));
    assert!(!proves([[1.5, -2.0], [-2.0, 2.5]], 0.0, root));
    assert!(!proves([[1.5, 3.0], [3.0, 4.5]], 0.0, root));
    assert!(!proves(singular, 0.0, [[3.0, 0.0], [0.0, 3.0]]));
    assert!(!proves([[1e-300, 2e-300], [2e-300, 1e-300]], 0.0, [[0.0; 2]; 2]));
    // What is left must be more than the product's rounding could hide.
    assert!(!proves([[1.0 + 16.0 * f64::EPSILON, 2.0], [2.0, 4.0 + 16.0 * f64::EPSILON]], 0.0, root));
    let witness = RankWitness {
        root: Sparse::from_triplets(1, 2, &[(0, 0, 1.0), (0, 1, 2.0)]),
        ..rank(&[0, 1], &[], &[])
    };
    for (excess, is_proved) in [(f64::EPSILON, false), (1e-12, true)] {
        let rows = [[1.0 + 16.0 * excess, 2.0], [2.0, 4.0 + 36.0 * excess]];
        assert_eq!(is_semidefinite(&matrix(&rows), &|_| Some(witness.clone())), is_proved);
    }
}

use proptest::prelude::*;

use super::*;
use crate::linalg::Alarm;

/// `[A −I]`, with small whole entries so that some columns depend on others exactly.
fn matrix(random: &mut fastrand::Rng, m: usize, n: usize, density: f64) -> Sparse {
    let mut matrix = Sparse::with_capacity(m, n + m, 0);
    for _ in 0..n {
        let entries =
            (0..m).map(|i| (i, if random.f64() < density { f64::from(random.i8(-3..=3)) } else { 0.0 }));
        matrix.push_column(entries.filter(|entry| entry.1 != 0.0));
    }
    (0..m).for_each(|i| matrix.push_column([(i, -1.0)]));
    matrix
}

/// The largest entry of `Bx − a` for a column `a`, and of `Bᵀρ − e` for a basic column's `e`.
fn misses(lu: &mut Lu, matrix: &Sparse, column: usize, basic: usize) -> f64 {
    let (mut found, mut residual, mut row) = (Vec::new(), vec![0.0; matrix.rows()], vec![0.0; matrix.rows()]);
    lu.column(matrix, column, &mut found);
    for &(k, x) in found.iter().chain(&[(column as u32, -1.0)]) {
        matrix.column(k as usize).for_each(|(i, value)| residual[i] += value * x);
    }
    lu.row(basic, &mut found);
    found.iter().for_each(|&(i, value)| row[i as usize] = value);
    let basics = (0..matrix.columns()).filter(|&k| lu.is_basic(k));
    residual.extend(basics.map(|k| matrix.column_dot(k, &row) - f64::from(k == basic)));
    crate::linalg::vector::norm_inf(&residual)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn it_finds_the_rank_and_solves_through_any_exchanges(seed: u64, m in 1..80_usize, n in 1..90_usize, density in 0.02..0.4) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (matrix, mut lu, mut column) = (matrix(random, m, n, density), Lu::default(), Vec::new());
        lu.factor(&matrix, &Vec::from_iter(0..n as u32), 1e-9, &Limits::of(&Alarm::default())).unwrap();
        let rank = nalgebra::DMatrix::from_fn(m, n, |i, j| matrix.get(i, j)).rank(1e-9);
        prop_assert_eq!((0..n).filter(|&j| lu.is_basic(j)).count(), rank);

        for _ in 0..25 {
            let (basic, others): (Vec<usize>, Vec<usize>) = (0..n + m).partition(|&k| lu.is_basic(k));
            let entering = others[random.usize(..n)];
            prop_assert!(misses(&mut lu, &matrix, entering, basic[random.usize(..m)]) < 1e-7);
            lu.column(&matrix, entering, &mut column);
            if let Some(&(leaving, pivot)) = column.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
                prop_assert!(lu.exchange(&matrix, leaving as usize, entering, pivot));
            }
        }
    }
}

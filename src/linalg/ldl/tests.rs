use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::linalg::lanes::instruction_sets;

/// Factors a diagonally dominant matrix with these couplings, whose diagonal alternates in sign, and solves with it.
fn solved(n: u32, couplings: impl Iterator<Item = (u32, u32)>, threads: Threads) -> SparseLdl {
    let entry = |(i, j): (u32, u32)| (i.min(j), i.max(j), f64::from(i * j + 1).sin());
    let upper = Vec::from_iter(couplings.chain((0..n).map(|j| (j, j))).map(entry));
    let upper = Sparse::from_triplets(n as usize, n as usize, &upper);
    let diagonal = Vec::from_iter((0..n).map(|j| f64::from(n) * if j % 2 == 0 { 2.0 } else { -2.0 }));
    let truth = Vec::from_iter((0..n).map(|j| f64::from(j).cos()));
    let mut rhs = Vec::from_iter(diagonal.iter().zip(&truth).map(|(d, t)| d * t));
    for (i, j, value) in upper.entries().filter(|entry| entry.0 != entry.1) {
        rhs[i] += value * truth[j];
        rhs[j] += value * truth[i];
    }
    let mut ldl = SparseLdl::analyse(upper, threads).unwrap();
    for arch in instruction_sets() {
        let mut x = rhs.clone();
        ldl.factor.arch = arch;
        ldl.factor(&diagonal, Pivoting::Exact).unwrap();
        ldl.solve(&mut x);
        assert!(x.iter().zip(&truth).all(|(x, t)| (x - t).abs() < 1e-13), "{arch:?}");
        assert!(ldl.pivots().all(|(j, pivot)| (pivot > 0.0) == (j % 2 == 0)));
    }
    ldl
}

fn band(n: u32, width: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..n).flat_map(move |j| (j.saturating_sub(width)..j).map(move |i| (i, j)))
}

#[test]
fn a_narrow_band_is_thin_and_a_wide_one_has_supernodes() {
    assert!(solved(300, band(300, 2), Threads::All).factor.layout.supernodes.is_empty());
    assert!(solved(300, band(300, 120), Threads::All).factor.layout.supernodes.len() > 1);
}

#[test]
fn many_long_siblings_share_supernodes() {
    let fan = (0..400).flat_map(|i| (400..460).filter(move |j| (i + j) % 7 != 0).map(move |j| (i, j)));
    assert!(solved(460, fan, Threads::All).factor.layout.supernodes.len() < 40);
}

#[test]
fn threads_leave_the_factor_as_it_is() {
    // Many light branches under a trunk of several supernodes.
    let branches = band(3000, 29).filter(|(i, j)| i / 30 == j / 30);
    let joints = (0..3000).flat_map(|i| (0..40).map(move |k| (i, 3000 + (i / 30 * 7 + k) % 400)));
    let pattern =
        Vec::from_iter(branches.chain(joints).chain(band(400, 400).map(|(i, j)| (3000 + i, 3000 + j))));
    let [one, all] =
        [Threads::AtMost(1), Threads::All].map(|threads| solved(3400, pattern.iter().copied(), threads));
    assert!(one.factor.layout.supernodes.len() > 50);
    assert_eq!(one.pivots.inverses, all.pivots.inverses);
}

#[test]
fn the_root_multiplies_back_to_the_matrix() {
    let upper = Vec::from_iter(band(90, 30).chain(band(120, 2)).map(|(i, j)| (i, j, 0.25)));
    let upper = Sparse::from_triplets(120, 120, &[upper, (0..120).map(|j| (j, j, 50.0)).collect()].concat());
    let mut ldl = SparseLdl::analyse(upper.clone(), Threads::All).unwrap();
    ldl.factor(&[50.0; 120], Pivoting::Exact).unwrap();
    let product = ldl.root().transpose().times(&ldl.root());
    assert!((0..120).all(|j| (0..=j).all(|i| (product.get(i, j) - upper.get(i, j)).abs() < 1e-12)));
}

#[test]
fn a_bad_pivot_is_repaired_or_reported() {
    let ones = Sparse::from_triplets(2, 2, &[(0, 0, 1.0), (0, 1, 1.0), (1, 1, 1.0)]);
    let mut ldl = SparseLdl::analyse(ones, Threads::All).unwrap();
    assert_eq!(ldl.factor(&[1.0, 1.0], Pivoting::Exact), Err(ZeroPivot));
    assert_eq!(ldl.factor(&[f64::INFINITY, 1.0], Pivoting::Replaced(0.5)), Err(ZeroPivot));
    ldl.factor(&[1.0, 1.0], Pivoting::Replaced(0.5)).unwrap();
    assert_eq!(Vec::from_iter(ldl.pivots().map(|pivot| pivot.1)), [1.0, 0.5]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_pattern_is_solved(n in 1_u32..250, pairs in prop::collection::vec((0_u32..250, 0_u32..250), 0..900)) {
        solved(n, pairs.into_iter().map(|(i, j)| (i % n, j % n)), Threads::All);
    }
}

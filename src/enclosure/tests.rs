//! False witnesses, which no search would offer.

use super::affine::Affine;
use super::cones::holds;
use super::definite::{is_dense_semidefinite, is_semidefinite};
use super::{RankWitness, System, Witness};
use crate::cone::{Cone, Space};
use crate::interval::Interval;
use crate::linalg::Sparse;

const INFINITY: f64 = f64::INFINITY;

fn matrix<const N: usize>(rows: &[[f64; N]]) -> Affine {
    let entries = rows.iter().enumerate().flat_map(|(i, row)| (0..N).map(move |j| (i, j, row[j].into())));
    Affine::new(N, entries, vec![Interval::ZERO; rows.len()])
}

/// With no root, which serves where the scaled rows are nearly orthogonal.
fn rank(independent: &[usize], dependent: &[usize], basis: &[usize]) -> RankWitness {
    RankWitness {
        independent: independent.iter().map(|&i| (i, 1.0)).collect(),
        root: Sparse::zeros(0, independent.len()),
        dependent: dependent.to_vec(),
        basis: basis.to_vec(),
    }
}

/// Whether the witness proves that these rows equal `values` at some point with no negative entry.
fn accepts(rows: &[[f64; 2]], values: &[f64], point: [f64; 2], rank: RankWitness) -> bool {
    let limits = [[0.0, INFINITY]; 2].into_iter().chain(values.iter().map(|&value| [value; 2])).collect();
    let witness =
        Witness { point: point.map(|x| [x, 0.0]).into(), values: values.to_vec(), units: vec![1.0; 2], rank };
    System { rows: matrix(rows), limits, cones: Vec::new() }.enclose(&witness).is_some()
}

#[test]
fn a_residual_must_fit_in_the_slack_that_is_left() {
    let accepts = |value: f64, point: [f64; 2]| accepts(&[[1.0, 1.0]], &[value], point, rank(&[0], &[], &[]));
    assert!(accepts(0.3, [0.1, 0.2]));
    assert!(!accepts(-1e-300, [0.0, 0.0]));
    assert!(!accepts(1.0, [1.0, -1e-300]));
    assert!(!accepts(1.0, [f64::NAN, 0.5]));
}

#[test]
fn a_dependent_row_must_follow_exactly() {
    let (rows, point) = ([[1.0, 1.0], [3.0, 3.0]], [0.25, 0.3]);
    assert!(accepts(&rows, &[0.5, 1.5], point, rank(&[0], &[1], &[0])));
    assert!(!accepts(&rows, &[0.5, 1.5_f64.next_up()], point, rank(&[0], &[1], &[0])));
    assert!(!accepts(&[[1.0, 1.0], [3.0, 3.0_f64.next_up()]], &[0.5, 1.5], point, rank(&[0], &[1], &[0])));
    // Nor may it be left out, called independent, or follow from itself.
    for claim in [rank(&[0], &[], &[]), rank(&[0, 1], &[], &[]), rank(&[0], &[1], &[1])] {
        assert!(!accepts(&rows, &[0.5, 1.5_f64.next_up()], point, claim));
    }
}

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

#[test]
fn a_point_just_outside_a_cone_is_rejected() {
    let e = std::f64::consts::E;
    // On the boundary to the last digit or so, with the entry that takes it inside by rising.
    let boundaries = [
        (Cone::SecondOrder(3), Space::Primal, [5.0, 3.0, -4.0], 0),
        (Cone::Semidefinite(2), Space::Dual, [1.0, std::f64::consts::SQRT_2, 1.0], 2),
        (Cone::Exponential, Space::Primal, [2.0, 2.0, 2.0 * e], 2),
        (Cone::Exponential, Space::Dual, [-1.0, -2.0, e], 2),
        (Cone::Power(0.25), Space::Primal, [16.0, 1.0, -2.0], 1),
        (Cone::Power(0.25), Space::Dual, [4.0, 0.75, 2.0], 1),
    ];
    for (cone, space, mut point, entry) in boundaries {
        point[entry] = point[entry].next_down();
        assert!(!holds(cone, space, &point.map(Interval::from)), "{cone}");
        point[entry] += 1e-10;
        assert!(holds(cone, space, &point.map(Interval::from)), "{cone}");
    }
}

#[test]
fn a_solution_of_one_system_does_not_serve_for_another() {
    let system = |value: f64| System {
        rows: matrix(&[[1.0]]),
        limits: vec![[0.0, INFINITY], [value; 2]],
        cones: Vec::new(),
    };
    let witness =
        Witness { point: vec![[1.0, 0.0]], values: vec![1.0], units: vec![1.0], rank: rank(&[0], &[], &[]) };
    let solvable: &'static System = Box::leak(Box::new(system(1.0)));
    assert!(solvable.solved_by(&|own| own.enclose(&witness)).is_some());
    assert!(system(-1.0).solved_by(&|_| solvable.enclose(&witness)).is_none());
}

//! That a system has a solution near a witness.

use super::*;
use crate::enclosure::exact::Elimination;

/// Whether the witness proves that these rows equal `values` at some point with no negative entry.
fn accepts(rows: &[[f64; 2]], values: &[f64], point: [f64; 2], rank: RankWitness) -> bool {
    let bounds = [[0.0, INFINITY]; 2].into_iter().chain(values.iter().map(|&value| [value; 2])).collect();
    let witness =
        Witness { point: point.map(|x| [x, 0.0]).into(), values: values.to_vec(), units: vec![1.0; 2], rank };
    System { rows: matrix(rows), bounds, cones: Vec::new() }.enclose(&witness).is_some()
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
fn a_small_row_needs_a_long_step() {
    assert!(!accepts(&[[1e-3, 1e-3]], &[-1e-5], [1e-3, 1e-3], rank(&[0], &[], &[])));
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
fn a_solution_of_one_system_does_not_serve_for_another() {
    let system = |value: f64| System {
        rows: matrix(&[[1.0]]),
        bounds: vec![[0.0, INFINITY], [value; 2]],
        cones: Vec::new(),
    };
    let witness =
        Witness { point: vec![[1.0, 0.0]], values: vec![1.0], units: vec![1.0], rank: rank(&[0], &[], &[]) };
    let solvable: &'static System = Box::leak(Box::new(system(1.0)));
    assert!(solvable.solved_by(&|own| own.enclose(&witness)).is_some());
    assert!(system(-1.0).solved_by(&|_| solvable.enclose(&witness)).is_none());
}

#[test]
fn elimination_finds_the_exact_value_of_a_combination_with_a_held_column() {
    // The last row is 2·first − 3·second + third, plus 5 times the last column, which is held at 1.25.
    let rows =
        matrix(&[[1.0, 2.0, 0.0, 1.0], [0.0, 1.0, 3.0, 2.0], [4.0, 0.0, 1.0, 0.0], [6.0, 1.0, -8.0, 1.0]]);
    let held = |j: usize| (j == 3).then_some([1.0, 0.25]);
    let elimination = Elimination { rows: &rows, held: &held, value: &|i| [7.0, 2.0, 3.0][i] };
    let value = &elimination.values(&[0, 1, 2], &[3]).unwrap()[0];
    assert_eq!(value.within([-INFINITY, INFINITY]), Some(17.25.into()));
    assert_eq!([value.within([17.5, INFINITY]), value.within([-INFINITY, 17.0])], [None; 2]);
    assert!(elimination.values(&[0, 1], &[3]).is_none());

    let thirds = Elimination { rows: &matrix(&[[3.0], [1.0]]), held: &|_| None, value: &|_| 1.0 };
    let third = thirds.values(&[0], &[1]).unwrap()[0].within([0.0, 1.0]).unwrap();
    assert!(third.low() <= 1.0 / 3.0 && 1.0 / 3.0 < third.high());
}

use super::*;
use crate::linalg::{Symmetric, Triplet};
use crate::presolve::Reduction;
use crate::program::{Candidate, Kind};

const INF: f64 = f64::INFINITY;

/// Each column is a cost with its bounds, and each row its entries with its limits.
fn program(columns: &[(f64, [f64; 2])], rows: &[(&[f64], [f64; 2])]) -> Qp {
    let entries =
        rows.iter().zip(0..).flat_map(|(row, i)| row.0.iter().zip(0..).map(move |(&a, j)| (i, j, a)));
    let limits = columns.iter().map(|column| column.1).chain(rows.iter().map(|row| row.1));
    Qp {
        hessian: Symmetric::zeros(columns.len()),
        linear: columns.iter().map(|column| column.0).collect(),
        constant: 0.0,
        matrix: Sparse::from_triplets(rows.len(), columns.len(), &entries.collect::<Vec<Triplet>>()),
        lower: limits.clone().map(|limits| limits[0]).collect(),
        upper: limits.map(|limits| limits[1]).collect(),
        cones: Vec::new(),
        smooth: Vec::new(),
    }
}

/// The value, the point and the multipliers of a program that presolve settles alone.
fn settled(qp: Qp) -> (f64, Vec<f64>, Vec<f64>) {
    let (reduced, postsolve) = presolve(qp, Presolve::Full);
    assert!(reduced.lower.is_empty(), "{reduced:?}");
    let Candidate { x, y } = postsolve.restore(Candidate::default(), Kind::Point);
    (reduced.constant, x, y)
}

#[test]
fn a_single_row_gets_the_multiplier_of_the_bound_that_it_became() {
    let qp = program(&[(3.0, [0.0, INF])], &[(&[-2.0], [-INF, -4.0]), (&[1.0], [1.0, INF])]);
    assert_eq!(settled(qp), (6.0, vec![2.0], vec![0.0, 1.5, 0.0]));
}

#[test]
fn a_forcing_row_gets_the_least_multiplier_that_holds_its_columns() {
    let qp = program(&[(-1.0, [0.0, INF]), (6.0, [-INF, 1.0])], &[(&[1.0, -2.0], [-INF, -2.0])]);
    assert_eq!(settled(qp), (6.0, vec![0.0, 1.0], vec![-2.0, 0.0, 3.0]));
}

#[test]
fn a_slack_passes_its_cost_to_its_row() {
    let qp = program(&[(4.0, [1.0, INF]), (1.0, [0.0, INF])], &[(&[2.0, 1.0], [5.0, 5.0])]);
    assert_eq!(settled(qp), (7.0, vec![1.0, 3.0], vec![-2.0, 0.0, -1.0]));
}

#[test]
fn a_split_variable_and_a_repeated_row_are_merged() {
    let rows: [(&[f64], _); 2] = [(&[1.0, -1.0], [-3.0, 9.0]), (&[2.0, -2.0], [-4.0, 30.0])];
    let qp = program(&[(1.0, [0.0, INF]), (-1.0, [0.0, INF])], &rows);
    assert_eq!(settled(qp), (-2.0, vec![0.0, 2.0], vec![0.0, 0.0, 0.0, -0.5]));
}

#[test]
fn a_contradiction_is_offered_and_its_ray_carried_back() {
    let rows: [(&[f64], _); 2] = [(&[2.0, 0.0], [6.0, INF]), (&[1.0, 1.0], [-INF, 2.0])];
    let (reduced, postsolve) =
        presolve(program(&[(1.0, [0.0, INF]), (1.0, [0.0, INF])], &rows), Presolve::Full);
    assert_eq!((reduced.columns(), Vec::from_iter(postsolve.contradiction().unwrap())), (2, vec![1.0]));
    let ray = postsolve.restore(Candidate { x: vec![0.0; 2], y: vec![-1.0, -1.0, 1.0] }, Kind::Ray);
    assert_eq!(ray.y, [0.0, -1.0, -0.5, 1.0]);
}

#[test]
fn the_least_presolve_keeps_what_a_method_can_take() {
    let rows: [(&[f64], _); 3] =
        [(&[1.0, 1.0], [3.0, INF]), (&[1.0, 0.0], [0.0, 5.0]), (&[0.0, 1.0], [-INF, INF])];
    let (reduced, _) = presolve(program(&[(1.0, [2.0, 2.0]), (1.0, [0.0, INF])], &rows), Presolve::Least);
    assert_eq!((reduced.constant, reduced.lower), (2.0, vec![0.0, 1.0]));
}

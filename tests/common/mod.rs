//! What the test files share. Each uses only some of it.
#![allow(dead_code)]

#[cfg(feature = "cli")]
pub mod desk;
pub mod lemke;
pub mod long_run;
pub mod models;

use karush::prelude::*;

/// Within `tolerance·max(1, |expected|)`.
#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance * expected.abs().max(1.0),
        "found {found}, expected {expected}"
    );
}

#[track_caller]
pub fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let is_near =
        |(found, expected): (&f64, &f64)| (found - expected).abs() <= tolerance * expected.abs().max(1.0);
    assert!(found.iter().zip(expected).all(is_near), "found {found:?}, expected {expected:?}");
}

/// Tight enough that points and multipliers are good to six digits.
pub fn tight() -> Settings {
    Settings::new().tolerance(1e-11)
}

#[track_caller]
pub fn optimum(problem: &Problem) -> karush::Solution {
    problem.solve_with(&tight()).unwrap().optimal().unwrap()
}

/// `[f(1), …, f(count)]`.
pub fn tabulate(count: usize, f: impl Fn(f64) -> f64) -> Vec<f64> {
    (1..=count).map(|i| f(i as f64)).collect()
}

/// The matrix of `sin(ij)`, with indices from 1.
pub fn sines(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |i, j| (((i + 1) * (j + 1)) as f64).sin())
}

/// Sixty points on two rings whose radii wobble by `spread`, labelled +1 inside and −1 outside.
pub fn rings(spread: f64) -> (Dataset, Vec<f64>) {
    rings_of(60, spread)
}

/// A smooth function of the points, with noise.
pub fn ring_targets(points: &Dataset) -> Vec<f64> {
    points
        .iter()
        .zip(1..)
        .map(|(x, i)| {
            x.feature(1).sin() + 0.5 * x.feature(1) * x.feature(2) + 0.2 * f64::from(3 * i * i).sin()
        })
        .collect()
}

pub fn rings_of(count: usize, spread: f64) -> (Dataset, Vec<f64>) {
    let labels = tabulate(count, |i| if i % 2.0 == 1.0 { 1.0 } else { -1.0 });
    let point = |(i, y): (f64, &f64)| {
        let radius = 1.5 - 0.5 * y + spread * (i * i).sin();
        [radius * (2.4 * i).cos(), radius * (2.4 * i).sin()]
    };
    (Dataset::from_rows((1..).map(|i: u32| f64::from(i)).zip(&labels).map(point)).unwrap(), labels)
}

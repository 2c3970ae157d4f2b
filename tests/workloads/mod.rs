//! Whole jobs, written through the public interface and held against closed forms, or values on which two other solvers agree.

mod ball;
mod classification;
mod control;
mod dispatch;
mod entropy;
mod flows;
mod gaps;
mod lasso;
mod logistic;
mod paper;
mod planning;
mod portfolio;
mod ranking;
mod regression;
mod rings;

use std::ops::Index;

use crate::common::assert_near;
use karush::prelude::*;

/// The vector of `entry(i)`, with `i` counted from 1.
fn vector(len: usize, entry: impl Fn(f64) -> f64) -> DVector<f64> {
    DVector::from_fn(len, |i, _| entry(i as f64 + 1.0))
}

/// The matrix of `entry(i, j)`, with both counted from 1.
fn matrix(rows: usize, columns: usize, entry: impl Fn(f64, f64) -> f64) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |i, j| entry(i as f64 + 1.0, j as f64 + 1.0))
}

/// For the objective of a tight or a polished solve.
#[track_caller]
fn assert_value(found: f64, expected: f64) {
    assert_near(found, expected, 1e-9);
}

/// For an entry of a point or a multiplier.
#[track_caller]
fn assert_entry(found: f64, expected: f64) {
    assert_near(found, expected, 1e-6);
}

/// Holds the leading entries of a vector as [`assert_entry`] does.
#[track_caller]
fn assert_starts_with(found: &impl Index<usize, Output = f64>, expected: &[f64]) {
    for (i, &expected) in expected.iter().enumerate() {
        assert_entry(found[i], expected);
    }
}

/// Holds the leading lines of a printed model, whatever their alignment.
#[track_caller]
fn assert_prints(model: &impl std::fmt::Display, expected: &[&str]) {
    let text = model.to_string();
    let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    assert_eq!(Vec::from_iter(lines.take(expected.len())), expected);
}

/// Counts the entries above 10⁻⁶ in size.
fn non_zeros<'a>(entries: impl IntoIterator<Item = &'a f64>) -> usize {
    entries.into_iter().filter(|entry| entry.abs() > 1e-6).count()
}

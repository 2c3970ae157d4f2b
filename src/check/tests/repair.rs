use super::*;
use crate::check::repair::{Conditions, Repair, Unknown};
use crate::linalg::Sparse;

/// The unknowns after a repair of `rowᵀx = limit`, each to this share of its terms.
fn repaired(rows: &[(&[f64], f64)], share: f64, unknowns: Vec<Unknown>, allowance: f64) -> Option<Vec<f64>> {
    let (mut matrix, mut conditions) = (Sparse::zeros(unknowns.len(), 0), Conditions::default());
    for (row, limit) in rows {
        matrix.push_column(row.iter().copied().enumerate().filter(|entry| entry.1 != 0.0));
        let terms = row.iter().zip(&unknowns).map(|(a, unknown)| a * unknown.value);
        conditions.values.push(terms.clone().sum());
        conditions.terms.push(terms.map(f64::abs).sum());
        conditions.limits.push([*limit; 2]);
    }
    conditions.set_shares(share);
    let mut repair = Repair::new(&mut conditions, matrix, vec![(0.0, 0.0); rows.len()], unknowns, allowance);
    let x = repair.run().then(|| Vec::from_iter(repair.unknowns.iter().map(|unknown| unknown.value)))?;
    for (k, (row, _)) in rows.iter().enumerate() {
        let terms = row.iter().zip(&x).map(|(a, x)| a * x);
        assert_eq!(
            (conditions.values[k], conditions.terms[k]),
            (terms.clone().sum(), terms.map(f64::abs).sum())
        );
    }
    Some(x)
}

fn free(values: &[f64]) -> Vec<Unknown> {
    values.iter().map(|&value| Unknown { value, domain: [-INF, INF], price: 3.0, curvature: 5.0 }).collect()
}

#[test]
fn the_unknown_that_changes_least_for_its_size_moves() {
    for (x, expected) in [([3.0, 8.0], [3.0, 9.0]), ([17.0, 1.0], [19.0, 1.0])] {
        assert_eq!(repaired(&[(&[2.0, 4.0], 42.0)], 0.0, free(&x), INF).unwrap(), expected);
    }
    let mut capped = free(&[3.0, 8.0]);
    capped[1].domain[1] = 8.5;
    assert_eq!(repaired(&[(&[2.0, 4.0], 42.0)], 0.0, capped, INF).unwrap(), [5.0, 8.0]);
}

#[test]
fn the_unknown_that_breaks_the_other_conditions_least_moves() {
    // A step of 2 in the first unknown changes the second condition by 6 in 64, and one of 1 in the second the third by 4.
    let moved = |[second, third]: [f64; 2], last: f64, share: f64| {
        let rows: [(&[f64], f64); 3] =
            [(&[2.0, 4.0], 38.0), (&[3.0, 0.0, 1.0], second), (&[0.0, 4.0, 0.0, 1.0], third)];
        repaired(&rows, share, free(&[3.0, 7.0, 55.0, last]), INF).unwrap()
    };
    assert_eq!(moved([64.0, 32.0], 4.0, 0.0), [5.0, 7.0, 49.0, 4.0]);
    assert_eq!(moved([64.0, 48.0], 20.0, 0.0), [3.0, 8.0, 55.0, 16.0]);
    // A change that a condition admits breaks nothing.
    assert_eq!(moved([70.0, 46.0], 20.0, 0.1), [5.0, 7.0, 55.0, 20.0]);
}

#[test]
fn the_moves_share_one_allowance() {
    let rows: [(&[f64], f64); 2] = [(&[2.0], 6.0), (&[0.0, 1.0], -2.0)];
    holds_from((3.0 + 5.0 * 2.0) * 2.0 + (3.0 + 5.0 * 3.0) * 3.0, |allowance| {
        repaired(&rows, 0.0, free(&[1.0, 1.0]), allowance).is_some()
    });
}

#[test]
fn noise_that_no_move_mends_is_set_to_zero() {
    let rows = |limit| [(&[1.0, 1.0][..], limit), (&[1.0, -1.0], 0.0), (&[1.0, 3.0], 0.0)];
    assert_eq!(repaired(&rows(0.0), 1e-9, free(&[1e-20, 3e-20]), 1e-9), Some(vec![0.0; 2]));
    assert_eq!(repaired(&rows(1e-20), 1e-9, free(&[1e-20, 3e-20]), 1e-9), None);
}

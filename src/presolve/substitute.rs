//! Puts the definition of a variable into the cone that it lies in.
//!
//! Conic files often say `t = aᵀx + b`, and then that `t` is an entry of a cone. If `t` is free and used nowhere else, the cone
//! can take `aᵀx + b` itself, which fills nothing in. Its column is left fixed and its equality idle, for presolve to remove.

use super::Reduction;
use crate::linalg::vector::NoisySum;
use crate::linalg::{Sparse, Triplet};
use crate::program::{Candidate, Kind, Qp};

/// A variable's entry must be this share of its equality's largest, or the cone would get that row's entries magnified.
const LEAST_PIVOT: f64 = 1e-4;

struct Definition {
    column: usize,
    cost: f64,
    /// The row and the column's entry, in the equality and in the cone.
    equality: (usize, f64),
    cone: (usize, f64),
    limit: f64,
}

/// What postsolve needs to undo the substitution.
pub(super) struct Substituted {
    definitions: Vec<Definition>,
    /// The matrix by rows, as it was.
    rows: Sparse,
}

impl Substituted {
    pub(super) fn none() -> Self {
        Self { definitions: Vec::new(), rows: Sparse::zeros(0, 0) }
    }
}

pub(super) fn substitute(qp: &mut Qp) -> Substituted {
    if qp.cones.is_empty() {
        return Substituted::none();
    }
    let (n, rows) = (qp.columns(), qp.matrix.transpose());
    let definitions = definitions(qp, &rows);
    if definitions.is_empty() {
        return Substituted::none();
    }
    let mut entries: Vec<Triplet> = Vec::with_capacity(qp.matrix.nonzeros());
    let mut is_gone = vec![false; qp.lower.len()];
    for &Definition { column, cost, equality: (row, pivot), cone: (cone_row, entry), limit } in &definitions {
        for (j, value) in rows.column(row).filter(|&(j, _)| j != column) {
            entries.push((cone_row as u32, j as u32, -entry / pivot * value));
            qp.linear[j] = NoisySum::of([qp.linear[j], -cost / pivot * value]);
        }
        qp.constant += cost / pivot * limit;
        qp.lower[n + cone_row] -= entry / pivot * limit;
        qp.upper[n + cone_row] = qp.lower[n + cone_row];
        (qp.linear[column], qp.lower[column], qp.upper[column]) = (0.0, 0.0, 0.0);
        (qp.lower[n + row], qp.upper[n + row]) = (f64::NEG_INFINITY, f64::INFINITY);
        (is_gone[column], is_gone[n + row]) = (true, true);
    }
    let kept = qp.matrix.entries().filter(|&(i, j, _)| !is_gone[j] && !is_gone[n + i]);
    kept.for_each(|(i, j, value)| entries.push((i as u32, j as u32, value)));
    qp.matrix = Sparse::from_triplets(qp.rows(), n, &entries);
    Substituted { definitions, rows }
}

/// No two share a row, so none depends on another.
fn definitions(qp: &Qp, rows: &Sparse) -> Vec<Definition> {
    let (n, in_cones, mut is_taken) = (qp.columns(), qp.in_cones(), vec![false; qp.rows()]);
    let largest = Vec::from_iter(
        (0..qp.rows()).map(|i| rows.column(i).fold(0.0, |most, entry| entry.1.abs().max(most))),
    );
    let is_free =
        |&j: &usize| qp.lower[j].is_infinite() && qp.upper[j].is_infinite() && qp.hessian.get(j, j) == 0.0;
    let define = |column: usize| {
        let cone = qp.matrix.column(column).find(|entry| in_cones[n + entry.0])?;
        let equality = qp.matrix.column(column).find(|entry| !in_cones[n + entry.0])?;
        let (row, limit) = (equality.0, qp.lower[n + equality.0]);
        let is_usable = limit == qp.upper[n + row] && equality.1.abs() >= LEAST_PIVOT * largest[row];
        (is_usable && !is_taken[row] && !is_taken[cone.0]).then(|| {
            (is_taken[row], is_taken[cone.0]) = (true, true);
            Definition { column, cost: qp.linear[column], equality, cone, limit }
        })
    };
    (0..n).filter(|&j| qp.matrix.span(j).len() == 2).filter(is_free).filter_map(define).collect()
}

impl Reduction for Substituted {
    /// The equality gives the variable, and its multiplier is what makes that stationary.
    fn restore(&self, Candidate { mut x, mut y }: Candidate, kind: Kind) -> Candidate {
        let (n, share) = (x.len(), f64::from(kind == Kind::Point));
        for &Definition { column, cost, equality: (row, pivot), cone: (cone_row, entry), limit } in
            &self.definitions
        {
            x[column] = (share * limit - self.rows.column_dot(row, &x)) / pivot;
            (y[column], y[n + row]) = (0.0, -(share * cost + entry * y[n + cone_row]) / pivot);
        }
        Candidate { x, y }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cone::Cone;
    use crate::linalg::Symmetric;

    /// Minimise `3t` subject to `2t − 4x = 6` and `t ≥ 0` as a cone. Then `t = 2x + 3`.
    #[test]
    fn a_cone_takes_the_definition_and_gives_back_its_multiplier() {
        let mut qp = Qp {
            hessian: Symmetric::zeros(2),
            linear: vec![3.0, 0.0],
            constant: 0.0,
            matrix: Sparse::from_triplets(2, 2, &[(0, 0, 2.0), (0, 1, -4.0), (1, 0, 1.0)]),
            lower: vec![f64::NEG_INFINITY, -9.0, 6.0, 0.0],
            upper: vec![f64::INFINITY, 9.0, 6.0, 0.0],
            cones: vec![(1, Cone::SecondOrder(1))],
            smooth: Vec::new(),
        };
        let postsolve = substitute(&mut qp);
        assert_eq!((Vec::from_iter(qp.matrix.entries()), qp.lower[3]), (vec![(1, 1, 2.0)], -3.0));
        assert_eq!((qp.linear, qp.constant), (vec![0.0, 6.0], 9.0));
        let inside = Candidate { x: vec![0.0, 1.0], y: vec![0.0, 0.0, 0.0, -1.0] };
        let restored = postsolve.restore(inside, Kind::Point);
        assert_eq!((restored.x, restored.y), (vec![5.0, 1.0], vec![0.0, 0.0, -1.0, -1.0]));
    }
}

//! Aggregation: an equality eliminates one of its columns from every other row, and from the objective.
//!
//! That only adds multiples of the equality to the others, so the point stays as it is. The column is left as the slack of its
//! row, and the [rules](super::rules) remove it, with the row if that is short or implied. The equality or the column has just
//! two entries, so nothing fills in.

use super::Reduction;
use super::rules::{LEAST_PIVOT, largest_passed_cost, scaled};
use crate::linalg::Sparse;
use crate::linalg::vector::{NoisySum, larger};
use crate::program::{Candidate, Kind, Qp};

/// Rebuilding the program pays only if the pivots are this share of its rows and columns.
const LEAST_SHARE: f64 = 0.05;

pub(super) struct Aggregated {
    /// The new rows are this matrix times the old.
    operations: Sparse,
    /// The multiple of each row that was taken from the objective.
    prices: Vec<f64>,
}

/// What the choice of pivots needs to know of a row.
#[derive(Clone, Copy, Default)]
struct Row {
    length: u32,
    largest: f64,
    /// The least and the most that the bounds allow it: the sums of the finite terms, and how many are infinite.
    finite: [f64; 2],
    infinite: [u32; 2],
}

impl Row {
    fn add(&mut self, entry: f64, terms: [f64; 2]) {
        (self.length, self.largest) = (self.length + 1, larger(self.largest, entry.abs()));
        for (side, term) in terms.into_iter().enumerate() {
            if term.is_finite() { self.finite[side] += term } else { self.infinite[side] += 1 }
        }
    }

    /// Whether a column with these terms meets its bounds wherever the others meet theirs, and the row has this value.
    fn implies(&self, terms: [f64; 2], value: f64) -> bool {
        let others = |side: usize| match (terms[side].is_finite(), self.infinite[side]) {
            (true, 0) => self.finite[side] - terms[side],
            (false, 1) => self.finite[side],
            _ => [f64::NEG_INFINITY, f64::INFINITY][side],
        };
        value - others(1) >= terms[0] && value - others(0) <= terms[1]
    }
}

/// `None` if there is too little to gain, and the program is then unchanged.
pub(super) fn aggregate(qp: &mut Qp) -> Option<Aggregated> {
    let (n, m, pivots) = (qp.columns(), qp.rows(), pivots(qp));
    if pivots.iter().flatten().count() as f64 <= LEAST_SHARE * (m + n) as f64 {
        return None;
    }
    let (mut operations, mut prices) = (Sparse::with_capacity(m, m, 2 * m), vec![0.0; m]);
    let mut shifts = vec![NoisySum::default(); m];
    for (row, pivot) in pivots.into_iter().enumerate() {
        let Some((column, pivot)) = pivot else {
            operations.push_column([(row, 1.0)]);
            continue;
        };
        let multiples = qp.matrix.column(column).map(|(i, a)| (i, if i == row { 1.0 } else { -a / pivot }));
        for (i, multiple) in multiples.clone().filter(|entry| entry.0 != row) {
            shifts[i].add(multiple * qp.lower[n + row]);
        }
        operations.push_column(multiples);
        prices[row] = qp.linear[column] / pivot;
        qp.constant += prices[row] * qp.lower[n + row];
    }
    for limits in [&mut qp.lower, &mut qp.upper] {
        for (limit, mut sum) in limits[n..].iter_mut().zip(shifts.iter().copied()) {
            sum.add(*limit);
            *limit = sum.value();
        }
    }
    for (j, cost) in qp.linear.iter_mut().enumerate() {
        *cost = NoisySum::of(qp.matrix.column(j).map(|(i, a)| -prices[i] * a).chain([*cost]));
    }
    qp.matrix = operations.times(&qp.matrix);
    Some(Aggregated { operations, prices })
}

/// For each row, the column that it eliminates and their entry. No such row has another's column, so none depends on another.
fn pivots(qp: &Qp) -> Vec<Option<(usize, f64)>> {
    let (n, in_cones, largest_cost) = (qp.columns(), qp.in_cones(), largest_passed_cost(qp));
    let terms = |j: usize, a: f64| scaled([qp.lower[j], qp.upper[j]], a);
    let mut rows = vec![Row::default(); qp.rows()];
    qp.matrix.entries().for_each(|(i, j, a)| rows[i].add(a, terms(j, a)));
    let is_equality = |i: usize| qp.lower[n + i] == qp.upper[n + i] && !in_cones[n + i];

    let (mut pivots, mut is_changed) = (vec![None; qp.rows()], vec![false; qp.rows()]);
    for j in (0..n).filter(|&j| qp.matrix.span(j).len() > 1) {
        let column = qp.matrix.column(j);
        let is_pivot = |&(i, a): &(usize, f64)| {
            let row = &rows[i];
            let is_cheap = || (qp.linear[j] / a).abs() * row.largest <= largest_cost;
            (row.length == 2 || column.len() == 2)
                && is_equality(i)
                && !is_changed[i]
                && a.abs() >= LEAST_PIVOT * row.largest
                && (row.implies(terms(j, a), qp.lower[n + i]) || (row.length == 2 && is_cheap()))
        };
        if let Some((row, pivot)) = column.clone().filter(is_pivot).min_by_key(|entry| rows[entry.0].length)
            && column.clone().all(|(i, _)| pivots[i].is_none())
            && qp.hessian.column_values(j).iter().all(|&entry| entry == 0.0)
        {
            pivots[row] = Some((j, pivot));
            column.for_each(|(i, _)| is_changed[i] = true);
        }
    }
    pivots
}

impl Reduction for Aggregated {
    fn restore(&self, Candidate { x, mut y }: Candidate, kind: Kind) -> Candidate {
        // An equality's multiplier is read only for itself, and no other changes.
        let (rows, share) = (&mut y[x.len()..], f64::from(kind == Kind::Point));
        for (i, price) in self.prices.iter().enumerate() {
            rows[i] = self.operations.column_dot(i, rows) - share * price;
        }
        Candidate { x, y }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cone::Cone;
    use crate::linalg::Symmetric;

    /// Minimise `3t` subject to `2t − 4x = 6`, with `t ≥ 0` as a cone. Then `t = 2x + 3`.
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
        let postsolve = aggregate(&mut qp).unwrap();
        assert_eq!(Vec::from_iter(qp.matrix.entries()), [(0, 0, 2.0), (0, 1, -4.0), (1, 1, 2.0)]);
        assert_eq!((qp.linear, qp.constant, qp.lower[3]), (vec![0.0, 6.0], 9.0, -3.0));
        let optimum = Candidate { x: vec![0.0, -1.5], y: vec![0.0, 0.0, 0.0, -3.0] };
        assert_eq!(postsolve.restore(optimum, Kind::Point).y, [0.0, 0.0, 0.0, -3.0]);
    }

    #[test]
    fn a_row_implies_only_the_bounds_that_the_others_keep_it_within() {
        // t − u − v = 1, with u and v between 0 and 2.
        let implies = |bounds: [f64; 2]| {
            let mut row = Row::default();
            [(1.0, bounds), (-1.0, [-2.0, 0.0]), (-1.0, [-2.0, 0.0])]
                .into_iter()
                .for_each(|(a, terms)| row.add(a, terms));
            row.implies(bounds, 1.0)
        };
        assert!(implies([1.0, 5.0]) && implies([0.0, f64::INFINITY]));
        assert!(!implies([1.5, f64::INFINITY]) && !implies([0.0, 4.5]));
    }
}

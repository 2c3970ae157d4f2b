//! Aggregation: an equality eliminates one of its columns from every other row, and from the objective.
//!
//! That only adds multiples of the equality to the others, so the point stays as it is. The column is left as the slack of its
//! row, and the [rules](super::rules) remove it, with the row if that is short or implied. Both are short, so little fills in.

use super::Reduction;
use super::rules::{LEAST_PIVOT, Presolve, largest_passed_cost, scaled};
use crate::linalg::Sparse;
use crate::linalg::vector::{NoisySum, larger};
use crate::program::{Candidate, FREE, Kind, Qp};

/// How far aggregation goes.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// Each halves a chain of equalities at best.
    pub(super) rounds: usize,
    /// Rebuilding the program pays only if the pivots are this share of its rows and columns.
    least_share: f64,
    /// The most that a pivot may add to the entries. One whose row or column has just two takes two away.
    most_fill: i64,
    /// Whether a column loses its bounds if any of its rows imply them.
    frees_columns: bool,
}

impl Effort {
    pub(super) fn of(extent: Presolve) -> Self {
        match extent {
            Presolve::Least => Self { rounds: 0, ..Self::of(Presolve::Full) },
            Presolve::Full => Self { rounds: 4, least_share: 0.05, most_fill: -2, frees_columns: false },
            Presolve::Deep => Self { rounds: 8, least_share: 0.005, most_fill: 8, frees_columns: true },
        }
    }
}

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
    infinite: [i32; 2],
}

impl Row {
    /// Counts a column's terms in, or with a `sign` of −1 out.
    fn count(&mut self, terms: [f64; 2], sign: i32) {
        for (side, term) in terms.into_iter().enumerate() {
            if term.is_finite() {
                self.finite[side] += f64::from(sign) * term
            } else {
                self.infinite[side] += sign
            }
        }
    }

    /// Whether the row's limits keep a column with these terms above the least of them, and below the most, wherever the other
    /// columns meet their bounds.
    fn implies(&self, terms: [f64; 2], [lower, upper]: [f64; 2]) -> [bool; 2] {
        let others = |side: usize| match (terms[side].is_finite(), self.infinite[side]) {
            (true, 0) => self.finite[side] - terms[side],
            (false, 1) => self.finite[side],
            _ => [f64::NEG_INFINITY, f64::INFINITY][side],
        };
        [lower - others(1) >= terms[0], upper - others(0) <= terms[1]]
    }
}

/// `None` if there is too little to gain, and the program is then unchanged.
pub(super) fn aggregate(qp: &mut Qp, effort: Effort) -> Option<Aggregated> {
    let (n, m, pivots) = (qp.columns(), qp.rows(), pivots(qp, effort));
    if pivots.iter().flatten().count() as f64 <= effort.least_share * (m + n) as f64 {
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
fn pivots(qp: &mut Qp, effort: Effort) -> Vec<Option<(usize, f64)>> {
    let (n, in_cones, largest_cost) = (qp.columns(), qp.in_cones(), largest_passed_cost(qp));
    let mut rows = vec![Row::default(); qp.rows()];
    for (i, j, a) in qp.matrix.entries() {
        (rows[i].length, rows[i].largest) = (rows[i].length + 1, larger(rows[i].largest, a.abs()));
        rows[i].count(scaled([qp.lower[j], qp.upper[j]], a), 1);
    }
    let (mut pivots, mut is_changed) = (vec![None; qp.rows()], vec![false; qp.rows()]);
    for j in (0..n).filter(|&j| qp.matrix.span(j).len() > 1) {
        let (column, bounds) = (qp.matrix.column(j), [qp.lower[j], qp.upper[j]]);
        // Whether a row implies the column's lower bound, and its upper.
        let implies = |(i, a): (usize, f64)| {
            let [least, most] = rows[i].implies(scaled(bounds, a), [qp.lower[n + i], qp.upper[n + i]]);
            if a > 0.0 { [least, most] } else { [most, least] }.map(|implies| implies && !in_cones[n + i])
        };
        let is_free = effort.frees_columns
            && [0, 1].iter().all(|&side| column.clone().any(|entry| implies(entry)[side]));
        let is_pivot = |&(i, a): &(usize, f64)| {
            let row = &rows[i];
            let is_cheap = || (qp.linear[j] / a).abs() * row.largest <= largest_cost;
            (i64::from(row.length) - 2) * (column.len() as i64 - 2) - 2 <= effort.most_fill
                && qp.lower[n + i] == qp.upper[n + i]
                && !(in_cones[n + i] || is_changed[i])
                && a.abs() >= LEAST_PIVOT * row.largest
                && (is_free || implies((i, a)) == [true; 2] || (row.length == 2 && is_cheap()))
        };
        if let Some((row, pivot)) = column.clone().filter(is_pivot).min_by_key(|entry| rows[entry.0].length)
            && column.clone().all(|(i, _)| pivots[i].is_none())
            && qp.hessian.column_values(j).iter().all(|&entry| entry == 0.0)
        {
            pivots[row] = Some((j, pivot));
            column.clone().for_each(|(i, _)| is_changed[i] = true);
            if is_free {
                // Its bounds go at once, so that no later column leans on them.
                [qp.lower[j], qp.upper[j]] = FREE;
                column.for_each(|(i, a)| {
                    [(scaled(bounds, a), -1), (FREE, 1)]
                        .into_iter()
                        .for_each(|(terms, sign)| rows[i].count(terms, sign))
                });
            }
        }
    }
    pivots
}

impl Reduction for Aggregated {
    fn restore(&self, Candidate { x, mut y }: Candidate, kind: Kind) -> Candidate {
        // An equality's multiplier is read only for itself, and no other changes.
        let (rows, share) = (&mut y[x.len()..], f64::from(kind == Kind::Point));
        for (i, price) in self.prices.iter().enumerate() {
            // In a ray, noise that is alone in its column cannot cancel.
            let terms = self.operations.column(i).map(|(k, weight)| weight * rows[k]);
            rows[i] = NoisySum::of(terms.chain([-share * price]));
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
        let postsolve = aggregate(&mut qp, Effort::of(Presolve::Full)).unwrap();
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
            [bounds, [-2.0, 0.0], [-2.0, 0.0]].into_iter().for_each(|terms| row.count(terms, 1));
            row.implies(bounds, [1.0; 2]) == [true; 2]
        };
        assert!(implies([1.0, 5.0]) && implies([0.0, f64::INFINITY]));
        assert!(!implies([1.5, f64::INFINITY]) && !implies([0.0, 4.5]));
    }
}

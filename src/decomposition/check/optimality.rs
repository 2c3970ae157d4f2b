//! The optimality conditions of the whole problem, from sums and maxima over its blocks.

use super::links::{self, add_gradient, carry, merge, products};
use super::trust;
use crate::check::{ENTRYWISE_ALLOWANCE, Measures, OBJECTIVE_ALLOWANCE, Rigour, Sums, TERMS_SHARE};
use crate::decomposition::piece::{Answer, Pieces};
use crate::decomposition::team::Team;
use crate::error::Result;
use crate::linalg::vector::{all_finite, compensated_sum, norm_inf};
use crate::program::{Candidate, Qp};

pub(in crate::decomposition) struct Judge<'a> {
    pub(super) team: Team<'a>,
    pub(super) pieces: &'a dyn Pieces,
    /// What stands for 1 beside the objective: 1, unless all its coefficients are smaller.
    pub(in crate::decomposition) unit: f64,
}

/// The conditions in some of the columns and rows.
#[derive(Clone, Copy, Default)]
struct Ledger {
    constant: f64,
    /// The rest of the objective.
    varying: f64,
    gap: f64,
    /// Each residual times what it multiplies.
    weighed: f64,
    /// The largest violation, activity, and violation against its own data.
    rows: [f64; 3],
    /// The same for the Lagrangian's gradient and its terms.
    columns: [f64; 3],
}

/// What some blocks add to the master's columns and rows.
struct Shared {
    /// `Aᵀy` and `Ax`.
    products: Sums,
    gradient: Sums,
    /// The largest coefficient of each row.
    coefficients: Vec<f64>,
}

impl Shared {
    fn zero(length: usize) -> Self {
        Self {
            products: links::zeros(length),
            gradient: links::zeros(length),
            coefficients: vec![0.0; length],
        }
    }

    fn of(qp: &Qp, candidate: &Candidate) -> Self {
        let mut own = Self { products: products(qp, candidate), ..Self::zero(qp.lower.len()) };
        add_gradient(&mut own.gradient, qp, &candidate.x);
        let of_rows = &mut own.coefficients[qp.columns()..];
        qp.matrix.entries().for_each(|(i, _, entry)| of_rows[i] = of_rows[i].max(entry.abs()));
        own
    }
}

fn raise(maxima: &mut [f64], values: &[f64]) {
    maxima.iter_mut().zip(values).for_each(|(most, value)| *most = most.max(value.abs()));
}

impl Ledger {
    /// Enters a program's objective, whose gradient is this, and the limits that its multipliers weigh.
    fn enter_objective(&mut self, qp: &Qp, Candidate { x, y }: &Candidate, gradient: &[f64]) {
        let weighed = y.iter().enumerate().filter(|entry| *entry.1 != 0.0);
        let support = weighed.map(|(k, &y)| y * qp.weighed_bound(k, y));
        self.constant += qp.constant;
        self.varying += compensated_sum((0..x.len()).map(|j| x[j] * (gradient[j] + qp.linear[j]) / 2.0));
        self.gap += compensated_sum((0..x.len()).map(|j| x[j] * gradient[j]).chain(support));
    }

    /// Enters one column or row, whose sums are complete. The point is within its bounds.
    fn enter(&mut self, qp: &Qp, Candidate { x, y }: &Candidate, sums: &Shared, k: usize, unit: f64) {
        let (product, terms) = (sums.products.values[k], sums.products.sizes[k]);
        if let Some(&value) = x.get(k) {
            let (slope, pull) = (sums.gradient.values[k], product + y[k]);
            let own = unit + slope.abs() + TERMS_SHARE * (sums.gradient.sizes[k] + terms + y[k].abs());
            raise(
                &mut self.columns,
                &[slope + pull, slope.abs().max(pull.abs()).max(qp.linear[k].abs()), (slope + pull) / own],
            );
            raise(&mut self.rows, &[0.0, value]);
            self.weighed += (value * (slope + pull)).abs();
        } else {
            let (nearest, floor) = (qp.clip(k, product), sums.coefficients[k].min(1.0));
            let (violation, own) = (product - nearest, floor + nearest.abs() + TERMS_SHARE * terms);
            raise(
                &mut self.rows,
                &[violation, product, if violation == 0.0 { 0.0 } else { violation / own }],
            );
            self.weighed += (y[k] * violation).abs();
        }
    }

    /// Of all the threads and all the processes.
    fn total(team: Team<'_>, parts: impl Iterator<Item = Self>) -> Self {
        let (mut sums, mut maxima) = ([0.0; 4], [[0.0; 3]; 2]);
        for part in parts {
            let terms = [part.constant, part.varying, part.gap, part.weighed];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            raise(maxima.as_flattened_mut(), [part.rows, part.columns].as_flattened());
        }
        team.sum(&mut sums);
        team.maximum(maxima.as_flattened_mut());
        let ([constant, varying, gap, weighed], [rows, columns]) = (sums, maxima);
        Self { constant, varying, gap, weighed, rows, columns }
    }

    fn measures(self, unit: f64) -> Measures {
        let (objective, gap) = (self.constant + self.varying, self.gap.abs());
        let (primal_residual, dual_residual) =
            (self.rows[0] / (1.0 + self.rows[1]), self.columns[0] / (unit + self.columns[1]));
        let relative_gap = gap / (unit + self.varying.abs().max(objective.abs()));
        let entrywise = self.rows[2].max(self.columns[2]) / ENTRYWISE_ALLOWANCE;
        let of_objective = (gap + self.weighed) / objective.abs().max(unit) / OBJECTIVE_ALLOWANCE;
        let errors = [primal_residual, dual_residual, relative_gap, entrywise, of_objective];
        Measures {
            objective,
            dual_objective: objective - self.gap,
            primal_residual,
            dual_residual,
            gap,
            relative_gap,
            error: if all_finite(&errors) && objective.is_finite() {
                norm_inf(&errors)
            } else {
                f64::INFINITY
            },
            ..Measures::default()
        }
    }
}

/// Puts a point within its bounds, and drops the multipliers of limits that do not exist. Any fault then shows in the residuals.
fn tidy(qp: &Qp, Candidate { x, y }: &mut Candidate) {
    x.iter_mut().enumerate().for_each(|(j, x)| *x = qp.clip(j, *x));
    y.iter_mut().enumerate().for_each(|(k, y)| *y = qp.clip_multiplier(k, *y));
}

impl<'a> Judge<'a> {
    pub(in crate::decomposition) fn new(team: Team<'a>, pieces: &'a dyn Pieces) -> Result<Self> {
        let largest = |qp: &Qp| norm_inf(&qp.linear).max(qp.hessian.largest_entry());
        let of_master = largest(pieces.master());
        let of_blocks = if of_master < 1.0 {
            team.try_indices(|index| Ok(largest(&pieces.piece(index).qp)))?
        } else {
            Vec::new()
        };
        let largest = team.largest(norm_inf(&of_blocks)).max(of_master);
        Ok(Self { team, pieces, unit: if largest > 0.0 { largest.min(1.0) } else { 1.0 } })
    }

    /// Tidies the answer, fills in what is linked from the master, and measures that.
    pub(in crate::decomposition) fn measure(
        &self,
        Answer { master: top, blocks }: &mut Answer,
    ) -> Result<Measures> {
        let (pieces, master, unit) = (self.pieces, self.pieces.master(), self.unit);
        let length = master.lower.len();
        tidy(master, top);
        let parts = self.team.try_shares(blocks, |share, blocks| {
            let (mut ledger, mut shared) = (Ledger::default(), Shared::zero(length));
            for (index, candidate) in share.zip(blocks) {
                let (piece, mut is_own) = (pieces.piece(index), vec![true; candidate.y.len()]);
                let (qp, n) = (&piece.qp, master.columns());
                tidy(qp, candidate);
                piece.follow(top, candidate);
                let sums = Shared::of(qp, candidate);
                carry(&mut shared.products, master, &piece, &sums.products);
                carry(&mut shared.gradient, master, &piece, &sums.gradient);
                for (k, place) in piece.links(n) {
                    shared.coefficients[place] = shared.coefficients[place].max(sums.coefficients[k]);
                    // The master has the limits that these multipliers weigh.
                    (is_own[k], candidate.y[k]) = (false, 0.0);
                }
                ledger.enter_objective(qp, candidate, &sums.gradient.values);
                (0..is_own.len())
                    .filter(|&k| is_own[k])
                    .for_each(|k| ledger.enter(qp, candidate, &sums, k, unit));
                piece.follow(top, candidate);
            }
            Ok((ledger, shared))
        })?;

        let (mut ledger, mut sums) =
            (Ledger::total(self.team, parts.iter().map(|part| part.0)), Shared::of(master, top));
        ledger.enter_objective(master, top, &sums.gradient.values);
        merge(
            &mut sums.products,
            &links::total(self.team, length, parts.iter().map(|part| &part.1.products)),
        );
        merge(
            &mut sums.gradient,
            &links::total(self.team, length, parts.iter().map(|part| &part.1.gradient)),
        );
        parts.iter().for_each(|part| raise(&mut sums.coefficients, &part.1.coefficients));
        self.team.maximum(&mut sums.coefficients);
        (0..length).for_each(|k| ledger.enter(master, top, &sums, k, unit));
        Ok(ledger.measures(unit))
    }

    /// Whether an answer that was measured, and has this objective, has a small backward error in the dual, the primal or both.
    pub(in crate::decomposition) fn trusts(
        &self,
        answer: &mut Answer,
        objective: f64,
        sides: [bool; 2],
        standard: (Rigour, f64),
    ) -> Result<bool> {
        trust::has_small_backward_error(self, answer, objective.abs().max(self.unit), sides, standard)
    }
}
